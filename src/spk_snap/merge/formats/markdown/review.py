"""Turns into a clash each change that merged, but would no longer mean what its side meant."""

from collections import Counter

from spk_snap.text.hashed import gist

from ..words import bag, likeness, turns
from .outline import Line
from .passages import Passage, Piece, Versions

_LABEL = 100  # characters. A longer line is more than a label for the lines under it.
_TELLING = 24  # letters. A line this long is not in a text twice by chance.


def review(versions: Versions, passages: list[Passage]) -> None:
    _review_copies(versions, passages)
    _Parents(versions).review(passages)


def _review_copies(versions: Versions, passages: list[Passage]) -> None:
    """Both sides added a line in different places, or one moved what the other deleted."""
    old, mine, new = (Counter(map(_name, side)) for side in (versions.base, versions.ours, versions.theirs))
    merged = Counter(_name(versions.line(piece)) for passage in passages for piece in passage.pieces or ())
    for passage in passages:
        for piece in passage.pieces or ():
            if piece.base is not None or not (name := _name(versions.line(piece))):
                continue
            few, many = sorted((mine[name], new[name]))
            doubled = merged[name] > many and not old[name] and piece.ours is None
            if doubled or (not few and many <= old[name]):
                passage.pieces = None


def _name(line: Line) -> str:
    words = "" if line.code else gist(line.text)
    return words if len(words) >= _TELLING or 0 < line.depth < 3 else ""


class _Parents:
    """A line must stand under the heading, list item or fence that it has on a side."""

    def __init__(self, versions: Versions) -> None:
        self.versions = versions
        # For ours and for theirs: the lines that are in a clash.
        self.disputed: tuple[set[int], set[int]] = (set(), set())
        self.above: list[tuple[Piece, Passage]] = []

    def review(self, passages: list[Passage]) -> None:
        line, last = self.versions.line, None
        for passage in passages:
            last = passage if passage.changed else last
            pieces = passage.pieces
            if pieces is None:
                self.dispute(passage)
                pieces = [Piece(self.versions.ours[at].raw, None, at, None) for at in passage.ours]
            for piece in pieces:
                while self.above and line(self.above[-1][0]).depth >= line(piece).depth:
                    self.above.pop()
                if passage.pieces and last and not self.fits(piece):
                    self.dispute(last)
                self.above.append((piece, passage))

    def dispute(self, passage: Passage) -> None:
        passage.pieces = None
        self.disputed[0].update(passage.ours)
        self.disputed[1].update(passage.theirs)

    def fits(self, piece: Piece) -> bool:
        parent, passage = self.above[-1] if self.above else (Piece("", -1, -1, -1), None)
        if parent.ours in self.disputed[0] or parent.theirs in self.disputed[1]:
            return True
        is_heading = passage is not None and self.versions.line(parent).is_heading
        for side, lines, at, found in (
            (0, self.versions.ours, piece.ours, parent.ours),
            (1, self.versions.theirs, piece.theirs, parent.theirs),
        ):
            if at is None:
                continue
            wanted = lines[at].parent
            if wanted in self.disputed[side]:
                return True
            if wanted == found:
                return piece.base is not None or wanted < 0 or self.still_suits(side, at, parent.raw)
            # Text that had no heading may gain one, and a title may come or go.
            if (wanted < 0 and is_heading) or (passage is None and lines[wanted].depth == 1):
                return True
            # The other side wrote a list's lead-in anew, and kept the items.
            replaced = () if passage is None else passage.theirs if side else passage.ours
            if (
                wanted in replaced
                and not (is_heading or lines[wanted].is_heading)
                and self.still_suits(side, at, parent.raw)
            ):
                return True
        return False

    def still_suits(self, side: int, at: int, parent: str) -> bool:
        """Whether a line belongs under `parent`, which is what became of the line that it had above it."""
        lines, kept = (self.versions.ours, self.versions.theirs)[side], self.versions.kept[side]
        was = lines[lines[at].parent].raw
        if was == parent:
            return True
        if (lines[at].text.lstrip().startswith("|") and was.count("|") != parent.count("|")) or (
            max(len(was), len(parent)) < _LABEL and turns(was, parent)
        ):
            return False
        if likeness(bag(was), bag(parent)) >= 0.5 or lines[lines[at].parent].code:
            return True
        # Under other words it takes a sibling that both sides have to show that the subject is the same.
        near = range(max(at - 20, 0), min(at + 20, len(lines)))
        return any(index in kept and lines[index].parent == lines[at].parent for index in near)
