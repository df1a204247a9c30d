"""A project at work: its root, config, lock, journal and store."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from typing import Self

from spk_snap.core import store_folders
from spk_snap.core.errors import (
    BusyError,
    DamagedError,
    RefusedError,
    SpkSnapError,
    StorageError,
    UnchangeableError,
    explain,
)
from spk_snap.core.hints import Hint
from spk_snap.core.history import History, over_limits
from spk_snap.core.journal import (
    DamagedJournalError,
    Journal,
    Stray,
    find_stray,
    read_journal,
    remove_heartbeats,
    remove_journal,
)
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.reconciled import Reconciled, as_written
from spk_snap.core.reporter import Reporter, command_line, count
from spk_snap.core.selection import Selection
from spk_snap.core.store import deletions, trees
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.records import Record, Scope
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store
from spk_snap.core.store.trees import Difference
from spk_snap.core.store_folders import store_path
from spk_snap.core.system import fs, locks
from spk_snap.core.system.fs import nearest_existing
from spk_snap.core.system.places import project_state_folder, state_folder
from spk_snap.core.system.reading import ABSENT_MODE_BITS, is_link
from spk_snap.core.worktree.config import Config, configured, load_config
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.scan import Scan, Scanner, carry_modes
from spk_snap.core.worktree.statcache import StatCache
from spk_snap.core.worktree.withheld import Ban

#: Before a command runs, this much of the store is read back.
_READ_BACK_BYTES = 32 << 20
#: A reader that looks into a journal holds the lock for an instant, so a writer tries a few times.
_PAUSES_BEFORE_LOCKING = (0, 0.02, 0.05)


class Workspace:
    """Making one reads nothing. Use it through `opening.opened`, which also recovers from a crash.

    Until it is locked and opened for writing, it is a dry run: new objects stay in memory, and a
    transaction only gives its plan.
    """

    store: Store
    spare: Spare
    #: The store's objects, with the new ones of a dry run.
    in_memory: MemoryObjects

    def __init__(self, root: str, reporter: Reporter | None = None) -> None:
        self.root = root
        self.reporter = reporter or Reporter()
        self.journal: Journal | None = None
        self.journal_damage: DamagedJournalError | None = None
        #: Whether this user's state folder shows that the journal was written here.
        self.trusts_journal = False
        #: Set while the journal and its data are only in the spare of an earlier folder.
        self.stray: Stray | None = None
        #: Whether the journal belongs to a process that is still at work.
        self.busy = False
        #: The record that recovery finished when this was opened.
        self.recovered: Record | None = None
        self.is_locked = self.is_writable = self._is_loaded = False
        self._holder = ""
        self._locks = ExitStack()
        self._cache: StatCache | None = None
        self._cover: Coverage | None = None
        self._known: trees.Known = {}
        self._steps: dict[tuple[bytes, bytes], list[Difference]] = {}

    # What a subclass knows better. The core knows no kit, and accepts whatever a command wrote.

    def scope(self, command: Sequence[str] = ()) -> Scope:
        """What to protect while `command` runs."""
        return configured(
            Scope({".specify": "merge", ".specify/memory": "keep", CONFIG_NAME: "keep"}), self.config
        )

    def claimed_paths(self, cover: Coverage, command: Sequence[str] = ()) -> list[str]:
        """The paths beyond `cover` that an installer has written, or that `command` will."""
        return []

    def arrivals(self, since: Scope) -> list[str]:
        """The paths of today's scope that `since` lacks only because they were not there yet."""
        return []

    def find_bans(self) -> list[Ban]:
        """What is never saved, restored or read out."""
        return []

    def left_out(self) -> list[str]:
        """In words, what is not saved although the user may expect it to be."""
        return []

    def reconcile(self, record: Record, raw: Scan, command: Sequence[str]) -> Reconciled:
        """The state to commit, now that `command` has turned `record.before` into `raw`."""
        return as_written(record.before, raw.tree)

    def locked_by(self) -> str | None:
        """What forbids installers to change the project, in words."""
        return f"locked = true in {CONFIG_NAME}" if self.config.locked else None

    def is_bookkeeping(self, path: str) -> bool:
        """Whether the file is one of an installer's own records."""
        return False

    def is_instructions(self, path: str) -> bool:
        """Whether an agent reads the file at the start of each session."""
        return False

    def is_shipped(self, path: str) -> bool:
        """Whether an installer, and not the user, wrote the file."""
        return False

    def is_empty_form(self, cover: Coverage, path: str, node: Node) -> bool:
        """Whether this version of a memory file is still what an installer left for the user to fill in."""
        return False

    def holds_hook(self, path: str, read: Callable[[], bytes]) -> bool:
        """Whether this version of the file makes an agent call us."""
        return False

    def merge_file(self, path: str, base: Node, ours: Node, theirs: Node) -> Node | None:
        """The file with both sides' changes, if they merge cleanly."""
        return None

    def has_prompt_hook(self) -> bool:
        return False

    # Opening and closing.

    def __enter__(self) -> Self:
        self.busy, self.recovered = False, None
        return self

    def __exit__(self, _type: object, cause: BaseException | None, _traceback: object) -> None:
        """No error leaves the block without a message and a hint."""
        try:
            if isinstance(cause, OSError | MemoryError | SpkSnapError):
                error = self._explain(cause)
                if error is not cause:
                    raise error from cause
        finally:
            self.close()

    def _explain(self, cause: OSError | MemoryError | SpkSnapError) -> SpkSnapError:
        if isinstance(cause, MemoryError) and not self.is_locked:
            hint = "If this store came from someone else, delete that snapshot."
            return DamagedError("a snapshot is too large to handle in the memory there is", hint)
        error = explain(cause)
        stopped_midway = isinstance(cause, OSError | MemoryError | StorageError | DamagedError)
        if self.is_locked and self.journal and stopped_midway and not isinstance(error, UnchangeableError):
            error.hint += "\n" + self.journal.how_to_end()
        return error

    def close(self) -> None:
        self.reporter.pulse(is_over=True)
        if self._is_loaded:
            self.store.close()
        self._locks.close()
        self.is_locked = self.is_writable = self._is_loaded = False

    def try_lock(self, holder: str = "") -> bool:
        """`holder` is the command that a second writer is told about. Call `load` afterwards."""
        with ExitStack() as held:
            for root in filter(None, (self.root, store_folders.shared_root(self.root))):
                lock = locks.lock_project(root, project_state_folder(root))
                if lock is None:
                    return False
                held.callback(lock.release)
            self._locks, self._holder, self.is_locked = held.pop_all(), holder, True
        return True

    def lock(self, holder: str) -> None:
        """Take the lock and load the project, or raise BusyError."""
        for pause in _PAUSES_BEFORE_LOCKING:
            time.sleep(pause)
            if self.try_lock(holder):
                self.load()
                return
        self.load()
        other = self.spare.holder() or command_line(self.journal.record.command if self.journal else [])
        message = "another spk-snap is changing this project" + (f": {other}" if other else "")
        hint = "Wait until it ends (after Ctrl-Z: fg). A wrapped command cannot write with spk-snap itself."
        raise BusyError(message, hint)

    @cached_property
    def config(self) -> Config:
        """Read late, since recovery must work when a command has broken the file."""
        return load_config(self.root)

    @cached_property
    def bans(self) -> list[Ban]:
        return self.find_bans()

    def _forget_bans(self) -> None:
        vars(self).pop("bans", None)
        self._cover = None

    def load(self) -> None:
        """Read the journal and find the store, forgetting whatever was read before."""
        if self._is_loaded:
            self.store.close()
        vars(self).pop("config", None)
        self._forget_bans()
        self._cache, self.is_writable, self.journal_damage = None, False, None
        self._known, self._steps = {}, {}
        self.spare = Spare(self.root)
        spare = self.spare if os.access(self.spare.layout.path, os.R_OK | os.X_OK) else None
        self.journal = self._read_journal(spare.layout) if spare else None
        self.trusts_journal = self.journal is not None
        layout = Layout(self.journal.store if self.journal else store_path(self.root, self.config))
        self.store_path = layout.path
        store = Store(layout, spare)
        if self.journal is None and not is_link(layout.path) and not is_link(layout.runtime):
            store_folders.check_open_to_us(layout)
            self._take_untrusted_journal(self._read_journal(layout), layout)
        elif self.journal and store.has_had_record(self.journal.record.id):
            # Someone with another state folder may have ended ours, and left one of their own.
            theirs = self._read_journal(layout)
            if theirs and theirs.record.id != self.journal.record.id:
                self._take_untrusted_journal(theirs, layout)
        self.stray = None if self.journal or self.journal_damage else find_stray(self.spare, store)
        if self.stray:
            self.journal = self.stray.journal
            store.objects = Objects(layout, self.stray.spare)
        if self.journal:
            self.journal_damage = None
        self._use(store)

    def _use(self, store: Store) -> None:
        self.store, self.in_memory, self._is_loaded = store, MemoryObjects(store.objects), True
        store.objects.pulse = self.reporter.pulse

    def _read_journal(self, layout: Layout) -> Journal | None:
        try:
            return read_journal(layout)
        except DamagedJournalError as error:
            self.journal_damage = error
            return None

    def _take_untrusted_journal(self, found: Journal | None, layout: Layout) -> None:
        """It may be anyone's, and every way to end it walks its trees, so it must keep to the limits."""
        self.journal, self.trusts_journal = found, False
        if found is None:
            return
        roots = [state.tree for _, state in found.record.states()]
        with closing(Objects(layout)) as objects:
            why = over_limits(objects, [*roots, found.source or roots[0]], self.config.limits)
        if why:
            cause = f"it is over the [limits] in {CONFIG_NAME}: {why}"
            self.journal, self.journal_damage = None, DamagedJournalError(layout.journal, cause)

    # The store.

    @property
    def history(self) -> History:
        return History(self.store, self.spare, self.reporter, lambda: self.config.limits, self.cover)

    @property
    def objects(self) -> ObjectStore:
        return self.store.objects if self.is_writable else self.in_memory

    @contextmanager
    def dry(self) -> Iterator[None]:
        """Work as a dry run for a while, even with the lock held."""
        was_writable, self.is_writable = self.is_writable, False
        try:
            yield
        finally:
            self.is_writable = was_writable

    def has_store(self) -> bool:
        in_spare = self.stray is not None or (self.store.spare is not None and self.spare.in_use())
        return in_spare or os.path.isdir(self.store.layout.path)

    def is_store_gone(self) -> bool:
        spare = self.store.spare
        if spare is None or self.store.layout.ids("records"):
            return False
        return bool(deletions.lost(self.store.layout, spare.layout)["records"])

    def read_from_spare(self) -> None:
        self.store.close()
        self._use(Store(self.spare.layout, None))

    def check_store(self) -> None:
        """Refuse a store that is unsafe to use, or is another project's."""
        store_folders.check(self.store.layout, self.root)

    def why_read_only(self) -> str | None:
        """Why no snapshot can be stored, and so no file changed."""
        if self.config.read_only:
            return f"read_only = true in {CONFIG_NAME}"
        folder = nearest_existing(self.store.layout.runtime)
        return None if os.access(folder, os.W_OK) else f"{folder} cannot be written"

    def check_allowed(self, *, to_install: bool = False) -> None:
        if self.config.read_only:
            hint = f"Commands that read still work. To write, set read_only = false in {CONFIG_NAME}."
            raise RefusedError(f"this project is read-only (read_only = true in {CONFIG_NAME})", hint)
        if to_install and (lock := self.locked_by()):
            hint = "To let commands change it, remove that lock."
            raise RefusedError(f"this project is locked ({lock})", hint)

    def open_for_writing(self) -> None:
        """Make the store and the spare if need be, and bring the two in step."""
        assert self.is_locked
        if self.is_writable:
            return
        layout = self.store.layout
        if self.trusts_journal:
            store_folders.clear_way(layout, self.root, self.reporter)
        self.check_store()
        store_folders.check_writable(layout)
        self.store.close()
        self._use(Store(layout, store_folders.writable_spare(self.spare, self._holder, self.reporter)))
        if self.stray:
            store_folders.build(layout, self.root)
            self.stray.bring_into(self.store)
            self.stray = None
        self._rebuild_store()
        for each in self.store.layouts:
            fs.sweep(each.runtime)
            if self.journal is None:
                remove_heartbeats(each)
        self.is_writable = True

    def _rebuild_store(self, *, quietly: bool = False) -> None:
        store_folders.build(self.store.layout, self.root)
        if (lost := self.store.bring_in_step()) and not quietly:
            self.reporter.notice(f"the store lacked {count(lost, 'file')}, now taken from the spare copy")

    def reopen_after_command(self, *, quietly: bool = False) -> None:
        """A command may have removed or replaced the store, or written a login."""
        self._forget_bans()
        if self.store.objects.has_unflushed:
            self.cache.clear()
        store_folders.clear_way(self.store.layout, self.root, self.reporter)
        self._rebuild_store(quietly=quietly)
        if self.store.spare is None:
            self.store.rescue_open_packs()
        self.store.objects.close()
        self.cache.revalidate()

    def read_back_packs(self) -> None:
        """Look for silent decay. A scan skips unchanged files, so a rollback could need a decayed copy."""
        budget = _READ_BACK_BYTES
        for pack in sorted(self.store.objects.stored.packs, key=lambda pack: pack.size):
            budget -= pack.size
            if budget >= 0 and not pack.is_whole():
                self.cache.clear()
                self.reporter.notice(
                    Hint("the store has a damaged pack. To mend it: ", ["verify", "--repair"])
                )
                return

    def flush(self) -> None:
        """Make every object that was put so far durable."""
        if self._cache:
            self._cache.revalidate()
        try:
            self.store.flush()
        except BaseException:
            self.cache.clear()  # It refers to objects that are now lost.
            raise
        if self._cache:
            self._cache.rely_on_current_packs()

    # The journal.

    def write_journal(self, entry: Journal) -> None:
        """All that a journal refers to is durable before it is."""
        self.flush()
        earlier = self.journal, self.trusts_journal
        self.journal, self.trusts_journal = entry, self.store.spare is not None
        try:
            entry.write(self.store.layouts)
        except OSError:
            # What we do and say next must follow the copy that recovery would read.
            with suppress(OSError, DamagedJournalError):
                if read_journal(self.store.layouts[0]) != entry:
                    self.journal, self.trusts_journal = earlier
            raise

    def clear_journal(self) -> None:
        remove_journal(self.store.layouts)
        self.journal = self.journal_damage = None
        for layout in self.store.layouts:
            remove_heartbeats(layout)

    # The project's files.

    @property
    def cache(self) -> StatCache:
        if self._cache is None:
            self._cache = StatCache(self.store.layout)
        return self._cache

    def cover(self, scope: Scope) -> Coverage:
        if self._cover is None or self._cover.scope != scope:
            self._cover = Coverage(self.root, scope, [self.store_path, state_folder()], self.bans)
        return self._cover

    def scan(
        self, cover: Coverage, *, new: bool = False, since: int | None = None, partly: bool = False
    ) -> Scan:
        """Scan into `objects`. A `new` snapshot is held to the limits, and its scope grows by link targets.

        Any other scan saves what is about to be replaced, so no limit stops it. `partly` goes on past
        what cannot be saved.
        """
        if not self.is_writable:
            return self.look(cover, new=new, partly=partly)
        limits, clock = self.config.limits if new else None, self.cache.read_clock()
        scanner = Scanner(
            cover, self.objects, self.cache, self.reporter, clock, limits=limits, since=since, unlock=not new
        )
        return self._finished(scanner.run(join_links=new, partly=partly), self.objects)

    def look(self, cover: Coverage, *, new: bool = False, partly: bool = False) -> Scan:
        """Scan into `in_memory`, even with the lock held. It leaves the stat cache as it is."""
        limits, objects = self.config.limits if new else None, self.in_memory
        with objects.scanning():
            scanner = Scanner(cover, objects, StatCache(self.store.layout), self.reporter, limits=limits)
            scan = scanner.run(join_links=new, partly=partly)
        objects.read_on_demand(scan)
        return self._finished(scan, objects)

    def compare(self, old: Node, new: Node, selection: Selection | None = None) -> list[Difference]:
        """Each path that differs. With a selection, the folders that it does not visit are not read.

        One command often asks about a pair more than once, so the answers are kept.
        """
        if selection:
            return list(trees.compare(self.in_memory, old, new, enter=selection.visits, known=self._known))
        if (old.ref, new.ref) not in self._steps:
            if backwards := self._steps.get((new.ref, old.ref)):
                steps = [Difference(step.path, step.new, step.old) for step in backwards]
            else:
                steps = list(trees.compare(self.in_memory, old, new, known=self._known))
            self._steps[old.ref, new.ref] = steps
        return list(self._steps[old.ref, new.ref])

    def _finished(self, scan: Scan, objects: ObjectStore) -> Scan:
        """The permissions that this system lacks stay as the history last had them."""
        self._known |= scan.changed_entries
        if not ABSENT_MODE_BITS:
            return scan
        with suppress(DamagedError, FileNotFoundError):
            record = self.journal.record if self.journal else self.history.newest_whole()
            if record:
                scan.tree = carry_modes(objects, scan.tree, record.latest.tree)
        return scan
