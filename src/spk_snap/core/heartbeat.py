"""Telling a command's work from what someone did while its transaction stood still.

That later work, after a crash or during a Ctrl-Z, is never reverted unasked.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from spk_snap.core.journal import HEARTBEAT_SUFFIX, Journal
from spk_snap.core.reporter import some
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.trees import Difference, parents
from spk_snap.core.system import fs, locks, signals
from spk_snap.core.system.reading import changed_at, lstat_if_there
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.survey import survey

_EVERY_SECONDS = 2.0


class Heartbeat:
    """A file whose time says when we last ran, and whose lock says whether the command still does."""

    def __init__(self, layout: Layout, ulid: str) -> None:
        # Named for its transaction: a daemon that an earlier command left holds only the old file.
        self._path = os.path.join(layout.runtime, ulid + HEARTBEAT_SUFFIX)
        self._lock: locks.Lock | None = None
        #: Whether a command is known to have left something running. Windows passes on no lock.
        self.outlived = False
        self._due = time.monotonic() + _EVERY_SECONDS

    def start(self) -> int:
        """Returns the time, by the clock that stamps files."""
        fd = fs.create(self._path)
        since = os.fstat(fd).st_mtime_ns
        with suppress(OSError):
            self._lock = locks.try_lock(fd)
        return since

    @property
    def fd(self) -> int | None:
        """For the command to inherit."""
        return self._lock.fd if self._lock else None

    def tick(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _EVERY_SECONDS
            self.beat()

    def beat(self) -> None:
        with suppress(OSError):  # Without it, recovery asks where it could have acted.
            if not os.path.lexists(self._path):
                os.close(fs.create(self._path))
            fs.touch(self._path)
            fs.sync_paths([self._path], "heartbeat")

    @contextmanager
    def in_background(self) -> Iterator[None]:
        import threading

        done = threading.Event()

        def keep_beating() -> None:
            while not done.wait(_EVERY_SECONDS):
                self.beat()

        thread = threading.Thread(target=keep_beating, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def last(self) -> int:
        info = lstat_if_there(self._path)
        return info.st_mtime_ns if info else 0

    def release(self) -> None:
        if self._lock:
            self._lock.release()

    def is_held(self) -> bool:
        """After `release`: whether the command, or something it started, still runs."""
        return self.outlived or locks.is_locked(self._path)


# How long after our last sign of life a change may still be the command's.
_AFTER_CTRL_Z = 100_000_000
_AFTER_A_BEAT = 2_500_000_000


def changed_between(cover: Coverage, present: list[str], start: int, end: float = float("inf")) -> set[str]:
    """The protected files and folders that last changed then. `present` are the topmost that existed."""
    late = {path for path, info in survey(cover) if start < changed_at(info) <= end}
    for path in present:
        # A removal shows only in the folder that is left.
        if cover.is_under_root(path) and not os.path.lexists(place := cover.place(path)):
            while (info := lstat_if_there(place)) is None:
                place = os.path.dirname(place)
            if start < changed_at(info) <= end:
                late.add(path)
    return late


def files_in_words(paths: set[str]) -> str:
    folders = {parent for path in paths for parent in parents(path)}
    return some(sorted(shown(path) for path in paths - folders))


def suspension_mark(layout: Layout, ulid: str) -> Heartbeat:
    """A marker file, touched if files changed during Ctrl-Z, so that recovery knows of it after a crash."""
    return Heartbeat(layout, f"{ulid}-suspended")


class Watch(Heartbeat):
    """A heartbeat that also notes what changes while we are stopped, from `start` to `release`."""

    def __init__(self, layout: Layout, cover: Coverage, journal: Journal) -> None:
        super().__init__(layout, journal.record.id)
        self._mark = suspension_mark(layout, journal.record.id)
        self._cover, self._journal = cover, journal
        self._late: set[str] = set()
        self._at_stake: set[str] = set()
        self._end_watching: Callable[[], None] = lambda: None

    def start(self) -> int:
        since = super().start()
        self._end_watching = signals.watch(self._resumed)
        return since

    def release(self) -> None:
        self._end_watching()
        super().release()

    def _resumed(self, stopped_at: int | None) -> None:
        with suppress(OSError):  # This runs in a signal handler.
            self.note_work_since(stopped_at + _AFTER_CTRL_Z if stopped_at else self.last() + _AFTER_A_BEAT)

    def note_work_since(self, start: int) -> None:
        """From `start` until now, neither we nor the command wrote."""
        now = time.time_ns()
        if start < now and (late := changed_between(self._cover, self._journal.present, start, now)):
            self._late |= late
            self._mark.beat()

    def ask_before(self, plan: Iterable[Difference]) -> None:
        """Leave it to recovery, if the plan or an earlier one would revert such work."""
        late = self._late
        for step in plan if late else ():
            if step.path in late or (step.old is None and not late.isdisjoint(parents(step.path))):
                self._at_stake.add(step.path)
        if self._at_stake:
            raise self._journal.undecided(
                f"files changed while it was suspended: {files_in_words(self._at_stake)}"
            )
