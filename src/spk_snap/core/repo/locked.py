"""A project opened for writing. Only this may change the store, the journal or a protected file."""

import time
from contextlib import ExitStack, closing, suppress

from spk_snap.core.errors import BusyError
from spk_snap.core.repo import folders, heartbeat, journal, strays
from spk_snap.core.repo.journal import DamagedJournalError, Journal
from spk_snap.core.reporter import command_line, count
from spk_snap.core.store.records import Record
from spk_snap.core.store.repack import merge_small_packs
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs, locks
from spk_snap.core.system.places import project_state_folder
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.scan import Scan, Scanner
from spk_snap.core.worktree.statcache import StatCache

# Read back this much of the store before a command runs; past it, trust the packs' stats.
_AUDIT_BYTES = 32 << 20


class LockedRepo(Workspace):
    def __init__(self, handle: Handle, held: ExitStack) -> None:
        self._held = held
        self._cache: StatCache | None = None
        self._writable = False
        try:
            super().__init__(handle)
        except BaseException:
            held.close()
            raise

    @classmethod
    def if_free(cls, handle: Handle) -> "LockedRepo | None":
        with ExitStack() as held:
            for root in filter(None, (handle.root, folders.shared_root(handle.root))):
                if (lock := locks.lock_project(root, project_state_folder(root))) is None:
                    return None
                held.callback(lock.release)
            return cls(handle, held.pop_all())

    @classmethod
    def acquire(cls, handle: Handle) -> "LockedRepo":
        # A reader that looks into a journal holds the lock for an instant.
        for pause in (0, 0.02, 0.05):
            time.sleep(pause)
            if workspace := cls.if_free(handle):
                return workspace
        with closing(Workspace(handle)) as other:
            holder = other.spare.holder() or command_line(
                other.journal.record.command if other.journal else []
            )
        message = f"another spk-snap is changing this project{f': {holder}' if holder else ''}"
        hint = "Wait until it ends (after Ctrl-Z: fg). A wrapped command cannot write with spk-snap itself."
        raise BusyError(message, hint)

    def close(self) -> None:
        super().close()
        self._held.close()

    def reload(self, *, recovered: Record | None = None) -> None:
        """Look at the config, journal and store afresh."""
        self.store.close()
        vars(self).pop("config", None)
        self._cache, self._writable, self.recovered = None, False, recovered
        self.store = self._open_store()

    def open_for_writing(self, holder: str) -> None:
        """With the lock held: make the store and spare if need be, and bring the two in step."""
        if self._writable:
            return
        layout = self.store.layout
        if self.vouched:
            folders.clear_way(self.store.layout, self.root, self.reporter)
        self.check_store()
        folders.check_writable(layout)
        self.store.close()
        self.store = Store(layout, folders.writable_spare(self.spare, holder, self.reporter))
        if self.stray:
            folders.build(layout, self.root)
            strays.adopt(self.stray, self.store)
            self.stray = None
        self._rebuild_store()
        for each in self.store.layouts:
            fs.sweep(each.runtime)
            if self.journal is None:
                heartbeat.sweep(each)
        self._writable = True

    def _rebuild_store(self, *, quietly: bool = False) -> None:
        folders.build(self.store.layout, self.root)
        if (lost := self.store.bring_in_step()) and not quietly:
            self.reporter.notice(f"the store lacked {count(lost, 'file')}, now taken from the spare copy")

    def reclaim_store(self, *, quietly: bool = False) -> None:
        """After a command has had the run of the project: it may have removed or replaced the store."""
        if self.store.objects.has_unflushed:
            self.cache.clear()
        folders.clear_way(self.store.layout, self.root, self.reporter)
        self._rebuild_store(quietly=quietly)
        if self.store.spare is None:
            self.store.rescue_open_packs()
        self.store.objects.close()
        self.cache.revalidate()

    @property
    def cache(self) -> StatCache:
        if self._cache is None:
            self._cache = StatCache(self.store.layout)
        return self._cache

    def audit_packs(self) -> None:
        """A rollback depends on stored copies that the cache would let us skip. Look for silent decay."""
        budget = _AUDIT_BYTES
        for pack in sorted(self.store.objects.stored.packs, key=lambda pack: pack.size):
            budget -= pack.size
            if budget >= 0 and not pack.is_whole():
                self.cache.clear()
                self.reporter.notice("the store has a damaged pack. To mend it: spk-snap verify --repair")
                return

    def scan(
        self, cover: Coverage, *, new: bool = False, since: int | None = None, partly: bool = False
    ) -> Scan:
        """Scan into the store. A `new` snapshot is held to the limits, and its scope grows by link targets.

        Any other scan saves what is about to be replaced, so no limit stops it. `partly` goes on past
        what cannot be saved.
        """
        limits = self.config.limits if new else None
        objects, clock = self.store.objects, self.cache.read_clock()
        scanner = Scanner(
            cover, objects, self.cache, self.reporter, clock, limits=limits, since=since, unlock=not new
        )
        return self._with_known_modes(scanner.run(join_links=new, partly=partly), self.store.objects)

    def flush(self) -> None:
        if self._cache:
            self._cache.revalidate()
        try:
            self.store.flush()
        except BaseException:
            self.cache.clear()  # It refers to objects that are now lost.
            raise
        if self._cache:
            self._cache.rely_on_current_packs()

    def write_journal(self, entry: Journal) -> None:
        """All that a journal refers to is durable before it is."""
        self.flush()
        earlier = self.journal, self.vouched
        self.journal, self.vouched = entry, self.store.spare is not None
        try:
            journal.write(self.store.layouts, entry)
        except OSError:
            # What we do and say next must follow the copy that recovery would read.
            with suppress(OSError, DamagedJournalError):
                if journal.read(self.store.layouts[0]) != entry:
                    self.journal, self.vouched = earlier
            raise

    def clear_journal(self) -> None:
        journal.clear(self.store.layouts)
        self.journal = self.journal_damage = None
        for layout in self.store.layouts:
            heartbeat.sweep(layout)

    def save_caches(self) -> None:
        self.flush()
        with suppress(OSError):  # Only speed depends on any of this.
            if merge_small_packs(self.store) and self._cache:
                self._cache.rely_on_current_packs(changed=True)
            if self._cache:
                self._cache.save()
            self.store.catalog.save()
