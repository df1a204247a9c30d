"""What the entries of YAML and TOML share: they are made of lines, and have `#` comments."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from spk_snap.core.text.lines import bare
from spk_snap.kits.line import Line, all_known

from ..nodes import Kind, Node

BLANK_LINES = r"(?:[ \t]*+\r*\n)*+"
_GAP = re.compile(BLANK_LINES)
_STRING_OR_COMMENT = re.compile(
    r"""(?<![^\s=\[{,])(?:"(?:[^"\\]++|\\.)*+"|'[^']*+')|((?:^|(?<![ \t])[ \t]++)#[^\r\n]*)""", re.MULTILINE
)


class Entry(Node):
    """A key with its value, an element of a list, or a comment."""

    kind: Kind = "entry"

    def __init__(self, source: str) -> None:
        gap = matched(_GAP, source)[0]
        text, end = source[len(gap) :], ""
        if text and not is_content(text) and text.count("\n") == 1:
            self.kind = "comment"
        elif text.count("\n") == 1:
            note = "".join(_STRING_OR_COMMENT.findall(text)) if "#" in text else ""
            cut = len(bare(text)) - len(note)
            text, end = text[:cut], text[cut:]
        super().__init__(gap, text, end)

    def comments(self) -> list[str]:
        if "#" not in self.body or self.kind == "comment":
            return []
        if self.inside:
            inner = [
                comment
                for node in self.inside.nodes
                for comment in ([node.text.strip()] if node.kind == "comment" else node.comments())
            ]
            return comments_in(self.inside.head) + inner + comments_in(self.end)
        quoted = self.quoted()
        return comments_in(quoted.opening + quoted.closing if quoted else self.body)

    def below(self, comments: Sequence[str], body: str) -> str:
        margin, newline = " " * indentation(self.text), self.body[len(bare(self.body)) :]
        return "".join(margin + comment + newline for comment in comments) + body

    def with_value(self, value: str) -> str | None:
        key = re.match(r"[^:=]*[:=] *", self.text)
        # Without an end of its own, the text holds its last line's ending.
        return key and key[0] + value + self.text[len(bare(self.text)) :]


def source_of(lines: Sequence[Line]) -> str:
    if not all_known(lines):
        raise ValueError("some lines are not known")
    return "".join(lines)


def matched(pattern: re.Pattern[str], text: str, at: int = 0) -> re.Match[str]:
    if found := pattern.match(text, at):
        return found
    raise ValueError("the text is not of this format")


def table_meaning(members: Iterable[tuple[Hashable, Hashable]]) -> Hashable:
    """A key that is there twice counts twice."""
    return frozenset(Counter(members).items())


def comments_in(text: str) -> list[str]:
    return [comment.strip() for comment in _STRING_OR_COMMENT.findall(text) if comment]


def is_content(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def indented(lines: list[str], shift: int) -> list[str]:
    if shift >= 0:
        return [" " * shift + line if bare(line) else line for line in lines]
    return [line[min(-shift, indentation(line)) :] for line in lines]


def without_last_blanks(text: str) -> tuple[str, str]:
    """The text up to the end of its last line that is not blank, and the rest."""
    content = text.rstrip()
    end = text.index("\n", len(content)) + 1 if content else 0
    return text[:end], text[end:]
