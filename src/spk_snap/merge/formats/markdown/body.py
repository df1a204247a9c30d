"""Merges the text below the front matter, and lays out the result."""

from collections.abc import Container

from ..lines import Clash, Region
from .numbering import renumber
from .outline import Line, heading_of
from .passages import Passage, Piece, Versions
from .review import review


def merge_body(
    base: list[Line], ours: list[Line], theirs: list[Line], hidden: Container[str]
) -> list[Region]:
    """Blank lines take no part in the comparison, so they neither clash nor pass for common text."""
    versions = Versions(base, ours, theirs)
    passages = list(versions.passages())
    review(versions, passages, hidden)
    renumber(versions, passages)
    regions: list[Region] = []
    previous = Piece("", -1, -1, -1)
    for passage in _joined(passages):
        if passage.pieces is None:
            regions += _clash(versions, passage)
            previous = Piece(
                "", None, passage.ours.stop - 1, None if passage.ours else passage.theirs.stop - 1
            )
            continue
        for piece in passage.pieces:
            regions.append([*_gap(versions, previous, piece), *filter(None, [piece.raw])])
            previous = piece
    return regions


def _joined(passages: list[Passage]) -> list[Passage]:
    """Clashes that touch are one."""
    joined: list[Passage] = []
    for passage in passages:
        if joined and passage.pieces is None and (last := joined[-1]).pieces is None:
            last.base = range(last.base.start, passage.base.stop)
            last.ours = range(last.ours.start, passage.ours.stop)
            last.theirs = range(last.theirs.start, passage.theirs.stop)
            last.why = last.why or passage.why
        else:
            joined.append(passage)
    return joined


def _gap(versions: Versions, previous: Piece, piece: Piece) -> list[str]:
    """The blank lines between two lines, from a side that has them next to each other."""
    if piece.base is None and (piece.ours, piece.theirs) == (previous.ours, previous.theirs):
        return []  # within a paragraph whose words were merged
    mine = None if piece.ours is None else versions.ours[piece.ours].gap
    new = None if piece.theirs is None else versions.theirs[piece.theirs].gap
    in_ours = piece.ours is not None and previous.ours == piece.ours - 1
    in_theirs = piece.theirs is not None and previous.theirs == piece.theirs - 1
    if in_ours and in_theirs and piece.base is not None:
        in_ours = len(mine or ()) != len(versions.base[piece.base].gap) or len(mine or ()) == len(new or ())
    if in_ours != in_theirs and piece.raw and previous.base != -1 and versions.line(piece).is_heading:
        return mine or new or []
    if in_ours or in_theirs:
        return (mine if in_ours else new) or []
    if not piece.raw or previous.base == -1:
        return []
    if own := mine or new:
        return own
    if 0 not in (piece.ours, piece.theirs) and not versions.line(piece).is_heading:
        return []
    lines, at = (
        (versions.theirs, previous.theirs) if previous.ours is None else (versions.ours, previous.ours)
    )
    return [] if at is None else lines[at + 1].gap


def _clash(versions: Versions, passage: Passage) -> list[Region]:
    sides = [
        lines[span.start : span.stop]
        for lines, span in (
            (versions.base, passage.base),
            (versions.ours, passage.ours),
            (versions.theirs, passage.theirs),
        )
    ]
    first = versions.ours[passage.ours.start]
    # The blank lines above belong to the clash only if one side has nothing there, or a heading needs them.
    shared = bool(passage.ours and passage.theirs and (first.gap or not sides[2][0].is_heading))
    base, ours, theirs = (_raw(side)[len(side[0].gap) if shared and side else 0 :] for side in sides)
    lines, at = (
        (versions.ours, passage.ours.start) if passage.ours else (versions.theirs, passage.theirs.start)
    )
    heading = heading_of(lines, at)
    row = first.at if shared else first.at - len(first.gap)
    return [
        first.gap if shared else [],
        Clash(row, base, ours, theirs, lines[heading].title if heading >= 0 else None, passage.why),
    ]


def _raw(lines: list[Line]) -> list[str]:
    return [raw for line in lines for raw in (*line.gap, line.raw)]
