"""The Markdown merge, from the whole document down."""

from spk_snap.text import front_matter
from spk_snap.text.lines import bare_lines

from ..data.keyed import merge_data
from ..data.yaml_entries import YamlEntry
from ..lines import Clash, Region, placed, three_way
from .body import merge_body
from .moves import moves
from .outline import outline, unparsed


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
    rows = list(range(len(ours)))
    if follow_moves and (moved := moves(base, mine, new)):
        base, theirs = [base[row] for row in moved[0]], [theirs[row] for row in moved[1]]
        new = outline(theirs)
    if follow_moves and (moved := moves(base, new, mine)):
        base, ours, rows = [base[row] for row in moved[0]], [ours[row] for row in moved[1]], moved[1]
        mine = outline(ours)
    regions = merge_body(unparsed(base), mine, new)
    rows.append(len(ours))
    return [
        region._replace(at=rows[region.at]) if isinstance(region, Clash) else region for region in regions
    ]
