"""Writing merged nodes out as regions, with the blank lines and indentation between them."""

from collections.abc import Callable

from spk_snap.core.text.lines import split_lines
from spk_snap.kits.line import Line

from .nodes import Group, Node, Outline, Row
from .regions import Passage, Region


class _Gaps:
    """Gives each row the gap of a side in which it follows the same node as it does in the result."""

    def __init__(self, ours: Outline, theirs: Outline) -> None:
        self._ours, self._theirs = ours, theirs
        #: The index of the last node on each side, if that side has it.
        self._above: tuple[int | None, int | None] = (-1, -1)
        self._is_first = True

    def before(self, row: Row) -> str:
        gap = self._gap(row) if row.body else ""
        if row.body or not row.base:
            self._above = (row.ours.index if row.ours else None, row.theirs.index if row.theirs else None)
        self._is_first = self._is_first and not row.body
        return gap

    def after_clash(self, group: Group) -> None:
        """The user's lines are the ones that stand there for now."""
        if group.ours:
            self._above = (group.ours[-1].index, None)
        else:
            self._above = (self._above[0], group.theirs[-1].index if group.theirs else None)
        self._is_first = False

    def _gap(self, row: Row) -> str:
        base, ours, theirs = row.base, row.ours, row.theirs
        in_ours, in_theirs = (
            node is not None and above == node.index - 1
            for node, above in zip((ours, theirs), self._above, strict=True)
        )
        if self._is_first and self._ours.shape != "text":
            return (self._ours.nodes or [self._ours.adopted(row.node)])[0].gap
        if in_ours and in_theirs:
            is_changed = base and ours and theirs and ours.gap == base.gap != theirs.gap
            return self._their_gap(row) if is_changed or not ours else ours.gap
        # A heading keeps the blank line that either side has above it.
        if (in_ours or in_theirs) and (self._is_first or row.node.kind != "heading"):
            return ours.gap if ours and in_ours else self._their_gap(row)
        if self._is_first:
            return ""
        if ours and ours.index and (ours.gap or not theirs):
            return ours.gap or self._new_gap(row)
        return (self._their_gap(row) if theirs and theirs.index else "") or self._new_gap(row)

    def _their_gap(self, row: Row) -> str:
        return self._ours.adopted(row.theirs).gap if row.theirs else ""

    def _new_gap(self, row: Row) -> str:
        """A node that stood first, or a heading, gets the gap that followed the node now above it."""
        was_first = any(node and not node.index for node in (row.ours, row.theirs))
        mine, new = self._above
        outline, at = (self._theirs, new) if mine is None else (self._ours, mine)
        if at is None or not (was_first or row.node.kind == "heading"):
            return ""
        if at + 1 < len(outline.nodes):
            return self._ours.adopted(outline.nodes[at + 1]).gap
        return outline.tail if outline.shape == "text" else self._ours.usual_gap


def as_text(groups: list[Group], base: Outline, ours: Outline, theirs: Outline) -> list[Region]:
    """Each region has the lines of all three versions, so that any run of them can become one clash."""
    regions: list[Region] = []
    gaps, at = _Gaps(ours, theirs), 0

    def add(
        old: list[Line], mine: list[str], new: list[str], merged: list[str] | None, why: str = ""
    ) -> None:
        nonlocal at
        regions.append(mine if old == mine == new == merged else Passage(at, old, mine, new, merged, why=why))
        at += len(mine)

    for group in groups:
        merged = None
        if group.rows is None:
            gaps.after_clash(group)
        else:
            merged = split_lines("".join(f"{gaps.before(row)}{row.body}" for row in group.rows))
        old = [line for node in group.base for line in (*split_lines(node.gap), node.unknown or node.body)]
        add(old, _lines(group.ours), _lines(group.theirs), merged, group.why)
    tail = theirs.tail if ours.tail == base.tail else ours.tail
    add([*split_lines(base.tail)], split_lines(ours.tail), split_lines(theirs.tail), split_lines(tail))
    return regions


def _lines(nodes: list[Node]) -> list[str]:
    return split_lines("".join(node.gap + node.body for node in nodes))


def as_data(
    groups: list[Group], ours: Outline, theirs: Outline, key_of: Callable[[list[Node]], str | None]
) -> list[Region]:
    regions: list[Region] = []
    gaps, reached = _Gaps(ours, theirs), ours.row + ours.head.count("\n")
    for group in groups:
        if group.rows is None:
            at = group.ours[0].row if group.ours else reached
            clash = Passage(at, [], [], [], key=key_of(group.ours or group.theirs), why=group.why)
            adopted = Group(group.base, group.ours, [ours.adopted(node) for node in group.theirs])
            regions += ours.contested(clash, adopted)
            gaps.after_clash(group)
        for row in group.rows or ():
            gap = gaps.before(row)
            regions += [[gap + row.body]] if isinstance(row.body, str) else [[gap], row.body]
        if group.ours:
            reached = group.ours[-1].row + group.ours[-1].body.count("\n")
    return regions
