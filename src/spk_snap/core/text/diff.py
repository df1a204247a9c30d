"""A line diff with bounded work, and the lines of a long one that are worth showing.

This is the linear-space method of Myers, "An O(ND) Difference Algorithm and Its Variations" (1986).
difflib would not do: it is quadratic or worse on repetitive files, and aligns them unlike git. Past the
limits below the diff stays correct but is no longer the shortest.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from spk_snap.core.text.lines import bare_lines, read

_ROUNDS = 256  # edits explored from each end before settling for a good split instead of the best
_HURRIED_ROUNDS = 12  # the same, once half of the budget is spent
_BUDGET = 4_000_000  # steps in all; what is left after them counts as replaced
#: A fold leaves so many lines on each side, and hides at least so many.
_NEAR = 2
_FEWEST_FOLDED = 4


class Change(NamedTuple):
    """old[start:end] became new[new_start:new_end]."""

    start: int
    end: int
    new_start: int
    new_end: int


def diff(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    """The changes in order, with at least one common line between any two."""
    a, b = list(old), list(new)
    gone, added = _changed_lines(a, b)
    _slide(a, gone, added)
    _slide(b, added, gone)
    changes = []
    i = j = 0
    left, right = _runs(gone), _runs(added)
    for kept in sorted(left.keys() | right.keys()):
        start, new_start = kept + i, kept + j
        changes.append(Change(start, start + left.get(kept, 0), new_start, new_start + right.get(kept, 0)))
        i, j = i + left.get(kept, 0), j + right.get(kept, 0)
    return changes


def _runs(changed: bytearray) -> dict[int, int]:
    """The length of each run of changed lines, by how many unchanged lines are above it."""
    runs, end, kept = {}, 0, 0
    while (start := changed.find(1, end)) >= 0:
        kept += start - end
        end = changed.index(0, start)
        runs[kept] = end - start
    return runs


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The index on each side of every line that the diff keeps."""
    return list(kept_by(diff(old, new), len(old), len(new)))


def kept_by(changes: list[Change], length: int, new_length: int) -> Iterator[tuple[int, int]]:
    i = j = 0
    for change in [*changes, Change(length, 0, new_length, 0)]:
        yield from zip(range(i, change.start), range(j, change.new_start), strict=True)
        i, j = change.end, change.new_end


def is_subsequence(few: Iterable[Hashable], many: Iterable[Hashable]) -> bool:
    rest = iter(many)
    return all(line in rest for line in few)


def only_adds(old: bytes, new: bytes) -> bool:
    """Whether every line of `old` is in `new`, in order. Binary files must be equal."""
    before, after = read(old), read(new)
    if before is None or after is None:
        return old == new
    return is_subsequence(bare_lines(before.lines), bare_lines(after.lines))


def distance(a: bytes, b: bytes) -> int:
    """How many lines only one of the two has, wherever they stand."""
    first, second = Counter(a.splitlines()), Counter(b.splitlines())
    return (first - second).total() + (second - first).total()


def _changed_lines(a: list[Hashable], b: list[Hashable]) -> tuple[bytearray, bytearray]:
    """A flag for each line of each side, and a closing 0 that also serves as index -1."""
    head = _run(a, 0, b, 0, min(len(a), len(b)))
    tail = _run(a[::-1], 0, b[::-1], 0, min(len(a), len(b)) - head)
    gone = bytearray(head) + b"\1" * (len(a) - head - tail) + bytes(tail + 1)
    added = bytearray(head) + b"\1" * (len(b) - head - tail) + bytes(tail + 1)
    if set(a[head : len(a) - tail]).isdisjoint(b[head : len(b) - tail]):
        return gone, added
    # A line that the other side lacks cannot match. Leaving those out makes a rewrite cheap.
    shared = set(a) & set(b)
    rows = [i for i in range(head, len(a) - tail) if a[i] in shared]
    columns = [j for j in range(head, len(b) - tail) if b[j] in shared]
    for x, y in _Matcher([a[i] for i in rows], [b[j] for j in columns]).pairs():
        gone[rows[x]] = added[columns[y]] = 0
    return gone, added


def _run(a: list[Hashable], x: int, b: list[Hashable], y: int, limit: int) -> int:
    """How many lines are equal from a[x] and b[y] on. Slices keep a long run out of the interpreter."""
    length, step = 0, 1
    while length < limit and a[x + length] == b[y + length]:
        step = min(step, limit - length)
        if a[x + length : x + length + step] == b[y + length : y + length + step]:
            length += step
            step *= 2
        else:
            step //= 2
    return length


class _Matcher:
    """Finds a long common subsequence by cutting the problem at points that a short diff passes."""

    def __init__(self, a: list[Hashable], b: list[Hashable]) -> None:
        self.a, self.b = a, b
        self.reversed_a, self.reversed_b = a[::-1], b[::-1]
        self.budget = _BUDGET

    def pairs(self) -> list[tuple[int, int]]:
        a, b = self.a, self.b
        pairs: list[tuple[int, int]] = []
        boxes = [(0, len(a), 0, len(b))]
        anchored = False
        while boxes:
            x0, x1, y0, y1 = boxes.pop()
            while x0 < x1 and y0 < y1 and a[x0] == b[y0]:
                pairs.append((x0, y0))
                x0, y0 = x0 + 1, y0 + 1
            while x0 < x1 and y0 < y1 and a[x1 - 1] == b[y1 - 1]:
                x1, y1 = x1 - 1, y1 - 1
                pairs.append((x1, y1))
            if x0 == x1 or y0 == y1 or self.budget <= 0:
                continue
            cut, best = self._cut(x0, x1, y0, y1)
            cuts = [cut]
            if not best and not anchored:
                anchored = True
                cuts = self._anchors(x0, x1, y0, y1) or cuts
            for x, y in [*cuts, (x1, y1)]:
                boxes.append((x0, x, y0, y))
                x0, y0 = x, y
        return pairs

    def _cut(self, x0: int, x1: int, y0: int, y1: int) -> tuple[tuple[int, int], bool]:
        """A point inside the box, and whether a shortest diff is known to pass it."""
        width, height = x1 - x0, y1 - y0
        # Each search counts from its own corner, and maps a diagonal x - y to the furthest x reached.
        ahead, behind = {0: 0}, {0: 0}
        searches = (
            (ahead, behind, self.a, x0, self.b, y0),
            (behind, ahead, self.reversed_a, len(self.a) - x1, self.reversed_b, len(self.b) - y1),
        )
        skew = width - height
        for edits in range(1, (_ROUNDS if self.budget > _BUDGET // 2 else _HURRIED_ROUNDS) + 1):
            low, high = max(-edits, edits - 2 * height), min(edits, 2 * width - edits)
            for reach, other, a, left, b, top in searches:
                forward = reach is ahead
                may_meet = forward == bool(skew % 2)
                self.budget -= (high - low) // 2 + 1
                # This order breaks ties as git does: deletions come first.
                for k in range(high, low - 1, -2) if forward else range(low, high + 1, 2):
                    x = min(max(reach.get(k - 1, -1) + 1, reach.get(k + 1, 0)), width, height + k)
                    y = x - k
                    if x < width and y < height and a[left + x] == b[top + y]:
                        run = _run(a, left + x, b, top + y, min(width - x, height - y))
                        self.budget -= 1 + run.bit_length() + run // 64
                        x, y = x + run, y + run
                    reach[k] = x
                    if may_meet and x + other.get(skew - k, -1) >= width:
                        return ((x0 + x, y0 + y) if forward else (x1 - x, y1 - y)), True
            if self.budget <= 0:
                break
        # The searches did not meet, so cut where one of them came furthest.
        far, x, k = max((2 * x - k, x, k) for k, x in ahead.items())
        far_back, back_x, back_k = max((2 * x - k, x, k) for k, x in behind.items())
        return ((x0 + x, y0 + x - k) if far > far_back else (x1 - back_x, y1 - back_x + back_k)), False

    def _anchors(self, x0: int, x1: int, y0: int, y1: int) -> list[tuple[int, int]]:
        """The longest chain of lines that occur once on each side, in the same order."""
        in_a, in_b = Counter(self.a[x0:x1]), Counter(self.b[y0:y1])
        column = {self.b[y]: y for y in range(y0, y1) if in_b[self.b[y]] == 1 == in_a[self.b[y]]}
        ends: list[int] = []  # the lowest column that ends a chain of each length
        previous: dict[int, int] = {}
        row: dict[int, int] = {}
        for x in range(x0, x1):
            if (y := column.get(self.a[x])) is not None:
                length = bisect_left(ends, y)
                ends[length : length + 1] = [y]
                row[y], previous[y] = x, ends[length - 1] if length else -1
        chain = []
        at = ends[-1] if ends else -1
        while at >= 0:
            chain.append((row[at], at))
            at = previous[at]
        return chain[::-1]


def _slide(lines: list[Hashable], changed: bytearray, other: bytearray) -> None:
    """Give each run of changed lines one standard place among the equal lines around it.

    It goes opposite a change on the other side if it can, else as far down as it can. So the same edit
    made by both sides of a merge lands on the same lines.
    """
    faces = _runs(other)
    end = kept = 0
    while (start := changed.find(1, end)) >= 0:
        kept += start - end
        end = changed.index(0, start)
        size = 0
        while size != end - start:  # again, if it met another run on the way
            while start and lines[start - 1] == lines[end - 1]:
                changed[start - 1], changed[end - 1] = 1, 0
                start, end, kept = start - 1, end - 1, kept - 1
                if changed[start - 1]:
                    start = changed.rfind(0, 0, start) + 1
            size = end - start
            facing = end if kept in faces else None
            while end < len(lines) and lines[start] == lines[end]:
                changed[start], changed[end] = 0, 1
                start, end, kept = start + 1, changed.index(0, end), kept + 1
                if kept in faces:
                    facing = end
        while facing is not None and end > facing:
            changed[start - 1], changed[end - 1] = 1, 0
            start, end, kept = start - 1, end - 1, kept - 1


def folded(matters: Sequence[bool]) -> Iterator[int | range]:
    """The index of each line to show, and a range for each run that is far from any line that matters."""
    at = 0
    for wanted, run in groupby(matters):
        end = at + len(list(run))
        hidden = range(at + _NEAR, end - _NEAR)
        if wanted or len(hidden) < _FEWEST_FOLDED:
            yield from range(at, end)
        else:
            yield from (*range(at, hidden.start), hidden, *range(hidden.stop, end))
        at = end
