"""Syncing on macOS, where `fsync` stops at the drive's cache.

F_FULLFSYNC empties that cache. It takes tens of milliseconds, and covers all earlier syncs on its device.
"""

import errno
import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

assert sys.platform != "win32"

_FULL_SYNC = 51  # F_FULLFSYNC, which fcntl has only there.
#: While syncs are gathered: a descriptor on each device that is owed a full one.
_owed: ContextVar[dict[int, int] | None] = ContextVar("owed", default=None)


def sync(fd: int) -> None:
    if (owed := _owed.get()) is None:
        _sync_fully(fd)
        return
    os.fsync(fd)
    if (device := os.fstat(fd).st_dev) not in owed:
        owed[device] = os.dup(fd)


def _sync_fully(fd: int) -> None:
    try:
        fcntl.fcntl(fd, _FULL_SYNC)
    except OSError as error:
        if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
            raise
        os.fsync(fd)  # A network share has no more.


@contextmanager
def syncing_together() -> Iterator[None]:
    owed: dict[int, int] = {}
    token = _owed.set(owed)
    try:
        yield
        for fd in owed.values():
            _sync_fully(fd)
    finally:
        _owed.reset(token)
        for fd in owed.values():
            os.close(fd)
