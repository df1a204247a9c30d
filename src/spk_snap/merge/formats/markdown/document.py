"""The Markdown merge, from the whole document down."""

from spk_snap.kits.text import front_matter

from ..data.keyed import merge_data
from ..data.yaml_entries import YamlEntry
from ..lines import Clash, Region, clashes, placed, settle, three_way
from .body import merge_body
from .folding import Folded
from .moves import moves
from .outline import outline, unparsed
from .plain import is_sound


def merge_markdown(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    old, mine, new = (front_matter.length(side) for side in (base, ours, theirs))
    if old and not (mine and new):  # one side took it out, or put text above it
        old = mine = new = 0
    front = _front_matter(base[:old], ours[:mine], theirs[:new])
    return front + placed(_body(base[old:], ours[mine:], theirs[new:]), mine)


def _front_matter(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    if not ours or not theirs:
        return [ours or theirs]
    keys = merge_data(YamlEntry, base[1:-1], ours[1:-1], theirs[1:-1], merge_markdown) or []
    return [ours[:1], *placed(keys, 1, "front matter"), ours[-1:]]


def _body(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    """The plain line merge if it is clean and sound, and else a merge by structure, around the changes."""
    plain = three_way(base, ours, theirs, "strict")
    if not clashes(plain) and (base in (ours, theirs) or is_sound(base, ours, theirs, settle(plain))):
        return plain
    folded = Folded(base, ours, theirs)
    return folded.unfolded(_by_structure(*folded.versions, folded.hidden))


def _by_structure(base: list[str], ours: list[str], theirs: list[str], hidden: set[str]) -> list[Region]:
    mine, new = outline(ours), outline(theirs)
    rows = list(range(len(ours)))
    if moved := moves(base, mine, new):
        base, theirs = [base[row] for row in moved[0]], [theirs[row] for row in moved[1]]
        new = outline(theirs)
    if moved := moves(base, new, mine):
        base, ours, rows = [base[row] for row in moved[0]], [ours[row] for row in moved[1]], moved[1]
        mine = outline(ours)
    rows.append(len(ours))
    return [
        region._replace(at=rows[region.at]) if isinstance(region, Clash) else region
        for region in merge_body(unparsed(base), mine, new, hidden)
    ]
