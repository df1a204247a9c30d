"""A store and its spare, kept in step.

Files enter the store first and leave it last. So whatever only the spare has was lost from the
store, unless someone with another spare removed it, and said so in `deletions`.
"""

import errno
import os
import time

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import codec, deletions, records, trees
from spk_snap.core.store.catalog import Catalog
from spk_snap.core.store.ids import new_id, short
from spk_snap.core.store.layout import SHELVES, TURNS, Layout, Shelf
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.oversize import is_large
from spk_snap.core.store.records import Record, Scope, State
from spk_snap.core.store.spare import Spare
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file


class Store:
    def __init__(self, layout: Layout, spare: Spare | None) -> None:
        self.layout = layout
        self.spare = spare
        self.objects = Objects(layout, spare.layout if spare else None)
        self._catalog: Catalog | None = None
        self._packs_synced = False
        #: The packs that were to be deleted, but that another program has open.
        self.held_packs: dict[str, OSError] = {}

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            self._catalog = Catalog(self.layout, self.record)
        return self._catalog

    @property
    def layouts(self) -> list[Layout]:
        """The spare, if there is one, and then the store. That is the order for removing."""
        return [self.spare.layout, self.layout] if self.spare else [self.layout]

    def close(self) -> None:
        """Let go of files and forget what was read. The store opens them again when it is next used."""
        self.objects.close()
        self._catalog = None

    def record(self, ulid: str) -> Record:
        """Raises FileNotFoundError when it has been deleted."""
        try:
            return read_record(self.layout, ulid)
        except (DamagedError, FileNotFoundError):
            if self.spare and os.path.exists(self.spare.layout.file("records", ulid)):
                return read_record(self.spare.layout, ulid)
            raise

    def has_record(self, ulid: str) -> bool:
        return any(os.path.exists(layout.file("records", ulid)) for layout in self.layouts)

    def has_had_record(self, ulid: str) -> bool:
        """Whether a journal with this id is done, even if someone has deleted its snapshot since."""
        return (
            self.has_record(ulid)
            or ulid in deletions.deleted(self.layouts)
            or ulid in deletions.read(self.layout, deletions.DROPPED)
        )

    def is_outdated(self) -> bool:
        """Whether another process has deleted a record since the catalog was read."""
        return self._catalog is not None and not all(self.has_record(e.id) for e in self._catalog.entries)

    def current_ledger(self) -> bytes:
        holder = self.catalog.ledger_holder()
        return holder.ledger or b"" if holder else b""

    def next_id(self, after: str = "") -> str:
        entries = self.catalog.entries
        return new_id(max(after, entries[-1].id if entries else ""))

    def bring_in_step(self) -> int:
        """Give each side what it lacks. Returns how many files the store lacked."""
        if self.spare is None:
            return 0
        spare = self.spare.layout
        self.layout.declare(spare.capabilities())
        spare.declare(self.layout.capabilities())
        if all(set(os.listdir(self.layout.shelf(s))) == set(os.listdir(spare.shelf(s))) for s in SHELVES):
            return 0
        if gone := deletions.deleted(self.layouts):
            deletions.note_deleted(self.layouts, gone)
            self._remove_records(sorted(gone.intersection(self.layout.ids("records"))))
        lost = deletions.lost(self.layout, spare)
        for shelf in SHELVES:
            self.take(spare, shelf, lost[shelf])
            # An interrupted run may have left names that are not durable. The spare must not get
            # ahead of the store, nor records ahead of packs.
            fs.sync_paths([self.layout.shelf(shelf), spare.shelf(shelf)], "found store files")
            spare.copy_missing(self.layout, shelf, _only_in(self.layout, spare, shelf))
        for shelf in reversed(SHELVES):
            removed = [ulid for ulid in _only_in(spare, self.layout, shelf) if ulid not in lost[shelf]]
            spare.remove(shelf, removed)
            if shelf == "records":
                for ulid in removed:
                    self.spare.forget(ulid)
        return sum(map(len, lost.values()))

    def take(self, source: Layout, shelf: Shelf, ulids: list[str]) -> None:
        """Bring back files that the store has lost. From then on they are not listed as dropped."""
        if ulids:
            self.layout.declare(source.capabilities())
            dropped, back = deletions.read(self.layout, deletions.DROPPED), set(ulids)
            if not back.isdisjoint(dropped):
                still_dropped = [ulid for ulid in dropped if ulid not in back]
                deletions.write(self.layout, deletions.DROPPED, still_dropped)
            self.layout.copy_missing(source, shelf, ulids)
            self.close()

    def rescue_open_packs(self) -> None:
        """With no spare, packs that were deleted while we held them open can still be copied back."""
        for pack in self.objects.stored.packs:
            if not os.path.exists(path := self.layout.file("packs", pack.id)):
                with fs.NewFile(self.layout.runtime) as new:
                    new.copy_from(pack.fd)
                    new.publish(path, label="pack")

    def mirror(self, shelf: Shelf, ulid: str) -> None:
        if self.spare:
            self.spare.layout.copy_missing(self.layout, shelf, [ulid])

    def flush(self) -> None:
        """Make all objects put so far durable, in the store and in the spare."""
        was_synced = self._packs_synced
        self._packs_synced = False  # It stays so if anything below fails.
        for layout in self.layouts:
            layout.declare(self.objects.needs)
        if ulid := self.objects.flush():
            self.mirror("packs", ulid)
        elif not was_synced:
            # An object that was not written again may lie in a pack whose name a failure left unsynced.
            fs.sync_folder(self.layouts[0].shelf("packs"), "found packs")
        self._packs_synced = True

    def publish(self, record: Record) -> None:
        """Write a record, which commits its snapshot. The caller mirrors it."""
        if record.kind == "turn":
            self.objects.needs.add(TURNS)
        self.flush()
        catalog = self.catalog
        if self.spare and record.scope.outside:
            self.spare.trust(record)
        elif self.spare and any(is_large(state.tree) for _, state in record.states()):
            # If this is lost, the tree is only held to the caps for a stranger's.
            self.spare.trust(record, durable=False)
        path = self.layout.file("records", record.id)
        fs.write_file(path, records.encode(record), self.layout.runtime, label="record")
        catalog.add(record)

    def delete_records(self, ulids: list[str], *, by_hand: bool = False) -> bool:
        """Delete snapshots, but keep the bases and conflicts in force.

        Returns False if the deletion could not be listed, so that another spare may bring them back.
        """
        routine = set()
        if not by_hand:
            routine = {
                e.id for e in self.catalog.entries if e.kind == "ledger" or (e.expendable and not e.name)
            }
        holder = self.catalog.ledger_holder()
        if holder and holder.id in ulids:
            older = [e for e in self.catalog.entries if e.ledger is not None and e.id not in ulids]
            if holder.ledger != (older[-1].ledger if older else b""):
                self.keep_ledger(holder.ledger or b"")
        # A journal that a power cut brought back, with its record gone, would be carried out again.
        fs.sync_paths([layout.runtime for layout in self.layouts], "journal removal")
        self._remove_records(ulids)
        deletions.note_dropped(self.layout, [ulid for ulid in ulids if ulid in routine])
        return routine.issuperset(ulids) or deletions.note_deleted(self.layouts, set(ulids) - routine)

    def _remove_records(self, ulids: list[str]) -> None:
        for layout in self.layouts:
            layout.remove("records", ulids)
        if self.spare:
            for ulid in ulids:
                self.spare.forget(ulid)
        self._catalog = None

    def keep_ledger(self, ledger: bytes) -> None:
        """Put a ledger in force by a record that is no snapshot."""
        state, ulid = State(trees.EMPTY, ledger), self.next_id()
        self.publish(
            Record(
                id=ulid,
                kind="ledger",
                outcome="saved",
                time=time.time(),
                scope=Scope({}),
                before=state,
                after=state,
            )
        )
        self.mirror("records", ulid)

    def sync_records(self) -> None:
        """Make sure that what an interrupted run added or deleted will stay so."""
        fs.sync_paths([layout.shelf("records") for layout in self.layouts], "found record")

    def delete_packs(self, ulids: list[str], *, damaged: bool = False) -> None:
        """Another spare keeps its copy of a `damaged` pack, which may be the only whole one."""
        self.objects.close()  # Windows cannot remove an open file.
        for layout in self.layouts:
            layout.remove("packs", ulids, None if damaged else self.held_packs)
            ulids = [ulid for ulid in ulids if ulid not in self.held_packs]
        if not damaged:
            deletions.note_dropped(self.layout, ulids)


def _only_in(one: Layout, other: Layout, shelf: Shelf) -> list[str]:
    return sorted(set(one.ids(shelf)).difference(other.ids(shelf)))


def read_record(layout: Layout, ulid: str) -> Record:
    try:
        record = records.decode(read_file(layout.file("records", ulid), codec.MAX_SEALED))
        if record.id != ulid:
            raise ValueError("it holds another id")
    except ValueError as error:
        raise DamagedError(f"the record of snapshot {short(ulid)} cannot be used: {error}") from error
    except OSError as error:
        if error.errno not in (errno.EIO, errno.EFBIG, errno.EINVAL, errno.ELOOP):
            raise
        raise DamagedError(
            f"the record of snapshot {short(ulid)} cannot be read: {error.strerror}"
        ) from error
    return record
