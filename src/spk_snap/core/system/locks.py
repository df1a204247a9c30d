"""Kernel locks. They end with their process, so nothing has to guess from a pid."""

import errno
import os
import signal
import sys
from contextlib import suppress

from spk_snap.core.system.reading import open_fd

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

LOCK_FILE = "lock"


class Lock:
    def __init__(self, fd: int) -> None:
        self.fd = fd

    def release(self) -> None:
        """Close our handle. A child that inherited it keeps the lock."""
        if self.fd >= 0:
            fd, self.fd = self.fd, -1
            with suppress(OSError):
                os.close(fd)


def try_lock(fd: int) -> Lock | None:
    """Lock `fd` and take it over, or close it and return None when someone else has the lock."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(fd)
        if isinstance(error, BlockingIOError | PermissionError):
            return None
        raise
    return Lock(fd)


def lock_project(root: str, state_folder: str) -> Lock | None:
    """Lock the root folder itself, which outlives the store. Where folders cannot be locked
    (Windows, NFS), lock a file in the state folder."""
    if sys.platform != "win32":
        with suppress(OSError):
            return try_lock(open_fd(root, os.O_RDONLY))
    os.makedirs(state_folder, exist_ok=True)
    return try_lock(open_fd(os.path.join(state_folder, LOCK_FILE), os.O_RDWR | os.O_CREAT, 0o600))


def is_locked(path: str) -> bool:
    try:
        lock = try_lock(open_fd(path, os.O_RDWR | getattr(os, "O_NOFOLLOW", 0)))
    except OSError:
        return False
    if lock:
        lock.release()
    return lock is None


def has_writer(fd: int) -> bool:
    """Whether any process has this file open or mapped for writing. False where that cannot be told.

    Close `fd` soon: until then, a process that opens the file to write has to wait.
    """
    if sys.platform == "linux":
        # Linux grants a read lease only if there is no writer. One that arrives while we hold the lease
        # causes a signal, so we choose one that is ignored by default.
        try:
            fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return error.errno == errno.EAGAIN
    return False
