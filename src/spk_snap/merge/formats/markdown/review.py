"""Turns into a clash each change that merged, but would no longer mean what its side meant."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator

from spk_snap.audit.normal.markdown import MARKDOWN
from spk_snap.kits import thresholds

from ..words import bag, likeness, turns
from .outline import Line
from .passages import Passage, Piece, Versions
from .plain import names

ADDED_TWICE = "both sides added this, or something of the same name"
MOVED_AND_DELETED = "one side moved a line of this, and the other changed or deleted it"
MISPLACED = "one side's text would end up under another heading, list item, table head or fence"


def review(versions: Versions, passages: list[Passage], hidden: Container[str]) -> None:
    """`hidden`: lines that are in all three versions, out of view."""
    for first, last in list(_added_twice(versions, passages, hidden)):
        _dispute(passages[first : last + 1], ADDED_TWICE)
    for first, last in list(_moved_and_deleted(versions, passages)):
        _dispute(passages[first : last + 1], MOVED_AND_DELETED)
    _Parents(versions, passages).review()
    _widen_to_rewritten_items(versions, passages)
    _widen_to_reshaped_items(versions, passages)


def _dispute(passages: list[Passage], why: str) -> None:
    for passage in passages:
        passage.pieces, passage.why = None, passage.why or why


def _written(
    versions: Versions, passages: list[Passage]
) -> Iterator[tuple[int, int, Piece, list[Line], int]]:
    """Each line that one side alone wrote: its passage, side and piece, that side's lines, and its index."""
    for number, passage in enumerate(passages):
        for piece in passage.pieces or () if any(passage.changed) else ():
            if piece.ours is not None and (piece.theirs is None or not passage.changed[1]):
                yield number, 0, piece, versions.ours, piece.ours
            elif piece.theirs is not None and (piece.ours is None or not passage.changed[0]):
                yield number, 1, piece, versions.theirs, piece.theirs


def _added_twice(
    versions: Versions, passages: list[Passage], hidden: Container[str]
) -> Iterator[tuple[int, int]]:
    """The passages in which each side added one line, or one name, that neither side has twice."""
    mine, new = (
        Counter(name for at in range(len(side)) for name in _names(side, at))
        for side in (versions.ours, versions.theirs)
    )
    seen: dict[Hashable, tuple[int, int]] = {}
    for number, side, _, lines, at in _written(versions, passages):
        for name in _names(lines, at):
            if mine[name] == new[name] == 1 and lines[at].raw not in hidden:
                first, by = seen.setdefault(name, (number, side))
                if by != side:
                    yield first, number


def _names(lines: list[Line], at: int) -> Iterable[Hashable]:
    line = lines[at]
    parent = lines[line.parent].text if line.parent >= 0 else ""
    return () if line.code else names(line.text, parent, line.depth * line.is_heading)


def _telling(line: Line) -> str:
    """Its text, if it is long or a main heading."""
    found = () if line.code else names(line.text, "", line.depth * line.is_heading)
    return MARKDOWN.text(line.text) if any(isinstance(name, str) for name in found) else ""


def _moved_and_deleted(versions: Versions, passages: list[Passage]) -> Iterator[tuple[int, int]]:
    """The passages that a line was taken from and put in by one side, where the other deleted it."""
    rows = {_telling(line): at for at, line in enumerate(versions.base)}
    old, *sides = (Counter(map(_telling, side)) for side in (versions.base, versions.ours, versions.theirs))
    for number, side, piece, lines, at in _written(versions, passages):
        name = _telling(lines[at]) if piece.base is None else ""
        if name and not sides[1 - side][name] and sides[side][name] <= old[name]:
            source = next(n for n, passage in enumerate(passages) if rows[name] in passage.base)
            yield min(source, number), max(source, number)


class _Parents:
    """A line must stand under the heading, list item or fence that it has on a side."""

    def __init__(self, versions: Versions, passages: list[Passage]) -> None:
        self.versions, self.passages = versions, passages
        # For ours and for theirs: the lines that are in a clash.
        self.disputed: tuple[set[int], set[int]] = (set(), set())
        self.above: list[tuple[Piece, Passage]] = []

    def review(self) -> None:
        line = self.versions.line
        last: list[int | None] = [None, None]  # the latest passage that each side changed
        for number, passage in enumerate(self.passages):
            last = [
                number if is_changed else at for at, is_changed in zip(last, passage.changed, strict=True)
            ]
            pieces = passage.pieces
            if pieces is None:
                self.note([passage])
                pieces = [Piece(self.versions.ours[at].raw, None, at, None) for at in passage.ours]
            for piece in pieces:
                while self.above and line(self.above[-1][0]).depth >= line(piece).depth:
                    self.above.pop()
                if passage.pieces and last[0] is not None and last[1] is not None and not self.fits(piece):
                    # It takes a change of each side to misplace a line, and the hunk shows both.
                    both = self.passages[min(last[0], last[1]) : max(last[0], last[1]) + 1]
                    _dispute(both, MISPLACED)
                    self.note(both)
                self.above.append((piece, passage))

    def note(self, clashes: list[Passage]) -> None:
        for passage in clashes:
            self.disputed[0].update(passage.ours)
            self.disputed[1].update(passage.theirs)

    def fits(self, piece: Piece) -> bool:
        parent, passage = self.above[-1] if self.above else (Piece("", -1, -1, -1), None)
        if parent.ours in self.disputed[0] or parent.theirs in self.disputed[1]:
            return True
        sides = (0, piece.ours), (1, piece.theirs)
        return any(at is not None and self.fits_for(side, at, piece, parent, passage) for side, at in sides)

    def fits_for(self, side: int, at: int, piece: Piece, parent: Piece, passage: Passage | None) -> bool:
        lines = (self.versions.ours, self.versions.theirs)[side]
        wanted = lines[at].parent
        if wanted in self.disputed[side]:
            return True
        if wanted == (parent.ours, parent.theirs)[side]:
            return piece.base is not None or wanted < 0 or self.still_suits(side, at, parent.raw)
        if passage is None:  # A title may go.
            return lines[wanted].depth == 1
        if self.versions.line(parent).is_heading:  # Text that had no heading may gain one.
            return wanted < 0
        # The other side wrote a list's lead-in anew, and kept the items.
        is_replaced = wanted in (passage.ours, passage.theirs)[side] and not lines[wanted].is_heading
        return is_replaced and self.still_suits(side, at, parent.raw)

    def still_suits(self, side: int, at: int, parent: str) -> bool:
        """Whether a line belongs under `parent`, which is what became of the line that it had above it."""
        lines, kept = (self.versions.ours, self.versions.theirs)[side], self.versions.kept[side]
        line, was = lines[at], lines[lines[at].parent]
        if was.raw == parent or was.code:
            return True
        is_label = max(len(was.raw), len(parent)) < thresholds.LABEL_CHARACTERS
        if (line.text.lstrip().startswith("|") and was.raw.count("|") != parent.count("|")) or (
            is_label and turns(was.raw, parent)
        ):
            return False
        # Under other words it takes a sibling that both sides have to show that the subject is the same.
        return likeness(bag(was.raw), bag(parent)) >= thresholds.SAME_ITEM_SHARE or any(
            index in kept and lines[index].parent == line.parent for index in _within(lines, line.parent)
        )


def _within(lines: list[Line], top: int) -> range:
    """A line with all that stands under it."""
    return range(top, next(at for at in range(top + 1, len(lines)) if lines[at].depth <= lines[top].depth))


def _widen_to_rewritten_items(versions: Versions, passages: list[Passage]) -> None:
    """A clash in a step that upstream rewrote takes in that step, and the rewriting that it is part of.

    Otherwise some of the old procedure would be live within the new one.
    """
    ours = versions.ours
    holder = {at: number for number, passage in enumerate(passages) for at in passage.ours}
    for clash in [each for each in passages if each.pieces is None and each.ours]:
        if (top := _step_of(ours, clash.ours[0])) is None:
            continue
        rows = _within(ours, top)
        first, last = holder[rows[0]], holder[rows[-1]]
        shipped = [at for passage in passages[first : last + 1] for at in passage.base]
        gone = sum(at not in versions.new.place for at in shipped)
        if len(rows) > 1 and shipped and gone >= len(shipped) * thresholds.REWRITE_SHARE:
            while passages[last + 1].changed[1]:
                last += 1
            for passage in passages[first : last + 1]:
                passage.pieces = None


def _widen_to_reshaped_items(versions: Versions, passages: list[Passage]) -> None:
    """A clash takes in a step that upstream indented anew, and new text that would cut it off from its step.

    Otherwise the user's lines in the clash, or those around it, would be live under another parent.
    """
    ours = versions.ours
    holder = {at: number for number, passage in enumerate(passages) for at in passage.ours}
    ends = [
        at for each in passages if each.pieces is None and each.ours for at in (each.ours[0], each.ours[-1])
    ]
    for at in ends:
        if (top := _step_of(ours, at)) is None:
            continue
        rows = _within(ours, top)
        first, last = holder[top], holder[rows[-1]]
        for number in range(first, last + 1):
            for piece in passages[number].pieces or ():
                depth = versions.line(piece).depth
                if piece.ours is not None and depth != ours[piece.ours].depth:
                    # What upstream added at the step's end has the new indentation too.
                    _dispute(passages[first : last + 1 + _goes_on(versions, passages[last + 1])], MISPLACED)
                elif number > first and depth <= ours[top].depth:
                    _dispute(passages[number : holder[at] + 1], MISPLACED)


def _goes_on(versions: Versions, passage: Passage) -> bool:
    return not passage.ours and not versions.theirs[passage.theirs.start].gap


def _step_of(lines: list[Line], at: int) -> int | None:
    """The outermost list item that a line is in."""
    top = None
    while at >= 0 and not lines[at].is_heading:
        top = at if lines[at].listed and not lines[at].text.lstrip().startswith("|") else top
        at = lines[at].parent
    return top
