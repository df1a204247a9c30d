"""The merge for scripts: by lines, strictly, except that comments merge as prose and apart from the code."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from spk_snap.core.text.diff import matches
from spk_snap.core.text.lines import bare
from spk_snap.kits.line import Line, all_known, text_of

from .blocks import widened
from .lines import by_lines
from .outlines.markdown import plain
from .regions import Passage, Region, clashes, is_clash, placed, settle
from .tree import merge_text
from .words import is_respelled

ONLY_COMMENTS = "both sides changed a comment here, and the code is the same"
#: The first line of a function, and its name.
DEFINITION = re.compile(r"^(?:function +|def +|(?=[\w-]+ *\(\)\s*(?:[{(]|\Z)))([\w-]+)", re.MULTILINE)

_REMARK = re.compile(r"\s*(#(?![!>]|[Rr]equires )|//|$)")
_TRAILING_COMMENT = re.compile(r"""\s+#\s[^"'`]*$""")


def merge_script(base: Sequence[Line], ours: list[str], theirs: list[str]) -> list[Region]:
    regions = by_lines(base, ours, theirs)
    if not clashes(regions):
        return regions
    regions = []
    for old, mine, new in _cuts(base, ours, theirs):
        shipped = base[old]
        if mine.start and shipped not in (ours[mine], theirs[new]):
            # Blank lines after a function are no edit that could clash.
            blank = (side for side in (ours[mine], theirs[new]) if _is_blank([*shipped, *side]))
            shipped = next(blank, shipped)
        regions += placed(by_lines(shipped, ours[mine], theirs[new]), mine.start)
    regions = [_past_respelling(region) for region in regions]
    return [each for region in widened(regions, ours, theirs) for each in _comments_apart(region)]


def by_function(*versions: list[str]) -> Iterator[list[list[str]]]:
    """The versions in parts, cut around the first and last line of each function that all have."""
    for cuts in _cuts(*versions):
        yield [lines[cut] for lines, cut in zip(versions, cuts, strict=True)]


def _cuts(*versions: Sequence[Line]) -> Iterator[list[slice]]:
    """A diff of whole files would rather pair the many `fi` and `}` of unrelated functions."""
    first, *others = map(_edges, versions)
    places = [dict(matches(list(first.values()), list(each.values()))) for each in others]
    other_rows = list(map(list, others))
    above = [0] * len(versions)
    for n, row in enumerate(first):
        if all(n in each for each in places):
            edge = [row, *(side[place[n]] for side, place in zip(other_rows, places, strict=True))]
            yield list(map(slice, above, edge))
            above = [at + 1 for at in edge]
            yield list(map(slice, edge, above))
    yield [slice(start, None) for start in above]


def _edges(lines: Sequence[Line]) -> dict[int, tuple[str, str]]:
    """The row of each line that opens or closes a function, with that function's name and the line."""
    edges, name = {}, ""
    for at, line in enumerate(map(bare, map(text_of, lines))):
        if found := DEFINITION.match(line):
            name = found[1]
        if found or (name and line == "}"):
            edges[at] = name, line
            name = "" if line.endswith("}") else name
    return edges


def _is_blank(lines: Sequence[Line]) -> bool:
    return not "".join(map(text_of, lines)).strip()


def _past_respelling(region: Region) -> Region:
    """Lines in which one side only respelled command names do not clash with what the other put between."""
    if not isinstance(region, Passage) or region.merged is not None or not all_known(base := region.base):
        return region
    for respelled, other in ((region.theirs, region.ours), (region.ours, region.theirs)):
        kept = dict(matches(other, base))
        if len(respelled) == len(base) == len(kept) > 0 and all(map(is_respelled, base, respelled)):
            return region._replace(
                merged=[respelled[kept[at]] if at in kept else x for at, x in enumerate(other)]
            )
    return region


def _comments_apart(region: Region) -> list[Region]:
    """The comments at either end of a clash, and the code between them, each merged by itself."""
    if not isinstance(region, Passage) or region.merged is not None:
        return [region]
    base, ours, theirs = region.base, region.ours, region.theirs
    above = _comment_rows(base, ours, theirs)
    below = _comment_rows(base[above[0] :][::-1], ours[above[1] :][::-1], theirs[above[2] :][::-1])
    code_ends = [len(side) - count for side, count in zip((base, ours, theirs), below, strict=True)]
    parts: list[Region] = []
    for starts, ends in (((0, 0, 0), above), (above, code_ends), (code_ends, (None, None, None))):
        old, mine, new = map(slice, starts, ends)
        parts += placed(by_lines(base[old], ours[mine], theirs[new]), region.at + mine.start)
    if any(_code(each.ours) != _code(each.theirs) for each in clashes(parts)):
        return [region]  # A clash in the code keeps its comments, which explain it.
    return [_as_prose(each) if isinstance(each, Passage) and is_clash(each) else each for each in parts]


def _as_prose(clash: Passage) -> Passage:
    """A clash in which the code is the same. Blank lines alone stay one, as they may be in a string."""
    mine, new = ([line for line in side if line.strip()] for side in (clash.ours, clash.theirs))
    if mine and new and mine != new:
        regions = merge_text(*(plain(side, "prose") for side in (clash.base, clash.ours, clash.theirs)))
        if not clashes(regions) and _code(merged := settle(regions)) == _code(clash.ours):
            return clash._replace(merged=merged)
    return clash._replace(why=ONLY_COMMENTS)


def _comment_rows(base: Sequence[Line], ours: list[str], theirs: list[str]) -> tuple[int, int, int]:
    """How many lines of each are comments, from the start. None are, unless all three start with one."""
    mine, new = (list(takewhile(_REMARK.match, side)) for side in (ours, theirs))
    # An unknown line counts as one where the sides have different comments in its place.
    unknown = base[: min(len(mine), len(new))] if mine != new else []
    old = list(
        takewhile(lambda line: _REMARK.match(line) if isinstance(line, str) else line in unknown, base)
    )
    return (
        (0, 0, 0) if _is_blank(old) or _is_blank(mine) or _is_blank(new) else (len(old), len(mine), len(new))
    )


def _code(lines: list[str]) -> list[str]:
    return [_TRAILING_COMMENT.sub("", line.rstrip()) for line in lines if not _REMARK.match(line)]
