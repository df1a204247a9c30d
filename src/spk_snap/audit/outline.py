"""Where a line stands in its text. Only the rows that are asked about cost anything."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from spk_snap.audit.normal.form import Rank, Span, Structure, indentation, margin


class Standing(NamedTuple):
    #: The rows of its parent, of that one's parent, and so on.
    ancestors: tuple[int, ...]
    #: The kinds of the spans that it is in, from the outermost.
    inside: tuple[str, ...]
    #: That of the text that it is part of. None in code, comments and the like.
    structure: Structure | None
    #: What sort of parent it is or would be.
    sort: str


class Outline:
    def __init__(self, lines: Sequence[str], structure: Structure) -> None:
        self.lines, self._structure = lines, structure
        self._spans = structure.spans(lines)
        self._openers = [span.opener for span in self._spans]
        self._rank = cache(lambda row: structure.rank(lines[row]) if lines[row].strip() else None)
        self._inner: dict[int, Outline] = {}
        #: For each row, the nearest above it that is less deep. -1 if there is none.
        self._above: dict[int, int] = {}

    def standing(self, row: int) -> Standing:
        if not (span := self._span_at(row)):
            rank = self._rank(row)
            return Standing(self._ancestors(row), (), self._structure, rank.sort if rank else "")
        outer, start = (span.opener, *self._ancestors(span.opener)), span.opener + 1
        if not span.structure:
            return Standing(outer, (span.kind,), None, "")
        if start not in self._inner:
            self._inner[start] = Outline(self.lines[start : span.closer + 1], span.structure)
        inner = self._inner[start].standing(row - start)
        ancestors = (*(start + each for each in inner.ancestors), *outer)
        return inner._replace(ancestors=ancestors, inside=(span.kind, *inner.inside))

    def _span_at(self, row: int) -> Span | None:
        count = bisect_left(self._openers, row)
        return self._spans[count - 1] if count and row <= self._spans[count - 1].closer else None

    def _ancestors(self, row: int) -> tuple[int, ...]:
        found = []
        while (row := self._less_deep(row)) >= 0:
            if (rank := self._rank(row)) and rank.sort and not self._ends_item(row):
                found.append(row)
        return tuple(found)

    def _ends_item(self, row: int) -> bool:
        """Whether a line of prose that looks like a label is only the end of a wrapped list item."""
        indent, marker = margin(self.lines[row])
        if not (self._structure.is_prose and row and indent) or marker:
            return False
        return bool(self.lines[row - 1].strip()) and indentation(self.lines[row - 1]) <= indent

    def _less_deep(self, row: int) -> int:
        if row not in self._above:
            rank = self._rank(row)
            self._above[row] = self._search(row - 1, rank) if rank and rank.depth else -1
        return self._above[row]

    def _search(self, at: int, rank: Rank) -> int:
        lines, starts = self.lines, rank.start_of_parent
        while (at := next((row for row in range(at, -1, -1) if lines[row].startswith(starts)), -1)) >= 0:
            if span := self._span_at(at):
                at = span.opener
            elif (other := self._rank(at)) and other.depth < rank.depth:
                break
            else:
                at = self._above.get(at, at - 1) if other else at - 1
        return at
