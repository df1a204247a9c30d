"""The entries of a YAML file, cut by their indentation.

That also works on front matter which agents accept and a YAML parser does not, such as `hint: [a] [b]`.
"""

import re
from collections.abc import Hashable, Iterator
from functools import cache, cached_property
from itertools import islice
from typing import Self

import yaml

from spk_snap.core.text.lines import split_lines

from ..lines import Clash, Region, clashes, rewritten, settle
from ..syntax import yaml_events
from .entries import (
    BLANK_LINES,
    Entry,
    Quoted,
    comments_in,
    indentation,
    indented,
    is_content,
    matched,
    table_meaning,
)

_KEY = r""" *+("(?:[^"\\\n]++|\\.)*+"|'[^\n]*?'|(?!-\s)[^\s#"'\[\]{}|>](?:(?! #)[^\n])*?) *:(?=\s)"""
_MEMBER = re.compile(_KEY)
_ELEMENT = re.compile(r" *+-(?=\s)")
_COMMENT = re.compile(r"(?:[ \t]*#.*|---\s*)\n")
#: What may follow the key of a table, list or text on its line: a tag, an anchor, the text's mark, a comment.
_OPENING = re.compile(r"((?:[ \t]+[!&]\S*)*+)[ \t]*+([|>][-+\d]*)?[ \t]*(?:#.*)?\r*\n")
_FIRST_CONTENT = re.compile(r"^(?!---) *+[^\s#].*\n", re.MULTILINE)
_RESOLVER = yaml.resolver.Resolver()


class YamlEntry(Entry):
    #: An element that is a table. Its parts have a space in place of its dash.
    is_dashed = False
    value_at = 0
    inner_column = 0

    def parse(self) -> None:
        body = self.body
        self.column = indentation(body)
        if self.parent is None:
            if not (first := _FIRST_CONTENT.search(body)):
                self.shape, (self.parts, self.tail) = "table", _pieces(body, 0, is_list=False)
            elif body.find("\n---", first.start()) >= 0 or not self._cut(body):
                raise ValueError("not one table or list")
        elif _COMMENT.fullmatch(body):
            self.shape = "comment"
        elif self.column != self.parent.inner_column:
            raise ValueError("an entry is indented unlike the others")
        elif self.parent.shape == "list":
            dash = matched(_ELEMENT, body)
            self.value_at = dash.end()
            if _MEMBER.match(body, dash.end()):
                self.is_dashed = self._cut(body.replace("-", " ", 1))
        else:
            member = matched(_MEMBER, body)
            self.key = self.name = member[1].strip("\"'")
            self.value_at = member.end()
            if opening := _OPENING.match(body, member.end()):
                self.style = opening[1].strip()
                if opening[2]:
                    self.shape = "text"
                elif self._cut(body[opening.end() :]):
                    self.head = body[: opening.end()]

    def _cut(self, text: str) -> bool:
        """Take `text` as the parts, if it is a table or a list in block style."""
        first = _FIRST_CONTENT.search(text)
        is_list = bool(first and _ELEMENT.match(first[0]))
        if not first or not (is_list or _MEMBER.match(first[0])):
            return False
        self.shape, self.inner_column = "list" if is_list else "table", indentation(first[0])
        self.parts, self.tail = _pieces(text, self.inner_column, is_list)
        return True

    @cached_property
    def meaning(self) -> Hashable:
        if self.shape == "comment":
            return self.body.strip()
        try:
            # The stream and the document begin first. Then so does the list or table around it, with its key.
            events = islice(yaml_events(self.body), 2 + bool(self.parent) + (self.key is not None), None)
            found = [_value(event, events) for event in events if isinstance(event, yaml.NodeEvent)]
        except ValueError:
            return "not YAML", self.body[self.value_at :].strip()
        return found[0] if len(found) == 1 else tuple(found)

    @property
    def is_apart(self) -> bool:
        return bool(self.gap) or self.body.startswith("---")

    def own_comments(self) -> list[str]:
        quoted = self.quoted()
        return comments_in(quoted.opening + quoted.closing) if quoted else super().own_comments()

    def adopted(self, entry: Self) -> Self:
        shift = self.inner_column - (entry.parent or self).inner_column
        if not shift or (entry.shape == "comment" and not entry.column):
            return entry
        return type(self)(entry.gap + "".join(indented(split_lines(entry.body), shift)), self.newline, self)

    def enclosing(self, inner: list[Region]) -> list[Region] | None:
        inner = rewritten(inner, lambda pieces: split_lines("".join(pieces)))
        if self.is_dashed:
            return self._dashed(inner)
        head = self.head
        if head and not clashes(inner) and not any(map(is_content, settle(inner))):  # A bare key means null.
            head = head[: self.value_at] + (" []" if self.shape == "list" else " {}") + head[self.value_at :]
        return [[head], *inner, [self.tail]]

    def _dashed(self, inner: list[Region]) -> list[Region] | None:
        """The dash goes on the first key. None if it depends on a choice which key that is."""

        def with_dash(lines: list[str]) -> list[str]:
            first = next((at for at, line in enumerate(lines) if is_content(line)), None)
            return [
                line[: self.column] + "-" + line[self.column + 1 :] if at == first else line
                for at, line in enumerate(lines)
            ]

        for index, region in enumerate(inner):
            if isinstance(region, Clash) and not all(
                any(map(is_content, x)) for x in (region.ours, region.theirs)
            ):
                return None
            if isinstance(region, Clash) or any(map(is_content, region)):
                return [*inner[:index], *rewritten([region], with_dash), *inner[index + 1 :]]
        return None

    def quoted(self) -> Quoted | None:
        if self.shape != "text":
            return None
        opening, *rest = split_lines(self.body)
        filled = [line for line in rest if line.strip()]
        margin = min(map(indentation, [*filled[:1], *filter(is_content, filled)]), default=self.column + 2)
        # Comments that are indented less than the text are no part of it.
        end = next(
            (at for at, line in enumerate(rest) if line.strip() and indentation(line) < margin), len(rest)
        )
        return Quoted(opening, indented(rest[:end], -margin), "".join(rest[end:]), margin)


def _pieces(text: str, column: int, is_list: bool) -> tuple[list[str], str]:
    """The parts, and the blank lines after the last."""
    content = text.rstrip()
    end = text.index("\n", len(content)) + 1 if content else 0
    return _piece(column, is_list).findall(text, 0, end), text[end:]


@cache
def _piece(column: int, is_list: bool) -> re.Pattern[str]:
    """One comment line; or one line, with all below it that is indented further."""
    line, comment = r"[^\n]*+\n", r"[ \t]*+#[^\n]*+\n"
    # The list below a key need not be indented, nor the bracket that ends a value.
    start = rf" {{0,{column}}}+[^\s\]}}]" if is_list else rf" {{0,{column}}}+(?!-\s)[^\s\]}}]"
    more = rf"(?:{BLANK_LINES}{comment})*+{BLANK_LINES}(?!{start}){line}"
    deeper = rf"(?:{BLANK_LINES} {{{column + 1}}}{comment})*+"
    return re.compile(rf"{BLANK_LINES}(?:{comment}|{line}(?:{more})*+{deeper})")


def _value(event: yaml.Event, events: Iterator[yaml.Event]) -> Hashable:
    value: Hashable
    if isinstance(event, yaml.ScalarEvent):
        kind = _RESOLVER.resolve(yaml.ScalarNode, event.value, event.implicit)
        is_null = kind.endswith(":null")
        value = event.value if kind.endswith(":str") else (kind, "" if is_null else event.value.lower())
    elif isinstance(event, yaml.CollectionStartEvent):
        items = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            items.append(_value(inner, events))
        is_table = isinstance(event, yaml.MappingStartEvent)
        value = table_meaning(zip(items[::2], items[1::2], strict=True)) if is_table else ("list", *items)
    else:
        value = "an alias"
    marks = getattr(event, "tag", None), getattr(event, "anchor", None)
    return (marks, value) if any(marks) else value
