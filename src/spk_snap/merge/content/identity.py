"""Which nodes of the three versions are the same node, and where each of the others stands among those."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from itertools import product

from spk_snap.core.text.diff import diff, kept_by, matches
from spk_snap.kits import thresholds
from spk_snap.kits.line import NO_GIST, hashes_of

from .nodes import Group, Node
from .words import likeness

#: The keys whose values name an element of a list.
_NAMING_KEYS = (("id",), ("name",), ("extension", "command"), ("label",))
_MOST_PAIRS = 10_000  # that are compared for their likeness at once

Pair = tuple[Node, Node]


def identify(base: list[Node], ours: list[Node], theirs: list[Node], is_data: bool) -> None:
    """Set each node's `origin` and `twin`: by its key, then by equal text, then by likeness.

    In data a node is followed wherever it moved. A line of text that moved counts as deleted and added.
    """
    versions = (base, ours, theirs)
    untouched = {node.text for node in base}.intersection(*({n.text for n in side} for side in versions[1:]))
    old, mine, new = (_labels(nodes, untouched) for nodes in versions)
    shipped = set(old)
    for side, labels in ((ours, mine), (theirs, new)):
        changes = diff(old, labels)
        for was, at in kept_by(changes, len(old), len(labels)):
            side[at].origin, side[at].is_shipped = base[was], True
        places = [(base[c.start : c.end], side[c.new_start : c.new_end]) for c in changes]
        found = _followed(places, old, labels) if is_data else _reworded(places, base, side)
        for origin, node in found:
            node.origin = origin
        for node in (node for _, come in places for node in come):
            node.is_shipped = labels[node.index] in shipped

    kept = {node.origin: node for node in theirs if node.origin}
    for node in ours:
        _pair(node, kept.get(node.origin) if node.origin else None)
    if is_data:
        # What both sides wrote is one node, unless it is one more copy of what the base has.
        written = {new[node.index]: node for node in reversed(theirs) if _is_written(node)}
        for node in filter(_is_written, ours):
            twin = written.pop(mine[node.index], None)
            _pair(node, None if twin and twin.origin and node.origin else twin)


def _is_written(node: Node) -> bool:
    return not node.twin and not node.is_shipped


def _pair(node: Node, twin: Node | None) -> None:
    if twin:
        node.twin, twin.twin = twin, node
        node.origin = twin.origin = node.origin or twin.origin


def title(node: Node) -> tuple[Hashable, ...]:
    """The values that name an element, after the name of its array in TOML. Empty if it has none."""
    if node.key is not None or not node.inside or node.inside.shape != "table":
        return ()
    members = node.inside.members()
    keys = next((keys for keys in _NAMING_KEYS if all(key in members for key in keys)), ())
    return (node.name, *(members[key] for key in keys)) if keys else ()


def _labels(nodes: list[Node], untouched: set[str]) -> list[Hashable]:
    """Equal for two nodes that have the same key, title or meaning. An untouched node needs no parsing."""
    repeats: Counter[Hashable] = Counter()
    labels: list[Hashable] = []
    for node in reversed(nodes):  # Of repeated keys, the last is the one that counts.
        if node.key is not None:
            labels.append(("key", node.key, repeats[node.key]))
            repeats[node.key] += 1
        elif node.kind == "comment":
            labels.append(node.meaning)
        elif node.kind != "entry" or node.text in untouched:
            labels.append(node.unknown or node.text)
        else:
            labels.append(title(node) or ("value", node.name, node.meaning))
    return labels[::-1]


def _followed(
    places: list[tuple[list[Node], list[Node]]], old: list[Hashable], labels: list[Hashable]
) -> Iterator[Pair]:
    """The nodes that moved, and those that were edited: a table anywhere, and any other in its place."""
    away: dict[Hashable, list[Node]] = {}
    place_of = {node: number for number, place in enumerate(places) for nodes in place for node in nodes}
    for node in (node for gone, _ in places for node in gone):
        away.setdefault(old[node.index], []).append(node)
    fresh = []
    for node in (node for _, come in places for node in come):
        if origins := away.get(labels[node.index]):
            yield origins.pop(0), node
        elif node.key is None:
            fresh.append(node)

    def score(was: Node, node: Node) -> float:
        is_near = place_of[was] == place_of[node]
        return _likeness(was, node) if is_near or (was.inside and was.inside.shape == "table") else 0

    gone = [node for nodes in away.values() for node in nodes if node.key is None]
    yield from _most_alike(gone, fresh, score, may_cross=True)


def _reworded(
    places: list[tuple[list[Node], list[Node]]], base: list[Node], side: list[Node]
) -> Iterator[Pair]:
    """In each place, first the lines that have the same letters, and then the most alike between them."""
    shared = {node.text for node in base} & {node.text for node in side}

    def score(was: Node, node: Node) -> float:
        """A heading or a fence in the place of another is the same one, whatever its words."""
        if was.text.startswith("#") != node.text.startswith("#"):
            return 0
        is_first = (was, node) in firsts and shared.isdisjoint((was.text, node.text))
        is_fence = was.text.lstrip()[:3] == node.text.lstrip()[:3] == "```"
        least = thresholds.SAME_NODE_SHARE if is_fence or (node.kind == "heading" and is_first) else 0
        return max(least, likeness(was.features, node.features))

    for gone, come in places:
        if not gone or not come or come[0].kind == "line":
            continue
        i = j = 0
        for end, new_end in [*matches(_letters(gone), _letters(come)), (len(gone), len(come))]:
            firsts = set(zip(gone[i : i + 1], come[j : j + 1], strict=False))
            yield from _most_alike(gone[i:end], come[j:new_end], score, may_cross=False)
            yield from zip(gone[end : end + 1], come[new_end : new_end + 1], strict=True)
            i, j = end + 1, new_end + 1


def _letters(nodes: list[Node]) -> list[Hashable]:
    gists = (hashes_of(node.unknown or node.text).gist for node in nodes)
    return [
        node.text.strip()[:1] if gist == NO_GIST else gist for node, gist in zip(nodes, gists, strict=True)
    ]


def _most_alike(
    gone: list[Node], come: list[Node], score: Callable[[Node, Node], float], may_cross: bool
) -> list[Pair]:
    if len(gone) * len(come) > _MOST_PAIRS:
        return []
    scores = {pair: score(*pair) for pair in product(gone, come)}
    alike = [pair for pair in scores if scores[pair] >= thresholds.SAME_NODE_SHARE]
    pairs: list[Pair] = []
    for was, node in sorted(alike, key=scores.__getitem__, reverse=True):
        sides = [(was.index - a.index) * (node.index - b.index) for a, b in pairs]
        if all(side > 0 or (side < 0 and may_cross) for side in sides):
            pairs.append((was, node))
    return pairs


def _likeness(was: Node, node: Node) -> float:
    if (was.kind, was.name) != (node.kind, node.name):
        return 0
    if title(was) and title(node):
        # Under another name, it is the same element only if nothing else changed.
        lost, gained = was.features - node.features, node.features - was.features
        return len(lost) == len(gained) == 1 < len(was.features)
    return likeness(was.features, node.features)


def is_reordered_twice(ours: list[Node]) -> bool:
    """Whether both sides changed the order of the elements, each in its own way."""
    places = [
        (node.origin.index, node.index, node.twin.index)
        for node in ours
        if node.origin and node.twin and node.kind == "entry" and node.key is None
    ]
    was, mine, new = (sorted(places, key=lambda each: each[version]) for version in range(3))
    return was != mine != new != was


def aligned(base: list[Node], ours: list[Node], theirs: list[Node]) -> Iterator[tuple[Group, Node | None]]:
    """Each node that both sides have, after the group of all other nodes that stand just above it.

    The order is that of the side that changed it, or else the user's. The last group is above nothing.
    """
    shared = [node for node in ours if node.twin]
    kept = [node.origin.index for node in shared if node.origin]
    new_order = [node.origin.index for node in theirs if node.origin and node.twin]
    if kept == sorted(kept) != new_order:
        shared = [node.twin for node in theirs if node.twin]
    place = {each: at for at, node in enumerate(shared) for each in (node, node.twin, node.origin) if each}
    old, mine, new = (_slots(nodes, place, len(shared)) for nodes in (base, ours, theirs))
    # A base node that only one side has stands where that side has it.
    old |= {node.origin: slot for side in (mine, new) for node, slot in side.items() if node.origin}
    groups: dict[int, Group] = {}
    for version, slots in enumerate((old, mine, new)):
        for node, slot in slots.items():
            group = groups.setdefault(slot, Group())
            (group.base, group.ours, group.theirs)[version].append(node)
    nothing = Group()
    for slot, below in enumerate([*shared, None]):
        yield groups.get(slot, nothing), below


def _slots(nodes: list[Node], place: dict[Node, int], count: int) -> dict[Node, int]:
    """For each node that is not shared, how many shared nodes go above it."""
    order = [place[node] for node in nodes if node in place]
    if len(order) == len(nodes):
        return {}
    steady = {order[at] for at, _ in matches(order, sorted(order))}
    slots, slot = {}, 0
    for node in nodes:
        if node not in place:
            subject = subject_of(nodes, node)
            slots[node] = place.get(subject, slot)
        elif place[node] == order[-1] and (node.origin or not node.twin):
            slot = count  # What a side put at the end stays there, whatever moved.
        elif place[node] in steady or (node.twin and not node.origin):
            slot = place[node] + 1
    return slots


def subject_of(nodes: list[Node], node: Node) -> Node:
    """For a comment of one side, what it stands just above. Any other node is its own subject."""
    at = node.index
    while nodes[at].kind == "comment" and not nodes[at].twin:
        at += 1
        if at == len(nodes) or nodes[at].is_apart or nodes[at - 1].text.startswith("---"):
            return node
    return nodes[at]
