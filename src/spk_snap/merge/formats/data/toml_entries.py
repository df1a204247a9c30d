"""The entries of a TOML file. A statement is the shortest run of lines that the parser accepts."""

import re
import tomllib
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from .entries import Entry, is_remark, name_elements, parsable, spread

_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^"'=])*=""")
_CLOSES = re.compile(r"""(?:\"\"\"|'''|[]}])\s*(?:#.*)?$""")
_TRIES = 200  # for one statement

Placed = tuple[Entry, int, int]


def parse(lines: list[str]) -> list[Entry]:
    """The keys above the first table, as one entry, then the tables. Raises ValueError."""
    source = parsable(lines)
    try:
        tomllib.loads("".join(source))
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    groups: list[tuple[Entry, list[Placed]]] = [(Entry((), "", 0, [], None, "table"), [])]
    for entry, start, end in _statements(lines, source):
        if entry.shape == "table":
            groups.append((entry, []))
        else:
            groups[-1][1].append((entry, start, end))
    tables: list[Placed] = []
    inner: dict[int, list[Placed]] = {}
    for table, members in groups:
        below = table.at + len(table.head)
        end = members[-1][2] if members else below
        table.children = spread(lines, below, end, members)
        table.meaning = frozenset((member.key, member.meaning) for member, _, _ in members)
        # The tables that follow an element of an array, under its name, are part of it.
        if tables and (owner := tables[-1][0]).element and _is_within(table, owner):
            inner.setdefault(owner.at, []).append((table, table.at, end))
            tables[-1] = (owner, owner.at, end)
        else:
            tables.append((table, table.at, end))
    for table, _, end in tables:
        if table.element:
            parts = inner.get(table.at, [])
            table.meaning = (table.meaning, *((part.key, part.meaning) for part, _, _ in parts))
            name_elements([table], table.key)
            _adopt(lines, table, parts, end)
    return spread(lines, 0, len(lines), tables)


def _is_within(table: Entry, owner: Entry) -> bool:
    return table.name.startswith(owner.name + ".")


def _adopt(lines: list[str], owner: Entry, parts: list[Placed], end: int) -> None:
    """Its keys become one child, so that a new key never lands below one of its tables."""
    keys = Entry((), "", owner.at + 1, [], frozenset(), "table", owner.children)
    keys.meaning = frozenset(
        (child.key, child.meaning) for child in owner.children if child.shape != "remark"
    )
    for part, _, _ in parts:
        part.name = part.name.rpartition(".")[2]
    owner.children = spread(lines, keys.at, end, [(keys, keys.at, keys.at + len(keys.body())), *parts])


def _statements(lines: list[str], source: list[str]) -> Iterator[Placed]:
    start = 0
    while start < len(source):
        first = source[start].strip()
        if is_remark(first):
            start += 1
            continue
        end, value = _statement(source, start)
        is_table = first.startswith("[")
        key = _KEY.match(first)
        path = _path(value if is_table or not key else tomllib.loads(key[0] + "0"))
        entry = Entry(path, ".".join(path), start, lines[start:end], _meaning(value))
        if is_table:
            entry.shape, entry.element = "table", first.startswith("[[")
        elif key and end > start + 1 and first[key.end() :].lstrip().startswith(('"""', "'''")):
            entry.shape = "text"
        elif len(path) == 1:
            entry.meaning = _meaning(value[path[0]])
        if end == start + 1:
            entry.comment = _comment(lines[start], source[start])
        yield entry, start, end
        start = end


def _statement(source: list[str], start: int) -> tuple[int, dict[str, Any]]:
    quotes = next((mark for mark in ('"""', "'''") if re.search(f"=\\s*{mark}", source[start])), "")
    ends = (
        at + 1
        for at in range(start, len(source))
        if at == start or (quotes in source[at] and _CLOSES.search(source[at]))
    )
    for end in islice(ends, _TRIES):
        with suppress(ValueError):
            return end, tomllib.loads("".join(source[start:end]))
    raise ValueError("a statement is too long")


def _comment(line: str, source: str) -> str:
    for found in islice(re.finditer(r"(?<![ \t])[ \t]*#", source), _TRIES):
        with suppress(ValueError):
            tomllib.loads(source[: found.start()])
            return line[found.start() :].rstrip("\r\n")
    return ""


def _path(value: object) -> tuple[str, ...]:
    if isinstance(value, dict) and value:
        [(key, inner)] = value.items()
        return key, *_path(inner)
    return ()


def _meaning(value: object) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _meaning(inner)) for key, inner in value.items())
    if isinstance(value, list):
        return "list", *map(_meaning, value)
    return value if isinstance(value, str) else ("value", repr(value))
