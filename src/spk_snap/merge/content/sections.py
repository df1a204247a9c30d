"""The parts of a Markdown instruction file: the blocks that tools own, and sections."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from spk_snap.kits.kit import all_kits
from spk_snap.kits.text import front_matter

from .outlines.markdown import Fences, heading_level, title_of

_EDGES = {"START": True, "BEGIN": True, "END": False}

BlockKey = tuple[str, int]  # the kit, and which of its blocks
SectionKey = tuple[tuple[str, ...], int]  # the headings down to it, and which of that name


class Section(NamedTuple):
    at: int
    level: int  # 0 for what precedes the first heading
    heading: str | None
    lines: list[str]


def kit_blocks(lines: list[str]) -> dict[BlockKey, slice]:
    """The marked blocks, markers included. A marker without its partner marks nothing."""
    found: dict[BlockKey, slice] = {}
    seen: Counter[str] = Counter()
    opened: tuple[str, int] | None = None
    fences = Fences(lines)
    for at, line in enumerate(lines):
        if (marker := _marker(line)) and not fences.is_fenced(at):
            kit, opens = marker
            if not opens and opened and opened[0] == kit:
                found[kit, seen[kit]] = slice(opened[1], at + 1)
                seen[kit] += 1
            opened = (kit, at) if opens else None
    return found


def kits_lines(block: BlockKey) -> Callable[[str], object] | None:
    """The test for a line that the kit writes in this block. None if its data has no patterns."""
    patterns = [pattern for kit in all_kits() for pattern in kit.block_lines.get(block[0], ())]
    return re.compile("|".join(patterns)).search if patterns else None


def sections(lines: list[str]) -> dict[SectionKey, Section]:
    fences = Fences(lines)
    levels = ((at, heading_level(lines, at, fences)) for at in range(front_matter.length(lines), len(lines)))
    starts = [(0, 0, ""), *((at, level, title_of(lines[at])) for at, level in levels if level)]
    ends = [at for at, _, _ in starts[1:]] + [len(lines)]
    found: dict[SectionKey, Section] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    trail: list[tuple[int, str]] = []
    for (at, level, title), end in zip(starts, ends, strict=True):
        # The file's title is no part of a section's name: each side has its own.
        trail = [(depth, name) for depth, name in trail if 1 < depth < level] + [(level, title)]
        path = tuple(f"{depth} {name.casefold()}" for depth, name in trail)
        found[path, seen[path]] = Section(at, level, title if level else None, lines[at:end])
        seen[path] += 1
    return found


def _marker(line: str) -> tuple[str, bool] | None:
    """The kit that a marker names, and whether it opens a block."""
    line = line.strip()
    if not (line.startswith("<!--") and line.endswith("-->")):
        return None
    # Only blocks that a kit names count, because a block's text gets replaced, and the same shape also
    # marks what is the user's: <!-- MANUAL ADDITIONS START -->.
    known, inside = {name for kit in all_kits() for name in kit.blocks}, line[4:-3].strip()
    words = re.sub(r"[:_-]", " ", inside.upper()).split()
    if words:
        for edge, name in ((words[-1], words[:-1]), (words[0], words[1:])):
            if edge in _EDGES and " ".join(name) in known:
                return " ".join(name), _EDGES[edge]
    tag = inside.removeprefix("/")
    return (tag, tag == inside) if ":" in tag and tag in known else None
