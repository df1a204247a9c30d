"""A snapshot's report as the body of a pull request. Names and messages may be anyone's, and stay text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from spk_snap.api.doctor.causes import by_cause
from spk_snap.api.examine import doctor
from spk_snap.api.upgrade import briefing
from spk_snap.api.upgrade.briefing import NEEDS, SETTLED, Item
from spk_snap.core import refs
from spk_snap.core.describe import between, report
from spk_snap.core.reporter import command_line, count
from spk_snap.core.results import Conflict, Report
from spk_snap.core.selection import Selection
from spk_snap.core.store.records import Record
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.conflicts.file_names import is_conflict_file
from spk_snap.merge.conflicts.open import StateConflicts
from spk_snap.merge.conflicts.view import describe

#: GitHub refuses a body of over 65,536 characters.
_ROOM = 60_000
_PLAIN = re.compile(r"\(?([A-Za-z]+('[a-z]+)?(-[a-z]+)*|\d+([.,]\d+)*)\)?[,.;:]?")


def open_after(workspace: Workspace, record: Record) -> list[Conflict]:
    objects = workspace.in_memory
    found = StateConflicts(workspace, objects, workspace.cover(record.scope), record.latest)
    found.check()
    return [
        replace(describe(objects, shown(path), each), file=found.file_of(path))
        for path, each in sorted(found.open.items())
    ]


def markdown(report: Report, conflicts: Sequence[Conflict]) -> str:
    """`conflicts` are those that were open afterwards."""
    lines, room = [], _ROOM
    for line in _lines(report, conflicts):
        room -= len(line) + 1
        if room < 0:
            lines += ["", "The rest is left out for its length."]
            break
        lines.append(line)
    return "\n".join(lines) + "\n"


def _lines(report: Report, conflicts: Sequence[Conflict]) -> Iterator[str]:
    snapshot = report.snapshot
    title = snapshot.message or snapshot.name or command_line(snapshot.command) or snapshot.kind
    yield f"## {_text(title[:200])}"
    if snapshot.outcome in ("rolled-back", "recovered") and snapshot.kind == "transaction":
        yield from ("", f"**Rolled back**, so none of this is in the project: {_text(report.reason)}")
    told = {each.path for each in conflicts}
    notes = [note for note in report.notes if not (note.action == "conflict" and note.path in told)]
    groups = briefing.items(notes, report.findings, report.kit)
    for case, heading in NEEDS.items():
        yield from _conflicts(conflicts) if case == "conflict" else ()
        yield from _section(heading, groups.get(case, []))
    if report.findings:
        yield from ("", "### What else needs you", "")
        yield from (f"- {_text(f'{what} {step}')}" for what, step in by_cause(report.findings))
    if remarks := report.differences:
        yield from ("", "### What is different now", "")
        yield from (f"- {_text(f'{each.message} {each.hint}')}" for each in remarks)
    for case, heading in SETTLED.items():
        yield from _section(heading, groups.get(case, []))
    told |= {note.path for note in notes}
    others = [each for each in report.changes if each.path not in told and not is_conflict_file(each.path)]
    yield from _folded(count(len(others), "other change"), [f"{c.action} {_code(c.path)}" for c in others])
    yield from _folded("The steps that were run", [_code(command_line(step)) for step in report.steps])
    if not (others or told):
        yield from ("", "No protected file changed.")


def _conflicts(conflicts: Sequence[Conflict]) -> Iterator[str]:
    if conflicts:
        yield from ("", f"### {count(len(conflicts), 'conflict')} to decide", "")
        yield from ("Check out this branch, run `spk-snap resolve`, and push. The diff shows both sides.", "")
    for each in sorted(conflicts, key=lambda each: each.live != "theirs"):
        hunks = f" {count(len(each.hunks), 'hunk')}." if each.hunks else ""
        where = (
            f"See {_code(each.file)}."
            if each.file
            else "It is only in the checkout that made it, not in git."
        )
        state = f"**{each.in_force}**" if each.live == "theirs" else each.in_force
        yield f"- {_code(each.path)}: {state}.{hunks} {where}"


def _section(heading: str, items: list[Item]) -> Iterator[str]:
    if items:
        yield from ("", f"### {heading}", "")
    for item in items:
        yield f"- {_code(item.path)}: {_text(item.text)}" if item.text else f"- {_code(item.path)}"


def _folded(summary: str, entries: list[str]) -> Iterator[str]:
    if entries:
        yield from ("", "<details>", f"<summary>{summary}</summary>", "")
        yield from (f"- {entry}" for entry in entries)
        yield from ("", "</details>")


def _text(text: str) -> str:
    """All but ordinary words go in code spans, where nothing is markup, a link, a mention or an emoji."""
    text, us, arguments = " ".join(text.split()).partition(": spk-snap ")
    runs = groupby(text.split(), lambda word: _PLAIN.fullmatch(word) is not None)
    parts = (" ".join(words) if plain else _code_in_sentence(" ".join(words)) for plain, words in runs)
    return " ".join(parts) + (f": {_code('spk-snap ' + arguments)}" if us else "")


def _code_in_sentence(text: str) -> str:
    return _code(text[:-1]) + text[-1] if text[1:] and text[-1] in ".,;" else _code(text)


def _code(text: str) -> str:
    text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " * (text.strip("` ") != text)
    return f"{fence}{pad}{text}{pad}{fence}"


def body_for(workspace: Workspace, ref: str) -> str:
    """An empty `ref` means the last snapshot, or the transaction that the last fixes and resolves follow."""
    record = last = refs.find(workspace, ref or "last")
    main = next(
        (each for each in workspace.history.entries() if each.kind not in ("hook", "fix", "resolve")), None
    )
    if not ref and main and main.kind == "transaction" and not main.aborted:
        record = workspace.history.load(main.id)
    told = report(workspace, record)
    if record.id != last.id:
        since = between(workspace, record.latest, last.latest)
        told = _without_what_is_settled(workspace, told, {each.path for each in since})
    return markdown(told, open_after(workspace, last))


def _without_what_is_settled(workspace: Workspace, told: Report, changed: set[str]) -> Report:
    """Conflicts that are still open are listed apart, and `doctor` knows what is left in a `changed` file."""
    stale = {(each.code, each.path) for each in told.findings if each.path in changed}
    findings = [each for each in told.findings if each.path not in changed]
    if stale:
        findings += [
            each for each in doctor(workspace, Selection(workspace.root)) if (each.code, each.path) in stale
        ]
    return replace(told, findings=findings, notes=[note for note in told.notes if note.action != "conflict"])
