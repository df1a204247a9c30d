"""A conflict as only its hunks, each placed in the file as it is in the project now."""

import os
from bisect import bisect_left

from msgspec.structs import replace

from spk_snap.core.results import Conflict, ConflictHunk
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.diff import matches
from spk_snap.core.text.lines import decode, displayed, split_lines
from spk_snap.merge.bases.evidence import MAX_TEXT

_CONTEXT_LINES = 2  # on each side of a hunk, blank ones aside
_CONTEXT_WIDTH = 160


def in_brief(root: str, conflict: Conflict) -> Conflict:
    try:
        live = displayed(decode(read_file(os.path.realpath(os.path.join(root, conflict.path)), MAX_TEXT)))
    except OSError:
        live = ""
    hunks = list(map(_Places(conflict, live).placed, conflict.hunks))
    return replace(conflict, base=None, ours=None, theirs=None, hunks=hunks)


class _Places:
    def __init__(self, conflict: Conflict, live: str) -> None:
        self.live, self.lines = live, split_lines(live)
        self.is_theirs = conflict.live == "theirs"
        #: The row in ours and in the live file of each line that both have.
        self.kept = matches(split_lines(displayed(conflict.ours or "")), self.lines) if conflict.hunks else []

    def placed(self, hunk: ConflictHunk) -> ConflictHunk:
        start, end = self.rows(hunk)
        before, after = _context(self.lines[:start][::-1])[::-1], _context(self.lines[end:])
        return replace(hunk, line=start + 1, before="".join(before), after="".join(after))

    def rows(self, hunk: ConflictHunk) -> tuple[int, int]:
        """Where the side that is in force stands: the copy of its text nearest to where a diff puts it."""
        above = bisect_left(self.kept, (hunk.line - 1, 0))
        expected = self.kept[above - 1][1] + 1 if above else 0
        text = hunk.theirs if self.is_theirs else hunk.ours
        at = sum(map(len, self.lines[:expected]))
        found = [
            place
            for place in (self.live.find(text, at), self.live.rfind(text, 0, at + len(text)))
            if place >= 0
        ]
        if not text or not found:
            return expected, expected
        start = self.live.count("\n", 0, min(found, key=lambda place: abs(place - at)))
        return start, start + len(split_lines(text))


def _context(lines: list[str]) -> list[str]:
    """The first few lines, each cut short."""
    shown: list[str] = []
    for line in lines:
        if sum(bool(each.strip()) for each in shown) == _CONTEXT_LINES:
            break
        text = line.rstrip("\n")
        shown.append(text[:_CONTEXT_WIDTH] + "…" * (len(text) > _CONTEXT_WIDTH) + "\n")
    return shown
