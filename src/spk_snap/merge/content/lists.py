"""What a Markdown merge owes to lists and sections, beyond their single lines."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from spk_snap.kits.thresholds import REWRITE_SHARE, SAME_NODE_SHARE

from .nodes import Group, Node, Row, united
from .words import likeness

#: The depth of a line that is not indented. Each column adds two, and an item or a table's row adds ITEM.
TEXT = 10
ITEM = 1

_NUMBER = re.compile(r"(\s*)(\d{1,4})(?=[.)]\s)")

_Place = tuple[list[Row], int]  # where a row is


def dispute_strays(groups: list[Group]) -> None:
    """A new line clashes if the other side replaced its heading or list item, and all that stood under it."""
    for is_ours in (True, False):
        side = [node for group in groups for node in (group.ours if is_ours else group.theirs)]
        for group in list(groups):
            own = group.ours if is_ours else group.theirs
            added = next((node for node in own if not node.origin and node.kind != "heading"), None)
            if group.rows and added and (parent := _replaced_parent(side, added)):
                held = [at for at, each in enumerate(groups) if {parent, added} & {*each.ours, *each.theirs}]
                groups[held[0] : held[-1] + 1] = [united(groups[held[0] : held[-1] + 1])]


def _replaced_parent(nodes: list[Node], node: Node) -> Node | None:
    above = (nodes[at] for at in range(node.index - 1, -1, -1))
    parent = next((each for each in above if each.depth < node.depth or each.twin), None)
    if not parent or not parent.origin or parent.depth >= node.depth or parent.depth == 1:
        return None  # A title may go, and a line that both sides have shows that the subject is the same.
    if parent.twin and likeness(parent.origin.features, parent.twin.features) >= SAME_NODE_SHARE:
        return None
    if parent.twin and parent.origin.text == parent.twin.text:
        return None
    below = takewhile(lambda each: each.depth > parent.depth, nodes[node.index :])
    return None if any(each.twin for each in below) else parent


def widen_to_steps(groups: list[Group], ours: list[Node]) -> None:
    """A clash in a step that upstream rewrote or indented anew takes in that step, and the whole rewriting.

    Otherwise some of the old procedure would be live within the new one.
    """
    for node in [
        node for group in groups if group.rows is None for node in {*group.ours[:1], *group.ours[-1:]}
    ]:
        step = _step_of(ours, node)
        held = [at for at, group in enumerate(groups) if group.ours and _overlaps(group.ours, step)]
        if len(step) < 2 or len(held) < 2:
            continue
        first, last = held[0], held[-1]
        inner = groups[first : last + 1]
        shipped = sum(len(group.base) for group in inner)
        kept = sum(each.origin is not None for group in inner for each in group.theirs)
        is_rewritten = shipped - kept >= shipped * REWRITE_SHARE
        rows = [row for group in inner for row in group.rows or () if row.body]
        is_reshaped = any(row.ours and row.node.depth != row.ours.depth for row in rows)
        if is_rewritten or is_reshaped:
            while last + 1 < len(groups) and groups[last + 1].is_changed_by(groups[last + 1].theirs):
                last += 1
            groups[first : last + 1] = [united(groups[first : last + 1])]


def _overlaps(nodes: list[Node], rows: range) -> bool:
    return nodes[0].index < rows.stop and nodes[-1].index >= rows.start


def _step_of(nodes: list[Node], node: Node) -> range:
    """The outermost list item that a line is in, with all that stands under it."""
    top, depth = None, node.depth + 1
    for at in range(node.index, -1, -1):
        if nodes[at].depth < depth:
            depth = nodes[at].depth
            top = nodes[at] if _is_item(nodes[at]) else top
        if depth <= TEXT + ITEM:
            break
    if top is None:
        return range(0)
    below = (at for at in range(top.index + 1, len(nodes)) if nodes[at].depth <= top.depth)
    return range(top.index, next(below, len(nodes)))


def _is_item(node: Node) -> bool:
    return node.depth > TEXT and node.depth % 2 == ITEM and not node.text.lstrip().startswith("|")


def renumber(groups: list[Group]) -> None:
    """Count the steps of each merged list anew, where both sides counted theirs."""
    for places in _numbered_lists(groups):
        rows = [holder[at] for holder, at in places]
        mine = [_number(row.ours.text) for row in rows if row.ours]
        new = [_number(row.theirs.text) for row in rows if row.theirs]
        merged = [_number(str(row.body)) for row in rows]
        if merged in (mine, new) or not all(a < b for side in (mine, new) for a, b in pairwise(side)):
            continue
        for number, (holder, at) in enumerate(places, min(merged)):
            holder[at] = holder[at]._replace(
                body=_NUMBER.sub(rf"\g<1>{number}", str(holder[at].body), count=1)
            )


def _number(line: str) -> int:
    found = _NUMBER.match(line)
    return int(found[2]) if found else -1


def _numbered_lists(groups: list[Group]) -> Iterator[list[_Place]]:
    """Only those that hold no clash, since a clash leaves the count open."""
    opened: dict[int, list[_Place] | None] = {}  # by depth
    for group in groups:
        if group.rows is None:
            opened |= {node.depth: None for node in group.ours + group.theirs if _number(node.text) >= 0}
            continue
        for at, row in enumerate(group.rows):
            if not row.body:
                continue
            node = row.node
            is_step = _is_item(node) and _number(str(row.body)) >= 0
            for depth in [
                depth for depth in opened if depth > node.depth or (depth == node.depth and not is_step)
            ]:
                yield opened.pop(depth) or []
            if is_step and (places := opened.setdefault(node.depth, [])) is not None:
                places.append((group.rows, at))
    yield from filter(None, opened.values())
