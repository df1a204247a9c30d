"""What a transaction did: short, the important lines first, and the way back last."""

from collections.abc import Sequence

from spk_snap.cli.terminal import Style, err
from spk_snap.cli.words import CONSTITUTION, Say, clipped, tally, title
from spk_snap.codes import NOTHING_NEW, OLD_LAYOUT, RETIRED, STILL_CALLED, UNCONFIRMED
from spk_snap.conflicts.file_names import is_conflict_file
from spk_snap.reporter import count, quote, some
from spk_snap.results import Change, Note, Report

#: Each group's label and style. First come the edits that are not in force.
_GROUPS: dict[str, Style] = {
    "conflict": "red",
    "unused": "red",
    "replaced": "yellow",
    "removed": "yellow",
    "unregistered": "red",
    "reset": "yellow",
    "merged": "green",
    "kept": "green",
    "returned": "cyan",
}
_MOST_LINES = 10
_MOST_OF_A_GROUP = 20
_MEMORY = ".specify/memory/"


def summarize(
    report: Report,
    say: Say = err,
    warnings: Sequence[str] = (),
    lines_after: int = 0,
    root: str | None = None,
) -> None:
    """Without a conflict it fits in ten lines, with the `lines_after` that the caller adds.

    `root` is the project, if the hints must name it.
    """
    snapshot, us = report.snapshot, f"spk-snap -C {quote(root)}" if root else "spk-snap"
    committed = snapshot.outcome == "committed"
    verb = ("committed", "green") if committed else ("rolled back", "red")
    say(
        "spk-snap: ",
        verb,
        " ",
        (snapshot.short_id, "bold"),
        "  ",
        clipped(title(snapshot, with_message=False), 100),
    )
    if committed:
        has_conflict = any(note.action == "conflict" for note in report.notes)
        room = _MOST_LINES - 3 - len(warnings) - lines_after
        list_notes(say, report.notes, snapshot.short_id, _MOST_OF_A_GROUP if has_conflict else room, us)
        _totals(say, report, warnings, us)
        return
    for line in report.reason.split("\n"):
        say("  ", line)
    for note in report.notes:
        say("  ", (f"{note.action:<10}", "red"), note.path)
    but = f", but for {some(list(report.skipped))}" if report.skipped else ""
    if not report.changes:
        nothing = "no file here was protected, so nothing was restored"
        say("  ", f"the protected files are as they were before{but}" if snapshot.files or but else nothing)
        return
    undone = tally(report.changes, {"modified": "restored", "removed": "brought back", "added": "removed"})
    say(f"  {undone}: the protected files are as they were before{but}")
    say(f"What it had done: {us} show {snapshot.short_id} --patch")


def _group(note: Note) -> str:
    return "unused" if note.code in (OLD_LAYOUT, RETIRED) else note.action


def _way_back(label: str, notes: list[Note], ref: str | None, us: str) -> str:
    paths = [note.path for note in notes if note.code not in (NOTHING_NEW, STILL_CALLED)]
    if ref and paths and label in ("replaced", "removed"):
        return f"to get yours back: {us} restore {ref} {_target(paths)}"
    if ref and paths and label == "kept":
        return f"to take the command's: {us} restore {ref}:raw {_target(paths)}"
    return ""


def list_notes(
    say: Say, notes: list[Note], ref: str | None, room: int | None = None, us: str = "spk-snap"
) -> None:
    """`ref` is the transaction that the ways back go through; a rehearsal has none.

    To fit into `room` lines, the least important groups shrink first, each to one line at the least.
    """
    groups = {
        label: chosen for label in _GROUPS if (chosen := [note for note in notes if _group(note) == label])
    }
    ways = {label: _way_back(label, chosen, ref, us) for label, chosen in groups.items()}
    lines = {label: len(chosen) + bool(ways[label]) for label, chosen in groups.items()}
    for label in reversed([label for label in groups if label != "conflict"] if room is not None else []):
        others = sum(number for each, number in lines.items() if each not in (label, "conflict"))
        lines[label] = max(1, min(lines[label], (room or 0) - others))
    width = max([len(label) + 2 for label in groups] + [10])
    for label, chosen in groups.items():
        # The constitution first, then what may have been the user's before what probably was not.
        chosen.sort(
            key=lambda note: (not note.path.endswith(CONSTITUTION), note.code in (UNCONFIRMED, NOTHING_NEW))
        )
        lead = (f"{label:<{width}}", _GROUPS[label])
        is_whole = lines[label] >= len(chosen) + bool(ways[label])
        shown = chosen if is_whole or len(chosen) <= lines[label] else chosen[: lines[label] - 1]
        for note in shown:
            say("  ", lead, note.path, (f"   {note.detail}" if note.detail else "", "dim"))
        if rest := chosen[len(shown) :]:
            listed = f"and {len(rest):,} more" if shown else some([note.path for note in rest], 2)
            say("  ", " " * width if shown else lead, f"{listed}: {us} show {ref}")
        elif is_whole and ways[label]:
            say("  ", " " * width, ways[label])


def _target(paths: list[str]) -> str:
    if len(paths) == 1:
        return quote(paths[0])
    return _MEMORY.rstrip("/") if all(path.startswith(_MEMORY) for path in paths) else "PATH"


def quiet_changes(changes: list[Change], notes: list[Note]) -> list[Change]:
    """The changes that no note speaks of."""
    noted = {note.path for note in notes if note.action not in ("unregistered", "reset")}
    return [change for change in changes if change.path not in noted and not is_conflict_file(change.path)]


def _totals(say: Say, report: Report, warnings: Sequence[str], us: str) -> None:
    quiet = quiet_changes(report.changes, report.notes)
    modified, added, removed = (
        sum(c.action == action for c in quiet) for action in ("modified", "added", "removed")
    )
    unedited = min(report.unedited, modified)
    parts = [f"updated {count(unedited, 'file')} you had not edited"] if unedited else []
    if other := modified - unedited:
        parts.append(f"changed {count(other, 'other file' if unedited or report.notes else 'file')}")
    parts += [f"{verb} {number:,}" for verb, number in (("added", added), ("removed", removed)) if number]
    if parts or not report.notes:
        say("  ", ", ".join(parts) or "no protected file changed")
    for warning in warnings:
        say(("Note: ", "yellow"), warning)
    steps = [f"Decide: {us} resolve"] if any(note.action == "conflict" for note in report.notes) else []
    if report.changes:
        steps += [f"Review: {us} show --patch", f"Undo: {us} rollback"]
    if steps:
        say("    ".join(steps))
