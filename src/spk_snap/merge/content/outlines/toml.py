"""The outline of TOML: the plain keys, and then the tables."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from spk_snap.core.text.lines import bare, split_lines
from spk_snap.kits.line import Line

from ..nodes import Group, Node, Outline, Quoted
from ..syntax import toml_value
from .entries import BLANK_LINES, Entry, is_content, matched, source_of, table_meaning, without_last_blanks

_STRING = r"""(?s:"{3}(?:[^"\\]++|\\.|"(?!""))*+"{3,5}|'{3}.*?'{3,5})|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+'"""
_NAME = re.compile(rf"[\w-]+|{_STRING}")
_PATH = rf"(?:[\w. \t-]++|{_STRING})++"
_HEADER = re.compile(rf"\s*+\[(\[?)({_PATH})]")
_MEMBER = re.compile(rf"({_PATH})=[ \t]*")
_UP_TO_BRACKET_OR_END = re.compile(rf"""(?:[^"'#\[\]{{}}\n]++|{_STRING}|#[^\n]*+)*+([\[\]{{}}\n])""")
_GAP = re.compile(BLANK_LINES)
_DEPTHS = {"[": 1, "{": 1, "]": -1, "}": -1, "\n": 0}


def outline(lines: Sequence[Line]) -> Outline:
    """Raises ValueError if the text is not TOML."""
    content, tail = without_last_blanks(source_of(lines))
    return _table("", list(_statements(content)), (), tail)


class _Table(Outline):
    def review(self, groups: list[Group]) -> None:
        """A plain key must stay above all tables, or it would be one of theirs."""
        groups.sort(key=lambda group: -max(node.depth for node in group.ours + group.theirs))


class _Entry(Entry):
    path: tuple[str, ...] = ()
    is_table = False

    def __init__(self, source: str, outer: tuple[str, ...]) -> None:
        super().__init__(source)
        if header := _HEADER.match(self.text):
            self.text, self.end = self.body, ""
            self.path, self.is_table = _path(header[2]), True
            self.name = ".".join(self.path[len(outer) :])
            self.key = None if header[1] else self.path
        elif self.kind != "comment":
            self.key = self.path = _path(matched(_MEMBER, self.text)[1])
            self.name = ".".join(self.path)

    @cached_property
    def inside(self) -> Outline | None:
        if not self.is_table:
            return None
        head, *rest = _statements(self.text)
        return _table(head, rest, self.path)

    @cached_property
    def meaning(self) -> Hashable:
        if self.kind == "comment":
            return self.text.strip()
        value: object = toml_value(self.body)
        for _ in self.path:
            [value] = value.values() if isinstance(value, dict) else [value]
        return _meaning(value)

    def quoted(self) -> Quoted | None:
        member = _MEMBER.match(self.text)
        if self.end or not member or not self.text.startswith(('"""', "'''"), member.end()):
            return None
        opening, *rest = split_lines(self.text)
        if rest[-1].strip() in ('"""', "'''"):
            return Quoted(opening, rest[:-1], rest[-1])
        return Quoted(opening, rest, "")


def _table(head: str, statements: list[str], path: tuple[str, ...], tail: str = "") -> Outline:
    nodes: list[Node] = [_Entry(source, path) for source in _sections(statements)]
    keys = [at for at, node in enumerate(nodes) if node.kind == "entry" and not _HEADER.match(node.text)]
    for node in nodes[: keys[-1] + 1] if keys else ():
        node.depth = 1
    # Tables stand apart by a blank line, and keys do not.
    last = "" if len(keys) == len(nodes) else statements[-1]
    return _Table(nodes, "table", head, tail, usual_gap=last[len(bare(last)) :])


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
    """Each plain key, each table with its keys, and each comment between those.

    An element of an array takes in the later tables that are under its name, wherever they stand.
    """
    sections: list[list[str]] = []
    table, comments = list[str](), list[str]()
    elements: dict[tuple[str, ...], list[str]] = {}
    for statement in statements:
        if not is_content(statement):
            comments.append(statement)
            continue
        header, current = _HEADER.match(statement), table
        if header:
            path = _path(header[2])
            table = current = next((elements[path[:n]] for n in range(len(path)) if path[:n] in elements), [])
            if header[1] and not table:
                elements[path] = table
        if current:
            current += [*comments, statement]
        else:
            sections += [*([comment] for comment in comments), table if header else [statement]]
            table += [statement] if header else []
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
