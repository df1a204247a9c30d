"""The heartbeat: a file whose time says when we last ran, and whose lock says if the command still does."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spk_snap.core.store.layout import Layout
from spk_snap.core.system import fs, locks
from spk_snap.core.system.reading import lstat_if_there, names_in

_EVERY_SECONDS = 2.0
_SUFFIX = ".alive"


class Heartbeat:
    def __init__(self, layout: Layout, ulid: str) -> None:
        # Named for its transaction: a daemon that an earlier command left holds only the old file.
        self._path = os.path.join(layout.runtime, ulid + _SUFFIX)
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


def sweep(layout: Layout) -> None:
    for name in names_in(layout.runtime):
        if name.endswith(_SUFFIX):
            with suppress(OSError):
                fs.unlink(os.path.join(layout.runtime, name))
