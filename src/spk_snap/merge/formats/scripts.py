"""The merge for scripts: by lines, strictly, except that comments and the code beside them merge apart."""

import re
from collections.abc import Iterator
from itertools import takewhile

from spk_snap.core.text.diff import matches
from spk_snap.core.text.lines import bare_lines
from spk_snap.kits.text.hashed import is_stand_in

from .blocks import widened
from .lines import Clash, Region, Rule, clashes, placed, three_way
from .model import ONLY_COMMENTS

#: The first line of a function, and its name.
DEFINITION = re.compile(r"^(?:function +|def +|(?=[\w-]+ *\(\)\s*(?:[{(]|\Z)))([\w-]+)", re.MULTILINE)
_REMARK = re.compile(r"\s*(#(?![!>]|[Rr]equires )|//|$)")
_TRAILING_COMMENT = re.compile(r"""\s+#\s[^"'`]*$""")


def merge_script(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    regions = three_way(base, ours, theirs, "strict")
    if not clashes(regions):
        return regions
    parts = list(by_function(base, ours, theirs))
    regions = widened(_in_parts(parts, "strict"), _in_parts(parts, "none"), ours, theirs)
    regions = [
        each for region in regions for each in (_apart(region) if isinstance(region, Clash) else [region])
    ]
    return [
        each._replace(why=ONLY_COMMENTS)
        if isinstance(each, Clash) and _code(each.ours) == _code(each.theirs)
        else each
        for each in regions
    ]


def by_function(*versions: list[str]) -> Iterator[list[list[str]]]:
    """The versions in parts, cut around the first and the last line of each function that all of them have.

    A diff of whole files would rather pair the many `fi` and `}` of unrelated functions.
    """
    first, *others = map(_edges, versions)
    places = [dict(matches(list(first.values()), list(each.values()))) for each in others]
    other_rows = list(map(list, others))
    above = [0] * len(versions)
    for n, row in enumerate(first):
        if all(n in each for each in places):
            edge = [row, *(side[place[n]] for side, place in zip(other_rows, places, strict=True))]
            yield [lines[start:at] for lines, start, at in zip(versions, above, edge, strict=True)]
            yield [lines[at : at + 1] for lines, at in zip(versions, edge, strict=True)]
            above = [at + 1 for at in edge]
    yield [lines[start:] for lines, start in zip(versions, above, strict=True)]


def _in_parts(parts: list[list[list[str]]], rule: Rule) -> list[Region]:
    regions, at = list[Region](), 0
    for old, mine, new in parts:
        base = old
        if at and old not in (mine, new):  # Blank lines after a function are no edit that could clash.
            base = next((side for side in (mine, new) if not "".join(old + side).strip()), old)
        regions += placed(three_way(base, mine, new, rule), at)
        at += len(mine)
    return regions


def _edges(lines: list[str]) -> dict[int, tuple[str, str]]:
    """The row of each line that opens or closes a function, with that function's name and the line."""
    edges, name = {}, ""
    for at, line in enumerate(bare_lines(lines)):
        if found := DEFINITION.match(line):
            name = found[1]
        if found or (name and line == "}"):
            edges[at] = name, line
            name = "" if line.endswith("}") else name
    return edges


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
