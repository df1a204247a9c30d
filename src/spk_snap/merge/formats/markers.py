"""Conflict markers, for the copy that goes to an editor."""

import re
from collections import Counter
from collections.abc import Sequence

from spk_snap.core.text.lines import read

from .lines import Clash, Region

# "=======" is left out: Markdown underlines headings with it.
_MARKER = re.compile(r"(?:<{7}|\|{7}|>{7})(?:\s|$)")


def with_markers(regions: Sequence[Region], newline: str) -> list[str]:
    lines: list[str] = []
    for region in regions:
        if isinstance(region, Clash):
            lines += [
                f"<<<<<<< yours{newline}",
                *region.ours,
                f"||||||| base{newline}",
                *region.shown_base(),
            ]
            lines += [f"======={newline}", *region.theirs, f">>>>>>> new{newline}"]
        else:
            lines += region
    return lines


def has_markers(data: bytes, *originals: bytes) -> bool:
    """Whether `data` holds conflict markers beyond those that `originals` hold as ordinary text."""
    allowed: Counter[str] = Counter()
    for original in originals:
        allowed |= _markers(original)
    return bool(_markers(data) - allowed)


def _markers(data: bytes) -> Counter[str]:
    text = read(data)
    return Counter(line.rstrip() for line in (text.lines if text else ()) if _MARKER.match(line))
