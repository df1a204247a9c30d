"""The texts of a page and their comparisons. Most texts are kept as changes to another."""

from codecs import BOM_UTF8
from typing import Literal

from msgspec import Struct, json

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.diff import Change, diff
from spk_snap.core.text.lines import decode, is_binary
from spk_snap.core.text.words import Spans, changed_spans
from spk_snap.kits.keys import often_holds_tokens
from spk_snap.kits.line import all_known, read_lines, text_of, with_text_from
from spk_snap.merge.conflicts.file_names import is_conflict_file

#: Why a page does not have a file's text.
LeftOut = Literal["tokens", "conflict", "binary", "large", "damaged"]

_LARGEST_FILE = 1 << 20


class Hunk(Struct, array_like=True):
    """The old lines from `start` to `end` became the new ones from `new_start` to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int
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


class Text(Struct, array_like=True):
    """An earlier one of `Texts.texts`, with other lines in place of those from each start to its end."""

    like: int
    replaced: list[tuple[int, int, list[str]]]


class Texts:
    def __init__(self, objects: ObjectStore, budget: int) -> None:
        self._objects = objects
        #: About how many more bytes the page can take.
        self.room = budget
        #: The first is empty.
        self.texts = [Text(0, [])]
        #: The same as lines. They stay bytes, since few of them are ever shown.
        self._lines: list[list[bytes]] = [[]]
        self._places: dict[bytes, int] = {}
        self._readable_bases: dict[bytes, list[bytes]] = {}

    def compare(self, path: str, old: Node | None, new: Node | None) -> Comparison:
        if often_holds_tokens(path):
            return Comparison(left_out="tokens")
        if is_conflict_file(path):  # It may quote a file that holds tokens.
            return Comparison(left_out="conflict")
        before, after = self._read(old), self._read(new)
        if isinstance(before, str):
            return Comparison(left_out=before)
        if isinstance(after, str):
            return Comparison(left_out=after)
        changes = diff(before, after)
        backwards = [Change(each.new_start, each.new_end, each.start, each.end) for each in changes]
        if old and old.ref in self._places:
            first = self._places[old.ref]
            second = self._keep(new, after, first, changes)
        else:
            second = self._keep(new, after, 0, [Change(0, 0, 0, len(after))])
            first = self._keep(old, before, second, backwards)
        result = Comparison(first, second, [])
        for start, end, new_start, new_end in changes:
            words: tuple[list[Spans], list[Spans]] = [], []
            if start < end and new_start < new_end:
                words = changed_spans(_shown(before[start:end]), _shown(after[new_start:new_end]))
            result.hunks.append(Hunk(start, end, new_start, new_end, *words))
            result.added += new_end - new_start
            result.removed += end - start
        self.room -= _size(result)
        return result

    def compare_with_base(self, path: str, base: Node, side: Node | None, other: Node | None) -> Comparison:
        """Of some bases only the hashes of the lines are known. The two sides have the text of most."""
        if base.size <= _LARGEST_FILE and not all_known(lines := read_lines(nodes.read(self._objects, base))):
            sides = (nodes.read(self._objects, each) for each in (side, other) if each)
            readable = map(text_of, with_text_from(lines, sides))
            self._readable_bases[base.ref] = [line.encode(errors="surrogateescape") for line in readable]
        return self.compare(path, base, side)

    def _read(self, node: Node | None) -> list[bytes] | LeftOut:
        if node is None:
            return []
        if node.ref in self._places:
            return self._lines[self._places[node.ref]]
        if node.size > min(_LARGEST_FILE, self.room + _LARGEST_FILE):
            return "large"
        if node.ref in self._readable_bases:
            return self._readable_bases[node.ref]
        try:
            data = nodes.read(self._objects, node)
        except DamagedError:
            return "damaged"
        if b"\0" in data:
            if is_binary(data):
                return "binary"
            data = decode(data).encode(errors="replace")  # It is UTF-16.
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")
        lines = data.removeprefix(BOM_UTF8).split(b"\n")
        return lines if lines[-1] else lines[:-1]

    def _keep(self, node: Node | None, lines: list[bytes], like: int, changes: list[Change]) -> int:
        """The place of `lines`, which `changes` make from the text at `like`."""
        if node is None:
            return 0
        if node.ref not in self._places:
            text = Text(like, [(start, end, _shown(lines[at:to])) for start, end, at, to in changes])
            shared = self._lines[like].copy()  # So a line is in memory once, however many versions have it.
            for start, end, at, to in reversed(changes):
                shared[start:end] = lines[at:to]
            self._places[node.ref] = len(self.texts)
            self.texts.append(text)
            self._lines.append(shared)
            self.room -= _size(text)
        return self._places[node.ref]


def _shown(lines: list[bytes]) -> list[str]:
    return [line.decode(errors="backslashreplace") for line in lines]


def _size(value: Struct) -> int:
    data = json.encode(value)
    return len(data) + 5 * data.count(b"<")  # The page escapes that sign.
