"""What a format gives to the merge: a text as an outline of nodes. `outlines/` has one for each format."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from spk_snap.core.text.lines import split_lines
from spk_snap.kits.line import Hashes, Line

from .regions import Enclosed, Passage, Region
from .words import bag

#: A "line" is never taken for an edit of another. An "entry" is a key with its value, or a list's element.
Kind = Literal["line", "prose", "heading", "code", "entry", "comment"]


class Quoted(NamedTuple):
    """A string of many lines, such as an agent's prompt."""

    opening: str
    lines: list[str]  # without the margin
    closing: str
    margin: int = 0


class Node:
    """A line, with the lines that it encloses. All of its text is `gap + text + end`."""

    kind: Kind = "line"
    #: What tells it from its siblings, if its format says.
    key: Hashable = None
    name = ""  # for people
    #: Of two additions in one place the deeper goes first, since it belongs to what stands above.
    depth = 0
    #: Whether it goes on with the line above, as in a wrapped sentence or in code.
    is_tied = False
    #: For a line of a base whose text nobody has.
    unknown: Hashes | None = None

    # The merge sets these.
    index = 0  # among its siblings
    row = 0  # of the first line of its text, in the file
    origin: "Node | None" = None  # the same node in the base
    twin: "Node | None" = None  # the same node on the other side
    is_shipped = False  # whether the base has its text somewhere

    def __init__(self, gap: str, text: str, end: str = "") -> None:
        #: `end` is the line's ending, with any comma and comment before it. It merges apart from `text`.
        self.gap, self.text, self.end = gap, text, end

    @property
    def body(self) -> str:
        return self.text + self.end

    @property
    def is_apart(self) -> bool:
        """Whether a blank line is above it."""
        return bool(self.gap)

    @cached_property
    def inside(self) -> "Outline | None":
        """Its children, if it is a table or a list. They are read only when both sides changed it."""
        return None

    @cached_property
    def meaning(self) -> Hashable:
        """Its value, whatever the layout, quotes and comments. That of a string is the string."""
        return self.unknown or self.text

    @cached_property
    def features(self) -> Counter[Hashable]:
        """What its likeness to another is judged by: a table's members, or else its words."""
        if self.inside and self.inside.shape == "table":
            return Counter(self.inside.members().items())
        return bag(self.text)

    def place_children(self) -> None:
        if self.inside:
            self.inside.row = self.row

    def comments(self) -> list[str]:
        """Those within it and after it."""
        return []

    def below(self, comments: Sequence[str], body: str) -> str:
        """`body` in its place, under `comments`."""
        return body

    def quoted(self) -> Quoted | None:
        return None

    def with_value(self, value: str) -> str | None:
        """Its text with another value. A string in JSON's quotes suits all formats."""
        return None


@dataclass
class Outline:
    """A text that is `head`, then its nodes, then `tail`. A format overrides what it writes otherwise."""

    nodes: list[Node]
    shape: Literal["text", "table", "list"] = "text"
    head: str = ""
    tail: str = ""
    #: Two tables or lists merge node by node only if this is equal.
    style: Hashable = None
    #: What goes between two nodes where neither side says.
    usual_gap: str = ""
    #: Whether two lists are united where there is no base, although no kit says that they are sets.
    unites: bool = True
    #: Of its first line, in the file.
    row: int = 0

    def number(self) -> None:
        row = self.row + self.head.count("\n")
        for index, node in enumerate(self.nodes):
            node.index, node.row = index, row + node.gap.count("\n")
            row = node.row + node.text.count("\n") + node.end.count("\n")

    def members(self) -> dict[str, Hashable]:
        return {node.name: node.meaning for node in self.nodes if node.kind == "entry"}

    def adopted(self, node: Node) -> Node:
        """A node of the other side, laid out as one of these."""
        return node

    def written(self, inner: str) -> str:
        """The text, with `inner` in the place of its nodes."""
        return self.head + inner + self.tail

    def review(self, groups: "list[Group]") -> None:
        """Change the merged groups, for what a format knows beyond single nodes."""

    def contested(self, clash: Passage, group: "Group") -> list[Region]:
        """`clash`, with the text of each version. The gap above is no part of it if both sides have text."""
        gap = group.ours[0].gap if group.ours and group.theirs else None

        def lines(nodes: list[Node]) -> list[str]:
            text = "".join(node.gap + node.body for node in nodes)
            return split_lines(text if gap is None or not nodes else text[len(nodes[0].gap) :])

        at = clash.at - group.ours[0].gap.count("\n") if group.ours and gap is None else clash.at
        base, ours, theirs = map(lines, (group.base, group.ours, group.theirs))
        return [[gap or ""], clash._replace(at=at, base=base, ours=ours, theirs=theirs)]


class Row(NamedTuple):
    """A node of the result: its body, and the node in each version that has it."""

    body: str | Enclosed
    base: Node | None
    ours: Node | None
    theirs: Node | None

    @property
    def node(self) -> Node:
        """The version that says what kind of node it is."""
        is_new = self.theirs and (not self.ours or self.body != self.ours.body)
        node = self.theirs if is_new else self.ours
        assert node
        return node


@dataclass(slots=True)
class Group:
    """Nodes that merge or clash together, from each version. It is a clash if it has no `rows`."""

    base: list[Node] = field(default_factory=list)
    ours: list[Node] = field(default_factory=list)
    theirs: list[Node] = field(default_factory=list)
    rows: list[Row] | None = None
    why: str = ""

    def is_changed_by(self, side: list[Node]) -> bool:
        return texts(side) != texts(self.base)

    @property
    def is_changed(self) -> bool:
        return self.is_changed_by(self.ours) or self.is_changed_by(self.theirs)


def texts(nodes: list[Node]) -> list[Line]:
    return [node.unknown or node.text for node in nodes]


def united(groups: Sequence[Group]) -> Group:
    """One clash of groups that follow each other."""
    whole = Group()
    for group in groups:
        whole.base += group.base
        whole.ours += group.ours
        whole.theirs += group.theirs
        whole.why = whole.why or group.why
    return whole
