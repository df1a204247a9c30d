"""The journal: one small file that says what is under way, and holds the record to be."""

import os
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from spk_snap.core.errors import BusyError, DamagedError, DecisionNeededError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import command_line
from spk_snap.core.store import codec, deletions, records
from spk_snap.core.store.ids import short
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.reading import names_in, read_if_there

HEARTBEAT_SUFFIX = ".alive"


class Journal(Struct, frozen=True, kw_only=True):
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
    #: What some folders held at the start, in lower case. It shows which new paths a command made.
    names: dict[str, list[str]] = {}

    @property
    def is_open(self) -> bool:
        return self.phase == "running" and not self.owned

    def write(self, layouts: list[Layout]) -> None:
        """The spare's copy comes first: it is what shows that this user wrote the journal."""
        data = codec.seal(codec.encode(self))
        for layout in layouts:
            fs.write_file(layout.journal, data, layout.runtime, label="journal")

    def how_to_end(self) -> str:
        name = short(self.record.id)
        if self.is_open:
            return Hint(f"Transaction {name} is still open. To end it: ", ["commit"], ", or ", ["rollback"])
        return Hint(f"{name} is not finished, so the project may be half changed. To end it: ", ["recover"])

    def still_open(self) -> BusyError:
        label = f": {self.record.message}" if self.record.message else ""
        hint = Hint("End it first: ", ["commit"], ", or ", ["rollback"])
        return BusyError(f"transaction {short(self.record.id)} is open{label}", hint)

    def undecided(self, why: str, *, is_trusted: bool = True) -> DecisionNeededError:
        what = command_line(self.record.command) or self.record.kind
        accept = "To keep the files as they are now"
        if self.phase == "applying" and is_trusted:
            accept = "To finish it, but for the files that changed since"
        return DecisionNeededError(
            f"{short(self.record.id)} ({what}) was interrupted, and is not recovered because {why}",
            Hint(
                "To go back to before it (the files as they are now get saved first): ",
                ["recover", "--rollback"],
                f"\n{accept}: ",
                ["recover", "--accept"],
            ),
        )


class DamagedJournalError(DamagedError):
    def __init__(self, path: str, cause: object) -> None:
        hint = Hint("To discard it and keep the files as they are: ", ["recover", "--accept"])
        super().__init__(f"the journal at {path} cannot be used: {cause}", hint)


def read_journal(layout: Layout) -> Journal | None:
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


def remove_journal(layouts: list[Layout]) -> None:
    for layout in reversed(layouts):
        if os.path.lexists(layout.journal):
            fs.remove_tree(layout.journal, layout.runtime)
        # Also when an interrupted run removed it.
        fs.sync_paths([layout.runtime], "journal removal")


def remove_heartbeats(layout: Layout) -> None:
    for name in names_in(layout.runtime):
        if name.endswith(HEARTBEAT_SUFFIX):
            with suppress(OSError):
                fs.unlink(os.path.join(layout.runtime, name))


class Stray(Struct, frozen=True):
    """A journal that only another spare holds, and that is therefore not trusted.

    The store is gone, and the folder was renamed or made anew, or an overlay copied it up.
    """

    journal: Journal
    spare: Layout

    def bring_into(self, store: Store) -> None:
        """With its history. The spare gets no copy of the journal, which would make it trusted."""
        deletions.note_deleted(store.layouts, deletions.deleted([self.spare]))
        lost = deletions.lost(store.layout, self.spare)
        store.take(self.spare, "packs", lost["packs"])
        self.journal.write([store.layout])
        store.take(self.spare, "records", lost["records"])


def find_stray(spare: Spare, store: Store) -> Stray | None:
    """The newest that is unfinished. It stays where it is when it ends, since two folders may claim it."""
    others = spare.others()
    if not (os.path.isdir(spare.layout.path) and _has_records(store.layout)):
        others += spare.others(moved=True)  # It looks at every project, so only when it may matter.
    found = []
    for other in others:
        with suppress(OSError, DamagedJournalError):
            if (entry := read_journal(other)) and not _has_ended(entry.record.id, store, others):
                found.append(Stray(entry, other))
    return max(found, key=lambda each: each.journal.record.id, default=None)


def _has_ended(ulid: str, store: Store, others: list[Layout]) -> bool:
    elsewhere = any(os.path.exists(other.file("records", ulid)) for other in others)
    return elsewhere or store.has_had_record(ulid) or ulid in deletions.deleted(others)


def _has_records(layout: Layout) -> bool:
    with suppress(OSError), os.scandir(layout.shelf("records")) as entries:
        return any(entries)
    return False
