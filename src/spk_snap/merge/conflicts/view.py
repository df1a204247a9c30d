"""A conflict as callers see it: whole, as it stands in the project now, or as only its hunks."""

import os
from bisect import bisect_left
from typing import Literal

from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.results import Conflict, ConflictHunk
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.diff import distance, matches
from spk_snap.core.text.lines import decode, displayed, is_binary, same_text, split_lines
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import holds
from spk_snap.kits.line import readable
from spk_snap.merge.apply import Merger, is_readable, waiting_edit
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.conflicts import decisions
from spk_snap.merge.content import Choice, Hunk, Replacement

Live = Literal["ours", "theirs", "mixed"]
_IN_FORCE: dict[Live, str] = {
    "theirs": "your edit is not in force; {other}'s file is",
    "ours": "your file is in force, without {other}'s changes",
    "mixed": "your text is in force where both changed, with {other}'s other changes",
}
#: Any other conflict is a choice between two whole files.
BY_HUNK = (codes.BOTH_CHANGED, codes.NO_BASE, codes.INVALID, codes.UNVERIFIED)
#: Hunks are worked out anew, and the release that wrote the conflict may have merged less.
_MERGES_NOW = "nothing in it clashes any more: --ours and --theirs both give the changes of both sides"
_CONTEXT_LINES, _CONTEXT_WIDTH = 2, 160
_MOST_REMEMBERED = 200
_remembered: dict[tuple[str, OpenConflict], list[Hunk]] = {}


def code_of(conflict: OpenConflict) -> str:
    return conflict.code or codes.of_stored(conflict.reason, codes.INVALID)


def side_of(merger: Merger, conflict: OpenConflict, live: Node) -> Live:
    if live.ref == conflict.ours.ref:
        return "ours"
    return "theirs" if merger.same_text(live, conflict.theirs) else "mixed"


def in_force(conflict: OpenConflict, side: Live) -> str:
    return _IN_FORCE[side].format(other=conflict.source or "upstream")


def origin_of(merger: Merger, conflict: OpenConflict, current: bytes) -> Node:
    """The version that the file was made from: the one left there, or a side that was written over it.

    A bare upgrade or a `git checkout` does that. Taken for edits, such a write would undo the decision.
    """
    versions = filter(is_readable, (conflict.live, conflict.theirs, conflict.ours))
    return min(versions, key=lambda node: distance(merger.read(node), current), default=conflict.live)


def hunks_of(merger: Merger, name: str, conflict: OpenConflict) -> list[Hunk]:
    """Remembered, because the resolver comes here at each key, and a merge can take a tenth of a second."""
    if (name, conflict) not in _remembered:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        result = merger.result(waiting_edit(name, conflict), conflict.theirs, conflict.code)
        _remembered[name, conflict] = result.hunks if result else []
    return _remembered[name, conflict]


def describe(objects: ObjectStore, name: str, conflict: OpenConflict) -> Conflict:
    """What follows from the conflict alone, whatever has become of the project since."""
    merger, versions = Merger(objects), (conflict.base, conflict.ours, conflict.theirs)
    is_small = is_readable(*versions, conflict.live)
    data = [merger.read(node) if node and is_small else None for node in versions]
    binary = not is_small or any(each and is_binary(each) for each in data)
    base, ours, theirs = (None if binary or each is None else decode(each) for each in data)
    hunks = hunks_of(merger, name, conflict) if code_of(conflict) in BY_HUNK and not binary else []
    side = side_of(merger, conflict, conflict.live)
    return Conflict(
        path=name,
        reason=conflict.reason,
        code=code_of(conflict),
        transaction=conflict.transaction,
        live=side,
        in_force=in_force(conflict, side),
        edited_since=False,
        source=conflict.source,
        binary=binary,
        base=base and readable(base),
        ours=ours,
        theirs=theirs,
        hunks=[
            ConflictHunk(
                hunk.line, hunk.base, hunk.ours, hunk.theirs, hunk.key, number, why=_why(conflict, hunk)
            )
            for number, hunk in enumerate(hunks, 1)
        ],
    )


def _why(conflict: OpenConflict, hunk: Hunk) -> str:
    other = conflict.source or "upstream"
    if hunk.why:
        return hunk.why
    if conflict.base is None:
        return "the sides differ, and there is no base to tell who changed this"
    if hunk.base in (hunk.ours, hunk.theirs):
        return f"only {other if hunk.base == hunk.ours else 'you'} changed this, but {conflict.reason}"
    if not hunk.base:
        return "both sides added text here"
    if not hunk.ours:
        return f"you deleted this, and {other} changed it"
    return "both sides changed this" if hunk.theirs else f"you changed this, and {other} deleted it"


def as_it_stands(workspace: Workspace, objects: ObjectStore, name: str, conflict: OpenConflict) -> Conflict:
    """With what has been decided so far, and with whether the file was edited since."""
    view = describe(objects, name, conflict)
    choices = decisions.load(workspace, view)
    merges_now = view.code in BY_HUNK and not (view.binary or view.hunks)
    return replace(
        _in_force_now(Merger(objects), _place(workspace.root, view), conflict, view),
        reason=_MERGES_NOW if merges_now else view.reason,
        hunks=list(map(_with_choice, view.hunks, choices)),
        decided=None if view.hunks else choices[0],
    )


def _place(root: str, view: Conflict) -> str:
    return os.path.realpath(os.path.join(root, view.path))


def _with_choice(hunk: ConflictHunk, choice: Choice) -> ConflictHunk:
    if isinstance(choice, Replacement):
        return replace(hunk, decided="edited", text=choice.text)
    return replace(hunk, decided=choice)


def _in_force_now(merger: Merger, place: str, conflict: OpenConflict, view: Conflict) -> Conflict:
    """One whole side may have been written over the file. Other line endings are no edit."""
    try:
        if holds(place, conflict.live):
            return view
        current = read_file(place, MAX_TEXT)
    except OSError:
        return replace(view, edited_since=True, in_force="the file is gone, or cannot be read")
    if is_readable(conflict.live) and same_text(current, merger.read(conflict.live)):
        return view
    side = side_of(merger, conflict, origin_of(merger, conflict, current))
    return replace(view, edited_since=True, live=side, in_force=in_force(conflict, side))


def in_brief(root: str, view: Conflict) -> Conflict:
    """Only the hunks, each placed in the file as it is in the project now."""
    try:
        live = displayed(decode(read_file(_place(root, view), MAX_TEXT)))
    except OSError:
        live = ""
    lines, hunks = split_lines(live), []
    in_both = matches(split_lines(displayed(view.ours or "")), lines) if view.hunks else []
    for hunk in view.hunks:
        above = bisect_left(in_both, (hunk.line - 1, 0))
        expected = in_both[above - 1][1] + 1 if above else 0
        start, end = _rows(live, lines, hunk.theirs if view.live == "theirs" else hunk.ours, expected)
        before, after = _context(lines[:start][::-1])[::-1], _context(lines[end:])
        hunks.append(replace(hunk, line=start + 1, before="".join(before), after="".join(after)))
    return replace(view, base=None, ours=None, theirs=None, hunks=hunks)


def _rows(live: str, lines: list[str], text: str, expected: int) -> tuple[int, int]:
    """Where the copy of `text` stands that is nearest to the expected row."""
    at = sum(map(len, lines[:expected]))
    found = {live.find(text, at), live.rfind(text, 0, at + len(text))} - {-1}
    if not text or not found:
        return expected, expected
    start = live.count("\n", 0, min(found, key=lambda place: (abs(place - at), -place)))
    return start, start + len(split_lines(text))


def _context(lines: list[str]) -> list[str]:
    """The first few lines that are not blank, and those between them, each cut short."""
    context: list[str] = []
    for line in lines:
        if sum(bool(each.strip()) for each in context) == _CONTEXT_LINES:
            break
        text = line.rstrip("\n")
        context.append(f"{text[:_CONTEXT_WIDTH]}…\n" if len(text) > _CONTEXT_WIDTH else f"{text}\n")
    return context
