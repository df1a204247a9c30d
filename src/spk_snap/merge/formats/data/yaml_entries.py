"""The entries of a YAML file, placed by the marks of its parser."""

import re
from collections.abc import Hashable

import yaml

from .entries import Entry, name_elements, parsable, spread

_DASH = re.compile(r" *- +")


def parse(lines: list[str]) -> list[Entry]:
    """Raises ValueError unless it is one table in block style, with no alias."""
    source = parsable(lines)
    try:
        root = yaml.compose("".join(source), Loader=yaml.SafeLoader)
        if root is None:
            return spread(lines, 0, len(lines), [])
        if not isinstance(root, yaml.MappingNode) or root.flow_style:
            raise ValueError("not a table")
        reader = _Reader(list(lines))
        reader.meaning(root)
        return spread(lines, 0, len(lines), reader.members(root))
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError("not YAML") from error


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.meanings: dict[int, Hashable] = {}

    def meaning(self, node: yaml.Node) -> Hashable:
        if id(node) in self.meanings:
            raise ValueError("an alias")
        self.meanings[id(node)] = None
        found: Hashable
        if isinstance(node, yaml.MappingNode):
            found = frozenset((self.meaning(key), self.meaning(value)) for key, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            found = ("list", *map(self.meaning, node.value))
        elif node.tag.endswith((":null", ":bool")):
            found = (node.tag, node.tag.endswith(":bool") and node.value.lower() in ("true", "yes", "on"))
        else:
            found = node.value if node.tag.endswith(":str") else (node.tag, node.value)
        self.meanings[id(node)] = found
        return found

    def members(self, table: yaml.Node) -> list[tuple[Entry, int, int]]:
        found = []
        for key, value in table.value:
            if not isinstance(key, yaml.ScalarNode) or key.start_mark.column != table.start_mark.column:
                raise ValueError("not a plain key")
            start = key.start_mark.line
            entry = Entry(
                key.value, key.value, start, [], self.meanings[id(value)], column=key.start_mark.column
            )
            found.append((entry, start, self.fill(entry, value, start + 1, key.end_mark.column)))
        return found

    def elements(self, items: yaml.Node) -> list[tuple[Entry, int, int]]:
        found = []
        for item in items.value:
            start, line = item.start_mark.line, self.lines[item.start_mark.line]
            if not (dash := _DASH.match(line)) or dash.end() != item.start_mark.column:
                raise ValueError("an element below its dash")
            entry = Entry(None, "", start, [], self.meanings[id(item)], column=line.index("-"))
            entry.dashed = isinstance(item, yaml.MappingNode) and not item.flow_style
            if entry.dashed:
                self.lines[start] = line.replace("-", " ", 1)
            found.append((entry, start, self.fill(entry, item, start + (not entry.dashed), dash.end())))
        name_elements([entry for entry, _, _ in found])
        return found

    def fill(self, entry: Entry, value: yaml.Node, below: int, column: int) -> int:
        """Give an entry its lines, with children from line `below` on. Returns where it ends."""
        if isinstance(value, yaml.CollectionNode) and not value.flow_style and value.start_mark.line >= below:
            is_table = isinstance(value, yaml.MappingNode)
            children = self.members(value) if is_table else self.elements(value)
            end = children[-1][2]
            entry.shape, entry.head = "table" if is_table else "list", self.lines[entry.at : below]
            entry.children = spread(self.lines, below, end, children)
        else:
            end = self.end(value)
            entry.head = self.lines[entry.at : end]
            if isinstance(value, yaml.ScalarNode) and value.style in ("|", ">"):
                entry.shape = "text"
            elif value.end_mark.line == entry.at:
                column = value.end_mark.column
            else:
                return end
        if entry.head and (comment := re.search(r"\s+#[^\r\n]*", entry.head[0][column:])):
            entry.comment = comment[0]
        return end

    def end(self, node: yaml.Node) -> int:
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        end: int = node.end_mark.line + bool(node.end_mark.column)
        while not self.lines[end - 1].strip():
            end -= 1
        return end
