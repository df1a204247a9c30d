"""Showing a conflict, with each hunk as the two sides' changes to the base."""

import sys
from difflib import SequenceMatcher

from spk_snap.cli.terminal import Style, out, render
from spk_snap.core.codes import UNDECIDED
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Conflict, ConflictHunk, Plan
from spk_snap.core.text.lines import split_lines

_MOST_HUNKS = 5
_MOST_LINES = 6


def by_urgency(conflicts: list[Conflict]) -> list[Conflict]:
    """First those where the user's edit is not in force, as in a script."""
    return sorted(conflicts, key=lambda conflict: conflict.live != "theirs")


def in_force(conflict: Conflict) -> str:
    return conflict.in_force + " (the file was edited since)" * conflict.edited_since


def show_conflict(conflict: Conflict, *, in_full: bool) -> None:
    out((conflict.path, "bold"), ": ", (in_force(conflict), "red" if conflict.live == "theirs" else None))
    only_here = "" if conflict.file else "; this conflict is only in this checkout, and git does not carry it"
    out((f"  {conflict.reason}{only_here}", "dim"))
    most = None if in_full else _MOST_HUNKS
    for hunk in conflict.hunks[:most]:
        place = f"{hunk.key}, line {hunk.line}" if hunk.key else f"line {hunk.line}"
        out(
            (f"  hunk {hunk.number} at {place}", "cyan"), f"  decided: {hunk.decided}" if hunk.decided else ""
        )
        out((f"    {hunk.why}", "dim"))
        _show_hunk(hunk, in_full=in_full)
    if most and len(conflict.hunks) > most:
        out(Hint(f"  and {len(conflict.hunks) - most} more: ", ["conflicts", conflict.path]))
    if in_full and not conflict.hunks and not conflict.binary:
        _show_hunk(ConflictHunk(1, "", conflict.ours or "", conflict.theirs or ""), in_full=True)


def show_brief(conflict: Conflict) -> None:
    """Each line of a hunk follows a bar as it is, so that a reader can write the hunk's new text."""
    out((conflict.path, "bold"), ": ", in_force(conflict))
    if not conflict.hunks:
        out(f"  {conflict.reason}. It has no hunks, so decide the whole file.")
    for hunk in conflict.hunks:
        place = f"line {hunk.line}" + (f", {hunk.key}" if hunk.key else "")
        decided = f" (decided: {hunk.decided})" if hunk.decided else ""
        out((f"hunk {hunk.number} of {len(conflict.hunks)}, at {place}", "cyan"), f": {hunk.why}{decided}")
        parts: list[tuple[str, str, Style]] = [
            ("above", hunk.before, "dim"),
            ("base", hunk.base, "dim"),
            ("ours", hunk.ours, "green"),
            ("theirs", hunk.theirs, "yellow"),
            ("below", hunk.after, "dim"),
        ]
        for label, text, style in parts:
            if text or style != "dim":
                out(f"{label}:" if text else f"{label}: (nothing)")
            for line in split_lines(text):
                print(render(sys.stdout, "|", (line.removesuffix("\n"), style), keep="\t"))
        out()


def show_resolved(plan: Plan) -> None:
    changed = {change.path for change in plan.changes}
    for path in plan.resolved:
        out(
            ("Resolved", "green"),
            f" {path}" + ("" if path in changed else "; the file was like that already"),
        )
    for why in plan.skipped.values():
        if why != UNDECIDED:
            out((f"Not resolved: {why}", "red"))
    if plan.message:
        out((f"Note: {plan.message}", "yellow"))
    if plan.applied:
        out(Hint("To reverse this: ", ["undo"]))


def _show_hunk(hunk: ConflictHunk, *, in_full: bool) -> None:
    base, ours, theirs = (_lines(text) for text in (hunk.base, hunk.ours, hunk.theirs))
    if in_full or max(map(len, (base, ours, theirs))) <= _MOST_LINES:
        _side("base", base, "dim")
    else:
        if base:
            ours, theirs = _changes(base, ours), _changes(base, theirs)
        else:
            ours, theirs = _changes(theirs, ours, removals=False), _changes(ours, theirs, removals=False)
        ours, theirs = _shortened(ours, 2 * _MOST_LINES), _shortened(theirs, 2 * _MOST_LINES)
    _side("ours", ours, "green")
    _side("theirs", theirs, "yellow")


def _lines(text: str) -> list[str]:
    """Trailing blanks are named, since they may be all that a side changed."""
    lines = text.expandtabs(4).splitlines()
    return [f"{line.rstrip()}  [trailing blanks]" if line.endswith(" ") else line for line in lines]


def _changes(old: list[str], new: list[str], *, removals: bool = True) -> list[str]:
    """The lines that differ. A long run is cut short, so that what replaces it stays in view."""
    lines = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        for sign, run in (("-", old[start:end] if removals else []), ("+", new[new_start:new_end])):
            if tag != "equal":
                lines += [f"{sign} {line}" for line in _shortened(run, _MOST_LINES // 2)]
    return lines


def _shortened(lines: list[str], most: int) -> list[str]:
    return (
        lines if len(lines) <= most + 1 else [*lines[:most], f"... {count(len(lines) - most, 'more line')}"]
    )


def _side(label: str, lines: list[str], style: Style) -> None:
    for at, line in enumerate(lines or ["(nothing)"]):
        out(f"    {'' if at else label:<8}", (line, style))
