"""Widening a script's clashes to whole top-level blocks, so that each can be decided by itself.

A diff pairs the `fi` and `}` of unrelated functions. Either side of such a clash is half of a block.
Indentation tells where blocks end, in every language and with no parser at hand.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .regions import Passage, Region, as_one_clash

_INSIDE_A_BLOCK = re.compile(r"[)}\]{]|(fi|done|esac|then|do|else|elif|elseif|except|catch|finally)\b")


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


def widened(regions: list[Region], ours: list[str], theirs: list[str]) -> list[Region]:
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
