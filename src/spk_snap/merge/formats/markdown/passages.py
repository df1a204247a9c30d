"""A Markdown text as a row of passages, each kept, or changed by one side or by both."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from spk_snap.audit.normal.markdown import MARKDOWN
from spk_snap.core.text.diff import is_subsequence
from spk_snap.kits import thresholds
from spk_snap.kits.line import gist
from spk_snap.kits.text.hashed import is_stand_in

from ..words import bag, likeness, merge_words
from .align import Edit, align
from .outline import Line

_MOST_COMPARED = 100  # lines of each side's addition


class Piece(NamedTuple):
    """A line of the result, and its index in each version that has it."""

    raw: str
    base: int | None
    ours: int | None
    theirs: int | None


class Passage(msgspec.Struct):
    base: range
    ours: range
    theirs: range
    pieces: list[Piece] | None  # None for a clash
    #: Whether ours, and whether theirs, differs from the base.
    changed: tuple[bool, bool] = (False, False)
    why: str = ""  # for a clash, unless it is simply that both sides changed the lines


class Versions:
    def __init__(self, base: list[Line], ours: list[Line], theirs: list[Line]) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        self.mine, self.new = align(base, ours), align(base, theirs)
        both = self.mine.place.keys() & self.new.place.keys()
        #: In ours and in theirs, the lines that both sides still have.
        self.kept = {self.mine.place[at] for at in both}, {self.new.place[at] for at in both}
        self.shipped = {line.raw for line in base}

    def line(self, piece: Piece) -> Line:
        """The version of it that says what kind of line it is."""
        if piece.theirs is not None and (piece.ours is None or piece.raw != self.ours[piece.ours].raw):
            return self.theirs[piece.theirs]
        assert piece.ours is not None
        return self.ours[piece.ours]

    def passages(self) -> Iterator[Passage]:
        done = ours = theirs = 0
        for mine, new in [*self._groups(), ([], [])]:
            start = min((edit.start for edit in mine + new), default=len(self.base))
            for at in range(done, start):
                piece = Piece(self.ours[ours].raw, at, ours, theirs)
                yield Passage(range(at, at + 1), range(ours, ours + 1), range(theirs, theirs + 1), [piece])
                ours, theirs = ours + 1, theirs + 1
            if mine or new:
                done = max(edit.end for edit in mine + new)
                our_end, their_end = (
                    at + done - start + sum(e.new_end - e.new_start - e.end + e.start for e in edits)
                    for at, edits in ((ours, mine), (theirs, new))
                )
                passage = Passage(range(start, done), range(ours, our_end), range(theirs, their_end), None)
                passage.changed = bool(mine), bool(new)
                passage.pieces = self._merged(passage, mine, new)
                yield passage
                ours, theirs = our_end, their_end

    def _groups(self) -> Iterator[tuple[list[Edit], list[Edit]]]:
        """The edits of both sides, grouped where one depends on another."""
        group: tuple[list[Edit], list[Edit]] = ([], [])
        both = [(edit, 0) for edit in self.mine.edits] + [(edit, 1) for edit in self.new.edits]
        reach = -1
        both.sort(key=lambda each: (each[0][:2], not self._first(*each).runs_on))
        for edit, side in both:
            meets = edit.start == reach and self._depends(edit, side, group)
            if edit.start >= reach >= 0 and not meets:
                yield group
                group = ([], [])
            group[side].append(edit)
            reach = max(reach, edit.end)
        if reach >= 0:
            yield group

    def _first(self, edit: Edit, side: int) -> Line:
        """For a deletion, the line after it."""
        return (self.theirs if side else self.ours)[edit.new_start]

    def _keeps_words(self, edit: Edit, side: int) -> bool:
        return edit.reworded and gist(self.base[edit.start].text) == gist(self._first(edit, side).text)

    def _depends(self, edit: Edit, side: int, group: tuple[list[Edit], list[Edit]]) -> bool:
        """Whether an edit belongs with those that end just where it starts."""
        first = self._first(edit, side)
        tied = first.runs_on or first.is_fenced
        above = group[1 - side][-1] if group[1 - side] else None
        if above is None or above.end != edit.start:
            return tied and not self._keeps_words(edit, side)
        for kept, by, other in ((edit, side, above), (above, 1 - side, edit)):
            # In code, a new line may have to be laid out like the lines around it, as in a diagram.
            line = self._first(kept, by)
            is_layout = other.inserts and line.is_fenced and not line.text.lstrip().startswith(("```", "~~~"))
            if self._keeps_words(kept, by) and not is_layout:
                return False
        below = (self.ours if side else self.theirs)[above.new_end]
        if tied or below.runs_on or below.is_fenced:
            return True
        if edit.inserts or above.inserts:
            return edit.inserts and above.inserts and not self._first(above, 1 - side).runs_on
        return not (edit.reworded or above.reworded)

    def _merged(self, passage: Passage, mine: list[Edit], new: list[Edit]) -> list[Piece] | None:
        ours = self._pieces(passage, ours=True)
        theirs = self._pieces(passage, ours=False)
        if not new or not mine:
            return ours if mine else theirs
        old = [self.base[at].text for at in passage.base]
        our_text, their_text = (
            [self.ours[at].text for at in passage.ours],
            [self.theirs[at].text for at in passage.theirs],
        )
        if our_text == their_text:
            return [a._replace(theirs=b.theirs) for a, b in zip(ours, theirs, strict=True)]
        if not old:
            return self._both_inserted(ours, theirs)
        lines = [self.ours[at] for at in passage.ours] + [self.theirs[at] for at in passage.theirs]
        if any(line.code for line in lines):
            return None
        if all(edit.new_start == edit.new_end for edit in mine + new):
            return [piece for piece in ours if piece.theirs is not None]
        if not ours or not theirs or any(map(is_stand_in, old)):
            return None
        sentences = [self.ours[at] for at in passage.ours[1:]] + [
            self.theirs[at] for at in passage.theirs[1:]
        ]
        if not all(line.runs_on for line in sentences):
            return None
        text = merge_words("\n".join(old), "\n".join(our_text), "\n".join(their_text))
        if text is None:
            return None
        ending = ours[0].raw[len(our_text[0]) :]
        first, *rest = text.split("\n")
        return [
            Piece(first + ending, passage.base[0], passage.ours[0], passage.theirs[0]),
            *(Piece(line + ending, None, passage.ours[-1], passage.theirs[-1]) for line in rest),
        ]

    def _pieces(self, passage: Passage, ours: bool) -> list[Piece]:
        """One side's lines."""
        own, other = (self.mine, self.new) if ours else (self.new, self.mine)
        origin = {own.place[at]: at for at in passage.base if at in own.place}
        pieces = []
        for at in passage.ours if ours else passage.theirs:
            old = origin.get(at)
            twin = None if old is None else other.place.get(old)
            pieces.append(
                Piece(self.ours[at].raw, old, at, twin) if ours else Piece(self.theirs[at].raw, old, twin, at)
            )
        return pieces

    def _both_inserted(self, ours: list[Piece], theirs: list[Piece]) -> list[Piece] | None:
        mine, new = ([MARKDOWN.text(piece.raw) for piece in side] for side in (ours, theirs))
        # Two versions of one addition must not both go in. The fuller one will do, if it holds the other.
        # A fence or a rule is in many passages by chance.
        for few, many, pieces in ((mine, new, theirs), (new, mine, ours)):
            if is_subsequence(few, many) and (few == many or any(map(gist, few))):
                return pieces
        first, second = self.line(ours[0]), self.line(theirs[0])
        if first.runs_on or second.runs_on or first.is_fenced or second.is_fenced:
            return None
        if _resemble(
            *([piece.raw for piece in side if piece.raw not in self.shipped] for side in (ours, theirs))
        ):
            return None
        # What lies deeper belongs to the line above, and goes first. Otherwise upstream's lines do: they
        # tend to continue the text, and the user's to start something new.
        runs = [*self._runs(theirs), *self._runs(ours)]
        runs.sort(key=lambda run: self._rank(run[0]))
        return [piece for run in runs for piece in run]

    def _rank(self, piece: Piece) -> tuple[bool, int, bool]:
        line = self.line(piece)
        is_title = line.depth == 1 and 0 in (piece.ours, piece.theirs)
        return not is_title, -line.depth, bool(line.gap) and not line.is_heading

    def _runs(self, pieces: list[Piece]) -> list[list[Piece]]:
        """Cut wherever a line is shallower than all before it."""
        runs: list[list[Piece]] = []
        for piece in pieces:
            if not runs or self.line(piece).depth < self.line(runs[-1][0]).depth:
                runs.append([])
            runs[-1].append(piece)
        return runs


def _resemble(ours: list[str], theirs: list[str]) -> bool:
    """Whether two additions have a line with the same words, or a long one with nearly the same."""
    mine, new = ({tuple(bag(line)) for line in side} - {()} for side in (ours, theirs))
    long_mine, long_new = (
        [bag(line) for line in side if len(gist(line)) >= thresholds.TELLING_LINE_LETTERS][:_MOST_COMPARED]
        for side in (ours, theirs)
    )
    return bool(mine & new) or any(
        likeness(a, b) > thresholds.SAME_ADDITION_SHARE for a in long_mine for b in long_new
    )
