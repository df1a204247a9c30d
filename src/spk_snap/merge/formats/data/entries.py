"""A data file as a tree of entries, which between them hold all of its text.

An entry is parsed only when the merge asks for it, so the parts that nobody changed cost almost nothing.
The methods here suit a format that is made of lines and has `#` comments. JSON overrides them.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple, Self

from spk_snap.core.text.lines import bare, split_lines

from ..lines import Clash, Region

BLANK_LINES = r"(?:[ \t]*+\r*\n)*+"
#: The key of the entry that holds the plain keys of a TOML file or element, so that none lands below a table.
KEYS = ()
_GAP = re.compile(BLANK_LINES)
_STRING_OR_COMMENT = re.compile(
    r"""(?<![^\s=\[{,])(?:"(?:[^"\\]++|\\.)*+"|'[^']*+')|((?:^|(?<![ \t])[ \t]++)#[^\r\n]*)""", re.MULTILINE
)


class Quoted(NamedTuple):
    """A string of many lines, such as an agent's prompt."""

    opening: str
    lines: list[str]  # without the margin
    closing: str
    margin: int = 0


class Entry(ABC):
    """A key with its value, an element of a list, a comment, or a whole file.

    Its text is `gap + body`, and the body of a table or list is `head + "".join(parts) + tail`.
    Making one raises ValueError if the text is none of these.
    """

    shape: Literal["value", "text", "table", "list", "comment"] = "value"
    #: None for an element or a comment, which are known by what they hold and where they stand.
    key: Hashable = None
    name = ""  # for people
    #: Two tables or lists merge part by part only if this is equal.
    style: Hashable = None
    head = tail = ""
    column = 0
    #: Whether two lists are united where there is no base, although no kit says that they are sets.
    unites_lists = True

    def __init__(self, text: str, newline: str, parent: Self | None = None, at: int = 0) -> None:
        self.newline, self.parent = newline, parent
        self.gap = self.gap_of(text) if parent else ""
        self.body = text[len(self.gap) :]
        #: The index of the first line of its body.
        self.at = at + self.gap.count("\n")
        self.parts: list[str] = []
        self._children: dict[int, Self] = {}
        self.parse()

    @abstractmethod
    def parse(self) -> None:
        """Set the shape, the key and the parts from the body."""

    @cached_property
    @abstractmethod
    def meaning(self) -> Hashable:
        """Its value, whatever the layout, quotes and comments. That of a string is the string."""

    def child(self, index: int) -> Self:
        if index not in self._children:
            self._children[index] = type(self)(self.parts[index], self.newline, self, self.starts[index])
        return self._children[index]

    def children(self) -> Iterator[Self]:
        return map(self.child, range(len(self.parts)))

    @cached_property
    def starts(self) -> list[int]:
        """The line at which each part starts, and the one at which the last part ends."""
        return list(
            accumulate((part.count("\n") for part in self.parts), initial=self.at + self.head.count("\n"))
        )

    def gap_of(self, text: str) -> str:
        return matched(_GAP, text)[0]

    @property
    def is_apart(self) -> bool:
        """Whether a blank line is above it."""
        return bool(self.gap)

    @property
    def usual_gap(self) -> str:
        """What goes between two of its parts."""
        return ""

    # Comments.

    def own_comments(self) -> list[str]:
        """Those that are in none of its parts."""
        return comments_in(self.head + self.tail if self.parts else self.body)

    def comments(self) -> list[str]:
        inner = [comment for child in self.children() for comment in child.comments()]
        return sorted(self.own_comments() + inner, key=self.body.find)

    @property
    def note(self) -> str | None:
        """The comment that ends its one line, with the space before it. None if it has no place for one."""
        if self.shape != "value" or self.body.count("\n") != 1:
            return None
        return "".join(_STRING_OR_COMMENT.findall(self.body))

    def with_note(self, note: str) -> str:
        return bare(self.body).removesuffix(self.note or "") + note + self.newline

    # Writing the result.

    def written(self, comments: Iterable[str], body: str) -> str:
        """`body` in this entry's place, below `comments`."""
        text = "".join(" " * self.column + comment + self.newline for comment in comments) + body
        return text and self.gap + text

    def adopted(self, entry: Self) -> Self:
        """An entry of the other side, laid out as one of this entry's parts."""
        return entry

    def enclosing(self, inner: list[Region]) -> list[Region] | None:
        """The body, with `inner` for its parts. None if that cannot be written."""
        return [[self.head], *inner, [self.tail]]

    def quoted(self) -> Quoted | None:
        return None

    def with_string(self, value: str) -> str | None:
        """The body with another string as its value, given in JSON's quotes, which all formats accept."""
        key = re.match(r"[^:=]*[:=] *", self.body)
        return key and key[0] + value + (self.note or "") + self.newline

    def contested(
        self, clash: Clash, base: Self | None, ours: Self | None, theirs: Self | None
    ) -> list[Region]:
        """`clash`, with the text of each version. This entry is ours if there is one, else theirs."""
        inside = "" if ours and theirs else self.gap
        old, mine, new = (split_lines(inside + each.body) if each else [] for each in (base, ours, theirs))
        at = clash.at - inside.count("\n") if ours else clash.at
        return [[self.gap[len(inside) :]], clash._replace(at=at, base=old, ours=mine, theirs=new)]

    @staticmethod
    def finished(text: str) -> str:
        """The file, from the text of its merged entries."""
        return text


def matched(pattern: re.Pattern[str], text: str, at: int = 0) -> re.Match[str]:
    if found := pattern.match(text, at):
        return found
    raise ValueError("the text is not of this format")


def table_meaning(members: Iterable[tuple[Hashable, Hashable]]) -> Hashable:
    """A key that is there twice counts twice."""
    return frozenset(Counter(members).items())


def comments_in(text: str) -> list[str]:
    return [comment.strip() for comment in _STRING_OR_COMMENT.findall(text) if comment] if "#" in text else []


def is_content(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def indented(lines: list[str], shift: int) -> list[str]:
    if shift >= 0:
        return [" " * shift + line if bare(line) else line for line in lines]
    return [line[min(-shift, indentation(line)) :] for line in lines]
