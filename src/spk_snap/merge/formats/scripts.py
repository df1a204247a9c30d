"""The merge for scripts: by lines, strictly, except that comments and the code beside them merge apart."""

import re
from itertools import takewhile

from spk_snap.text.hashed import is_stand_in

from .blocks import widened
from .lines import Clash, Region, clashes, placed, three_way
from .model import ONLY_COMMENTS

_REMARK = re.compile(r"\s*(#(?![!>]|[Rr]equires )|//|$)")
_TRAILING_COMMENT = re.compile(r"""\s+#\s[^"'`]*$""")


def merge_script(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    regions = three_way(base, ours, theirs, "strict")
    if not clashes(regions):
        return regions
    regions = widened(regions, three_way(base, ours, theirs, "none"), ours, theirs)
    regions = [
        each for region in regions for each in (_apart(region) if isinstance(region, Clash) else [region])
    ]
    return [
        each._replace(why=ONLY_COMMENTS)
        if isinstance(each, Clash) and _code(each.ours) == _code(each.theirs)
        else each
        for each in regions
    ]


def _apart(clash: Clash) -> list[Region]:
    """The comments at either end of a clash, and the code between them, each merged by itself."""
    sides = clash.base, clash.ours, clash.theirs
    above = _comments(*sides)
    rest = [side[count:] for side, count in zip(sides, above, strict=True)]
    below = _comments(*(side[::-1] for side in rest))
    regions, at = list[Region](), clash.at
    for old, mine, new in (
        [side[:count] for side, count in zip(sides, above, strict=True)],
        [side[: len(side) - count] for side, count in zip(rest, below, strict=True)],
        [side[len(side) - count :] for side, count in zip(rest, below, strict=True)],
    ):
        regions += placed(three_way(old, mine, new, "strict"), at)
        at += len(mine)
    # A clash in the code keeps its comments, which explain it.
    return regions if all(_code(each.ours) == _code(each.theirs) for each in clashes(regions)) else [clash]


def _comments(base: list[str], ours: list[str], theirs: list[str]) -> tuple[int, int, int]:
    """How many lines of each are comments, from the start. None are, unless all three start with one."""
    mine, new = (list(takewhile(_REMARK.match, side)) for side in (ours, theirs))
    # A stand-in counts as one where the sides have different comments in its place.
    unknown = base[: min(len(mine), len(new))] if mine != new else []
    old = list(takewhile(lambda line: _REMARK.match(line) or (is_stand_in(line) and line in unknown), base))
    has_words = all("".join(side).strip() for side in (old, mine, new))
    return (len(old), len(mine), len(new)) if has_words else (0, 0, 0)


def _code(lines: list[str]) -> list[str]:
    return [_TRAILING_COMMENT.sub("", line.rstrip()) for line in lines if not _REMARK.match(line)]
