"""Showing a long hunk by the lines that matter."""

from collections.abc import Iterator, Sequence
from itertools import groupby

_NEAR = 2
_FEWEST_FOLDED = 4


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
