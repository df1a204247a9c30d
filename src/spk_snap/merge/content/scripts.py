"""The merge for scripts: by lines, strictly, except that comments merge as prose and apart from the code.

A diff pairs the `fi` and `}` of unrelated functions, and either side of such a clash is half of a block. So a
clash is widened to whole blocks. Indentation tells where they end, in every language and with no parser.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from spk_snap.core.text.diff import matches
from spk_snap.core.text.lines import bare
from spk_snap.kits.line import Line, all_known, text_of

from .lines import by_lines
from .outlines.markdown import plain
from .regions import Passage, Region, as_one_clash, clashes, is_clash, placed, settle
from .tree import merge_text
from .words import is_respelled

ONLY_COMMENTS = "both sides changed a comment here, and the code is the same"
#: The first line of a function, and its name.
DEFINITION = re.compile(r"^(?:function +|def +|(?=[\w-]+ *\(\)\s*(?:[{(]|\Z)))([\w-]+)", re.MULTILINE)

_REMARK = re.compile(r"\s*(#(?![!>]|[Rr]equires )|//|$)")
_TRAILING_COMMENT = re.compile(r"""\s+#\s[^"'`]*$""")

_INSIDE_A_BLOCK = re.compile(r"[)}\]{]|(fi|done|esac|then|do|else|elif|elseif|except|catch|finally)\b")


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
    return [each for region in _widened(regions, ours, theirs) for each in _comments_apart(region)]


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


class _Piece(NamedTuple):
    """A line that both sides have, or a place where they differ."""

    passage: Passage
    #: How deep in blocks ours and theirs are at each of its lines, and just after it.
    depths: tuple[list[int], list[int]]

    @property
    def is_at_top(self) -> bool:
        return not any(each[0] for each in self.depths)

    @property
    def splits_a_block(self) -> bool:
        mine, new = self.depths
        is_level = (mine[0], mine[-1]) == (new[0], new[-1]) and min(mine + new) == min(mine[0], mine[-1])
        # Under another heading, the lines that follow may be those of another function.
        has_one_end = bool(mine[0]) != bool(mine[-1])
        return self.passage.merged is None and (has_one_end or not is_level)

    def within_its_block(self) -> Passage | None:
        """The clash without a block's end that one side moved down, if it then splits no block."""
        clash = self.passage
        for side, lines, (own, other) in (
            ("ours", clash.ours, self.depths),
            ("theirs", clash.theirs, self.depths[::-1]),
        ):
            count = 0
            while count < len(lines) and own[-2 - count] < own[0]:
                count += 1
            end = lines[len(lines) - count :]
            is_end = (
                end and clash.base[-count:] == end and all(_INSIDE_A_BLOCK.fullmatch(x.strip()) for x in end)
            )
            if is_end and min(own[: -1 - count] + other) == own[0] == other[0] == other[-1]:
                inner = clash._replace(base=clash.base[:-count])
                rest = lines[:-count]
                return inner._replace(ours=rest) if side == "ours" else inner._replace(theirs=rest)
        return None


def _widened(regions: list[Region], ours: list[str], theirs: list[str]) -> list[Region]:
    blocks: list[list[_Piece]] = [[]]
    for piece in _pieces(regions, _depths(ours), _depths(theirs)):
        if piece.is_at_top:
            blocks.append([])
        blocks[-1].append(piece)
    return [region for block in blocks for region in _as_regions(block)]


def _as_regions(block: list[_Piece]) -> list[Region]:
    smallest = [piece.within_its_block() if piece.splits_a_block else piece.passage for piece in block]
    if None in smallest:
        return [as_one_clash([piece.passage for piece in block])]
    return [each.ours if each.base == each.ours == each.theirs else each for each in smallest if each]


def _pieces(regions: list[Region], mine: list[int], new: list[int]) -> Iterator[_Piece]:
    at = their_at = 0
    for region in regions:
        passages = [region] if isinstance(region, Passage) else []
        if isinstance(region, list):
            passages = [Passage(at + n, [line], [line], [line], [line]) for n, line in enumerate(region)]
        for passage in passages:
            end, their_end = at + len(passage.ours), their_at + len(passage.theirs)
            yield _Piece(passage, (mine[at : end + 1], new[their_at : their_end + 1]))
            at, their_at = end, their_end


def _depths(lines: list[str]) -> list[int]:
    """Before each line, and at the end. A blank line or a comment counts as the code that follows it."""
    depths = [0]
    for line in reversed(lines):
        text = line.lstrip()
        is_code = text and not text.startswith("#")
        depths.append(len(line) - len(text) + bool(_INSIDE_A_BLOCK.match(text)) if is_code else depths[-1])
    return depths[::-1]
