"""Counting the steps of a merged list anew, where both sides counted theirs."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .passages import Passage, Piece, Versions

_NUMBER = re.compile(r"(\s*)(\d{1,4})(?=[.)]\s)")

_Item = tuple[list[Piece], int]  # where a piece is


def renumber(versions: Versions, passages: list[Passage]) -> None:
    for items in _lists(versions, passages):
        pieces = [holder[at] for holder, at in items]
        mine = [_number(versions.ours[each.ours].text) for each in pieces if each.ours is not None]
        new = [_number(versions.theirs[each.theirs].text) for each in pieces if each.theirs is not None]
        merged = [_number(piece.raw) for piece in pieces]
        if merged in (mine, new) or not all(a < b for side in (mine, new) for a, b in pairwise(side)):
            continue
        for number, (holder, at) in enumerate(items, min(merged)):
            holder[at] = holder[at]._replace(raw=_NUMBER.sub(rf"\g<1>{number}", holder[at].raw, count=1))


def _number(line: str) -> int:
    found = _NUMBER.match(line)
    return int(found[2]) if found else -1


def _lists(versions: Versions, passages: list[Passage]) -> Iterator[list[_Item]]:
    """The numbered lists that hold no clash, since a clash leaves the count open."""
    opened: dict[int, list[_Item] | None] = {}  # by depth
    for passage in passages:
        if passage.pieces is None:
            sides = (versions.ours[at] for at in passage.ours), (versions.theirs[at] for at in passage.theirs)
            opened |= {line.depth: None for side in sides for line in side if _number(line.text) >= 0}
        for at, piece in enumerate(passage.pieces or ()):
            line = versions.line(piece)
            counts = line.listed and _number(piece.raw) >= 0
            for depth in [depth for depth in opened if depth >= line.depth + counts]:
                yield opened.pop(depth) or []
            if counts and passage.pieces and (items := opened.setdefault(line.depth, [])) is not None:
                items.append((passage.pieces, at))
