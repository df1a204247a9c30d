"""A TOML or YAML file as a tree of entries, which between them hold every line."""

import re
from collections.abc import Hashable, Iterator
from typing import Literal

import msgspec

from spk_snap.text.lines import bare_lines

# What tells the elements of a list apart.
_NAMING_KEYS = (("id",), ("name",), ("extension", "command"), ("label",))


class Entry(msgspec.Struct):
    """A key with its value, an element of a list, or comments that stand by themselves."""

    key: Hashable
    name: str  # for people
    at: int  # the index of the first line of `head`
    head: list[str]  # its own lines, without those of its children
    meaning: Hashable
    shape: Literal["value", "text", "table", "list", "remark"] = "value"
    children: "list[Entry]" = []
    lead: list[str] = []  # the comments and blank lines above it
    comment: str = ""  # at the end of its first line, with the space before it
    column: int = 0
    dashed: bool = False  # a YAML element that is a table: its dash is left out of `children`
    element: bool = False  # known only by its value

    def body(self) -> list[str]:
        lines = self.head + [line for child in self.children for line in child.lines()]
        return with_dash(lines, self.column) if self.dashed else lines

    def lines(self) -> list[str]:
        return self.lead + self.body()

    def walk(self) -> "Iterator[Entry]":
        yield self
        for child in self.children:
            yield from child.walk()


def is_remark(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def with_dash(lines: list[str], column: int) -> list[str]:
    first = next((at for at, line in enumerate(lines) if not is_remark(line)), None)
    return [
        line[:column] + "-" + line[column + 1 :] if at == first else line for at, line in enumerate(lines)
    ]


def parsable(lines: list[str]) -> list[str]:
    """Bytes of another encoding, and what only YAML takes for a line break, become ordinary letters."""
    odd = re.compile("[\r\x85\u2028\u2029\udc80-\udcff]")
    return [
        odd.sub(lambda found: chr(0xE100 + ord(found[0]) % 256), line) + "\n" for line in bare_lines(lines)
    ]


def spread(lines: list[str], start: int, end: int, entries: list[tuple[Entry, int, int]]) -> list[Entry]:
    """Share out the lines from `start` to `end` that lie between entries, each given with its own range."""
    found: list[Entry] = []
    for entry, first, last in [*entries, (None, end, end)]:
        between = lines[start:first]
        # Comments belong to the entry just below them, unless a blank line or the file's start mark follows.
        own = len(between)
        while entry and own and between[own - 1].lstrip().startswith("#"):
            own -= 1
        while entry and own and not between[own - 1].strip():
            own -= 1
        if own:
            text = tuple(line.strip() for line in between[:own] if line.strip())
            found.append(Entry(("#", text), "", start, between[:own], text, "remark"))
        if entry:
            entry.lead = between[own:]
            found.append(entry)
        start = last
    seen: dict[Hashable, int] = {}
    for each in found:
        seen[each.key] = count = seen.get(each.key, -1) + 1
        if count and not each.element and each.shape != "remark":
            raise ValueError("a key is repeated")
        each.key = (each.key, count) if count else each.key
    return found


def name_elements(elements: list[Entry], prefix: Hashable = None) -> None:
    """Give each a key: the values that name it, or else its whole value."""
    for entry in elements:
        members = {child.name: child for child in entry.children}
        keys = next((keys for keys in _NAMING_KEYS if all(key in members for key in keys)), ())
        values = tuple(members[key].meaning for key in keys)
        entry.key, entry.element = (prefix, values or entry.meaning), True
        entry.name = ".".join(filter(None, [entry.name, str(values[-1]) if values else ""]))
