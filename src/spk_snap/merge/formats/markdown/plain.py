"""The check of structure that a clean line merge of Markdown must pass. It needs no parser."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from spk_snap.core.text.diff import diff
from spk_snap.core.text.lines import comparable
from spk_snap.kits import thresholds
from spk_snap.kits.line import gist

from ..words import turns

_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
_LISTED = re.compile(r"[-*+] |\d+[.)] |\s")
_LONGEST_LIST = 50  # lines that are searched for its lead-in
_STEP = re.compile(r"^( *)(\d+)[.)] ", re.MULTILINE)
_HEADING = re.compile(r"#{1,6}(?= )")
#: A table's first cell, a bold label that begins a line, or the name of a link's target.
_LABEL = re.compile(r"\s*(?:\|([^|]*)\||(?:[-*+] +|\d+\. +)?\*\*([^*]+)(?::\*\*|\*\* ?:|\*\*$)|\[([^]]+)]: )")


class Place(NamedTuple):
    heading: str  # the last one above the line
    is_fenced: bool
    level: int  # if the line is a heading
    lead_in: str  # the label above its list
    above: str  # the last line above it that is not blank


class Places:
    """Where the fences and headings of a text are."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        #: The rows that open and close a fence, in turn.
        self._fences: list[int] = []
        opened = ""
        for at in [at for at, line in enumerate(lines) if "```" in line or "~~~" in line]:
            fence = _FENCE.match(lines[at])
            if fence and (not opened or (fence[1].startswith(opened) and not fence[2].strip())):
                opened = "" if opened else fence[1]
                self._fences.append(at)
        self.headings = [
            at
            for at, line in enumerate(lines)
            if line.startswith("#") and _HEADING.match(line) and not self.is_fenced(at)
        ]

    def is_fenced(self, at: int) -> bool:
        """Whether a fence is open above this row."""
        return bisect_left(self._fences, at) % 2 == 1

    def level(self, at: int) -> int:
        return self.lines[at].index(" ")

    def of(self, at: int) -> Place:
        above = bisect_left(self.headings, at)
        heading = self.lines[self.headings[above - 1]].strip() if above else ""
        level = self.level(at) if self.headings[above : above + 1] == [at] else 0
        rows = range(at, max(at - _LONGEST_LIST, -1), -1)
        lead_in = next((self.lines[row] for row in rows if not _LISTED.match(self.lines[row])), "").strip()
        is_label = len(lead_in) < thresholds.LABEL_CHARACTERS and lead_in.rstrip("*").endswith(":")
        previous = next((self.lines[row] for row in rows[1:] if self.lines[row].strip()), "")
        return Place(heading, self.is_fenced(at), level, lead_in if is_label else "", previous)


def names(text: str, parent: str, level: int) -> Iterator[Hashable]:
    """What a text has once: a long line or main heading, and under one parent any heading or label."""
    words = gist(text)
    if len(words) >= thresholds.TELLING_LINE_LETTERS or 0 < level < 3:
        yield words
    if level:
        yield gist(parent), words
    elif (label := _LABEL.match(text)) and (words := gist(label[label.lastindex or 0])):
        yield gist(parent), label.lastindex, words


def is_sound(base: list[str], ours: list[str], theirs: list[str], merged: list[str]) -> bool:
    """Whether each new or moved line is there once and means what it did, and no deleted one is back."""
    old, *sides = comparable(base, ours, theirs)
    by_us, by_them = (
        {line for *_, start, end in diff(old, side) for line in lines[start:end] if gist(line)}
        for lines, side in zip((ours, theirs), sides, strict=True)
    )
    mine, new, result = (_placed(lines, by_us | by_them) for lines in (ours, theirs, merged))
    ours_named, theirs_named, named = (
        Counter(name for line, at in added if not at.is_fenced for name in names(line, at.heading, at.level))
        for added in (mine, new, result)
    )
    return (
        not any(count > ours_named[name] == theirs_named[name] == 1 for name, count in named.items())
        and _are_in_place({line: at for line, at in mine if line in by_us}, result, by_them, merged)
        and _are_in_place({line: at for line, at in new if line in by_them}, result, by_us, merged)
        and not _is_deleted_line_back(base, ours, theirs, merged)
        and not (_miscounts(merged) and not _miscounts(ours) and not _miscounts(theirs))
    )


def _placed(lines: list[str], wanted: set[str]) -> list[tuple[str, Place]]:
    places = Places(lines)
    return [(line, places.of(at)) for at, line in enumerate(lines) if line in wanted]


def _are_in_place(
    wanted: dict[str, Place], result: list[tuple[str, Place]], by_other: set[str], merged: list[str]
) -> bool:
    """Whether the lines that one side wrote are as much code as they were, and under the same heading."""
    others, headings = set(map(str.strip, by_other)), set[str]()
    counts = Counter(line for line, _ in result)
    for line, place in result:
        own = wanted.get(line)
        if own is None or own.level or own.is_fenced or counts[line] > 1:
            continue
        if place.is_fenced or (
            own.lead_in and place.lead_in.strip() in others and turns(own.lead_in, place.lead_in)
        ):
            return False
        if own.heading and place.heading != own.heading:
            headings = headings or {each.strip() for each in merged if each[0] == "#"}
            is_renamed = own.heading not in headings and place.heading in others
            # A section may be divided into subsections, or lose them, around a line and its neighbour.
            is_nested = place.above == own.above and place.heading.split()[:1] != own.heading.split()[:1]
            if not (is_renamed or is_nested) or turns(own.heading, place.heading):
                return False
    return True


def _miscounts(lines: list[str]) -> bool:
    """Whether two steps in a row have the same number, other than 1."""
    steps = _STEP.findall("".join(lines))
    return any(first == second and first[1] != "1" for first, second in pairwise(steps))


def _is_deleted_line_back(base: list[str], ours: list[str], theirs: list[str], merged: list[str]) -> bool:
    """As when the other side moved it."""
    back = set(base).intersection(merged) - set(ours).intersection(theirs)
    telling = [line for line in back if len(gist(line)) >= thresholds.TELLING_LINE_LETTERS]
    return any(max(ours.count(line), theirs.count(line)) <= base.count(line) for line in telling[:100])
