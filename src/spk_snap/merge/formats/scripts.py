"""The merge for scripts: by lines, strictly. Only trailing blanks are forgiven."""

from spk_snap.text.hashed import hashes_of, is_stand_in, short_hash
from spk_snap.text.lines import bare

from .blocks import widened
from .lines import Clash, Region, clashes, settle, three_way

_MOST_BLANKS = 24


def merge_script(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    regions = three_way(base, ours, theirs, "strict")
    regions = [_forgiven(region) if isinstance(region, Clash) else region for region in regions]
    return (
        widened(regions, three_way(base, ours, theirs, "none"), ours, theirs) if clashes(regions) else regions
    )


def _forgiven(clash: Clash) -> Region:
    """The clash merged, if it goes once the user's changes to trailing blanks are taken back."""
    shipped = {line.rstrip(): line for line in clash.base}
    unknown = {hashes_of(line).line: line for line in clash.base if is_stand_in(line)}

    def as_shipped(line: str) -> str:
        text = line.rstrip()
        if line in known or (text.endswith(("\\", "`")) and text != bare(line)):  # a broken continuation
            return line
        hashes = (short_hash(text + " " * count) for count in range(_MOST_BLANKS if unknown else 0))
        return shipped.get(text) or next((unknown[each] for each in hashes if each in unknown), line)

    known = set(clash.base)
    regions = three_way(clash.base, [as_shipped(line) for line in clash.ours], clash.theirs, "strict")
    lines = settle(regions)
    return clash if clashes(regions) or any(map(is_stand_in, lines)) else lines
