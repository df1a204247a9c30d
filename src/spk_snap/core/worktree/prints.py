"""Telling by their stats whether files are as they were. The hook uses this alone, so it loads little."""

import os
import struct
from collections.abc import Sequence
from operator import attrgetter

from spk_snap.core.system.reading import lstat_all, lstat_if_there

#: The print of what has not settled, and of what is not there. No hash is -1.
UNSETTLED, ABSENT = 0, -1
_FORK_ABOVE = 4000

#: Spec Kit changes content under the same size, mtime and inode, so ctime must be among these.
identity = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")

#: A folder's place, its entries' names joined by "/", and the packed prints of it and of each entry.
Listed = tuple[bytes, bytes, bytes]


def fingerprint(info: os.stat_result) -> int:
    """Hashes of int tuples are stable within one Python version; another version only misses."""
    return hash(identity(info))


def print_of(place: str | bytes) -> int:
    info = lstat_if_there(place)
    return fingerprint(info) if info else ABSENT


def pack(prints: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(prints)}q", *prints)


def unpack(packed: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(packed) // 8}q", packed)


def changed(folders: list[Listed]) -> dict[int, bytes]:
    """By its number, today's prints of each folder that differs. Empty for one that cannot be looked at."""
    if native:
        return dict(native.changed(tuple(folders)))

    def if_changed(number: int) -> bytes | None:
        place, names, then = folders[number]
        try:
            now = pack(_prints_now(place, names.split(b"/") if names else []))
        except (OSError, ValueError):
            return b""
        return None if now == then else now

    numbers = range(len(folders))
    if sum(len(folder[2]) for folder in folders) // 8 > _FORK_ABOVE:
        from spk_snap.core.system import parallel

        found = parallel.answers(if_changed, numbers, fork=True)
    else:
        found = {number: if_changed(number) for number in numbers}
    return {number: now for number, now in found.items() if now is not None}


def _prints_now(place: bytes, names: list[bytes]) -> list[int]:
    try:
        return list(map(hash, map(identity, lstat_all(place, names))))
    except FileNotFoundError:
        lstat_all(place, [])  # Raises if the folder itself is gone.
        return [print_of(place), *(print_of(os.path.join(place, name)) for name in names)]


try:
    import spk_snap.core.worktree._native as _native

    # It has its own copy of how Python hashes a tuple, which another Python may do otherwise.
    native = None if _native.changed(((b"/", b"", pack([print_of("/")])),)) else _native
except (ImportError, OSError):
    native = None
