"""The normal form of Markdown."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from spk_snap.audit.normal.form import BREAK, NormalForm, Place, margin, yaml_places
from spk_snap.kits.text import front_matter

_RULE = re.compile(r"([-*_])(?: *\1){2,}")
_FENCE = re.compile(r"(?:`{3,}|~{3,}) *([^`]*)")
_DIVIDER = re.compile(r"\|[-:| ]+")
_CODE = re.compile(r"((?<!\\)`[^`]*`)")
_ESCAPE = re.compile(r"\\(?=[!-/:-@\[-`{-~]|$)")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_LINK = re.compile(r"<(https?://[^\s<>]+)>")
#: Formatters also format the code in a fence that names one of these.
_FORMATTED = ("json", "yaml", "yml")
_PROSE = ("markdown", "md")
#: So much more indentation than its block has makes code of a line.
_CODE_INDENT = 4


def _words(line: str) -> list[str]:
    text, marker = line.strip(), margin(line)[1]
    if _RULE.fullmatch(text):
        return [BREAK, "---", BREAK]
    if fence := _FENCE.fullmatch(text):
        return [BREAK, "```" + fence[1], BREAK]
    if marker.endswith(" "):
        return [BREAK, "1." if marker[0].isdigit() else "-", *_inline(text[len(marker) :])]
    if text.startswith("|"):
        row = re.sub("-+", "-", text) if _DIVIDER.fullmatch(text) else text
        return [BREAK, *_inline(re.sub(r"\\?\|", " | ", row)), BREAK]
    return [BREAK, *_inline(text), BREAK] if text.startswith("#") else _inline(text)


def _inline(text: str) -> list[str]:
    parts = _CODE.split(text)
    parts[::2] = [
        _EMPHASIS.sub("*", _ESCAPE.sub("", _LINK.sub(r"\1", part))).replace("'", '"') for part in parts[::2]
    ]
    return "".join(parts).split()


def _places(lines: Sequence[str]) -> list[Place]:
    front = front_matter.length(lines)
    places, blocks = yaml_places(lines[:front]), _Blocks()
    for at in range(front, len(lines)):
        places.append(blocks.place(at, lines[at], follows_text=at > front and bool(lines[at - 1].strip())))
    for items in blocks.numbered.values():
        steps = {b - a for (_, a), (_, b) in pairwise(items)}
        if steps not in (set(), {0}, {1}) or items[0][1] > 1:
            for at, _ in items:
                places[at] = places[at]._replace(is_miscounted=True)
    return places


class _Blocks:
    """Follows the lists and fences of a text, line by line."""

    def __init__(self) -> None:
        #: For each list item that is open: the column of its text, and the row of its list's first item.
        self._items: list[tuple[int, int]] = []
        #: The open fence's indentation and language.
        self._fence: tuple[int, str] | None = None
        #: The row and number of each item, by the row of the list's first.
        self.numbered: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def place(self, at: int, line: str, *, follows_text: bool) -> Place:
        (indent, marker), fence = margin(line), _FENCE.fullmatch(line.strip())
        if fence and self._fence and not fence[1]:
            self._fence = None
            return Place()
        if self._fence and self._fence[1] not in _PROSE and line.strip():
            return Place(max(indent - self._fence[0], 0), is_verbatim=self._fence[1] not in _FORMATTED)
        if not line.strip() or (follows_text and not marker and not line.lstrip().startswith("#")):
            return Place()
        self._fence = self._fence or (fence and (indent, fence[1].strip()))
        closed = [first for column, first in self._items if column > indent]
        del self._items[len(self._items) - len(closed) :]
        is_code = indent - (self._items[-1][0] if self._items else 0) >= _CODE_INDENT
        place = Place(2 * len(self._items) + is_code)
        if marker.endswith(" "):
            is_numbered = marker[0].isdigit()
            first = closed[0] if closed and (closed[0] in self.numbered) == is_numbered else at
            self._items.append((indent + len(marker), first))
            if is_numbered:
                self.numbered[first].append((at, int(marker.rstrip(".) "))))
        return place


MARKDOWN = NormalForm(_words, _places)
