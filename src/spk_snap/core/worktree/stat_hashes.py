"""Telling by their stats whether files are as they were. The hook uses this alone, so it loads little."""

import os
import struct
from collections.abc import Sequence

from xxhash import xxh64_intdigest

from spk_snap.core.system.reading import lstat_all, lstat_if_there

try:
    from spk_snap.core.worktree._native import changed as _changed_in_c
except ImportError:
    _changed_in_c = None  # type: ignore[assignment]

_64_BITS = (1 << 64) - 1
_pack_fields = struct.Struct("<5Q").pack

#: Stands for the hash of a file that could change without its stat showing it.
UNSETTLED = 0
#: Stands for the hash of a file that is not there.
ABSENT = _64_BITS

#: A folder's place, its entries' names joined by "/", and the packed hashes of it and of each entry.
Listed = tuple[bytes, bytes, bytes]


def stat_hash(info: os.stat_result) -> int:
    """Spec Kit changes content under the same size, mtime and inode, so ctime must count too."""
    modified, changed = info.st_mtime_ns & _64_BITS, info.st_ctime_ns & _64_BITS
    fields = _pack_fields(info.st_mode, info.st_size, modified, changed, info.st_ino & _64_BITS)
    return xxh64_intdigest(fields)


def stat_hash_at(place: str | bytes) -> int:
    info = lstat_if_there(place)
    return stat_hash(info) if info else ABSENT


def pack(hashes: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(hashes)}Q", *hashes)


def unpack(packed: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(packed) // 8}Q", packed)


def changed(folders: list[Listed]) -> dict[int, bytes]:
    """Today's hashes of each folder that differs, by its index. Empty for one that cannot be looked at."""
    if _changed_in_c is not None:
        return _changed_in_c(tuple(folders))
    found = {}
    for index, (place, names, then) in enumerate(folders):
        try:
            now = pack(_hashes_now(place, names.split(b"/") if names else []))
        except (OSError, ValueError):
            found[index] = b""
            continue
        if now != then:
            found[index] = now
    return found


def _hashes_now(place: bytes, names: list[bytes]) -> list[int]:
    try:
        return list(map(stat_hash, lstat_all(place, names)))
    except FileNotFoundError:
        [own] = lstat_all(place, [])  # Raises if the folder itself is gone.
        return [stat_hash(own), *(stat_hash_at(os.path.join(place, name)) for name in names)]
