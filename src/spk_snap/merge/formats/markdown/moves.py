"""Following the sections that one side moved, by making the same move in the other two versions."""

from collections import Counter
from itertools import pairwise

from spk_snap.kits.text.hashed import hashes_of

from .align import align
from .outline import Line, unparsed


def moves(base: list[str], mover: list[Line], other: list[Line]) -> tuple[list[int], list[int]] | None:
    """The rows of `base` and of `other`, in the order of `mover`. None unless it alone moved some."""
    old = unparsed(base)
    shipped = _unique(old, only="#")
    order, others = (
        [
            shipped[key]
            for key in _unique([line for line in side if line.is_heading], only="")
            if key in shipped
        ]
        for side in (mover, other)
    )
    if order == sorted(order) or others != sorted(others):
        return None
    # A cut goes above each section that now follows another one than it did.
    follows = dict(pairwise([-1, *sorted(order)]))
    starts = [index for previous, index in pairwise([-1, *order]) if follows.get(previous) != index]
    found = _unique(other, only="#")
    edits, place = align(old, other)

    def place_of(index: int) -> int | None:
        if (same := found.get(hashes_of(old[index].text).gist, place.get(index))) is not None:
            return same
        edit = next(edit for edit in edits if edit.start <= index < edit.end)
        return edit.new_start if edit.start == index or edit.new_start == edit.new_end else None

    cuts = {index: at for index in sorted(starts) if (at := place_of(index)) is not None}
    if len(cuts) < len(starts) or list(cuts.values()) != sorted(cuts.values()):
        return None
    return _reordered(old, {index: index for index in cuts}, starts), _reordered(other, cuts, starts)


def _unique(lines: list[Line], only: str) -> dict[bytes, int]:
    keys = {
        index: hashes_of(line.text).gist for index, line in enumerate(lines) if line.text.startswith(only)
    }
    counts = Counter(keys.values())
    return {key: index for index, key in keys.items() if counts[key] == 1}


def _reordered(lines: list[Line], cuts: dict[int, int], order: list[int]) -> list[int]:
    """A section takes along the blank lines above it."""
    rows = [lines[index].at - len(lines[index].gap) for index in [*cuts.values(), -1]]
    spans = {start: range(*span) for start, span in zip(cuts, pairwise(rows), strict=True)}
    return [
        *range(rows[0]),
        *(row for start in order for row in spans[start]),
        *range(rows[-1], lines[-1].at),
    ]
