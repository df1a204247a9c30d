"""Changes to a JSON file, made in place so that its layout and every comment survive."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from spk_snap.kits.text.jsonc import Document, Item, Node

_INDENT = re.compile(r"[ \t]*")
_LINE_END = re.compile(r"[ \t]*\r?\n")


class Editor:
    """Collects changes to one document. New values come from other documents, given by their source."""

    def __init__(self, document: Document, newline: str) -> None:
        self._document = document
        self._source = document.source
        self._newline = newline
        self._splices: list[tuple[int, int, str]] = []
        root = document.root
        self._unit = self._item_indent(root) if root else None
        self._one_line = bool(root and root.items and not self._spans_lines(root))

    def result(self) -> str | None:
        """The new source; None if nothing changed."""
        if not self._splices:
            return None
        parts, done = [], 0
        for start, end, text in sorted(self._splices, key=lambda splice: splice[:2]):
            parts += [self._source[done:start], text]
            done = max(done, end)
        return "".join(parts) + self._source[done:]

    def replace(self, old: Node, new: Node, source: str) -> None:
        inline = self._one_line or (bool(old.items) and not self._spans_lines(old))
        text = self._value(new, source, None if inline else self._indent_at(old.start))
        self._splices.append((old.start, old.end, self._comments(old.start, old.end) + text))

    def update(self, container: Node, remove: Sequence[Item], add: Sequence[tuple[Item, str]]) -> None:
        """Take items out of an object or list, and put others at its end."""
        if not remove and not add:
            return
        items = container.items
        trailing_comma = bool(items) and items[-1].comma is not None
        for item in remove:
            self._remove(item, last=item is items[-1])
        removed = {item.start for item in remove}
        if last := next((item for item in reversed(items) if item.start not in removed), None):
            if last.comma is None and add:
                self._splices.append((last.value.end, last.value.end, ","))
            elif last.comma is not None and not add and not trailing_comma:
                self._splices.append((last.comma, last.comma + 1, ""))
        if add:
            self._append(container, add, trailing_comma, first=last is None)

    def _append(
        self, container: Node, add: Sequence[tuple[Item, str]], trailing_comma: bool, first: bool
    ) -> None:
        closer = container.end - 1
        # After any closing comments, which belong to the items above them.
        at = container.start + len(self._source[container.start : closer].rstrip(" \t\r\n"))
        comments = self._document.comments
        if before := bisect_left(comments, (closer, 0)):
            at = max(at, comments[before - 1][1])
        comma = "," if trailing_comma else ""
        spans_lines = self._spans_lines(container)
        if not spans_lines and (container.items or self._one_line):
            text = ", ".join(self._item(item, source, None) for item, source in add)
            self._splices.append((at, at, ("" if first else " ") + text + comma))
            return
        outer = self._indent_at(container.start)
        indent = self._item_indent(container)
        if indent is None:
            indent = self._deeper(outer)
        text = ",".join(self._newline + indent + self._item(item, source, indent) for item, source in add)
        if spans_lines:
            self._splices.append((at, at, text + comma))
        else:
            self._splices.append((at, closer, text + self._newline + outer))

    def _remove(self, item: Item, last: bool) -> None:
        source = self._source
        start, end = item.start, item.value.end
        comments = self._comments(start, end)
        if item.comma == end:
            end += 1
        elif item.comma is not None:
            self._splices.append((item.comma, item.comma + 1, ""))
        margin = start
        while source[margin - 1] in " \t":
            margin -= 1
        starts_line = source[margin - 1] == "\n"
        if starts_line and not comments and _LINE_END.match(source, end):
            start = margin - (2 if source[margin - 2] == "\r" else 1)
        elif not last:
            end += len(self._blanks(end))
        elif not starts_line:
            start = margin
        self._splices.append((start, end, comments))

    def _comments(self, start: int, end: int) -> str:
        """The comments in a stretch that is about to go, ready to stand in its place."""
        spans = self._document.comments
        inside = spans[bisect_left(spans, (start, 0)) : bisect_left(spans, (end, 0))]
        return "".join(self._source[a:b] + self._newline + self._indent_at(start) for a, b in inside)

    def _item(self, item: Item, source: str, indent: str | None) -> str:
        key = "" if item.key is None else source[item.start : item.key_end] + ": "
        return key + self._value(item.value, source, indent)

    def _value(self, node: Node, source: str, indent: str | None) -> str:
        """`node` in this file's layout; on one line if `indent` is None."""
        if node.shape == "scalar":
            return source[node.start : node.end]
        opener, closer = source[node.start], source[node.end - 1]
        if indent is None or not node.items:
            return opener + ", ".join(self._item(item, source, None) for item in node.items) + closer
        inner = self._deeper(indent)
        body = ",".join(self._newline + inner + self._item(item, source, inner) for item in node.items)
        return opener + body + self._newline + indent + closer

    def _deeper(self, indent: str) -> str:
        return indent + ("  " if self._unit is None else self._unit)

    def _spans_lines(self, node: Node) -> bool:
        return any(self._source.find(ending, node.start, node.end) >= 0 for ending in "\n\r")

    def _blanks(self, at: int) -> str:
        match = _INDENT.match(self._source, at)
        return match[0] if match else ""

    def _indent_at(self, at: int) -> str:
        return self._blanks(self._source.rfind("\n", 0, at) + 1)

    def _item_indent(self, container: Node) -> str | None:
        """The indentation of the last item, unless it shares the opening bracket's line."""
        if container.items and self._source.find("\n", container.start, container.items[-1].start) >= 0:
            return self._indent_at(container.items[-1].start)
        return None
