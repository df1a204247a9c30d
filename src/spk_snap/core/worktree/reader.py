"""Reading one file into the store, for a scan."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter

from spk_snap.core.errors import SpkSnapError, StorageError
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system import fs, locks
from spk_snap.core.system.reading import lstat_if_there, open_quietly, pieces
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.statcache import Clock
from spk_snap.core.worktree.survey import Meter

_REPLACED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EISDIR, errno.EAGAIN, errno.EINVAL, errno.ENXIO)
_compared = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
EXCLUDE_IT = f"add it to exclude in {CONFIG_NAME}"


class CannotSave(Exception):
    def __init__(self, error: SpkSnapError) -> None:
        self.error = error


class Reader:
    """With `unlock`, what a command made unreadable is read anyway."""

    def __init__(self, objects: ObjectStore, meter: Meter, clock: Clock, *, unlock: bool) -> None:
        self._objects = objects
        self._meter = meter
        self._unlock = unlock
        self._clock = clock
        #: The files that were read while they could still change without their stat showing it.
        self.unsettled: set[str] = set()

    def link(self, path: str, place: bytes) -> Node | None:
        try:
            return nodes.link_node(os.readlink(place))
        except OSError as error:
            if error.errno in _REPLACED:
                return None
            raise unreadable(path, error) from error

    def file(self, path: str, place: bytes, info: os.stat_result) -> tuple[Node | None, bool]:
        """The stored file, and whether it was the same before and after it was read."""
        self._meter.admit(info.st_size)
        if info.st_size > nodes.CHUNKED_ABOVE or (self._unlock and not info.st_mode & 0o400):
            return self._stream(path, place, info)
        try:
            fd = open_quietly(place)
            try:
                self._note_writer(path, fd, info)
                data = os.read(fd, info.st_size + 1)
                after = os.fstat(fd)
            finally:
                os.close(fd)
        except OSError as error:
            if error.errno in _REPLACED:
                return None, False
            raise unreadable(path, error) from error
        if len(data) != info.st_size:
            return self._stream(path, place, info)
        self._meter.advance(len(data))
        return nodes.store_bytes(self._objects, data, info.st_mode), _is_steady(info, after)

    def _note_writer(self, path: str, fd: int, info: os.stat_result) -> None:
        """Call this before reading. A map that is made later changes the times at its first write."""
        if self._clock.may_miss_mapped_writes(info) and locks.has_writer(fd):
            self.unsettled.add(path)

    def _stream(self, path: str, place: bytes, info: os.stat_result) -> tuple[Node | None, bool]:
        def counted() -> Iterator[bytes]:
            size = 0
            try:
                for piece in pieces(place):
                    self._meter.advance(len(piece))
                    yield piece
                    size += len(piece)
                    if size > info.st_size + (16 << 20):  # It may grow faster than we read.
                        return
            except OSError as error:
                if error.errno in _REPLACED:
                    raise _Replaced from error
                raise unreadable(path, error) from error

        try:
            with self.opened(place, info.st_mode, 0o400) as unlocked:
                with suppress(OSError):  # The read below reports it.
                    fd = open_quietly(place)
                    try:
                        self._note_writer(path, fd, info)
                    finally:
                        os.close(fd)
                node = nodes.store_stream(self._objects, counted(), info.st_mode)
        except _Replaced:
            return None, False
        after = lstat_if_there(place)
        return node, unlocked or (after is not None and _is_steady(info, after))

    @contextmanager
    def opened(self, place: bytes, mode: int, needed: int) -> Iterator[bool]:
        """Give the owner the `needed` permissions for a while. Yields whether that had to be done."""
        is_closed = self._unlock and mode & needed != needed and not os.access(place, needed >> 6)
        was_opened = is_closed and fs.set_mode(os.fsdecode(place), stat.S_IMODE(mode) | needed)
        try:
            yield was_opened
        finally:
            if was_opened:
                fs.chmod(os.fsdecode(place), stat.S_IMODE(mode))


class _Replaced(Exception):
    """The file went away, or became something else, under the reader."""


def _is_steady(before: os.stat_result, after: os.stat_result) -> bool:
    if sys.platform != "win32":
        return bool(_compared(before) == _compared(after))
    # On Windows a stat by name and one by handle disagree about the mode and the change time.
    return (before.st_size, before.st_mtime_ns) == (after.st_size, after.st_mtime_ns)


def unreadable(path: str, error: OSError) -> CannotSave:
    message = f"cannot read {shown(path)}, so it cannot be protected: {error.strerror}"
    return CannotSave(StorageError(message, f"Make it readable, or {EXCLUDE_IT}."))
