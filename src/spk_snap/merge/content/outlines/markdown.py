"""The outline of Markdown, and that of plain lines. Both are flat: each line that is not blank is a node.

If headings enclosed their sections, one new heading would give every later line a new parent.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence

from spk_snap.core.text.lines import bare
from spk_snap.kits import thresholds
from spk_snap.kits.line import Line, all_known, text_of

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
        _mark_blocks(nodes, lines)
    return _Markdown(nodes, tail=found.tail)


class Fences:
    """Where the fenced blocks of a text are. It is quick enough for a large file."""

    def __init__(self, lines: Sequence[str]) -> None:
        #: The rows that open and close a fence, in turn.
        self._rows: list[int] = []
        opened = ""
        for at in [at for at, line in enumerate(lines) if "```" in line or "~~~" in line]:
            fence = _FENCE.match(lines[at])
            if fence and (not opened or (fence[1].startswith(opened) and not fence[2].strip())):
                opened = "" if opened else fence[1]
                self._rows.append(at)

    def is_fenced(self, at: int) -> bool:
        """Whether a fence is open above this row."""
        return bisect_left(self._rows, at) % 2 == 1


def heading_level(lines: Sequence[str], at: int, fences: Fences) -> int:
    """0 for a line that is no heading."""
    if heading := _HEADING.match(lines[at]):
        return 0 if fences.is_fenced(at) else len(heading[1])
    underline = _UNDERLINE.match(lines[at + 1]) if at + 1 < len(lines) else None
    is_alone = underline and (not at or lines[at - 1].isspace()) and not fences.is_fenced(at)
    if underline and is_alone and lines[at][:1].isalnum() and not _ITEM.match(lines[at]):
        return 1 if underline[1][0] == "=" else 2
    return 0


def title_of(heading: str) -> str:
    return heading.strip().strip("#").strip()


def _mark_blocks(nodes: list[Node], lines: list[str]) -> None:
    above, is_in_comment, fences, at = None, False, Fences(lines), -1
    for node in nodes:
        at += 1 + node.gap.count("\n")
        text = node.text.lstrip()
        node.depth = TEXT + 2 * len(node.text[: -len(text)].expandtabs(4))
        if fences.is_fenced(at):
            node.kind, node.depth, node.is_tied = "code", _CODE, True
        elif is_in_comment:
            node.depth, node.is_tied = _COMMENT, _runs_on(above, node)
        elif level := heading_level(lines, at, fences):
            node.kind, node.depth = "heading", level
        elif _ITEM.match(text) or (text[0] == "|" and above and not node.gap and "|" in above.text):
            node.depth += ITEM
        else:
            node.is_tied = _runs_on(above, node)
        if node.kind != "code" and fences.is_fenced(at + 1):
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
