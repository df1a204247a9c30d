"""The rule, for sequences of anything: lines, words or values.

The result must have each item as often as the base, plus what each side added, less what each removed. And
it must keep each side's order. Where both sides did the same thing in the same place, that counts once.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from spk_snap.core.text.diff import Change, diff

Items = Sequence[str]


class Due(NamedTuple):
    """Whose changes the result must have. It may have any of the other side's."""

    ours: bool = True
    theirs: bool = True


class Finding(NamedTuple):
    """Something that is wrong with a merged text."""

    message: str
    #: The lines at fault, without their endings.
    lines: tuple[str, ...] = ()
    #: Whether a line is lost or invented, stands in a wrong place, or calls a function that is gone.
    rule: Literal["lines", "structure", "calls"] = "lines"


def quoted(line: str) -> str:
    text = line.strip()
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


class _Edit(NamedTuple):
    """What one side did at one place."""

    added: Counter[str]
    removed: Counter[str]


class Comparison:
    """Of the base, ours, theirs and the result.

    With `as_set`, the same change counts once even if the sides made it in different places.
    """

    def __init__(self, versions: Iterable[Items], due: Due, *, as_set: bool) -> None:
        base, self.ours, self.theirs, result = versions
        self.base, self.result, self._due = base, result, due
        self._places = list(self._edits(as_set))
        least, most = Counter(base), Counter(base)
        for mine, new in self._places:
            for bound in (least, most):
                bound.update(mine.added + new.added)
                bound.subtract(mine.removed + new.removed)
            optional = [edit for edit, is_due in zip((mine, new), due, strict=True) if not is_due]
            least.subtract(sum((edit.added for edit in optional), Counter()) | (mine.added & new.added))
            most.update(sum((edit.removed for edit in optional), Counter()) | (mine.removed & new.removed))
            most.subtract(mine.added if mine == new else ())
        #: The items that the result has too seldom, and too often.
        self.missing, self.extra = least - Counter(result), Counter(result) - +most

    def _edits(self, as_set: bool) -> Iterator[tuple[_Edit, _Edit]]:
        """Both sides' edits at each place: a stretch of the base in which their changes overlap or touch."""
        sides = (self.ours, self.theirs)
        changes = sorted((change, n) for n, side in enumerate(sides) for change in diff(self.base, side))
        groups: list[list[tuple[Change, int]]] = []
        reach = -1
        for change, n in changes:
            if not groups or (change.start > reach and not as_set):
                groups.append([])
            groups[-1].append((change, n))
            reach = max(reach, change.end)
        for group in groups:
            edits = _Edit(Counter(), Counter()), _Edit(Counter(), Counter())
            for change, n in group:
                edits[n].added.update(sides[n][change.new_start : change.new_end])
                edits[n].removed.update(self.base[change.start : change.end])
            yield edits

    def disputed(self) -> set[str]:
        """The items that are miscounted, and all that either side added or removed in the same places."""
        found = {*self.missing, *self.extra}
        touched = ({*mine.added, *mine.removed, *new.added, *new.removed} for mine, new in self._places)
        return found.union(*(items for items in touched if not items.isdisjoint(found)))

    def misplaced(self) -> Iterator[str]:
        """The items that are out of order. Only an item that is there once can be told from another."""
        base, ours, theirs, result = map(_positions, (self.base, self.ours, self.theirs, self.result))
        anchors = base.keys() & ours.keys() & theirs.keys() & result.keys()
        for order in (ours, theirs, result):
            for a, b in pairwise(item for item in order if item in anchors):
                was, mine, new, now = (each[a] < each[b] for each in (base, ours, theirs, result))
                wanted = [
                    side
                    for side, is_due in zip((mine, new), self._due, strict=True)
                    if is_due and side != was
                ]
                if now not in (wanted or (mine, new)):
                    yield b
        for side, other, is_due in (
            (ours, self.theirs, self._due.ours),
            (theirs, self.ours, self._due.theirs),
        ):
            added = (side.keys() & result.keys()) - {*self.base, *other}
            yield from _strayed(
                [item for item in side if item in anchors or item in added] * is_due, added, result
            )


def unchanged(base: Items, *others: Items) -> list[list[range]]:
    """The stretches that all versions have unchanged: their rows in the base, and then in each other one."""
    changes = [diff(base, side) for side in others]
    edges = sorted((each.start, each.end) for found in changes for each in found)
    stretches, reach = [], 0
    for start, end in [*edges, (len(base), len(base))]:
        if start > reach:
            stretches.append(range(reach, start))
        reach = max(reach, end)

    def shifted(own: list[Change]) -> Iterator[range]:
        ends = [each.end for each in own]
        for rows in stretches:
            above = bisect_right(ends, rows.start)
            shift = own[above - 1].new_end - own[above - 1].end if above else 0
            yield range(rows.start + shift, rows.stop + shift)

    return [stretches, *(list(shifted(own)) for own in changes)]


def folded(side: Items, stretches: list[range]) -> list[str]:
    """With one item in the place of each unchanged stretch, which keeps the cost low."""
    items, done = list[str](), 0
    for number, rows in enumerate(stretches):
        items += [*side[done : rows.start], f"\0{number}"]
        done = rows.stop
    return [*items, *side[done:]]


def _positions(items: Items) -> dict[str, int]:
    counts = Counter(items)
    return {item: at for at, item in enumerate(items) if counts[item] == 1}


def _strayed(items: list[str], added: set[str], result: dict[str, int]) -> Iterator[str]:
    """What a side added between two items must still be between them, unless those changed places."""
    above, between = -1, list[str]()
    for item in [*items, None]:
        if item is not None and item in added:
            between.append(item)
            continue
        below = result[item] if item is not None else max(result.values(), default=0) + 1
        places = [above, *(result[each] for each in between), below]
        if above < below and places != sorted(places):
            yield between[0]
        above, between = below, []
