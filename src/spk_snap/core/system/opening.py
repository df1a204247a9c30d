"""Opening a file descriptor."""

import os

_BINARY: int = getattr(os, "O_BINARY", 0)


def open_fd(path: str | bytes, flags: int, mode: int = 0o777) -> int:
    """The only `os.open`. In text mode, Windows cuts a final byte 0x1A off a file just by opening it."""
    return os.open(path, flags | _BINARY, mode)
