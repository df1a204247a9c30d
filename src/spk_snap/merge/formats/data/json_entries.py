"""The entries of a JSON file, which may have comments and trailing commas.

Which entry is the last of its list is known only once every hunk is decided. So an entry holds marks, which
`finished` turns into commas and line breaks. They begin with a NUL, which no text file holds.
"""

import re
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Self

from spk_snap.kits.text import jsonc

from ..lines import Clash, Region, settle
from ..model import Pick, Replacement
from .entries import Entry, matched

_COMMA = "\0,"  # a comma, unless a closing bracket follows
_TRAILING = "\0;"  # before a closing bracket: the comma above stays
_BREAK = "\0."  # after a line comment: a line break, unless one follows

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n\0]*+|/\*(?s:.*?)\*/"
_SPACE = rf"(?:\s++|{_COMMENT})*+"
_VALUE = rf"""{_STRING}|[^\s,\[\]{{}}/\0]++|(?P<opens>[\[{{])"""
_START = re.compile(rf"{_SPACE}(?:(?P<key>{_STRING}){_SPACE}:{_SPACE})?(?P<value>{_VALUE})")
_PART = re.compile(rf"\s*+(?:(?P<comment>{_COMMENT})|(?:{_STRING}{_SPACE}:{_SPACE})?(?:{_VALUE}))")
_END = re.compile(rf"(?:({_SPACE}),)?((?:[ \t]*+(?:{_COMMENT}))*+)")
_INNER = rf"""[^"/\[\]{{}}]++|{_STRING}|{_COMMENT}"""
#: It passes over the objects and lists of up to two levels on its way, so that most need one call.
_UP_TO_BRACKET = re.compile(
    rf"(?:{_INNER}|[\[{{](?:{_INNER}|[\[{{](?:{_INNER})*+[\]}}])*+[\]}}])*+([\[\]{{}}])"
)
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|({_COMMENT})")
_NEEDLESS_BREAK = re.compile(rf"{re.escape(_BREAK)}({_TRAILING})?[ \t]*(?=[\r\n])")
_LAST_COMMA = re.compile(rf"{_COMMA}(?={_SPACE}[\]}}])")


class JsonEntry(Entry):
    #: Where its value is in its body.
    start = end = 0
    unites_lists = False

    def parse(self) -> None:
        body = self.body
        if self.parent and body.startswith("/"):
            self.shape, self.end = "comment", len(body.removesuffix(_BREAK))
            return
        found = matched(_START, body)
        self.start, self.end = found.span("value")
        if found["key"]:
            self.key = self.name = str(_node(found["key"]).meaning)
        if found["opens"]:
            self.shape, self.head = "table" if found["opens"] == "{" else "list", body[: self.end]
            at, has_comma = self._cut(self.end)
            self.end = matched(_UP_TO_BRACKET, body, at).end()
            self.tail = _TRAILING * has_comma + body[at:]

    def _cut(self, at: int) -> tuple[int, bool]:
        """Find the parts. Returns where they end, and whether the last value has a comma."""
        body, has_comma = self.body, False
        while found := _PART.match(body, at):
            start, at = at, found.end()
            if found["comment"]:
                self.parts.append(found[0] + _break_after(found["comment"]))
                continue
            depth = int(found["opens"] is not None)
            while depth:
                bracket = matched(_UP_TO_BRACKET, body, at)
                at, depth = bracket.end(), depth + (1 if bracket[1] in "[{" else -1)
            end = matched(_END, body, at)
            self.parts.append(f"{body[start:at]}{end[1] or ''}{_COMMA}{end[2]}{_break_after(end[2])}")
            at, has_comma = end.end(), end[1] is not None
        return at, has_comma

    @property
    def value(self) -> str:
        return self.body[self.start : self.end]

    @cached_property
    def meaning(self) -> Hashable:
        return self.value if self.shape == "comment" else _node(self.value).meaning

    def gap_of(self, text: str) -> str:
        return text[: len(text) - len(text.lstrip())]

    @property
    def is_apart(self) -> bool:
        return self.gap.count("\n") > 1

    @cached_property
    def usual_gap(self) -> str:
        """A line break and the indentation of its parts; or a space, if they share a line."""
        if self.parts:
            gaps = (gap for gap in map(self.gap_of, (self.parts[-1], self.parts[0])) if "\n" in gap)
            return next((self.newline + gap.rpartition("\n")[2] for gap in gaps), " ")
        outer = self.parent.usual_gap if self.parent else self.newline
        return outer + self.step if "\n" in outer else outer

    @property
    def step(self) -> str:
        """One level of the file's indentation."""
        if self.parent:
            return self.parent.step
        return self.usual_gap.lstrip("\r\n") if self.parts and "\n" in self.usual_gap else "  "

    def own_comments(self) -> list[str]:
        text = self.head + self.tail if self.head else self.body
        return list(filter(None, _STRING_OR_COMMENT.findall(text))) if "/" in text else []

    @property
    def note(self) -> str | None:
        return self.body.partition(_COMMA)[2].removesuffix(_BREAK) if _COMMA in self.body else None

    def with_note(self, note: str) -> str:
        return self.body.partition(_COMMA)[0] + _COMMA + note + _break_after(note)

    def written(self, comments: Iterable[str], body: str) -> str:
        pieces = [*(comment + _break_after(comment) for comment in comments), body]
        return "".join(self.gap + piece for piece in pieces if piece)

    def adopted(self, entry: Self) -> Self:
        source, gap, body = entry.parent or self, self.usual_gap, entry.body
        if (source.usual_gap, source.step) == (gap, self.step):
            return entry
        if not entry.comments():
            key = f"{body[: entry.start].rstrip().removesuffix(':').rstrip()}: " if entry.start else ""
            body = key + self._laid_out(_node(entry.value), entry.value, gap) + _COMMA
        return type(self)(gap + body, self.newline, self)

    def _laid_out(self, node: jsonc.Node, source: str, gap: str) -> str:
        if not node.items:
            return source[node.start : node.end]
        inner = gap + self.step if "\n" in gap else gap
        items = (
            f"{source[item.start : item.key_end]}: " * (item.key is not None)
            + self._laid_out(item.value, source, inner)
            for item in node.items
        )
        text = f",{inner}".join(items)
        return source[node.start] + (inner + text + gap if "\n" in gap else text) + source[node.end - 1]

    def enclosing(self, inner: list[Region]) -> list[Region] | None:
        tail = self.tail
        if not any(isinstance(region, Clash) or any(region) for region in inner):
            tail = tail.removeprefix(_TRAILING).lstrip()
        elif not self.parts and "\n" in self.usual_gap:
            tail = self.usual_gap.removesuffix(self.step) + tail.lstrip()
        return [[self.head], *inner, [tail]]

    def with_string(self, value: str) -> str:
        return self.body[: self.start] + value + self.body[self.end :]

    def contested(
        self, clash: Clash, base: Self | None, ours: Self | None, theirs: Self | None
    ) -> list[Region]:
        """A hunk is a value, without its key."""

        def filled(pick: Pick) -> list[str]:
            if isinstance(pick, Replacement):
                value = pick.text.strip().replace("\n", self.newline)
            elif pick == "both" and ours and theirs:
                if ours.head and ours.shape == theirs.shape and ours.key is not None:
                    return [ours.gap, *settle(ours._united(theirs))]
                return [ours.gap + ours.body, (self.parent or self).usual_gap + theirs.body]
            else:
                chosen = {"theirs": theirs, "base": base, "both": self}.get(pick or "", ours)
                value = chosen.value if chosen else ""
            body = value and self.with_string(value)
            # The user's comments outlive a value, unless the hunk is a comment or they wrote it anew.
            keeps = ours and ours.shape != "comment" and not isinstance(pick, Replacement)
            comments = ours.comments() if ours and keeps else []
            shipped = base.comments() if base else []
            return [
                self.written([each for each in comments if each not in body and each not in shipped], body)
            ]

        old, mine, new = ([each.value] if each else [] for each in (base, ours, theirs))
        return [clash._replace(base=old, ours=mine, theirs=new, filled=filled)]

    def _united(self, other: Self) -> list[Region]:
        held = {child.key or child.meaning for child in self.children()}
        added = [self.adopted(each) for each in other.children() if (each.key or each.meaning) not in held]
        return self.enclosing([self.parts, [self.usual_gap + each.body for each in added]]) or []

    @staticmethod
    def finished(text: str) -> str:
        newline = "\r\n" if "\r\n" in text else "\n"
        text = _NEEDLESS_BREAK.sub(r"\1", text).replace(_BREAK, newline)
        return _LAST_COMMA.sub("", text).replace(_COMMA, ",").replace(_TRAILING, "")


def _break_after(comments: str) -> str:
    return _BREAK if "//" in comments and _STRING_OR_COMMENT.findall(comments)[-1].startswith("//") else ""


def _node(value: str) -> jsonc.Node:
    if root := jsonc.parse(value).root:
        return root
    raise ValueError("expected a value")
