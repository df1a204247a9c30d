"""What one side did to each line of the base."""

from collections.abc import Iterator
from typing import NamedTuple

from spk_snap.core.text.diff import Change, diff, kept_by, matches
from spk_snap.kits import thresholds
from spk_snap.kits.line import NO_GIST
from spk_snap.kits.text.hashed import hashes_of

from ..words import bag, likeness
from .outline import Line

_MOST_PAIRS = 10_000  # that are compared in one change


class Edit(NamedTuple):
    """base[start:end] became side[new_start:new_end]."""

    start: int
    end: int
    new_start: int
    new_end: int
    reworded: bool = False  # one line, which is still the same line

    @property
    def inserts(self) -> bool:
        return self.start == self.end


class Alignment(NamedTuple):
    edits: list[Edit]
    #: Where each base line is on this side, if it is kept or reworded.
    place: dict[int, int]


def align(base: list[Line], side: list[Line]) -> Alignment:
    old, new = [line.text for line in base], [line.text for line in side]
    edits: list[Edit] = []
    changes = diff(old, new)
    place = dict(kept_by(changes, len(old), len(new)))
    for change in changes:
        pairs = list(_same_lines(old, side, change))
        place.update(pairs)
        for between, (i, j) in zip(_between(change, pairs), [*pairs, (-1, -1)], strict=True):
            if between.start < between.end or between.new_start < between.new_end:
                edits.append(Edit(*between))
            if i >= 0:
                edits.append(Edit(i, i + 1, j, j + 1, reworded=True))
    return Alignment(edits, place)


def _between(change: Change, pairs: list[tuple[int, int]]) -> Iterator[Change]:
    i, j = change.start, change.new_start
    for end, new_end in [*pairs, (change.end, change.new_end)]:
        yield Change(i, end, j, new_end)
        i, j = end + 1, new_end + 1


def _same_lines(old: list[str], side: list[Line], change: Change) -> Iterator[tuple[int, int]]:
    """First those with the same words, then between them those with many words in common."""
    start, end, new_start, new_end = change
    if start == end or new_start == new_end:
        return
    before = [_words(text) for text in old[start:end]]
    after = [_words(line.text) for line in side[new_start:new_end]]
    equal = [(start + i, new_start + j) for i, j in matches(before, after)]
    for between, pair in zip(_between(change, equal), [*equal, None], strict=True):
        yield from _alike(old, side, between)
        if pair:
            yield pair


def _words(text: str) -> bytes | str:
    hashed = hashes_of(text).gist
    return text.strip()[:1] if hashed == NO_GIST else hashed


def _is_renamed(old: list[str], side: list[Line], at: int, new_at: int) -> bool:
    return side[new_at].text not in old and all(line.text != old[at] for line in side)


def _alike(old: list[str], side: list[Line], change: Change) -> list[tuple[int, int]]:
    """The pairs, in order, that are most alike in sum."""
    rows, columns = range(change.start, change.end), range(change.new_start, change.new_end)
    if not 0 < len(rows) * len(columns) <= _MOST_PAIRS:
        return []
    bags = [bag(side[j].text) for j in columns]
    best: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0, ())] * (len(columns) + 1)
    for i in rows:
        above, words = list(best), bag(old[i])
        for n, j in enumerate(columns):
            score = likeness(words, bags[n])
            if side[j].is_heading != old[i].startswith("#") and not side[j].code:
                score = 0
            elif side[j].is_heading and i - rows[0] == n == 0 and _is_renamed(old, side, i, j):
                score = max(score, thresholds.SAME_ITEM_SHARE)
            elif side[j].text.lstrip()[:3] == old[i].lstrip()[:3] == "```":
                score = thresholds.SAME_ITEM_SHARE
            best[n + 1] = max(best[n], above[n + 1], key=lambda each: each[0])
            if score >= thresholds.SAME_ITEM_SHARE and above[n][0] + score > best[n + 1][0]:
                best[n + 1] = above[n][0] + score, (*above[n][1], (i, j))
    return list(best[-1][1])
