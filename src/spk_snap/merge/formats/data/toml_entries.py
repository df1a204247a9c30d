"""The entries of a TOML file: the keys above the first table as one entry, and then the tables."""

import re
from collections.abc import Hashable, Iterator
from functools import cached_property

from spk_snap.core.text.lines import split_lines

from ..syntax import toml_value
from .entries import BLANK_LINES, KEYS, Entry, Quoted, comments_in, is_content, matched, table_meaning

_STRING = r"""(?s:"{3}(?:[^"\\]++|\\.|"(?!""))*+"{3,5}|'{3}.*?'{3,5})|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+'"""
_NAME = re.compile(rf"[\w-]+|{_STRING}")
_PATH = rf"(?:[\w. \t-]++|{_STRING})++"
_HEADER = re.compile(rf"\s*+\[(\[?)({_PATH})]")
_MEMBER = re.compile(rf"({_PATH})=[ \t]*")
_UP_TO_BRACKET_OR_END = re.compile(rf"""(?:[^"'#\[\]{{}}\n]++|{_STRING}|#[^\n]*+)*+([\[\]{{}}\n])""")
_GAP = re.compile(BLANK_LINES)
_DEPTHS = {"[": 1, "{": 1, "]": -1, "}": -1, "\n": 0}


class TomlEntry(Entry):
    path: tuple[str, ...] = ()

    def parse(self) -> None:
        body, parent = self.body, self.parent
        self.column = len(body) - len(body.lstrip(" "))
        if parent is None:
            self.shape, end = "table", body.index("\n", len(body.rstrip())) + 1 if body.strip() else 0
            self.parts, self.tail = _sections(list(_statements(body[:end]))), body[end:]
        elif header := _HEADER.match(body):
            self.shape, self.path = "table", _path(header[2])
            self.name = ".".join(self.path[len(parent.path) :])
            self.head, *rest = _statements(body)
            self.key, self.parts = (None, _sections(rest)) if header[1] else (self.path, rest)
        elif parent.key is None and self.gap + body == parent.parts[0]:
            self.gap, self.body = "", self.gap + body
            self.shape, self.key, self.parts = "table", KEYS, list(_statements(self.body))
            self.at = parent.starts[0]
        elif not is_content(body):
            self.shape = "comment"
        else:
            member = matched(_MEMBER, body)
            self.key = self.path = _path(member[1])
            self.name = ".".join(self.path)
            if body.count("\n") > 1 and body.startswith(('"""', "'''"), member.end()):
                self.shape = "text"

    @cached_property
    def meaning(self) -> Hashable:
        if self.shape == "comment":
            return self.body.strip()
        value: object = toml_value(self.body)
        for _ in self.path:
            [value] = value.values() if isinstance(value, dict) else [value]
        return _meaning(value)

    @property
    def usual_gap(self) -> str:
        return self.newline if self.key is None else ""

    def own_comments(self) -> list[str]:
        return (
            comments_in(re.sub(_STRING, '""', self.body)) if self.shape == "text" else super().own_comments()
        )

    def quoted(self) -> Quoted | None:
        if self.shape != "text":
            return None
        opening, *rest = split_lines(self.body)
        if rest[-1].strip() in ('"""', "'''"):
            return Quoted(opening, rest[:-1], rest[-1])
        return Quoted(opening, rest, "")


def _statements(text: str) -> Iterator[str]:
    """Each key with its value, header and comment line, with the blank lines above it."""
    at = 0
    while at < len(text):
        start, at, depth, mark = at, matched(_GAP, text, at).end(), 0, ""
        while depth or mark != "\n":
            found = matched(_UP_TO_BRACKET_OR_END, text, at)
            at, mark = found.end(), found[1]
            depth += _DEPTHS[mark]
        yield text[start:at]


def _sections(statements: list[str]) -> list[str]:
    """The plain keys, and then each table and each comment between tables.

    An element of an array takes in the later tables that are under its name, wherever they stand.
    """
    sections: list[list[str]] = [[]]
    current, comments = sections[0], list[str]()
    elements: dict[tuple[str, ...], list[str]] = {}
    for statement in statements:
        if not is_content(statement):
            comments.append(statement)
            continue
        if header := _HEADER.match(statement):
            path = _path(header[2])
            current = next((elements[path[:n]] for n in range(len(path)) if path[:n] in elements), [])
            if not current:
                sections += [*([comment] for comment in comments), current]
                comments = []
                elements |= {path: current} if header[1] else {}
        current += [*comments, statement]
        comments = []
    return [*map("".join, sections), *comments]


def _path(dotted: str) -> tuple[str, ...]:
    return tuple(name.strip("\"'") for name in _NAME.findall(dotted))


def _meaning(value: object) -> Hashable:
    if isinstance(value, dict):
        return table_meaning((key, _meaning(inner)) for key, inner in value.items())
    if isinstance(value, list):
        return "list", *map(_meaning, value)
    return value if isinstance(value, str) else ("value", repr(value))
