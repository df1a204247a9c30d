"""The outline of JSON, which may have comments and trailing commas.

Which entry is the last of its list is known only once every hunk is decided. So the end of an entry holds
marks, which `written` turns into commas and line breaks. They begin with a NUL, which no text file holds.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from spk_snap.kits.line import Line
from spk_snap.kits.text import jsonc

from ..nodes import Group, Node, Outline
from ..regions import Passage, Pick, Region, Replacement
from .entries import matched, source_of

_COMMA = "\0,"  # a comma, unless this is the last entry
_BREAK = "\0."  # after a line comment: a line break, unless one follows

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n\0]*+|/\*(?s:.*?)\*/"
_SPACE = rf"(?:\s++|{_COMMENT})*+"
_VALUE = rf"""{_STRING}|[^\s,\[\]{{}}/\0]++|(?P<opens>[\[{{])"""
_ROOT = re.compile(rf"{_SPACE}[\[{{]")
_ROOT_END = re.compile(rf"\s*+[\]}}]{_SPACE}\Z")
_ENTRY = re.compile(
    rf"(?P<gap>\s*+)(?:(?P<comment>{_COMMENT})|(?:(?P<key>{_STRING}){_SPACE}:{_SPACE})?(?P<value>{_VALUE}))"
)
_END = re.compile(rf"(?:({_SPACE}),)?((?:[ \t]*+(?:{_COMMENT}))*+)")
_INNER = rf"""[^"/\[\]{{}}]++|{_STRING}|{_COMMENT}"""
#: It passes over the objects and lists of up to two levels on its way, so that most need one call.
_UP_TO_BRACKET = re.compile(
    rf"(?:{_INNER}|[\[{{](?:{_INNER}|[\[{{](?:{_INNER})*+[\]}}])*+[\]}}])*+([\[\]{{}}])"
)
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|({_COMMENT})")
_NEEDLESS_BREAK = re.compile(rf"{re.escape(_BREAK)}[ \t]*(?=[\r\n])")


def outline(lines: Sequence[Line]) -> Outline:
    """Raises ValueError unless the text is an object or a list. No value at all is an empty object."""
    source = source_of(lines)
    newline = "\r\n" if source.endswith("\r\n") else "\n"
    if jsonc.is_empty(source):
        source += "{}" + newline
    root = _container(source, matched(_ROOT, source).end(), None, newline)
    matched(_ROOT_END, root.tail)
    return root


@dataclass
class _Container(Outline):
    newline: str = "\n"
    #: One level of the file's indentation.
    step: str = "  "
    has_trailing_comma: bool = False

    def adopted(self, node: Node) -> Node:
        if not isinstance(node, _Entry):
            return node
        gap, source = self.usual_gap, node.holder
        if (source.usual_gap, source.step) == (gap, self.step):
            return node
        if node.kind == "comment" or node.comments():
            return _Entry(gap, node.text, node.end, self, node.key, node.value_at)
        key = node.text[: node.value_at].rstrip().removesuffix(":").rstrip() + ": " if node.value_at else ""
        value = self._laid_out(_parsed(node.value), node.value, gap)
        return _Entry(gap, key + value, _COMMA, self, node.key, len(key))

    def _laid_out(self, value: jsonc.Node, source: str, gap: str) -> str:
        if not value.items:
            return source[value.start : value.end]
        inner = gap + self.step if "\n" in gap else gap
        items = []
        for item in value.items:
            key = "" if item.key is None else f"{source[item.start : item.key_end]}: "
            items.append(key + self._laid_out(item.value, source, inner))
        text = f",{inner}".join(items)
        return source[value.start] + (inner + text + gap if "\n" in gap else text) + source[value.end - 1]

    def written(self, inner: str) -> str:
        tail = self.tail if inner else self.tail.lstrip()
        if inner and not self.nodes and "\n" in self.usual_gap:
            tail = self.usual_gap.removesuffix(self.step) + tail.lstrip()
        if not self.has_trailing_comma:
            inner = "".join(inner.rpartition(_COMMA)[::2])
        text = _NEEDLESS_BREAK.sub("", inner.replace(_COMMA, ",") + tail)
        return self.head + text.replace(_BREAK, self.newline)

    def contested(self, clash: Passage, group: Group) -> list[Region]:
        """A hunk is a value, without its key."""
        first = (group.ours or group.theirs)[0]
        shipped = [comment for node in group.base for comment in node.comments()]
        written = [each for node in group.ours for each in node.comments() if each not in shipped]

        def filled(pick: Pick) -> list[str]:
            if isinstance(pick, Replacement):
                value = pick.text.strip().replace("\n", self.newline)
                text = value and first.with_value(value)
                return [first.gap + text + (first.end or _COMMA)] if text else []
            if pick == "both" and (united := self._united(group)):
                return [united]
            sides = {"theirs": group.theirs, "base": group.base, "both": group.ours + group.theirs}
            nodes = sides.get(pick or "", group.ours)
            body = "".join((node.gap or self.usual_gap) + node.body for node in nodes).lstrip()
            # The user's comments outlive a value.
            body = first.below([each for each in written if each not in body], body)
            return [first.gap + body] if body else []

        base, ours, theirs = (
            [", ".join(node.value for node in side if isinstance(node, _Entry))] if side else []
            for side in (group.base, group.ours, group.theirs)
        )
        return [clash._replace(base=base, ours=ours, theirs=theirs, filled=filled)]

    def _united(self, group: Group) -> str | None:
        """Both sides' lists or objects under one key, as one."""
        if not (group.ours and group.theirs) or group.ours[0].key is None:
            return None
        mine, new = group.ours[0].inside, group.theirs[0].inside
        if not (mine and new and mine.shape == new.shape):
            return None
        held = {node.key or node.meaning for node in mine.nodes}
        added = [mine.adopted(node) for node in new.nodes if (node.key or node.meaning) not in held]
        inner = [node.gap + node.body for node in mine.nodes] + [mine.usual_gap + node.body for node in added]
        return group.ours[0].gap + mine.written("".join(inner)) + group.ours[0].end


class _Entry(Node):
    def __init__(
        self, gap: str, text: str, end: str, holder: _Container, key: Hashable = None, value_at: int = 0
    ) -> None:
        self.gap, self.text, self.end, self.holder = gap, text, end, holder
        self.kind = "comment" if text.startswith("/") else "entry"
        self.key, self.name, self.value_at = key, "" if key is None else str(key), value_at

    @property
    def value(self) -> str:
        return self.text[self.value_at :]

    @property
    def is_apart(self) -> bool:
        return self.gap.count("\n") > 1

    @cached_property
    def inside(self) -> Outline | None:
        if not self.text.startswith(("[", "{"), self.value_at):
            return None
        return _container(self.text, self.value_at + 1, self.holder, self.holder.newline)

    @cached_property
    def meaning(self) -> Hashable:
        return self.text if self.kind == "comment" else _parsed(self.value).meaning

    def comments(self) -> list[str]:
        if self.kind == "comment" or "/" not in self.body:
            return []
        return list(filter(None, _STRING_OR_COMMENT.findall(self.body)))

    def below(self, comments: Sequence[str], body: str) -> str:
        pieces = [*(comment + _break_after(comment) for comment in comments), body]
        return self.holder.usual_gap.join(filter(None, pieces))

    def with_value(self, value: str) -> str:
        return self.text[: self.value_at] + value


def _container(text: str, at: int, outer: _Container | None, newline: str) -> _Container:
    """`at` is just after its opening bracket."""
    found = _Container(
        [], "table" if text[at - 1] == "{" else "list", text[:at], unites=False, newline=newline
    )
    is_closed = False  # by an entry that has no comma
    while entry := _ENTRY.match(text, at):
        start, at = entry.end("gap"), entry.end()
        if comment := entry["comment"]:
            found.nodes.append(_Entry(entry["gap"], comment, _break_after(comment), found))
            continue
        if is_closed or (entry["key"] is None) != (found.shape == "list"):
            raise ValueError("the text is not JSON")
        depth = 1 if entry["opens"] else 0
        while depth:
            bracket = matched(_UP_TO_BRACKET, text, at)
            at, depth = bracket.end(), depth + (1 if bracket[1] in "[{" else -1)
        after, key = matched(_END, text, at), entry["key"]
        if key:
            key = _parsed(key).meaning if "\\" in key else key[1:-1]
        end = f"{after[1] or ''}{_COMMA}{after[2]}{_break_after(after[2])}"
        found.nodes.append(
            _Entry(entry["gap"], text[start:at], end, found, key, entry.start("value") - start)
        )
        at, is_closed = after.end(), after[1] is None
        found.has_trailing_comma = not is_closed
    found.tail = text[at:]
    _find_layout(found, outer)
    return found


def _find_layout(found: _Container, outer: _Container | None) -> None:
    """Between two entries goes a line break with their indentation, or a space if they share a line."""
    gaps = [node.gap for node in (*found.nodes[-1:], *found.nodes[:1]) if "\n" in node.gap]
    margin = gaps[0].rpartition("\n")[2] if gaps else None
    if outer or margin is not None:
        found.step = outer.step if outer else margin or ""
    if found.nodes:
        found.usual_gap = " " if margin is None else found.newline + margin
    else:
        around = outer.usual_gap if outer else found.newline
        found.usual_gap = around + found.step if "\n" in around else around


def _break_after(comments: str) -> str:
    return _BREAK if "//" in comments and _STRING_OR_COMMENT.findall(comments)[-1].startswith("//") else ""


def _parsed(value: str) -> jsonc.Node:
    if root := jsonc.parse(value).root:
        return root
    raise ValueError("expected a value")
