"""What becomes of the nodes that only one side has, and which neighbouring changes depend on each other."""

import re
from collections.abc import Callable, Hashable
from itertools import groupby, product

from spk_snap.audit.normal.markdown import MARKDOWN
from spk_snap.core.text.diff import is_subsequence
from spk_snap.kits import thresholds
from spk_snap.kits.line import gist

from .identity import subject_of, title
from .nodes import Group, Node, Outline, Row, texts, united
from .words import is_respelled, likeness

_MOST_COMPARED = 100  # nodes of each side's addition
_NUMBERED = re.compile(r"#+ +\[?v?(\d\S*?)[].]?(?:\s|$)")
_OURS, _THEIRS = 1, 2

Outlines = tuple[Outline, Outline, Outline]


def side_by_side(group: Group, below: Node | None, outlines: Outlines, is_set: bool) -> list[Group]:
    """Merge the nodes between two that both sides have. Each was added by one side, or deleted by one."""
    if outlines[_OURS].shape != "text":
        return _entries(group, outlines, is_set)
    if not (group.is_changed_by(group.ours) and group.is_changed_by(group.theirs)):
        return [group]
    if texts(group.ours) == texts(group.theirs):
        group.rows = [Row(a.body, a.origin, a, b) for a, b in zip(group.ours, group.theirs, strict=True)]
    elif not group.base and (fuller := _fuller(group)):
        group.rows = [_row(node, group) for node in fuller]
    elif not _overlap(group) and not (below and below.is_tied) and not _resemble(group):
        nodes = [node for node in _in_order(group, outlines) if not node.origin]
        if not _breaks_a_tie(group, nodes):
            group.rows = [_row(node, group) for node in nodes]
            # Two insertions stay apart, since only one of them may be tied to the line above.
            return [group] if group.base else _by_side(group.rows)
    return [group]


def _by_side(rows: list[Row]) -> list[Group]:
    runs = [list(run) for _, run in groupby(rows, key=lambda row: row.ours is None)]
    return [
        Group([], [r.ours for r in run if r.ours], [r.theirs for r in run if r.theirs], run) for run in runs
    ]


def _entries(group: Group, outlines: Outlines, is_set: bool) -> list[Group]:
    """Keys, comments and the plain values of a set stand alone. Other elements can replace each other."""

    def elements(nodes: list[Node]) -> list[Node]:
        found = (node for node in nodes if node.key is None and node.kind == "entry")
        return [node for node in found if node.inside or not is_set]

    listed = Group(elements(group.base), elements(group.ours), elements(group.theirs))
    kept = {node.origin for node in listed.ours + listed.theirs}
    mine, new = ([node for node in side if not node.origin] for side in (listed.ours, listed.theirs))
    is_replaced_twice = mine and new and not kept.issuperset(listed.base)
    replaces_an_edit = (new and any(map(_is_edited, listed.ours))) or (
        mine and any(map(_is_edited, listed.theirs))
    )
    if is_replaced_twice or replaces_an_edit or (not is_set and _resemble(listed)):
        return [group]
    # Another copy of what the base has is one node if both sides put it here.
    copies = [(node.name, node.meaning) for node in group.ours if node.is_shipped and not node.origin]
    twice = [
        node for node in group.theirs if not node.origin and copies and (node.name, node.meaning) in copies
    ]
    nodes = [node for node in _in_order(group, outlines) if node not in twice]
    return [_entry(node, group, outlines) for node in nodes]


def _entry(node: Node, group: Group, outlines: Outlines) -> Group:
    is_ours, base = node in group.ours, node.origin
    entry = Group([base] if base else [], [node] if is_ours else [], [] if is_ours else [node])
    adopted = node if is_ours else outlines[_OURS].adopted(node)
    if not base:
        entry.rows = [_row(node, group)._replace(body=adopted.body)]
        return entry
    is_repeated = node.key is not None and sum(each.key == node.key for each in group.ours) > 1
    if not _is_edited(node) and not is_repeated:
        # One side deleted it. What the other wrote about it stays.
        written = [each for each in node.comments() if each not in base.comments()]
        entry.rows = [_row(node, group)._replace(body=adopted.below(written, ""))]
    return entry


def _row(node: Node, group: Group) -> Row:
    if node in group.ours:
        return Row(node.body, node.origin, node, None)
    return Row(node.body, node.origin, None, node)


def _is_edited(node: Node) -> bool:
    return node.origin is not None and node.meaning != node.origin.meaning


def _overlap(group: Group) -> bool:
    """Whether the changes do more than meet. Lines may be inserted just above or below the other side's."""
    if any(map(_is_edited, group.ours + group.theirs)):
        return True

    def adds_within(side: list[Node]) -> bool:
        origins = [node.origin for node in side]
        start = origins.index(group.base[0]) if group.base[0] in origins else 0
        end = origins.index(group.base[-1]) if group.base[-1] in origins else len(side)
        return None in origins[start:end]

    def deletes(side: list[Node]) -> bool:
        return sum(node.origin is not None for node in side) < len(group.base)

    sides = ((group.ours, group.theirs), (group.theirs, group.ours))
    return bool(group.base) and any(adds_within(side) and deletes(other) for side, other in sides)


def _fuller(group: Group) -> list[Node] | None:
    """Two versions of one addition must not both go in. The fuller one will do, if it holds the other."""
    mine, new = ([MARKDOWN.text(node.text) for node in side] for side in (group.ours, group.theirs))
    if "".join(mine) == "".join(new) and all(node.kind == "prose" for node in group.ours + group.theirs):
        return group.ours  # They are only wrapped differently.
    for few, many, nodes in ((mine, new, group.theirs), (new, mine, group.ours)):
        # A fence or a rule is in many passages by chance.
        if is_subsequence(few, many) and (few == many or any(map(gist, few))):
            return nodes
    return None


def _resemble(group: Group) -> bool:
    """Whether the sides added nodes of one name, or long ones that have nearly the same words."""
    mine, new = (
        [node for node in side if not node.origin and not node.is_shipped]
        for side in (group.ours, group.theirs)
    )
    if not mine or not new:
        return False
    if (set(map(_name, mine)) & set(map(_name, new))) - {()}:
        return True
    pairs = product(*([node for node in side if _is_telling(node)][:_MOST_COMPARED] for side in (mine, new)))
    share = thresholds.SAME_NODE_SHARE if mine[0].kind == "entry" else thresholds.SAME_ADDITION_SHARE
    return any(likeness(first.features, second.features) > share for first, second in pairs)


def _name(node: Node) -> tuple[Hashable, ...]:
    """A line's words. A heading that begins with a number, such as a version, goes by that."""
    if node.kind == "heading" and (number := _NUMBERED.match(node.text)):
        return node.depth, number[1]
    return () if node.kind == "entry" else tuple(node.features)


def _is_telling(node: Node) -> bool:
    if node.kind == "entry":
        return node.inside is not None and not title(node)
    return len(gist(node.text)) >= thresholds.TELLING_LINE_LETTERS


def _in_order(group: Group, outlines: Outlines) -> list[Node]:
    """The nodes of both sides, each where its side put it among those of the base."""
    is_text = outlines[_OURS].shape == "text"
    first = min((node.index for node in group.base), default=0)
    ranks: dict[Node, tuple[object, ...]] = {}
    # Upstream's lines go first: they tend to continue the text, and the user's to start something new.
    for version, side in sorted([(_OURS, group.ours), (_THEIRS, group.theirs)], reverse=is_text):
        # What replaces the base's nodes goes between what is inserted above and below them.
        place = first + (0.25 if group.base and not any(node.origin for node in side) else 0)
        head = None
        for node in side:
            subject = subject_of(outlines[version].nodes, node)
            if node.origin:
                place, head = max(place, node.origin.index + 0.5), None
            elif head is None or subject.depth < head.depth:
                head = subject
            # A comment stays just above the entry that it explains.
            ranks[node] = (subject.twin is not None, place, *_rank(head or subject, is_text))
            place += 0.5 if node.origin else 0
    return sorted(ranks, key=ranks.__getitem__)


def _rank(head: Node, is_text: bool) -> tuple[object, ...]:
    """Of a run of added nodes, by its first: a title, then what is deeper, then what follows closely."""
    is_title = head.kind == "heading" and (head.depth, head.index) == (1, 0)
    is_apart = is_text and head.is_apart and head.kind != "heading"
    return not is_title, not head.is_tied, -head.depth, is_apart


def _breaks_a_tie(group: Group, result: list[Node]) -> bool:
    """Whether a line that goes on with the one above would follow another one."""
    for side in (group.ours, group.theirs):
        for above, node in zip([None, *side], side, strict=False):
            if not node.is_tied:
                continue
            if node.origin and above and not above.origin:
                return True
            if not node.origin and [None, *result][result.index(node)] is not above:
                return True
    return False


def with_ties(groups: list[Group], merged: Callable[[Group], Group]) -> list[Group]:
    """Where both sides changed one wrapped sentence, or neighbouring lines of code, those merge as one."""
    runs: list[list[Group]] = [[]]
    following = [*groups[1:], Group()]
    for above, group, below in zip([Group(), *groups], groups, following, strict=False):
        if not _is_tied(above, group, below):
            runs.append([])
        runs[-1].append(group)
    result: list[Group] = []
    for run in runs:
        whole = united(run) if len(run) > 1 else None
        if whole and whole.is_changed_by(whole.ours) and whole.is_changed_by(whole.theirs):
            result.append(merged(whole))
        else:
            result += run
    return result


def _is_tied(above: Group, group: Group, below: Group) -> bool:
    firsts = [(group.ours or below.ours)[:1], (group.theirs or below.theirs)[:1]]
    if not any(node.is_tied for nodes in firsts for node in nodes):
        return False
    return all(each.is_changed and not _keeps_its_words(each) for each in (above, group))


def _keeps_its_words(group: Group) -> bool:
    """Whether one side changed only signs in a line, on which its neighbours do not depend."""
    changed = [side for side in (group.ours, group.theirs) if group.is_changed_by(side)]
    if len(changed) != 1 or not len(group.base) == len(changed[0]) == 1 or group.base[0].unknown:
        return False
    [was], [node] = group.base, changed[0]
    if node.kind == "code":
        return node.text.lstrip().startswith(("```", "~~~")) or is_respelled(was.text, node.text)
    return gist(was.text) == gist(node.text)
