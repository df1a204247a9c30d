"""Waiting for input on Windows, where `select` takes only sockets."""

import _winapi
import msvcrt
import sys
import time

assert sys.platform == "win32"


def can_read(fd: int, seconds: float) -> bool:
    """Whether, within that time, a read would return at once."""
    deadline = time.monotonic() + seconds
    try:
        while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(fd), 0)[0]:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.002)
    except OSError:  # The writer has closed it, or it is a file.
        pass
    return True
