"""What was last taken from a source, as the lock has it. That is the base of the next carry.

It is recorded whether a change was merged, or declined in a conflict. So what was declined stays declined.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spk_snap.core.text.lines import lines_of
from spk_snap.kits.line import hashes_of, read_lines, stored_lines, text_of
from spk_snap.merge.bases.lock import Entry, Kind, Lock
from spk_snap.merge.content import format_of, merged_lines

_KINDS: tuple[Kind, Kind] = ("carried", "carried-base")


class Taken(NamedTuple):
    """A file of the source's as it was then, and its base. Both may hold stand-ins."""

    text: bytes
    stock: bytes | None

    def on(self, stock: bytes | None) -> bytes:
        """The same edits on another release's text. Where they clash with it, the edits stand.

        So an upgrade of the source is not taken for an edit, and a conflict that it decided is.
        """
        if stock is None or self.stock is None:
            return self.text
        sides = [read_lines(each) for each in (self.stock, self.text, stock)]
        keys = {line: text_of(line).strip() and hashes_of(line).line.hex() for side in sides for line in side}
        # A line's text is preferred to its hashes.
        lines = {keys[line]: line for line in sorted(keys, key=lambda line: isinstance(line, str))} | {"": ""}
        old, mine, new = ([keys[line] for line in side] for side in sides)
        return self.text if old == new else stored_lines(lines[key] for key in merged_lines(old, mine, new))


class Record:
    """With an empty `source`, nothing is remembered."""

    def __init__(self, lock: Lock, source: str) -> None:
        self._lock, self._source = lock, source

    def _entries(self, key: str) -> tuple[Entry | None, Entry | None]:
        text, stock = (self._lock.from_source(kind, key, self._source) for kind in _KINDS)
        return (text, stock) if self._source else (None, None)

    def has(self, key: str) -> bool:
        return self._entries(key)[0] is not None

    def own_files(self) -> list[str]:
        """The keys of the files that no kit ships."""
        keys = (entry.path for entry in self._lock if (entry.kind, entry.label) == ("carried", self._source))
        return [key for key in keys if self.has(key) and not self._entries(key)[1]]

    def recall(self, key: str, texts: Sequence[bytes | None]) -> Taken | None:
        """`texts` are where the lines' text may be found."""
        text, stock = self._entries(key)
        return Taken(text.text(texts), stock.text(texts) if stock else None) if text else None

    def keep(self, key: str, name: str, taken: Taken | None) -> None:
        """None when the source has no edit in that file any more."""
        for kind, data in zip(_KINDS, taken or (None, None), strict=True):
            known = [each for each in self._lock.find(kind, key) if each.label == self._source]
            if not (self._source and data and lines_of(data)):
                self._lock.drop(*known)
            elif [_lines(each.text()) for each in known] != [_lines(data)]:
                self._lock.put(Entry.of(kind, key, self._source, data, format_of(name).normal))


def _lines(data: bytes) -> list[bytes]:
    """Line endings, and which lines are stand-ins, differ between checkouts."""
    return [hashes_of(line).line for line in read_lines(data)]
