"""Merging the words of one line or paragraph."""

import re
from collections import Counter
from collections.abc import Hashable
from itertools import accumulate, pairwise
from typing import NamedTuple

from spk_snap.audit.normal.markdown import MARKDOWN
from spk_snap.core.text.diff import diff, matches
from spk_snap.kits import thresholds

# A word with the space before it. Code in backticks is one word, and so is a clause of a script that has
# no spaces.
_STOPS = "\u3002\uff01\uff1f"
_PAUSES = _STOPS + "\u3001\uff0c\uff1a\uff1b"
_WORD = re.compile(rf"\s*+(?:(?:`[^`\n]{{1,200}}`|[^\s{_PAUSES}])++[{_PAUSES}]?|[{_PAUSES}])|\s++")
_SENTENCE_END = re.compile(rf"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)[.!?{_STOPS}][)\"'*_]*$|^\|$")
# These turn a sentence around, and with it whatever the other side put in it.
_TURNING = re.compile(
    r"\b(?:not?|never|cannot|without|unless|except|only|instead|avoid)\b|n['\u2019]t\b", re.I
)

#: A name such as /speckit.plan, which another release or agent spells /speckit-plan or $speckit-plan.
_COMMAND_NAME = re.compile(r"(?<![\w/])[/$]?([a-z]+(?:[.-][a-z]+)++)")
_PAIRED = ("**", "__", "~~", "`", '"', "()", "[]")

_LONGEST = 20_000  # characters. Anything longer is data, not prose.


def _split(text: str) -> list[str]:
    return _WORD.findall(text)


def bag(line: str) -> Counter[Hashable]:
    return Counter(re.findall(r"[\u3040-\u9fff]|[^\W_]+", re.sub(r"^\s*\d+[.)]\s", "", line[:_LONGEST])))


def likeness(first: Counter[Hashable], second: Counter[Hashable]) -> float:
    """From 0 to 1. A line that was only added to counts as more than half alike."""
    shared = sum(min(first[word], second[word]) for word in first.keys() & second.keys())
    if not shared:
        return 0
    few, many = sorted((first.total(), second.total()))
    return (shared / few + shared / many) / 2


def is_respelled(first: str, second: str) -> bool:
    """Whether two lines differ at most in the signs of the command names that they hold."""
    was, now = (_COMMAND_NAME.sub(lambda name: name[1].replace(".", "-"), line) for line in (first, second))
    return was == now


class _Edit(NamedTuple):
    start: int
    end: int
    ours: bool
    words: list[str]
    cosmetic: bool


def merge_words(base: str, ours: str, theirs: str) -> str | None:
    """None unless the two sides' changes are clearly apart."""
    if max(map(len, (base, ours, theirs))) > _LONGEST:
        return None
    old, mine, new = _split(base), _split(ours), _split(theirs)
    our_edits, their_edits = _edits(old, mine, ours=True), _edits(old, new, ours=False)
    made = {(edit.start, edit.end, *edit.words) for edit in their_edits}
    shared = {(e.start, e.end) for e in our_edits if (e.start, e.end, *e.words) in made}
    our_edits = [
        edit
        for edit in our_edits
        if edit[:2] not in shared
        and not (edit.cosmetic and any(_overlap(edit, each) for each in their_edits))
    ]
    ends = [bool(_SENTENCE_END.search(word.strip())) for word in old]
    edits = sorted(our_edits + their_edits)
    if any(a.ours != b.ours and _collide(a, b, ends) for a, b in pairwise(edits)):
        return None
    if _entangled([edit for edit in edits if not edit.cosmetic and edit[:2] not in shared], old, ends):
        return None
    # Unchanged words keep the spacing of the side that changed it.
    spaced = list(old)
    for side in (new, mine):
        for i, j in _kept(old, side):
            spaced[i] = side[j] if side[j] != old[i] else spaced[i]
    merged, done = [], 0
    for edit in edits:
        merged += spaced[done : edit.start] + edit.words
        done = edit.end
    text = _joined(merged + spaced[done:])
    return text if text is not None and _unpaired(text) <= _unpaired(ours) | _unpaired(theirs) else None


def _unpaired(text: str) -> set[str]:
    return {
        mark
        for mark in _PAIRED
        if (text.count(mark) % 2 if mark[0] == mark[-1] else text.count(mark[0]) != text.count(mark[1]))
    }


def _joined(words: list[str]) -> str | None:
    """None if two words would run together, as when both sides changed how the line begins."""
    apart = all(b[0].isspace() or a[-1] in _PAUSES or b[0] in _PAUSES for a, b in pairwise(words))
    return "".join(words) if apart else None


def _keys(words: list[str]) -> list[str]:
    return [word.strip() for word in words]


def _kept(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    return matches(_keys(old), _keys(new))


def _edits(old: list[str], new: list[str], ours: bool) -> list[_Edit]:
    edits = []
    for start, end, new_start, new_end in diff(_keys(old), _keys(new)):
        words = new[new_start:new_end]
        # Only at the start of the text can a sign be a list's marker.
        before, after = (("x" if start else "") + "".join(each) + " x" for each in (old[start:end], words))
        cosmetic = MARKDOWN.words(before) == MARKDOWN.words(after)
        edits.append(_Edit(start, end, ours, words, cosmetic))
    return edits


def _overlap(a: _Edit, b: _Edit) -> bool:
    return (a.start < b.end and b.start < a.end) or a[:2] == b[:2]


def _collide(a: _Edit, b: _Edit, ends: list[bool]) -> bool:
    """`a` comes first. Changes may touch only where a sentence ends, or if one changes no word."""
    if _overlap(a, b):
        return True
    if a.end < b.start or a.cosmetic or b.cosmetic:
        return False
    ends_a_sentence = a.words and _SENTENCE_END.search(a.words[-1].strip()) and a.end and ends[a.end - 1]
    return not ends_a_sentence


def _entangled(edits: list[_Edit], old: list[str], ends: list[bool]) -> bool:
    """Whether both sides changed one sentence, and one of them too much for the other's words to fit."""
    sentence = [0, *accumulate(ends)]
    sizes = Counter(sentence[:-1])
    touching: dict[int, list[_Edit]] = {}
    for edit in edits:
        whole = edit.start == edit.end and edit.start and ends[edit.start - 1]
        if not (whole and (edit.start == len(old) or _SENTENCE_END.search(edit.words[-1]))):
            for number in range(sentence[edit.start], sentence[max(edit.start, edit.end - 1)] + 1):
                touching.setdefault(number, []).append(edit)
    for number, inside in touching.items():
        if len({edit.ours for edit in inside}) < 2:
            continue
        if any(_TURNING.search(" ".join(old[edit.start : edit.end] + edit.words)) for edit in inside):
            return True
        gone = (sum(edit.end - edit.start for edit in inside if edit.ours == ours) for ours in (True, False))
        if max(gone) > max(1, sizes[number] * thresholds.REWORDED_SENTENCE_SHARE):
            return True
    return False
