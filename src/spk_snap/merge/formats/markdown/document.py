"""The Markdown merge, from the whole document down."""

from bisect import bisect_right

from spk_snap.text import front_matter
from spk_snap.text.lines import bare_lines

from ..data.keyed import merge_data
from ..data.yaml_entries import YamlEntry
from ..formatting import forgiven, unlisted
from ..lines import Clash, Region, clashes, placed, three_way
from ..stand_ins import recovered, with_known_text, without_spacing
from .body import merge_body
from .moves import moves
from .outline import Line, outline, unparsed


def merge_markdown(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    return _merge(base, ours, theirs, follow_moves=True)


def merge_in_order(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    """The same, but a section that one side moved counts as deleted and added."""
    return _merge(base, ours, theirs, follow_moves=False)


def _merge(base: list[str], ours: list[str], theirs: list[str], follow_moves: bool) -> list[Region]:
    old, mine, new = (front_matter.length(side) for side in (base, ours, theirs))
    if old and not (mine and new):  # one side took it out, or put text above it
        old = mine = new = 0
    front = _front_matter(base[:old], ours[:mine], theirs[:new])
    return front + placed(_body(base[old:], ours[mine:], theirs[new:], follow_moves), mine)


def _front_matter(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    if not ours or not theirs:
        return [ours or theirs]
    old, mine, new = base[1:-1], ours[1:-1], theirs[1:-1]
    keys = merge_data(YamlEntry, old, mine, new, merge_markdown) or three_way(old, mine, new, "lenient")
    return [ours[:1], *placed(keys, 1, "front matter"), ours[-1:]]


def _body(base: list[str], ours: list[str], theirs: list[str], follow_moves: bool) -> list[Region]:
    if bare_lines(base) == bare_lines(theirs):
        return [ours]
    if bare_lines(base) == bare_lines(ours):
        return [theirs]
    mine, new = outline(ours), outline(theirs)
    code = {line.text for line in mine if not line.prose}
    unformatted = ["", *code, *(line.replace("'", '"') for line in code)]
    base = with_known_text(without_spacing(base, unformatted), unlisted(ours))
    base = recovered(base, ours, theirs, code)
    rows = list(range(len(ours)))
    if follow_moves and (moved := moves(base, mine, new)):
        base, theirs = [base[row] for row in moved[0]], [theirs[row] for row in moved[1]]
        new = outline(theirs)
    if follow_moves and (moved := moves(base, new, mine)):
        base, ours, rows = [base[row] for row in moved[0]], [ours[row] for row in moved[1]], moved[1]
        mine = outline(ours)
    regions = merge_body(unparsed(forgiven(base, ours, theirs, code)), mine, new)
    if disputed := _sections_of(clashes(regions), mine):
        # The formatter's work on the lines around may be the cause, as when it indents a whole list anew.
        again = merge_body(unparsed(forgiven(base, ours, theirs, code, disputed)), mine, new)
        regions = again if len(clashes(again)) < len(clashes(regions)) else regions
    rows.append(len(ours))
    return [
        region._replace(at=rows[region.at]) if isinstance(region, Clash) else region for region in regions
    ]


def _sections_of(found: list[Clash], lines: list[Line]) -> set[int]:
    """The rows of the sections that hold a clash."""
    cuts = [0, *(line.at for line in lines if line.is_heading), lines[-1].at + 1]
    numbers = {
        bisect_right(cuts, at) for clash in found for at in range(clash.at, clash.at + (len(clash.ours) or 1))
    }
    return {row for number in numbers for row in range(cuts[number - 1], cuts[number])}
