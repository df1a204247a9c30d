"""The merge for instruction files, such as CLAUDE.md, which the user and several tools all write in."""

from collections.abc import Sequence

from spk_snap.core.text.diff import is_subsequence
from spk_snap.core.text.lines import bare_lines
from spk_snap.kits.line import Line, text_of

from .regions import Passage, Region, placed, settle
from .sections import BlockKey, Section, SectionKey, kit_blocks, kits_lines, sections

# Stands in for each line of a tool's block while sections merge. No text file holds a NUL.
_HIDDEN = "\0"


def with_new_blocks(base: Sequence[Line], ours: list[str], theirs: list[str]) -> tuple[list[str], str]:
    """Ours, with upstream's version of each marked block that the base lacks.

    The remark says so if lines that may have been the user's were replaced.
    """
    new, old = _blocks_in(theirs), _blocks_in(list(map(text_of, base)))
    updated, remark = {}, ""
    for key, own in _blocks_in(ours).items():
        is_kits = kits_lines(key)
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
    merged = _by_heading(sections(_hide(ours)), sections(_visible(_hide(theirs))), newline)
    return _reveal(merged, _blocks_in(theirs) | _blocks_in(ours), newline)


def _blocks_in(lines: list[str]) -> dict[BlockKey, list[str]]:
    return {key: lines[span] for key, span in kit_blocks(lines).items()}


def with_kits_lines(base: Sequence[Line], ours: list[str], theirs: list[str]) -> list[Line]:
    """What the kit has written in its block since, such as the path of the plan, is no edit."""
    base, mine, new = list(base), _blocks_in(ours), _blocks_in(theirs)
    for key, span in reversed(kit_blocks(list(map(text_of, base))).items()):
        if (is_kits := kits_lines(key)) and key in mine and new.get(key) != base[span]:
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
