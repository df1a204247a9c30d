"""Which words make the two sides of a hunk differ, and whose doing that is."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from spk_snap.core.text.diff import diff
from spk_snap.core.text.words import changed_words, words_of

#: "new": this side wrote it. "gone": it is from the earlier release, and the other side took it out.
Mark = Literal["new", "gone"] | None


class Word(NamedTuple):
    text: str
    mark: Mark


Line = list[Word]


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def compare(base: str, ours: str, theirs: str) -> list[tuple[list[Line], list[Line]]]:
    """The two sides, cut into blocks of lines that belong beside each other."""
    mine, new = lines_of(ours), lines_of(theirs)
    blocks = list(_blocks(mine, new))
    old = words_of(base)
    own = [iter(changed_words(old, words_of(_joined(lines)))[1]) for lines in (mine, new)]
    result = []
    for block in blocks:
        left, right = (words_of(_joined(lines)) for lines in block)
        differs = changed_words(left, right)
        result.append((_marked(left, differs[0], own[0]), _marked(right, differs[1], own[1])))
    return result


def _joined(lines: Sequence[str]) -> str:
    return "".join(line + "\n" for line in lines)


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    at = 0
    for start, end, new_start, new_end in diff(old, new):
        if at < start:
            yield old[at:start], old[at:start]
        if end - start == new_end - new_start:
            yield from (([a], [b]) for a, b in zip(old[start:end], new[new_start:new_end], strict=True))
        else:
            yield old[start:end], new[new_start:new_end]
        at = end
    if old[at:]:
        yield old[at:], old[at:]


def _marked(words: list[str], differs: list[bool], own: Iterator[bool]) -> list[Line]:
    lines: list[Line] = [[]]
    for text, is_different, is_own in zip(words, differs, own, strict=False):
        if text == "\n":
            lines.append([])
        else:
            is_indent = not lines[-1] and text.isspace()
            mark: Mark = None
            if is_different and is_own:
                mark = "new"
            elif is_different and not is_indent:
                mark = "gone"
            lines[-1].append(Word(text, mark))
    return lines[:-1]
