"""Turning what the audit finds in a merged text into clashes, and giving each clash its final shape."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import takewhile

from spk_snap.audit.sequences import Finding
from spk_snap.kits.line import gist, text_of

from .outlines.markdown import Fences, heading_level, title_of
from .regions import Passage, Region, as_one_clash, is_clash


def disputed(regions: list[Region], findings: Iterable[Finding], is_script: bool) -> list[Region]:
    """The passages that hold the lines at fault become a clash, which says what the audit found.

    It takes a change of each side to misplace or double a line, so in prose the clash reaches to both.
    """
    regions = list(regions)
    for finding in findings:
        lines = {line.strip() for line in finding.lines if gist(line)}
        why = f"if both sides' changes go in, {finding.message}"
        held = [at for at, region in enumerate(regions) if _holds(region, lines, is_script)]
        if not held or all(is_clash(regions[at]) for at in held):
            continue
        for span in [(at, at) for at in held] if is_script else filter(None, [_span(regions, held)]):
            rows = slice(span[0], span[1] + 1)
            regions[rows] = [as_one_clash(regions[rows], why)]
    return regions


def _holds(region: Region, lines: set[str], is_script: bool) -> bool:
    if not isinstance(region, Passage):
        return False
    texts = (region.merged or []) if is_script else [*region.ours, *region.theirs, *(region.merged or ())]
    changed = texts if is_script else [*texts, *map(text_of, region.base)]
    return not lines.isdisjoint(map(str.strip, changed))


def _span(regions: list[Region], held: list[int]) -> tuple[int, int] | None:
    first, last = held[0], held[-1]
    for side in ("ours", "theirs"):
        changes = [at for at, region in enumerate(regions) if _is_changed_by(region, side)]
        if not changes:
            return None
        nearest = changes[max(bisect_right(changes, last) - 1, 0)]
        first, last = min(first, nearest), max(last, nearest)
    return first, last


def _is_changed_by(region: Region, side: str) -> bool:
    if not isinstance(region, Passage):
        return False
    old, new = (
        [line for line in lines if text_of(line).strip()]
        for lines in (region.base, region.ours if side == "ours" else region.theirs)
    )
    return old != new


def finished(regions: list[Region], ours: list[str]) -> list[Region]:
    """Clashes of prose that touch are one. Each is named by its heading, and starts at its first text."""
    joined: list[Region] = []
    for region in filter(None, regions):
        if joined and is_clash(region) and is_clash(joined[-1]):
            joined[-1] = as_one_clash([joined[-1], region])
        else:
            joined.append(region)
    if not any(map(is_clash, joined)):
        return joined
    result: list[Region] = []
    fences, title, reached = Fences(ours), None, 0
    for region in joined:
        if not isinstance(region, Passage) or region.merged is not None:
            result.append(region)
            continue
        gap, clash = _without_gap(region)
        end = clash.at + min(_blanks(clash.ours) + 1, len(clash.ours))
        headings = (at for at in reversed(range(reached, end)) if heading_level(ours, at, fences))
        title, reached = next((title_of(ours[at]) for at in headings), title), end
        result += [gap, clash._replace(key=title)]
    return result


def _without_gap(clash: Passage) -> tuple[list[str], Passage]:
    """The blank lines above belong to a clash only if one side has nothing there, or a heading needs them."""
    old, mine, new = map(_blanks, (map(text_of, clash.base), clash.ours, clash.theirs))
    ours, theirs = clash.ours[mine:], clash.theirs[new:]
    if not ours or not theirs or (not mine and theirs[0].startswith("#")):
        return [], clash
    return clash.ours[:mine], clash._replace(
        at=clash.at + mine, base=clash.base[old:], ours=ours, theirs=theirs
    )


def _blanks(lines: Iterable[str]) -> int:
    """How many blank lines it starts with."""
    return sum(1 for _ in takewhile(str.isspace, lines))
