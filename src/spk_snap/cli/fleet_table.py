"""A fleet's plan or result: a row for each folder, then what a row has no room for."""

from __future__ import annotations

import os
from collections import Counter
from typing import TYPE_CHECKING

from spk_snap.cli.summary import list_notes
from spk_snap.cli.terminal import Part, Style, table
from spk_snap.cli.words import CONSTITUTION, Say, left_out, list_changes
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Change, Note

if TYPE_CHECKING:  # `--help` loads every verb, and needs no fleet.
    from spk_snap.api.fleet import FleetEntry, FleetResult

_AUDIT = ["PROJECT", "SPEC KIT", "AGENTS", "OTHER KITS", "EDITS", "CONFLICTS", "STORE", "NOTE"]
_CHANGE = ["PROJECT", "RESULT", "DETAIL"]
_DONE = ("upgraded", "carried", "rolled-back")


def show_fleet(result: FleetResult, say: Say, *, every_path: bool = False) -> None:
    entries, is_audit = result.entries, result.action == "audit"
    for entry in entries:
        touched = (change.path.endswith(CONSTITUTION) for change in _changes(entry))
        if entry.outcome == "planned" and any(touched):
            say((f"This changes the constitution of {_name(entry.root)}.", "yellow"))
    rows: list[list[Part]] = [[(head, "dim") for head in (_AUDIT if is_audit else _CHANGE)]]
    for entry in entries:
        cells = _audited(entry) if is_audit else _changed(entry)
        rows.append([(cell, _style(entry)) for cell in (_name(entry.root), *cells)])
    table(rows, say=say)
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
    if entry.exit_code:
        return "yellow"
    return "green" if entry.outcome in _DONE else None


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
        has_work = entry.outcome in ("planned", *_DONE)
        work = entry.upgrade or entry.carry
        notes = tuple(work.notes) if work and has_work else ()
        changes = tuple(_changes(entry)) if every_path and has_work else ()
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
