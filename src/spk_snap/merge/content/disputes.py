"""Turning what the audit finds in a merged text into clashes, and giving each clash its final shape."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import chain, takewhile

from spk_snap.audit.sequences import Finding
from spk_snap.kits.line import gist, text_of

from .outlines.markdown import Fences, heading_level, title_of
from .regions import Passage, Region, as_one_clash, is_clash


def disputed(regions: list[Region], findings: Iterable[Finding], is_script: bool) -> list[Region]:
    """The passages that hold the lines at fault become a clash, which says what the audit found."""
    regions, seen = list(regions), set[str]()
    for finding in findings:
        lines = {line.strip() for line in finding.lines if gist(line)}
        why = f"if both sides' changes go in, {finding.message}"
        if is_script:
            spans = [(at, at) for at, region in enumerate(regions) if _lets_in(region, lines)]
        else:
            spans = [] if lines <= seen else _span(regions, lines)
        for first, last in spans:
            regions[first : last + 1] = [clash := as_one_clash(regions[first : last + 1], why)]
            seen.update(map(str.strip, clash.ours + clash.theirs))
    return regions


def _lets_in(region: Region, lines: set[str]) -> bool:
    return isinstance(region, Passage) and _has_any(region.merged or [], lines)


def _has_any(texts: Iterable[str], lines: set[str]) -> bool:
    return not lines.isdisjoint(map(str.strip, texts))


def _span(regions: list[Region], lines: set[str]) -> list[tuple[int, int]]:
    """It takes a change of each side to misplace or double a line of prose, so the clash reaches to both."""
    passages = {at: region for at, region in enumerate(regions) if isinstance(region, Passage)}
    held = [
        at
        for at, each in passages.items()
        if _has_any(chain(each.ours, each.theirs, each.merged or (), map(text_of, each.base)), lines)
    ]
    held = (
        held
        or [at for at, each in enumerate(regions) if isinstance(each, list) and _has_any(each, lines)][:1]
    )
    changes = [[at for at in passages if _is_changed_by(passages[at], side)] for side in ("ours", "theirs")]
    if not held or not all(changes):
        return []
    nearest = [each[max(bisect_right(each, held[-1]) - 1, 0)] for each in changes]
    ends = [at for at in held + nearest if at in passages]
    first, last = min(ends), max(ends)
    if first == last and is_clash(regions[first]):
        # The clash has these lines already, so it is a change above that gives them another parent.
        first = max((at for each in changes for at in each if at < last), default=last)
    return [(first, last)]


def _is_changed_by(region: Passage, side: str) -> bool:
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
