"""The outline of YAML, cut by its indentation.

That also works on front matter which agents accept and a YAML parser does not, such as `hint: [a] [b]`.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING

from spk_snap.core.text.lines import split_lines
from spk_snap.kits.line import Line

from ..nodes import Group, Node, Outline, Quoted
from ..regions import Passage, Region
from ..syntax import yaml_events
from .entries import (
    BLANK_LINES,
    Entry,
    indentation,
    indented,
    is_content,
    matched,
    source_of,
    table_meaning,
    without_last_blanks,
)

if TYPE_CHECKING:
    from yaml import Event

_MEMBER = re.compile(
    r""" *+("(?:[^"\\\n]++|\\.)*+"|'[^\n]*?'|(?!-\s)[^\s#"'\[\]{}|>](?:(?! #)[^\n])*?) *:(?=\s)"""
)
_ELEMENT = re.compile(r" *+-(?=\s)")
_DOCUMENT_START = re.compile(rf"({BLANK_LINES})(---\s*\n)")
#: What may follow the key of a table, list or text on its line: a tag, an anchor, the text's mark, a comment.
_OPENING = re.compile(r"((?:[ \t]+[!&]\S*)*+)[ \t]*+([|>][-+\d]*)?[ \t]*(?:#.*)?\r*\n")
_FIRST_CONTENT = re.compile(r"^(?!---) *+[^\s#].*\n", re.MULTILINE)


def outline(lines: Sequence[Line]) -> Outline:
    """Raises ValueError unless the text is one table or list in block style."""
    source = source_of(lines)
    first = _FIRST_CONTENT.search(source)
    if first and source.find("\n---", first.start()) >= 0:
        raise ValueError("it has several documents")
    if (found := _block(source, first[0] if first else "key:\n")) is None:
        raise ValueError("it is no table and no list")
    return found


@dataclass
class _Block(Outline):
    column: int = 0
    #: For an element that is a table, the column of its dash. Its nodes have a space there.
    dash: int | None = None
    #: Where a value would go in `head`.
    value_at: int = 0

    def adopted(self, node: Node) -> Node:
        shift = self.column - node.column if isinstance(node, _Entry) else 0
        if not shift or (node.kind == "comment" and not indentation(node.text)):
            return node
        body = "".join(indented(split_lines(node.body), shift))
        return _Entry(node.gap + body, self.column, self.shape == "list")

    def written(self, inner: str) -> str:
        if self.dash is not None:
            return "".join(self._dashed(split_lines(inner)))
        head = self.head
        if head and not _FIRST_CONTENT.search(inner):  # A bare key would mean null.
            head = head[: self.value_at] + (" []" if self.shape == "list" else " {}") + head[self.value_at :]
        return head + inner + self.tail

    def contested(self, clash: Passage, group: Group) -> list[Region]:
        gap, whole = super().contested(clash, group)
        if self.dash is not None and isinstance(whole, Passage) and group.ours[:1] == self.nodes[:1]:
            base, ours, theirs = map(self._dashed, (whole.shown_base(""), whole.ours, whole.theirs))
            whole = whole._replace(base=base, ours=ours, theirs=theirs)
        return [gap, whole]

    def _dashed(self, lines: list[str]) -> list[str]:
        """With the dash on the first key, and on no other."""
        margin = " " * (self.dash or 0)
        keys = [at for at, line in enumerate(lines) if is_content(line) and line.startswith(margin)]
        for at in keys:
            if lines[at][len(margin)] in " -":
                lines[at] = margin + ("-" if at == keys[0] else " ") + lines[at][len(margin) + 1 :]
        return lines


class _Entry(Entry):
    value_at = 0

    def __init__(self, source: str, column: int, is_element: bool) -> None:
        self.column = column
        if start := _DOCUMENT_START.fullmatch(source):
            Node.__init__(self, start[1], start[2])
            self.kind = "comment"
            return
        super().__init__(source)
        if self.kind == "comment":
            return
        if indentation(self.text) != column:
            raise ValueError("an entry is indented unlike the others")
        found = matched(_ELEMENT if is_element else _MEMBER, self.body)
        self.value_at = found.end()
        if not is_element:
            self.key = self.name = found[1].strip("\"'")

    @property
    def is_apart(self) -> bool:
        return bool(self.gap) or self.text.startswith("---")

    @cached_property
    def inside(self) -> Outline | None:
        body = self.body
        if self.kind == "comment":
            return None
        if self.key is None:
            body = body.replace("-", " ", 1)
            if found := _block(body, body) if _MEMBER.match(body) else None:
                found.dash = self.column
            return found
        opening = _OPENING.match(body, self.value_at)
        first = opening and not opening[2] and _FIRST_CONTENT.search(body, opening.end())
        if opening and first and (found := _block(body[opening.end() :], first[0])):
            found.head, found.style, found.value_at = (
                opening.string[: opening.end()],
                opening[1].strip(),
                self.value_at,
            )
            return found
        return None

    @cached_property
    def meaning(self) -> Hashable:
        if self.kind == "comment":
            return self.text.strip()
        try:
            # The stream and the document begin first. Then so does the list or table around it, with its key.
            events = islice(list(yaml_events(self.body)), 3 + (self.key is not None), None)
            return _value(next(events), events)
        except (ValueError, StopIteration):
            return "not YAML", self.body[self.value_at :].strip()

    def quoted(self) -> Quoted | None:
        opening = _OPENING.match(self.body, self.value_at)
        if not opening or not opening[2] or self.end:
            return None
        rest = split_lines(self.text[opening.end() :])
        filled = [line for line in rest if line.strip()]
        margin = min(map(indentation, [*filled[:1], *filter(is_content, filled)]), default=self.column + 2)
        # Comments that are indented less than the text are no part of it.
        end = next(
            (at for at, line in enumerate(rest) if line.strip() and indentation(line) < margin), len(rest)
        )
        return Quoted(self.text[: opening.end()], indented(rest[:end], -margin), "".join(rest[end:]), margin)


def _block(text: str, first: str) -> _Block | None:
    """`text` as a table or a list, if its `first` line of content begins one."""
    is_list, column = bool(_ELEMENT.match(first)), indentation(first)
    if not (is_list or _MEMBER.match(first)):
        return None
    content, tail = without_last_blanks(text)
    nodes: list[Node] = [_Entry(each, column, is_list) for each in _entry(column, is_list).findall(content)]
    return _Block(nodes, "list" if is_list else "table", tail=tail, column=column)


@cache
def _entry(column: int, is_list: bool) -> re.Pattern[str]:
    """One comment line; or one line, with all below it that is indented further."""
    line, comment = r"[^\n]*+\n", r"[ \t]*+#[^\n]*+\n"
    # The list below a key need not be indented, nor the bracket that ends a value.
    start = rf" {{0,{column}}}+[^\s\]}}]" if is_list else rf" {{0,{column}}}+(?!-\s)[^\s\]}}]"
    more = rf"(?:{BLANK_LINES}{comment})*+{BLANK_LINES}(?!{start}){line}"
    deeper = rf"(?:{BLANK_LINES} {{{column + 1}}}{comment})*+"
    return re.compile(rf"{BLANK_LINES}(?:{comment}|---\s*?\n|{line}(?:{more})*+{deeper})")


def _value(event: "Event", events: Iterator["Event"]) -> Hashable:
    import yaml  # It is slow to load, and most merges do without it.

    value: Hashable
    if isinstance(event, yaml.ScalarEvent):
        kind = yaml.resolver.Resolver().resolve(yaml.ScalarNode, event.value, event.implicit)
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
