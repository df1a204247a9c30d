"""Hiding the sections that nobody changed, so that the cost of a merge follows the size of the changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from spk_snap.core.text.diff import Change, diff
from spk_snap.core.text.lines import comparable

from ..lines import Clash, Region, rewritten
from .plain import Places

_REACH = 200  # lines around a change that stay in view, if no heading is nearer


class Folded:
    """The three versions, with one line in the place of each stretch that is hidden."""

    def __init__(self, base: list[str], ours: list[str], theirs: list[str]) -> None:
        old, mine, new = comparable(base, ours, theirs)
        changes = diff(old, mine), diff(old, new)
        self._hidden: dict[str, list[str]] = {}
        #: After each fold: the row in the folded ours, and how many lines are hidden above that.
        self._shifts = [(0, 0)]
        self.versions: tuple[list[str], list[str], list[str]] = ([], [], [])
        done = [0, 0, 0]
        for start, end, level in _stretches(base, sorted(changes[0] + changes[1])):
            # As a heading, it ends the sections that those within it end. No text file holds a NUL.
            mark = f"{'#' * level} \0 {start}\n".lstrip()
            rows = start, *(_row(start, each) for each in changes)
            for side, lines in enumerate((base, ours, theirs)):
                self.versions[side].extend([*lines[done[side] : rows[side]], mark])
                done[side] = rows[side] + end - start
            self._hidden[mark] = ours[rows[1] : done[1]]
            self._shifts.append((len(self.versions[1]), done[1] - len(self.versions[1])))
        for side, lines in enumerate((base, ours, theirs)):
            self.versions[side].extend(lines[done[side] :])
        #: The lines that are out of view.
        self.hidden = {line for lines in self._hidden.values() for line in lines}

    def unfolded(self, regions: list[Region]) -> list[Region]:
        def whole(lines: list[str]) -> list[str]:
            return [each for line in lines for each in self._hidden.get(line, (line,))]

        def placed(clash: Clash) -> Clash:
            shift = self._shifts[bisect_right(self._shifts, clash.at, key=lambda each: each[0]) - 1][1]
            return clash._replace(at=clash.at + shift, key=None if "\0" in (clash.key or "") else clash.key)

        return [placed(each) if isinstance(each, Clash) else each for each in rewritten(regions, whole)]


def _row(at: int, changes: list[Change]) -> int:
    """Where a line of the base is on a side that kept it."""
    above = bisect_right(changes, at, key=lambda change: change.end)
    return at + changes[above - 1].new_end - changes[above - 1].end if above else at


def _stretches(base: list[str], changes: list[Change]) -> Iterator[tuple[int, int, int]]:
    """The rows to hide, and the level of the highest heading among them, or 0."""
    places, start = Places(base), 0
    for change in [*changes, Change(len(base), 0, 0, 0)]:
        rows = range(start + 1, change.start - 1)
        headings = places.headings[
            bisect_left(places.headings, rows.start) : bisect_left(places.headings, rows.stop)
        ]
        first = min([*headings[:1], rows.start + _REACH])
        last = max([*headings[-1:], rows.stop - _REACH])
        # A fence is hidden whole or not at all.
        while first < last and places.is_fenced(first):
            first += 1
        while first < last and (places.is_fenced(last) or not base[last - 1].strip()):
            last -= 1
        if last - first > 1:
            yield first, last, min((places.level(at) for at in headings if first <= at < last), default=0)
        start = max(start, change.end)
