"""The strict three-way line merge: changes that touch each other clash, as they do in git."""

from collections.abc import Iterator, Sequence
from operator import eq
from typing import NamedTuple

from spk_snap.core.text.diff import Change, diff
from spk_snap.core.text.lines import bare, bare_lines, comparable
from spk_snap.kits.line import Line, all_known

from .regions import Passage, Region


class Versions(NamedTuple):
    """The lines of the three versions. They carry their endings, and are compared without them."""

    base: Sequence[Line]
    ours: list[str]
    theirs: list[str]


def by_lines(base: Sequence[Line], ours: list[str], theirs: list[str]) -> list[Region]:
    old, *sides = _without_endings(base, ours, theirs)
    regions: list[Region] = []
    done = our_shift = their_shift = 0
    for mine, new in _clusters(diff(old, sides[0]), diff(old, sides[1])):
        start = min(change.start for change in mine + new)
        end = max(change.end for change in mine + new)
        at, their_at = start + our_shift, start + their_shift
        regions.append(ours[done:at])
        our_shift = mine[-1].new_end - mine[-1].end if mine else our_shift
        their_shift = new[-1].new_end - new[-1].end if new else their_shift
        done = end + our_shift
        passage = Passage(at, base[start:end], ours[at:done], theirs[their_at : end + their_shift])
        if not new or bare_lines(passage.ours) == bare_lines(passage.theirs):
            passage = passage._replace(merged=passage.ours)
        elif not mine:
            passage = passage._replace(merged=passage.theirs)
        regions.append(passage)
    regions.append(ours[done:])
    return regions


def far_from_changes(regions: list[Region], reach: int) -> Iterator[tuple[list[int], int]]:
    """Each stretch that is further than `reach` from a change: its start in each version, and its length."""
    starts = [0, 0, 0]
    for region in regions:
        if isinstance(region, Passage):
            sizes = list(map(len, (region.base, region.ours, region.theirs)))
        else:
            sizes = [len(region)] * 3
            if len(region) > 2 * reach:
                yield [at + reach for at in starts], len(region) - 2 * reach
        starts = [at + size for at, size in zip(starts, sizes, strict=True)]


def differences(base: Sequence[Line] | None, ours: list[str], theirs: list[str]) -> list[Region]:
    """Every difference between the sides as a clash, for a file that conflicts as a whole."""

    def disputed(region: Region) -> Region:
        if not isinstance(region, Passage) or bare_lines(region.ours) == bare_lines(region.theirs):
            return region
        return region._replace(base=[] if base is None else region.base, merged=None)

    return list(map(disputed, by_lines(ours if base is None else base, ours, theirs)))


def is_unedited(base: Sequence[Line], side: list[str]) -> bool:
    return all_known(base) and eq(*comparable(base, side))


def bare_base(base: Sequence[Line]) -> list[Line]:
    return [bare(line) if isinstance(line, str) else line for line in base]


def _without_endings(base: Sequence[Line], ours: list[str], theirs: list[str]) -> Sequence[Sequence[Line]]:
    if all_known(base):
        return comparable(base, ours, theirs)
    return bare_base(base), bare_lines(ours), bare_lines(theirs)


def _clusters(mine: list[Change], new: list[Change]) -> Iterator[tuple[list[Change], list[Change]]]:
    """The changes of both sides, grouped where they overlap or touch in the base."""
    cluster: tuple[list[Change], list[Change]] = ([], [])
    end = -1
    for change, side in sorted([(change, 0) for change in mine] + [(change, 1) for change in new]):
        if change.start > end >= 0:
            yield cluster
            cluster = ([], [])
        cluster[side].append(change)
        end = max(end, change.end)
    if end >= 0:
        yield cluster
