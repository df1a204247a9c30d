"""What each line of a Markdown text is, and which line it belongs to."""

import re
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from spk_snap.core.text.lines import bare
from spk_snap.kits import thresholds
from spk_snap.kits.text import front_matter

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Depths. A heading's is its level; other lines lie deeper, the more so the further they are indented.
TEXT = 10
_COMMENT = 10_000
_CODE = 100_000

#: Prompts put fences and lists right below tags such as <step>, where CommonMark would see only HTML.
_TAG = re.compile(r"^([ \t]*)<(?!!--)", re.MULTILINE)


class Line(msgspec.Struct):
    """A line that is not blank. An outline ends with an empty one, which holds the last blank lines."""

    at: int
    gap: list[str]  # the blank lines above it
    raw: str
    text: str  # without its ending
    depth: int = 0
    parent: int = -1  # the index of its heading, list item, table head or opening fence
    code: bool = False  # within a fence, or one of its two ends
    prose: bool = True  # not code, or within a fence that holds Markdown
    listed: bool = False  # a list item's first line, or a table's row
    runs_on: bool = False  # goes on with the sentence of the line above

    @property
    def is_heading(self) -> bool:
        return 0 < self.depth < TEXT

    @property
    def is_fenced(self) -> bool:
        """Whether it is code, and below the opening fence."""
        return self.depth == _CODE

    @property
    def title(self) -> str:
        return self.text.strip().strip("#").strip()


def unparsed(lines: list[str]) -> list[Line]:
    found, start = [], 0
    for at, line in enumerate(lines):
        if line.strip():
            found.append(Line(at, lines[start:at], line, bare(line)))
            start = at + 1
    return [*found, Line(len(lines), lines[start:], "", "")]


def outline(lines: list[str]) -> list[Line]:
    found = unparsed(lines)
    by_row = {line.at: line for line in found[:-1]}
    for line in by_row.values():
        line.depth = TEXT + 2 * _indent(line.text)
    front = front_matter.length(lines)
    source = "\n" * front + "".join(bare(line).replace("\r", " ") + "\n" for line in lines[front:])
    source = _TAG.sub(r"\1(", source)
    for token in _parser().parse(source):
        if not token.map or not (first := by_row.get(token.map[0])):
            continue
        if token.type == "list_item_open" and not first.listed:
            first.depth, first.listed = first.depth + 1, True
        elif token.type in _BLOCKS:
            rest = [by_row[at] for at in range(token.map[0] + 1, token.map[1]) if at in by_row]
            _mark(token.type, token.tag if token.level == 0 else "", first, rest)
    above: list[int] = []
    for index, line in enumerate(found[:-1]):
        while above and found[above[-1]].depth >= line.depth:
            above.pop()
        line.parent = above[-1] if above else -1
        above.append(index)
    return found


def heading_of(lines: list[Line], index: int) -> int:
    """The index of the heading that a line is, or stands under; -1 if there is none."""
    while index >= 0 and not lines[index].is_heading:
        index = lines[index].parent
    return index


_BLOCKS = ("heading_open", "fence", "table_open", "html_block", "paragraph_open")


def _mark(block: str, tag: str, first: Line, rest: list[Line]) -> None:
    if block == "heading_open" and tag and _indent(first.text) < 4 and len(rest) < 2:
        first.depth = int(tag[1])
    first.code = block == "fence"
    for above, line in zip([first, *rest], rest, strict=False):
        if block == "fence":
            line.depth, line.code = _CODE, True
            line.prose = first.text.rstrip().endswith(("markdown", "md"))
        elif block == "table_open":
            line.depth, line.listed = first.depth + 1, True
        elif block == "html_block" and first.text.lstrip().startswith("<!--"):
            line.depth = _COMMENT
        if block in ("paragraph_open", "html_block"):
            unfinished = " " in above.text.strip() and not above.text.rstrip().endswith((*".:!?>",))
            start = line.text.lstrip()[0]
            wrapped = len(above.text) > thresholds.WRAPPED_LINE_CHARACTERS and (
                start.isalnum() or start in '`"('
            )
            line.runs_on = unfinished and (start.islower() or wrapped)


def _indent(text: str) -> int:
    return len(text[: len(text) - len(text.lstrip())].expandtabs(4))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to load, and a plain merge does without it.

    # Prompts indent prose and fences freely, so indentation alone does not make code.
    return MarkdownIt("commonmark").enable("table").disable(["inline", "code", "reference"])
