"""The merge for instruction files, such as CLAUDE.md, which the user and several tools all write in."""

from spk_snap.text.diff import is_subsequence
from spk_snap.text.lines import bare_lines

from .lines import Clash, Region, clashes, placed, settle
from .markdown.document import merge_in_order
from .markdown.sections import BlockKey, Section, SectionKey, blocks, sections

# Stands in for each line of a tool's block while sections merge. No text file holds a NUL.
_HIDDEN = "\0"


def merge_instructions(
    base: list[str] | None, ours: list[str], theirs: list[str], newline: str
) -> list[Region]:
    if base is not None:
        regions = merge_in_order(base, ours, theirs)
        if not clashes(regions):
            return regions

    our_blocks = {key: ours[span] for key, span in blocks(ours).items()}
    their_blocks = {key: theirs[span] for key, span in blocks(theirs).items()}
    base_blocks = {key: base[span] for key, span in blocks(base).items()} if base else {}
    # A block that upstream left as it was stays as the user has it, or stays deleted.
    shipped = {
        key: block
        for key, block in their_blocks.items()
        if bare_lines(block) != bare_lines(base_blocks.get(key, []))
    }
    if base is None:
        updated = {key: shipped.get(key, own) for key, own in our_blocks.items()}
        current = settle(_reveal([_hide(ours)], updated, newline))
        if is_subsequence(bare_lines(current), bare_lines(theirs)):
            return [_fill_in(current, theirs, blanks_count=True)]

    old = None if base is None else sections(_without_blocks(base))
    merged = _by_heading(old, sections(_hide(ours)), sections(_without_blocks(theirs)), newline)
    return _reveal(merged, our_blocks | shipped, newline)


def _hide(lines: list[str]) -> list[str]:
    """Blocks masked line for line, so that line numbers hold and their headings start no section."""
    masked = list(lines)
    for key, span in blocks(lines).items():
        masked[span] = [f"{_HIDDEN}{key}"] * (span.stop - span.start)
    return masked


def _reveal(regions: list[Region], contents: dict[BlockKey, list[str]], newline: str) -> list[Region]:
    """Each block in place of its mask, or at the end if it has none."""
    waiting = {f"{_HIDDEN}{key}": block for key, block in contents.items()}

    def shown(lines: list[str]) -> list[str]:
        return [each for line in lines for each in (waiting.pop(line, []) if line[:1] == _HIDDEN else [line])]

    revealed: list[Region] = []
    for region in regions:
        if not isinstance(region, Clash):
            revealed.append(shown(region))
            continue
        # A block stays whichever side is chosen.
        held = [each for line in dict.fromkeys(region.ours) for each in waiting.get(line, [])]
        revealed.append(region._replace(ours=shown(region.ours), theirs=region.theirs + held))
    for block in waiting.values():
        _add_passage(revealed, [block], newline)
    return revealed


def _without_blocks(lines: list[str]) -> list[str]:
    return _visible(_hide(lines))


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
    base: dict[SectionKey, Section] | None,
    ours: dict[SectionKey, Section],
    theirs: dict[SectionKey, Section],
    newline: str,
) -> list[Region]:
    old = base or {}
    order = list(ours.values())
    place = {key: index for index, key in enumerate(ours)}
    end = order[-1].at + len(order[-1].lines)

    # A new section follows the one that it follows upstream, below the user's subsections of that one.
    arrivals: dict[int, list[Region]] = {}
    slot = len(order)
    for key, section in theirs.items():
        if key in ours:
            slot = place[key] + 1 if section.level else slot
            continue
        while slot < len(order) and order[slot].level > section.level:
            slot += 1
        if key not in old:
            arrivals.setdefault(slot, []).append(section.lines)
        elif _content(section.lines) != _content(old[key].lines):
            at = order[slot].at if slot < len(order) else end
            arrivals.setdefault(slot, []).append(
                Clash(at, old[key].lines, [], section.lines, section.heading)
            )

    merged: list[Region] = []
    for index, (key, section) in enumerate(ours.items()):
        regions: list[Region] = [section.lines]
        if key in theirs:
            regions = _section(old[key].lines if key in old else None, section.lines, theirs[key].lines)
            regions = placed(regions, section.at, section.heading)
        elif key in old and _content(section.lines) == _content(old[key].lines):
            regions = [[line for line in section.lines if line.startswith(_HIDDEN)]]
        # Keep the blank line before a heading, whatever now stands above it.
        if index in arrivals or (merged and not "".join(order[index - 1].lines[-1:]).strip()):
            _add_passage(merged, regions, newline)
        else:
            merged += regions
        for passage in arrivals.get(index + 1, ()):
            _add_passage(merged, [passage], newline)
    return merged


def _section(base: list[str] | None, ours: list[str], theirs: list[str]) -> list[Region]:
    mine, new = _content(ours), _content(theirs)
    if base is not None:
        return [ours] if new in (mine, _content(base)) else merge_in_order(base, ours, theirs)
    if is_subsequence(new, mine):
        return [ours]
    return [_fill_in(ours, theirs) if is_subsequence(mine, new) else Clash(0, [], ours, theirs)]
