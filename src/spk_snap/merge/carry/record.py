"""What was last taken from a source, as the lock has it. That is the base of the next carry.

It is recorded whether a change was merged, or declined in a conflict. So what was declined stays declined.
"""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from spk_snap.core.text.lines import is_binary
from spk_snap.kits.line import Line, hashes_of, read_lines, stored_lines, text_of
from spk_snap.merge.bases.lock import Entry, Kind, Lock, release_digest
from spk_snap.merge.content import format_of, merged_lines


class Taken(NamedTuple):
    """A file of the source's as it was then, and its base. Both may hold stand-ins."""

    text: bytes
    stock: bytes | None = None

    def on(self, stock: bytes | None) -> bytes:
        """The same edits on another release's text. Where they clash with it, the edits stand.

        So an upgrade of the source is not taken for an edit, and a conflict that it decided is.
        """
        if stock is None or self.stock is None:
            return self.text
        sides = [read_lines(each) for each in (self.stock, self.text, stock)]
        lines: dict[str, Line] = {"": ""}
        for line in (line for side in sides for line in side):
            if not isinstance(lines.get(_key(line)), str):  # A line's text is preferred to its hashes.
                lines[_key(line)] = line
        old, mine, new = (list(map(_key, side)) for side in sides)
        return self.text if old == new else stored_lines(lines[key] for key in merged_lines(old, mine, new))


def _key(line: Line) -> str:
    return hashes_of(line).line.hex() if text_of(line).strip() else ""


class Record:
    """With an empty `source`, nothing is remembered. The key of a file that no kit ships is its name here."""

    def __init__(self, lock: Lock, source: str) -> None:
        self._lock, self._source = lock, source

    def _entry(self, kind: Kind, key: str) -> Entry | None:
        return self._lock.from_source(kind, key, self._source) if self._source else None

    def has(self, key: str) -> bool:
        return self._entry("carried", key) is not None

    def keys(self) -> list[str]:
        return [entry.path for entry in self._lock if (entry.kind, entry.label) == ("carried", self._source)]

    def was_named(self, key: str) -> bool:
        """Whether it is a file of the source's own that came because the user named it."""
        return self.has(key) and not self._entry("carried-base", key)

    def own_files(self) -> set[str]:
        keys = {entry.path for entry in self._lock}
        return {key for key in keys if self.was_named(key) or self._entry("shared", key)}

    def has_shared_files(self) -> bool:
        return any(entry.kind == "shared" and entry.label == self._source for entry in self._lock)

    def is_from_others_too(self, key: str) -> bool:
        return any(entry.label != self._source for entry in self._lock.find("shared", key))

    def recall(self, key: str, texts: Sequence[bytes | None]) -> Taken | None:
        """`texts` are where the lines' text may be found."""
        entry = self._entry("shared", key) or self._entry("carried", key)
        if entry is None:
            return None
        if not entry.hashes:  # A binary file is known only as a whole.
            return Taken(next((each for each in texts if each and _digest(each) == entry.digest), b""))
        stock = self._entry("carried-base", key)
        return Taken(entry.text(texts), stock.text(texts) if stock else None)

    def keep(self, key: str, name: str, taken: Taken | None, *, is_shared: bool = False) -> None:
        """`taken` is None when the source has nothing to give for that file any more."""
        text, stock = taken or (None, None)
        self._put("shared", key, name, text if is_shared else None)
        self._put("carried", key, name, None if is_shared else text)
        self._put("carried-base", key, name, stock)
        if taken is None:
            self._put("carried-onto", key, name, None)

    def note_release(self, key: str, release: str) -> None:
        """That of the file here which has the edits. Our own upgrades keep this current."""
        self._lock.put(Entry(key, "carried-onto", self._source, release_digest(release), ""))

    def was_in_other_release(self, key: str, release: str) -> bool:
        entry = self._entry("carried-onto", key)
        return entry is not None and entry.digest != release_digest(release)

    def _put(self, kind: Kind, key: str, name: str, data: bytes | None) -> None:
        known = [each for each in self._lock.find(kind, key) if each.label == self._source]
        if data is None or not self._source:
            self._lock.drop(*known)
        elif len(known) != 1 or not _is_entry_of(known[0], data):
            self._lock.put(Entry.of(kind, key, self._source, data, format_of(name).normal))


def _is_entry_of(entry: Entry, data: bytes) -> bool:
    """Line endings, and which lines are stand-ins, differ between checkouts."""
    if is_binary(data) or not entry.hashes:
        return entry.digest == _digest(data)
    old, new = ([hashes_of(line).line for line in read_lines(each)] for each in (entry.text(), data))
    return old == new


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()
