"""A project opened for reading: its config, store and journal."""

import os
from contextlib import closing, suppress
from functools import cached_property

from msgspec import Struct

from spk_snap.core.errors import DamagedError
from spk_snap.core.repo import folders, journal, owners, strays
from spk_snap.core.repo.journal import DamagedJournalError, Journal
from spk_snap.core.repo.root import store_path
from spk_snap.core.reporter import Reporter
from spk_snap.core.store import deletions, oversize
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.records import Record, Scope
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store
from spk_snap.core.system.fs import nearest_existing
from spk_snap.core.system.places import state_folder
from spk_snap.core.system.reading import ABSENT_MODE_BITS, is_link
from spk_snap.core.worktree.config import Config, load_config
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.scan import Scan, Scanner, carry_modes
from spk_snap.core.worktree.statcache import StatCache


class Handle(Struct, frozen=True):
    """A project that is not opened yet, and who hears about it."""

    root: str
    reporter: Reporter


class Workspace:
    """`busy`: the journal belongs to a process still at work. `recovered`: what was just recovered."""

    def __init__(self, handle: Handle, *, busy: bool = False, recovered: Record | None = None) -> None:
        self.root = handle.root
        self.reporter = handle.reporter
        self.busy = busy
        self.recovered = recovered
        self.spare = Spare(handle.root)
        self.journal: Journal | None = None
        #: Whether this user's state folder says that the journal was written here.
        self.vouched = False
        self.journal_damage: DamagedJournalError | None = None
        #: Set while the journal and its data are only in an earlier folder's spare.
        self.stray: strays.Stray | None = None
        self.store = self._open_store()

    @cached_property
    def config(self) -> Config:
        return load_config(self.root)

    def _open_store(self) -> Store:
        spare = self.spare if os.access(self.spare.layout.path, os.R_OK | os.X_OK) else None
        self.journal_damage = None
        self.journal = self._read_journal(spare.layout) if spare else None
        self.vouched = self.journal is not None
        layout = Layout(self.journal.store if self.journal else store_path(self.root, self.config))
        if self.journal is None and not is_link(layout.path) and not is_link(layout.runtime):
            owners.check_open_to_us(layout)
            self.journal = self._read_journal(layout)
            self._drop_oversized_journal(layout)
        store = Store(layout, spare)
        if self.journal and self.vouched and store.has_had_record(self.journal.record.id):
            # Someone with another state folder may have ended ours, and left one of their own.
            theirs = self._read_journal(layout)
            if theirs and theirs.record.id != self.journal.record.id:
                self.journal, self.vouched = theirs, False
                self._drop_oversized_journal(layout)
        self.stray = None if self.journal or self.journal_damage else strays.find(self.spare, store)
        if self.stray:
            self.journal = self.stray.journal
            store.objects = Objects(layout, self.stray.spare)
        if self.journal:
            self.journal_damage = None
        self.store_path = layout.path
        return store

    def _read_journal(self, layout: Layout) -> Journal | None:
        try:
            return journal.read(layout)
        except DamagedJournalError as error:
            self.journal_damage = error
            return None

    def _drop_oversized_journal(self, layout: Layout) -> None:
        """Every way to end a journal walks its trees, and an unvouched one may be anyone's."""
        if self.journal is None:
            return
        roots = [state.tree for _, state in self.journal.record.states()]
        with closing(Objects(layout)) as objects:
            why = self.excess(objects, [*roots, self.journal.source or roots[0]])
        if why:
            cause = f"it is over the [limits] in {CONFIG_NAME}: {why}"
            self.journal, self.journal_damage = None, DamagedJournalError(layout.journal, cause)

    def excess(self, objects: Objects, roots: list[Node]) -> str | None:
        limits = self.config.limits
        found = (oversize.excess(objects, root, limits.max_files, limits.max_bytes) for root in set(roots))
        return next(filter(None, found), None)

    def close(self) -> None:
        self.store.close()

    def read_from_spare(self) -> None:
        self.store.close()
        self.store = Store(self.spare.layout, None)

    def why_read_only(self) -> str | None:
        """Why no snapshot can be stored, and so no file changed."""
        if self.config.read_only:
            return f"read_only = true in {CONFIG_NAME}"
        folder = nearest_existing(self.store.layout.runtime)
        return None if os.access(folder, os.W_OK) else f"{folder} cannot be written"

    def is_store_gone(self) -> bool:
        spare = self.store.spare
        if spare is None or self.store.layout.ids("records"):
            return False
        return bool(deletions.lost(self.store.layout, spare.layout)["records"])

    def has_store(self) -> bool:
        in_spare = self.stray is not None or (self.store.spare is not None and self.spare.in_use())
        return in_spare or os.path.isdir(self.store.layout.path)

    def check_store(self) -> None:
        """Refuse a store that is unsafe to use, or is another project's."""
        folders.check(self.store.layout, self.root)

    def has_journal_file(self) -> bool:
        return any(os.path.lexists(layout.journal) for layout in self.store.layouts)

    def cover(self, scope: Scope) -> Coverage:
        return Coverage(self.root, scope, [self.store_path, state_folder()])

    def look(self, cover: Coverage, objects: ObjectStore, *, new: bool = False, partly: bool = False) -> Scan:
        """Scan without writing anything."""
        limits = self.config.limits if new else None
        scanner = Scanner(cover, objects, StatCache(self.store.layout), self.reporter, limits=limits)
        return self._with_known_modes(scanner.run(join_links=new, partly=partly), objects)

    def _with_known_modes(self, scan: Scan, objects: ObjectStore) -> Scan:
        """The permissions that this system lacks stay as the history last had them."""
        with suppress(DamagedError, FileNotFoundError):
            if ABSENT_MODE_BITS and (record := self._newest_whole_record()):
                scan.tree = carry_modes(objects, scan.tree, record.latest.tree)
        return scan

    def _newest_whole_record(self) -> Record | None:
        if self.journal:
            return self.journal.record
        newest = next(
            (e for e in reversed(self.store.catalog.entries) if not e.partial and e.kind != "ledger"), None
        )
        return self.store.record(newest.id) if newest else None
