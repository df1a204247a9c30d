"""Instruction files, such as CLAUDE.md: the blocks that tools own in them, and their merge without a base."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spk_snap.core.text.diff import is_subsequence
from spk_snap.core.text.lines import bare_lines
from spk_snap.kits.kit import all_kits
from spk_snap.kits.line import Line, text_of
from spk_snap.kits.text import front_matter

from .outlines.markdown import Fences, heading_level, title_of
from .regions import Passage, Region, placed, settle

# Stands in for each line of a tool's block while sections merge. No text file holds a NUL.
_HIDDEN = "\0"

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


def _kits_lines(block: BlockKey) -> Callable[[str], object] | None:
    """The test for a line that the kit writes in this block. None if its data has no patterns."""
    patterns = [pattern for kit in all_kits() for pattern in kit.block_lines.get(block[0], ())]
    return re.compile("|".join(patterns)).search if patterns else None


def sections_of(lines: list[str]) -> dict[SectionKey, Section]:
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


def with_new_blocks(base: Sequence[Line], ours: list[str], theirs: list[str]) -> tuple[list[str], str]:
    """Ours, with upstream's version of each marked block that the base lacks.

    The remark says so if lines that may have been the user's were replaced.
    """
    new, old = _blocks_in(theirs), _blocks_in(list(map(text_of, base)))
    updated, remark = {}, ""
    for key, own in _blocks_in(ours).items():
        is_kits = _kits_lines(key)
        if key not in new or key in old:
            updated[key] = own
            continue
        others = [line for line in own[1:-1] if line.strip() and line not in new[key]]
        if is_kits is None and others:
            remark = f"the block marked {key[0]} is the new one; your old one is in the snapshot"
        updated[key] = [
            *new[key][:-1],
            *(line for line in others if is_kits and not is_kits(line)),
            new[key][-1],
        ]
    return settle(_reveal([_hide(ours)], updated, "")), remark


def by_sections(ours: list[str], theirs: list[str], newline: str) -> list[Region]:
    """The merge without a base: the user's sections stay, and new ones arrive."""
    if is_subsequence(bare_lines(ours), bare_lines(theirs)):
        return [_fill_in(ours, theirs, blanks_count=True)]
    merged = _by_heading(sections_of(_hide(ours)), sections_of(_visible(_hide(theirs))), newline)
    return _reveal(merged, _blocks_in(theirs) | _blocks_in(ours), newline)


def _blocks_in(lines: list[str]) -> dict[BlockKey, list[str]]:
    return {key: lines[span] for key, span in kit_blocks(lines).items()}


def with_kits_lines(base: Sequence[Line], ours: list[str], theirs: list[str]) -> list[Line]:
    """What the kit has written in its block since, such as the path of the plan, is no edit."""
    base, mine, new = list(base), _blocks_in(ours), _blocks_in(theirs)
    for key, span in reversed(kit_blocks(list(map(text_of, base))).items()):
        if (is_kits := _kits_lines(key)) and key in mine and new.get(key) != base[span]:
            base[span] = [line for line in mine[key] if is_kits(line) or line in base[span]]
    return base


def _hide(lines: list[str]) -> list[str]:
    """Blocks masked line for line, so that line numbers hold and their headings start no section."""
    masked = list(lines)
    for key, span in kit_blocks(lines).items():
        masked[span] = [f"{_HIDDEN}{key}"] * (span.stop - span.start)
    return masked


def _reveal(regions: list[Region], contents: dict[BlockKey, list[str]], newline: str) -> list[Region]:
    """Each block in place of its mask, or at the end if it has none."""
    waiting = {f"{_HIDDEN}{key}": block for key, block in contents.items()}

    def shown(lines: list[str]) -> list[str]:
        return [each for line in lines for each in (waiting.pop(line, []) if line[:1] == _HIDDEN else [line])]

    revealed: list[Region] = []
    for region in regions:
        if not isinstance(region, Passage):
            revealed.append(shown(settle([region])))
            continue
        # A block stays whichever side is chosen.
        held = [each for line in dict.fromkeys(region.ours) for each in waiting.get(line, [])]
        revealed.append(region._replace(ours=shown(region.ours), theirs=region.theirs + held))
    for block in waiting.values():
        _add_passage(revealed, [block], newline)
    return revealed


def _visible(lines: list[str]) -> list[str]:
    return [line for line in lines if not line.startswith(_HIDDEN)]


def _content(lines: list[str]) -> list[str]:
    return [line for line in bare_lines(_visible(lines)) if line.strip()]


def _add_passage(regions: list[Region], passage: list[Region], newline: str) -> None:
    above = next((lines[-1] for region in reversed(regions) if (lines := settle([region]))), "")
    if above.strip() and "".join(settle(passage)[:1]).strip():
        regions.append([newline])
    regions += passage


def _fill_in(ours: list[str], theirs: list[str], blanks_count: bool = False) -> list[str]:
    """All of `ours`, with the lines that `theirs` adds to it. `theirs` must hold all its content."""
    filled: list[str] = []
    rest = iter(theirs)
    spacing: list[str] = []

    def flush(added: list[str]) -> None:
        if blanks_count or _content(added):
            filled.extend([line for line in spacing if line.startswith(_HIDDEN)] + added)
        else:
            filled.extend(spacing)
        spacing.clear()

    for line, wanted in zip(ours, bare_lines(ours), strict=True):
        if not blanks_count and not _content([line]):
            spacing.append(line)
            continue
        added = []
        while (other := next(rest)).rstrip("\r\n") != wanted:
            added.append(other)
        flush(added)
        filled.append(line)
    flush(list(rest))
    return filled


def _by_heading(
    ours: dict[SectionKey, Section], theirs: dict[SectionKey, Section], newline: str
) -> list[Region]:
    """For want of a base, a section that only one side has stays."""
    order = list(ours.values())
    place = {key: index for index, key in enumerate(ours)}

    # A new section follows the one that it follows upstream, below the user's subsections of that one.
    arrivals: dict[int, list[Region]] = {}
    slot = len(order)
    for key, section in theirs.items():
        if key in ours:
            slot = place[key] + 1 if section.level else slot
            continue
        while slot < len(order) and order[slot].level > section.level:
            slot += 1
        arrivals.setdefault(slot, []).append(section.lines)

    merged: list[Region] = []
    for index, (key, section) in enumerate(ours.items()):
        region = _section(section.lines, theirs[key].lines) if key in theirs else section.lines
        regions = placed([region], section.at, section.heading)
        # Keep the blank line before a heading, whatever now stands above it.
        if index in arrivals or (merged and not "".join(order[index - 1].lines[-1:]).strip()):
            _add_passage(merged, regions, newline)
        else:
            merged += regions
        for passage in arrivals.get(index + 1, ()):
            _add_passage(merged, [passage], newline)
    return merged


def _section(ours: list[str], theirs: list[str]) -> Region:
    mine, new = _content(ours), _content(theirs)
    if is_subsequence(new, mine):
        return ours
    return _fill_in(ours, theirs) if is_subsequence(mine, new) else Passage(0, [], ours, theirs)
