"""Calling kernel32, for job objects and a file's change time, and waiting for input."""

import _winapi
import ctypes
import msvcrt
import sys
import time
from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:  # The hook comes here, and typing is slow to load.
    from typing import Any

assert sys.platform == "win32"

HANDLE = POINTER = ctypes.c_void_p
DWORD, BOOL, SIZE, TEXT = ctypes.c_uint32, ctypes.c_int32, ctypes.c_size_t, ctypes.c_wchar_p

_KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
_FAILED = (0, None, HANDLE(-1).value)


def function(name: str, *arguments: "Any", result: "Any" = BOOL) -> Callable[..., int]:
    """A function that raises OSError where it would return FALSE, NULL or INVALID_HANDLE_VALUE."""
    call = _KERNEL[name]
    call.argtypes, call.restype = arguments, result

    def checked(*values: object) -> int:
        returned: int = call(*values)
        if result and returned in _FAILED:
            raise ctypes.WinError(ctypes.get_last_error())
        return returned

    return checked


close = function("CloseHandle", HANDLE)
IS_WINE = hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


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
