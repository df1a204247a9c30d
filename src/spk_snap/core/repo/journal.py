"""The journal: one small file that says what is under way, and holds the record to be."""

import os
from typing import Literal

import msgspec

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import codec, records
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_if_there


class Journal(msgspec.Struct, frozen=True, kw_only=True):
    phase: Literal["running", "applying"]
    record: Record
    #: The store's folder, so that recovery needs no config: the command may have broken it.
    store: str
    #: False after `begin`, which has no process and so is never taken for a crash.
    owned: bool = True
    #: When it began, in nanoseconds by the file system's clock.
    since: int = 0
    #: The topmost protected paths that existed then.
    present: list[str] = []
    #: In `applying`, the tree that the plan starts from.
    source: Node | None = None

    @property
    def is_open(self) -> bool:
        return self.phase == "running" and not self.owned


class DamagedJournalError(DamagedError):
    def __init__(self, path: str, cause: object) -> None:
        hint = "To discard it and keep the files as they are: spk-snap recover --accept"
        super().__init__(f"the journal at {path} cannot be used: {cause}", hint)


def read(layout: Layout) -> Journal | None:
    try:
        data = read_if_there(layout.journal, codec.MAX_SEALED)
        if data is None:
            return None
        journal = codec.decode(codec.unseal(data), Journal)
        records.check(journal.record)
        record, source = journal.record, journal.source
        if record.kind == "ledger":
            raise ValueError("it holds no snapshot")
        if (source and not (source.is_valid() and source.is_folder)) or (
            journal.phase == "applying" and not (source and record.after)
        ):
            raise ValueError("it has no plan")
    except PermissionError:
        raise
    except (OSError, ValueError) as error:
        raise DamagedJournalError(layout.journal, error) from error
    return journal


def write(layouts: list[Layout], journal: Journal) -> None:
    """The spare's copy comes first: it is what vouches that this user wrote the journal."""
    data = codec.seal(codec.encode(journal))
    for layout in layouts:
        fs.write_file(layout.journal, data, layout.runtime, label="journal")


def clear(layouts: list[Layout]) -> None:
    for layout in reversed(layouts):
        if os.path.lexists(layout.journal):
            fs.remove_tree(layout.journal, layout.runtime)
        # Also when an interrupted run removed it.
        fs.sync_paths([layout.runtime], "journal removal")
