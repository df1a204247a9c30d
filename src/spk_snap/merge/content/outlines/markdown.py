"""The outline of Markdown, and that of plain lines. Both are flat: each line that is not blank is a node.

If headings enclosed their sections, one new heading would give every later line a new parent.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from spk_snap.core.text.lines import bare
from spk_snap.kits.line import Line, all_known, text_of

from .. import thresholds
from ..lists import ITEM, TEXT, dispute_strays, renumber, widen_to_steps
from ..nodes import Group, Kind, Node, Outline

# A heading's depth is its level. Other lines lie deeper, the more so the further they are indented.
_COMMENT = 10_000
_CODE = 100_000

#: Prompts indent prose and fences freely, so indentation alone does not make code.
_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}(?!.*`)|~{3,})(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s|$)")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*$")
_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:\s|$)")


class _Markdown(Outline):
    def review(self, groups: list[Group]) -> None:
        dispute_strays(groups)
        widen_to_steps(groups, self.nodes)
        renumber(groups)


def plain(lines: Sequence[Line], kind: Kind = "line") -> Outline:
    nodes, gap = [], ""
    for line in lines:
        if not isinstance(line, str):
            node = Node(gap, text_of(line))
            node.unknown = line
        elif line.isspace():
            gap += line
            continue
        else:
            text = bare(line)
            node = Node(gap, text, line[len(text) :])
        node.kind, gap = kind, ""
        nodes.append(node)
    return Outline(nodes, tail=gap)


def outline(lines: Sequence[Line]) -> Outline:
    found = plain(lines, "prose")
    nodes = found.nodes
    if all_known(lines):  # Only the sides say what a line is, so a base can do without.
        _mark_blocks(nodes, Structure([node.text for node in nodes], [node.gap for node in nodes]))
    return _Markdown(nodes, tail=found.tail)


class Structure:
    """Where the fences and headings of a text are. It is quick enough for every line of a large file."""

    def __init__(self, lines: Sequence[str], gaps: Sequence[str] | None = None) -> None:
        #: The rows that open and close a fence, in turn.
        self._fences = list(_fences(lines))
        #: The level of each heading, by its row.
        self.levels: dict[int, int] = {}
        for at in [at for at, line in enumerate(lines) if line[:1] in "#=-" or line.startswith(" #")]:
            heading = _HEADING.match(lines[at])
            if not (heading or _UNDERLINE.match(lines[at])) or self.is_fenced(at):
                continue
            if heading:
                self.levels[at] = len(heading[1])
            elif at and _is_underlined(lines, gaps, at - 1):
                self.levels[at - 1] = 1 if lines[at][0] == "=" else 2

    def is_fenced(self, at: int) -> bool:
        """Whether a fence is open above this row."""
        return bisect_left(self._fences, at) % 2 == 1


def title_of(heading: str) -> str:
    return heading.strip().strip("#").strip()


def _fences(lines: Sequence[str]) -> Iterator[int]:
    opened = ""
    for at in [at for at, line in enumerate(lines) if "```" in line or "~~~" in line]:
        fence = _FENCE.match(lines[at])
        if fence and (not opened or (fence[1].startswith(opened) and not fence[2].strip())):
            opened = "" if opened else fence[1]
            yield at


def _is_underlined(lines: Sequence[str], gaps: Sequence[str] | None, at: int) -> bool:
    """Whether this line stands alone, just above a row of signs."""
    is_alone = not at or (bool(gaps[at]) if gaps else not lines[at - 1].strip())
    return is_alone and lines[at][:1].isalnum() and not _ITEM.match(lines[at]) and not (gaps and gaps[at + 1])


def _mark_blocks(nodes: list[Node], structure: Structure) -> None:
    above, is_in_comment = None, False
    for at, node in enumerate(nodes):
        text = node.text.lstrip()
        node.depth = TEXT + 2 * len(node.text[: -len(text)].expandtabs(4))
        if structure.is_fenced(at):
            node.kind, node.depth, node.is_tied = "code", _CODE, True
        elif is_in_comment:
            node.depth, node.is_tied = _COMMENT, _runs_on(above, node)
        elif at in structure.levels:
            node.kind, node.depth = "heading", structure.levels[at]
        elif _ITEM.match(text) or (text[0] == "|" and above and not node.gap and "|" in above.text):
            node.depth += ITEM
        else:
            node.is_tied = _runs_on(above, node)
        if node.kind != "code" and structure.is_fenced(at + 1):
            node.kind, node.is_tied = "code", False
        is_in_comment = (
            (is_in_comment or text.startswith("<!--")) and node.kind != "code" and "-->" not in text
        )
        above = node


def _runs_on(above: Node | None, node: Node) -> bool:
    """Whether a line goes on with the sentence of the line above."""
    if not above or node.gap or above.kind != "prose" or above.text.lstrip().startswith("|"):
        return False
    is_unfinished = " " in above.text.strip() and not above.text.rstrip().endswith((*".:!?>",))
    start = node.text.lstrip()[0]
    is_wrapped = len(above.text) > thresholds.WRAPPED_LINE_CHARACTERS and (start.isalnum() or start in '`"(')
    return is_unfinished and (start.islower() or is_wrapped)
