"""A formatter's work is no edit: where upstream changed what the user only reformatted, upstream wins."""

from collections.abc import Iterator

from msgspec.structs import replace

from spk_snap.audit.normal.form import NormalForm, margin
from spk_snap.audit.normal.proof import reformatted, shape, unformatted
from spk_snap.core.text.diff import Change, diff
from spk_snap.core.text.lines import bare_lines
from spk_snap.kits.text.hashed import is_stand_in

from .plan import Sides


def without_formatting(sides: Sides, normal: NormalForm) -> Iterator[Sides]:
    """The versions to merge, and other ones to try if those clash.

    In both, the base has the user's formatting wherever upstream changed the lines. In the first, the user
    keeps it elsewhere. In the second it is gone, since it may be the cause of the clash.
    """
    base, ours, theirs = sides
    runs = reformatted(base.lines, ours.lines, normal) if base else []
    if not base or not runs:
        yield sides
        return
    if normal.load:
        yield Sides(replace(base, lines=_with_text(base.lines, ours.lines, runs)), ours, theirs)
        return
    rows = [at for at, line in enumerate(base.lines) if line.strip()]
    changed, inserted = set[int](), set[int]()
    for start, end, _, _ in diff(
        *([line for line in bare_lines(side.lines) if line.strip()] for side in (base, theirs))
    ):
        changed.update(rows[start:end])
        inserted.update(rows[start : start + 1])

    def is_touched(run: Change) -> bool:
        inside = range(run.start, run.end)
        return not changed.isdisjoint(inside) or not inserted.isdisjoint(inside[1:])

    touched = [Change(*run[2:], *run[:2]) for run in runs if is_touched(run)]
    forgiving = replace(base, lines=unformatted(ours.lines, base.lines, touched))
    yield Sides(forgiving, ours, theirs)
    if others := [run for run in runs if not is_touched(run)]:
        yield Sides(forgiving, replace(ours, lines=unformatted(base.lines, ours.lines, others)), theirs)


def _with_text(base: list[str], ours: list[str], runs: list[Change]) -> list[str]:
    """A data file merges by values, so its base only needs text for its stand-ins, in their own columns."""
    unknown = [run for run in runs if any(map(is_stand_in, base[run.start : run.end]))]
    moved = list(ours)
    for start, _, new_start, new_end in unknown:
        shift = margin(shape(base[start]))[0] - margin(ours[new_start])[0]
        moved[new_start:new_end] = [
            " " * (margin(line)[0] + shift) + line.lstrip(" \t") for line in ours[new_start:new_end]
        ]
    return unformatted(moved, base, [Change(*run[2:], *run[:2]) for run in unknown])
