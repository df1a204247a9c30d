"""The check of structure that a clean line merge of Markdown must pass. It needs no parser."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from spk_snap import thresholds
from spk_snap.text.hashed import gist

from ..words import turns

_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
_STEP = re.compile(r"^( *)(\d+)[.)] ", re.MULTILINE)
_HEADING = re.compile(r"#{1,6}(?= )")
#: A table's first cell, a bold label that begins a line, or the name of a link's target.
_LABEL = re.compile(r"\s*(?:\|([^|]*)\||(?:[-*+] +|\d+\. +)?\*\*([^*]+)(?::\*\*|\*\* ?:|\*\*$)|\[([^]]+)]: )")


class Place(NamedTuple):
    heading: str = ""  # the last one above the line
    fence: str = ""  # the mark of the fence that is open above the line
    lead_in: str = ""  # the last line above it that introduces a list
    level: int = 0  # if the line is a heading


def places(lines: list[str]) -> list[Place]:
    found, place = [], Place()
    for line in lines:
        found.append(place)
        if ("```" in line or "~~~" in line) and (fence := _FENCE.match(line)):
            closes = fence[1].startswith(place.fence) and not fence[2].strip()
            place = place._replace(fence=fence[1] if not place.fence else "" if closes else place.fence)
        elif place.fence:
            continue
        elif line.startswith("#") and (heading := _HEADING.match(line)):
            found[-1], place = place._replace(level=len(heading[0])), Place(line.strip())
        elif not line.startswith(("- ", "* ", " ", "\r", "\n")) and not line[:1].isdigit():
            is_label = len(line) < thresholds.LABEL_CHARACTERS and line.rstrip("*\r\n").endswith(":")
            place = Place(place.heading, "", line * is_label) if is_label or place.lead_in else place
    return found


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
    """Whether each new line is there once and means what it did, and none that was deleted is back."""
    shipped = set(base)
    mine, new, result = (
        [(line, place) for line, place in zip(lines, places(lines), strict=True) if line not in shipped]
        for lines in (ours, theirs, merged)
    )
    ours_named, theirs_named, named = (
        Counter(name for line, at in added if not at.fence for name in names(line, at.heading, at.level))
        for added in (mine, new, result)
    )
    return (
        not any(count > ours_named[name] == theirs_named[name] == 1 for name, count in named.items())
        and _are_in_place(mine, result, others={line.strip() for line, _ in new}, merged=merged)
        and _are_in_place(new, result, others={line.strip() for line, _ in mine}, merged=merged)
        and not _is_deleted_line_back(base, ours, theirs, merged)
        and not (_miscounts(merged) and not _miscounts(ours) and not _miscounts(theirs))
    )


def _are_in_place(
    added: list[tuple[str, Place]], result: list[tuple[str, Place]], others: set[str], merged: list[str]
) -> bool:
    """Whether the lines that one side added are as much code as they were, and under the same heading."""
    wanted = dict(added)
    counts = Counter(line for line, _ in result)
    headings = {line.strip() for line in merged if line.startswith("#")}
    for line, place in result:
        own = wanted.get(line)
        if own is None or own.level or own.fence or counts[line] > 1 or not gist(line):
            continue
        if place.fence or (
            own.lead_in and place.lead_in.strip() in others and turns(own.lead_in, place.lead_in)
        ):
            return False
        if own.heading and place.heading != own.heading:
            is_renamed = own.heading not in headings and place.heading in others
            # A section may be divided into subsections, or lose them.
            is_nested = place.heading.split()[:1] != own.heading.split()[:1] and (
                place.heading.startswith(own.heading.split()[0]) == (own.heading in headings)
            )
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
