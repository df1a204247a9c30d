"""A parser for JSON with comments and trailing commas, which remembers where everything is."""

import json
import re
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, NoReturn

import msgspec

MAX_DEPTH = 64  # the parser and the merge both recurse

_SPACE = re.compile(r"[ \t\r\n]*")
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\\r\n]++|\\.)*+"')
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_WORD = re.compile(r"true|false|null")


class Node(msgspec.Struct, frozen=True):
    """A value, at source[start:end]. Two nodes mean the same if their `meaning` is equal."""

    shape: Literal["object", "list", "scalar"]
    start: int
    end: int
    meaning: Hashable
    items: "list[Item]" = []

    def members(self) -> "dict[str, Item]":
        """Of repeated keys the last counts, as it does for the programs that read these files."""
        return {item.key: item for item in self.items if item.key is not None}


class Item(msgspec.Struct, frozen=True):
    """A member of an object, or an element of a list."""

    key: str | None
    start: int
    key_end: int
    value: Node
    comma: int | None


class Document(msgspec.Struct, frozen=True):
    source: str
    root: Node | None  # None for a file of nothing but space and comments
    comments: list[tuple[int, int]]

    def value(self, node: Node | None) -> Any:
        """A node as `json.loads` would give it. Raises ValueError for a number with too many digits."""
        if node is None:
            return None
        if node.shape == "object":
            return {key: self.value(item.value) for key, item in node.members().items()}
        if node.shape == "list":
            return [self.value(item.value) for item in node.items]
        return json.loads(self.source[node.start : node.end], strict=False)


def load(source: str) -> Any:
    """The plain value of a whole text, or None if it is empty. Raises ValueError."""
    document = parse(source)
    return document.value(document.root)


def parse(source: str) -> Document:
    """Raises ValueError, naming the line."""
    parser = _Parser(source)
    root = parser.value(0) if parser.peek() else None
    if parser.peek():
        parser.fail("expected the end of the file")
    return Document(source, root, parser.comments)


def is_empty(source: str) -> bool:
    """Whether it has nothing but space and comments."""
    return not _Parser(source).peek()


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.at = 0
        self.comments: list[tuple[int, int]] = []

    def fail(self, problem: str) -> NoReturn:
        if self.source.startswith("/*", self.at):
            problem = "the comment is never closed"
        line = self.source.count("\n", 0, self.at) + 1
        raise ValueError(f"line {line}: {problem}")

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.source, self.at)
        if match is None:
            return ""
        self.at = match.end()
        return match[0]

    def peek(self) -> str:
        """The next character that is neither space nor comment."""
        self.take(_SPACE)
        while comment := self.take(_COMMENT):
            self.comments.append((self.at - len(comment), self.at))
            self.take(_SPACE)
        return self.source[self.at : self.at + 1]

    def string(self) -> str:
        try:
            return str(json.loads(self.take(_STRING), strict=False))
        except ValueError:
            self.fail("a string is not closed, or has a backslash that is not doubled")

    def value(self, depth: int) -> Node:
        first = self.peek()
        start = self.at
        meaning: Hashable
        if first in ("{", "["):
            return self.container(depth + 1)
        if first == '"':
            meaning = self.string()
        elif number := self.take(_NUMBER):
            # Tagged, because in Python 1 == True. An exponent too large for Decimal stays text.
            meaning = ("number", number)
            with suppress(ArithmeticError):
                meaning = ("number", Decimal(number))
        elif word := self.take(_WORD):
            meaning = ("word", word)
        else:
            self.fail("expected a value")
        return Node("scalar", start, self.at, meaning)

    def container(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            self.fail(f"nested more than {MAX_DEPTH} levels deep")
        start = self.at
        is_object = self.source[start] == "{"
        closer = "}" if is_object else "]"
        self.at += 1
        items: list[Item] = []
        while self.peek() != closer:
            if items and items[-1].comma is None:
                self.fail(f"expected ',' or '{closer}'")
            items.append(self.item(is_object, depth))
        self.at += 1
        if is_object:
            members = Counter((item.key, item.value.meaning) for item in items)  # A repeated key shows.
            return Node("object", start, self.at, frozenset(members.items()), items)
        return Node("list", start, self.at, ("list", *(item.value.meaning for item in items)), items)

    def item(self, keyed: bool, depth: int) -> Item:
        start = key_end = self.at
        key = comma = None
        if keyed:
            if self.peek() != '"':
                self.fail("expected a key in double quotes, or '}'")
            key, key_end = self.string(), self.at
            if self.peek() != ":":
                self.fail("expected ':'")
            self.at += 1
        value = self.value(depth)
        if self.peek() == ",":
            comma = self.at
            self.at += 1
        return Item(key, start, key_end, value, comma)
