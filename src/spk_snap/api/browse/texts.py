"""The texts of a page and their comparisons. A line that many versions share is kept once."""

import re
from typing import Literal

from msgspec import Struct

from spk_snap.api.sensitive import often_holds_tokens
from spk_snap.core.errors import DamagedError
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.diff import diff
from spk_snap.core.text.lines import decode, displayed, is_binary
from spk_snap.core.text.words import Spans, changed_spans
from spk_snap.kits.line import all_known, read_lines, text_of, with_text_from
from spk_snap.merge.conflicts.file_names import is_conflict_file

#: Why a page does not have a file's text.
LeftOut = Literal["tokens", "conflict", "binary", "large", "damaged"]

_LARGEST_FILE = 1 << 20
_HEADING = re.compile(r"#{1,6} +(.*\S)")


class Hunk(Struct, array_like=True):
    """The old lines from `start` to `end` became the new ones from `new_start` to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int
    heading: str
    #: The changed words of each line. Both are empty where no words are marked.
    old_words: list[Spans]
    new_words: list[Spans]


class Comparison(Struct, omit_defaults=True):
    #: Places in `Texts.texts`.
    old: int = 0
    new: int = 0
    hunks: list[Hunk] = []
    added: int = 0
    removed: int = 0
    left_out: LeftOut | None = None


class Texts:
    def __init__(self, objects: ObjectStore, budget: int) -> None:
        self._objects = objects
        #: About how many more bytes the page can take.
        self.room = budget
        self.lines: list[str] = []
        #: Each text, as the starts and ends of runs in `lines`. The first is empty.
        self.texts: list[list[int]] = [[]]
        self._line_numbers: dict[str, int] = {}
        self._numbered: list[list[int]] = [[]]
        self._known: dict[bytes, int | LeftOut] = {}

    def compare(self, path: str, old: Node | None, new: Node | None) -> Comparison:
        if often_holds_tokens(path):
            return Comparison(left_out="tokens")
        if is_conflict_file(path):  # It may quote a file that holds tokens.
            return Comparison(left_out="conflict")
        first, second = self._add(old), self._add(new)
        if isinstance(first, str):
            return Comparison(left_out=first)
        if isinstance(second, str):
            return Comparison(left_out=second)
        before, after = self._numbered[first], self._numbered[second]
        result = Comparison(first, second, [])
        for start, end, new_start, new_end in diff(before, after):
            words: tuple[list[Spans], list[Spans]] = [], []
            if start < end and new_start < new_end:
                words = changed_spans(self._text(before[start:end]), self._text(after[new_start:new_end]))
            heading = ""
            if old and new and path.endswith((".md", ".mdc")):
                heading = self._heading(before, start, end) or self._heading(after, new_start, new_end)
            result.hunks.append(Hunk(start, end, new_start, new_end, heading, *words))
            result.added += new_end - new_start
            result.removed += end - start
            self.room -= 30 + len(heading) + sum(3 + 10 * len(spans) for side in words for spans in side)
        return result

    def compare_with_base(self, path: str, base: Node, side: Node | None, other: Node | None) -> Comparison:
        """Of some bases only the hashes of the lines are known. The two sides have the text of most."""
        if base.ref not in self._known and base.size <= _LARGEST_FILE:
            lines = read_lines(nodes.read(self._objects, base))
            if not all_known(lines):
                sides = (nodes.read(self._objects, each) for each in (side, other) if each)
                readable = [text_of(line) for line in with_text_from(lines, sides)]
                self._known[base.ref] = self._keep([displayed(line) for line in readable])
        return self.compare(path, base, side)

    def _text(self, numbers: list[int]) -> list[str]:
        return [self.lines[number] for number in numbers]

    def _heading(self, numbers: list[int], start: int, end: int) -> str:
        """The heading over the first of these lines that has text. A comment in a code block is none."""
        first = next((at for at in range(start, end) if self.lines[numbers[at]].strip()), None)
        if first is None:
            return ""
        found, in_code = "", False
        for line in self._text(numbers[: first + 1]):
            if "```" in line and line.lstrip().startswith("```"):
                in_code = not in_code
            elif line[:1] == "#" and not in_code and (heading := _HEADING.match(line)):
                found = heading[1]
        return found[:120]

    def _add(self, node: Node | None) -> int | LeftOut:
        if node is None:
            return 0
        if node.ref not in self._known:
            self._known[node.ref] = self._read(node)
        return self._known[node.ref]

    def _read(self, node: Node) -> int | LeftOut:
        if node.size > _LARGEST_FILE or self.room < 0:
            return "large"
        try:
            data = nodes.read(self._objects, node)
        except DamagedError:
            return "damaged"
        if is_binary(data):
            return "binary"
        text = displayed(decode(data))
        return self._keep(text.removesuffix("\n").split("\n") if text else [])

    def _keep(self, lines: list[str]) -> int:
        numbers, runs = [], [0, 0]
        for line in lines:
            number = self._line_numbers.get(line)
            if number is None:
                number = self._line_numbers[line] = len(self.lines)
                self.lines.append(line)
                self.room -= len(line.encode()) + 5 * line.count("<") + line.count('"') + 3
            numbers.append(number)
            if number == runs[-1]:
                runs[-1] += 1
            else:
                runs += number, number + 1
        self.room -= 6 * len(runs)
        self._numbered.append(numbers)
        self.texts.append(runs)
        return len(self.texts) - 1
