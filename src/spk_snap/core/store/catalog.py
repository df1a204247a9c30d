"""The catalog: a cached line for each record, so that a long history costs one read."""

import os
from collections.abc import Callable
from contextlib import suppress

import msgspec

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import codec
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.records import Loss, Record
from spk_snap.core.system import fs
from spk_snap.core.system.places import folder_identity
from spk_snap.core.system.reading import read_file

# Reading a few records is cheaper than writing the catalog every time.
_SAVE_AFTER = 4


class Entry(msgspec.Struct, frozen=True, array_like=True):
    id: str
    kind: str
    time: float
    name: str | None
    aborted: bool
    #: Whether it changed anything that `undo` could reverse.
    changed: bool
    #: Whether it is not a picture of this whole project: limited to some paths, or imported.
    partial: bool
    expendable: bool
    reverses: str | None
    #: The ledger that it left in force. None for a snapshot that changes nothing.
    ledger: bytes | None
    #: The id of the turn that it is a step of.
    turn: str | None
    is_prompt: bool
    losses: list[Loss] | None


def summarize(record: Record) -> Entry:
    changed = record.after is not None and record.after.tree != record.replaced.tree
    return Entry(
        record.id,
        record.kind,
        record.time,
        record.name,
        record.aborted,
        not record.imported
        and (changed or (record.kind != "transaction" and record.latest != record.before)),
        bool(record.paths) or record.imported,
        record.expendable,
        record.target if record.kind in ("rollback", "undo") else None,
        record.after.ledger if record.after and not record.imported else None,
        record.turn.id if record.turn else None,
        record.kind in ("hook", "turn") and not (record.mid_turn or record.imported),
        record.losses,
    )


class Catalog:
    def __init__(self, layout: Layout, read_record: Callable[[str], Record]) -> None:
        self._layout = layout
        self._path = os.path.join(layout.derived, "catalog")
        self.entries: list[Entry] = []
        self.unreadable: list[str] = []
        self._unsaved = 0
        cached = self._load()
        for ulid in layout.ids("records"):
            if entry := cached.get(ulid):
                self.entries.append(entry)
                continue
            try:
                self.add(read_record(ulid))
            except FileNotFoundError:
                continue
            except DamagedError:
                self.unreadable.append(ulid)

    def _load(self) -> dict[str, Entry]:
        with suppress(OSError, ValueError):
            body = codec.unseal(read_file(self._path, codec.MAX_SEALED), copies=1)
            home, entries = codec.decode(body, tuple[str, list[Entry]])
            # One that came with a clone or a copy may say anything about the records.
            if home == folder_identity(self._layout.path):
                return {entry.id: entry for entry in entries}
        return {}

    def add(self, record: Record) -> None:
        self.entries.append(summarize(record))
        if len(self.entries) > 1 and self.entries[-2].id > record.id:
            self.entries.sort(key=lambda entry: entry.id)
        self._unsaved += 1

    def save(self) -> None:
        if self._unsaved >= _SAVE_AFTER:
            with suppress(OSError):
                data = codec.seal(codec.encode((folder_identity(self._layout.path), self.entries)), copies=1)
                fs.write_file(self._path, data, self._layout.runtime, durable=False)
                self._unsaved = 0

    def ledger_holder(self) -> Entry | None:
        """The record whose bases and conflicts are in force."""
        return next((entry for entry in reversed(self.entries) if entry.ledger is not None), None)
