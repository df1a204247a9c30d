"""Which words differ between two texts."""

import re
from collections.abc import Iterator, Sequence

from spk_snap.core.text.diff import Change, matches

#: Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[^\W\u2e80-\u9fff\uf900-\ufaff]+|[ \t]+|.", re.DOTALL)
#: So few characters in common between two changes are there by chance.
_CHANCE = 5
#: Comparing the words of a longer passage is slow, and nobody reads the result.
_LONGEST_PASSAGE = 6000

#: Where each run of changed words starts and ends in one line.
Spans = list[tuple[int, int]]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def _changes(old: list[str], new: list[str]) -> Iterator[Change]:
    """Spaces would match anywhere, and make the diff slow. So they are kept only beside a word that is."""
    rows, columns = ([at for at, word in enumerate(side) if word[0] not in " \t"] for side in (old, new))
    kept = matches([old[at] for at in rows], [new[at] for at in columns])
    start = new_start = 0
    for row, column in [*((rows[x], columns[y]) for x, y in kept), (len(old), len(new))]:
        if old[start:row] != new[new_start:column]:
            end, new_end = row, column
            if start < end and new_start < new_end and old[start] == new[new_start]:
                start, new_start = start + 1, new_start + 1
            if start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
                end, new_end = end - 1, new_end - 1
            yield Change(start, end, new_start, new_end)
        start, new_start = row + 1, column + 1


def changed_words(old: list[str], new: list[str]) -> tuple[list[bool], list[bool]]:
    """For each word of each, whether the other lacks it."""
    gone, added = [False] * len(old), [False] * len(new)
    last = None
    for change in _changes(old, new):
        start, new_start = change.start, change.new_start
        if last and len("".join(old[last.end : start]).encode(errors="replace")) <= _CHANCE:
            start, new_start = last.end, last.new_end
        gone[start : change.end] = [True] * (change.end - start)
        added[new_start : change.new_end] = [True] * (change.new_end - new_start)
        last = change
    return gone, added


def changed_spans(old: Sequence[str], new: Sequence[str]) -> tuple[list[Spans], list[Spans]]:
    """For each of the lines that replaced each other. Lines with little in common get no spans."""
    texts = "\n".join(old), "\n".join(new)
    if old and new and max(map(len, texts)) <= _LONGEST_PASSAGE:
        before, after = words_of(texts[0]), words_of(texts[1])
        gone, added = changed_words(before, after)
        kept = sum(len(word) for word, is_gone in zip(before, gone, strict=True) if not is_gone)
        if 3 * kept >= min(map(len, texts)):
            return _spans(before, gone), _spans(after, added)
    return [[] for _ in old], [[] for _ in new]


def _spans(words: list[str], changed: list[bool]) -> list[Spans]:
    lines: list[Spans] = [[]]
    at = 0
    for word, is_changed in zip(words, changed, strict=True):
        if word == "\n":
            lines.append([])
            at = 0
            continue
        spans, end = lines[-1], at + len(word)
        if is_changed:
            start = spans.pop()[0] if spans and spans[-1][1] == at else at
            spans.append((start, end))
        at = end
    return lines
