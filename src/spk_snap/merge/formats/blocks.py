"""Widening a script's clashes to whole top-level blocks, so that each can be decided by itself.

A diff pairs the `fi` and `}` of unrelated functions. Either side of such a clash is half of a block.
Indentation tells where blocks end, in every language and with no parser at hand.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .lines import Clash, Region

_INSIDE_A_BLOCK = re.compile(r"[)}\]{]|(fi|done|esac|then|do|else|elif|elseif|except|catch|finally)\b")


class _Piece(NamedTuple):
    """A line that both sides have, or a place where they differ."""

    sides: Clash
    merged: Region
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
        return isinstance(self.merged, Clash) and (has_one_end or not is_level)

    def within_its_block(self) -> Clash | None:
        """The clash without a block's end that one side moved down, if it then splits no block."""
        clash, (mine, new) = self.sides, self.depths
        for kept, other in ((0, 1), (1, 0)):
            sides, depths = [clash.ours, clash.theirs], [mine, new]
            depth, ends = depths[kept][0], 0
            while ends < len(sides[kept]) and depths[kept][-2 - ends] < depth:
                ends += 1
            end = sides[kept][len(sides[kept]) - ends :]
            if (
                not end
                or clash.base[-ends:] != end
                or not all(_INSIDE_A_BLOCK.fullmatch(x.strip()) for x in end)
            ):
                continue
            inner = [*depths[kept][: -1 - ends], *depths[other]]
            if min(inner) == depth == depths[other][0] == depths[other][-1]:
                sides[kept] = sides[kept][:-ends]
                return clash._replace(base=clash.base[:-ends], ours=sides[0], theirs=sides[1])
        return None


def widened(
    merged: list[Region], differences: list[Region], ours: list[str], theirs: list[str]
) -> list[Region]:
    """`differences` has a clash in the place of each region of `merged` where the sides differ."""
    blocks: list[list[_Piece]] = [[]]
    for piece in _pieces(merged, differences, _depths(ours), _depths(theirs)):
        if piece.is_at_top:
            blocks.append([])
        blocks[-1].append(piece)
    return [region for block in blocks for region in _as_regions(block)]


def _as_regions(block: list[_Piece]) -> list[Region]:
    smallest = [piece.within_its_block() if piece.splits_a_block else piece.merged for piece in block]
    if None not in smallest:
        return [region for region in smallest if region is not None]
    whole = Clash(block[0].sides.at, [], [], [])
    for piece in block:
        whole.base.extend(piece.sides.base)
        whole.ours.extend(piece.sides.ours)
        whole.theirs.extend(piece.sides.theirs)
    return [whole]


def _pieces(
    merged: list[Region], differences: list[Region], mine: list[int], new: list[int]
) -> Iterator[_Piece]:
    at = their_at = 0
    for region, difference in zip(merged, differences, strict=True):
        parts: list[tuple[Clash, Region]] = (
            [(difference, region)]
            if isinstance(difference, Clash)
            else [(Clash(at + n, [line], [line], [line]), [line]) for n, line in enumerate(difference)]
        )
        for sides, result in parts:
            end, their_end = at + len(sides.ours), their_at + len(sides.theirs)
            yield _Piece(sides, result, (mine[at : end + 1], new[their_at : their_end + 1]))
            at, their_at = end, their_end


def _depths(lines: list[str]) -> list[int]:
    """Before each line, and at the end. A blank line or a comment counts as the code that follows it."""
    depths = [0]
    for line in reversed(lines):
        text = line.lstrip()
        is_code = text and not text.startswith("#")
        depths.append(len(line) - len(text) + bool(_INSIDE_A_BLOCK.match(text)) if is_code else depths[-1])
    return depths[::-1]
