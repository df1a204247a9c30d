"""A fleet's plan or result: a row for each folder, then what a row has no room for."""

import os
from collections import Counter

from spk_snap.api.fleet import FleetEntry, FleetResult
from spk_snap.cli.summary import list_notes
from spk_snap.cli.terminal import Style, escape
from spk_snap.cli.verbs.carry import left_out
from spk_snap.cli.words import CONSTITUTION, Say, list_changes
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Change, Note

_AUDIT = ["PROJECT", "SPEC KIT", "AGENTS", "OTHER KITS", "EDITS", "CONFLICTS", "STORE", "NOTE"]
_CHANGE = ["PROJECT", "RESULT", "DETAIL"]
_DONE = ("upgraded", "carried", "rolled-back")


def show_fleet(result: FleetResult, say: Say, *, every_path: bool = False) -> None:
    entries, is_audit = result.entries, result.action == "audit"
    for entry in entries:
        touched = (change.path.endswith(CONSTITUTION) for change in _changes(entry))
        if entry.outcome == "planned" and any(touched):
            say((f"This changes the constitution of {_name(entry.root)}.", "yellow"))
    rows = [[_name(each.root), *(_audited(each) if is_audit else _changed(each))] for each in entries]
    _table(say, _AUDIT if is_audit else _CHANGE, rows, [_style(entry) for entry in entries])
    _details(entries, say, every_path)
    totals = Counter(entry.outcome.replace("-", " ") for entry in entries)
    say((", ".join(f"{number:,} {outcome}" for outcome, number in totals.most_common()), "bold"))
    if any(entry.outcome in ("upgraded", "carried") for entry in entries):
        say(Hint("To undo this run: ", ["fleet", "rollback"], ", with the same folders"))


def _name(root: str) -> str:
    try:
        near = os.path.relpath(root)
    except (OSError, ValueError):
        return root
    return min(near, root, key=len)


def _style(entry: FleetEntry) -> Style | None:
    if entry.outcome == "failed":
        return "red"
    return "yellow" if entry.exit_code else "green" if entry.outcome in _DONE else None


def _table(say: Say, heads: list[str], rows: list[list[str]], styles: list[Style | None]) -> None:
    cells = [[escape(cell) for cell in row] for row in (heads, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(heads))]
    every: list[Style | None] = ["dim", *styles]
    for row, style in zip(cells, every, strict=True):
        say(("  ".join(map(str.ljust, row, widths)).rstrip(), style))


def _audited(entry: FleetEntry) -> list[str]:
    audit, reason = entry.audit, entry.reason.partition("\n")[0]
    if audit is None:
        return [*["-"] * (len(_AUDIT) - 2), f"{entry.outcome}: {reason}"]
    numbers = ["?" if paths is None else f"{len(paths):,}" for paths in (audit.edited, audit.conflicts)]
    names = [", ".join(each) or "-" for each in (audit.agents, audit.kits)]
    return [audit.version or "-", *names, *numbers, audit.store, reason]


def _changes(entry: FleetEntry) -> list[Change]:
    work = entry.upgrade or entry.carry or entry.rollback
    return work.changes if work else []


def _changed(entry: FleetEntry) -> list[str]:
    parts = []
    if entry.outcome in ("planned", *_DONE):
        if upgrade := entry.upgrade:
            versions = f"{upgrade.from_version or '(unknown)'} to {upgrade.to_version}"
            parts.append(f"{versions} for {', '.join(upgrade.agents)}")
        elif entry.rollback and (target := entry.rollback.target):
            parts.append(f"{target.short_id}, {target.message or 'a carry'}")
        if changes := _changes(entry):
            parts.append(count(len(changes), "path"))
    parts.append(entry.reason.partition("\n")[0])
    return [entry.outcome.replace("-", " "), "; ".join(filter(None, parts))]


def _details(entries: list[FleetEntry], say: Say, every_path: bool) -> None:
    """Projects with the same story share it: a missing `specify` is told once."""
    stories: dict[tuple[tuple[Note, ...], tuple[Change, ...], tuple[str, ...]], list[str]] = {}
    for entry in entries:
        works = entry.outcome in ("planned", *_DONE)
        notes = tuple(work.notes if works and (work := entry.upgrade or entry.carry) else ())
        changes = tuple(_changes(entry) if every_path and works else ())
        stories.setdefault((notes, changes, _remarks(entry)), []).append(_name(entry.root))
    for (notes, changes, remarks), names in stories.items():
        if notes or changes or remarks:
            say((f"{', '.join(names)}:", "bold"))
            list_notes(say, list(notes), None)
            list_changes(say, list(changes))
            for line in remarks:
                say("  ", line)


def _remarks(entry: FleetEntry) -> tuple[str, ...]:
    # That a replay was needed is no news once it is over.
    notices = [notice for notice in entry.notices if not notice.startswith("replaying ")]
    warnings = [f"Warning: {warning}" for warning in entry.upgrade.warnings] if entry.upgrade else []
    if entry.carry:
        warnings += [f"Left out: {paths}: {why}" for paths, why in left_out(entry.carry)]
    texts = [entry.reason.partition("\n")[2], *notices, *warnings, entry.hint]
    return tuple(line.strip() for text in texts for line in text.splitlines())
