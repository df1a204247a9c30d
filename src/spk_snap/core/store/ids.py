"""ULIDs, which name records and packs and sort by age."""

import os
import time

from xxhash import xxh3_128_digest

from spk_snap.core.errors import DamagedError

_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
LENGTH = 26


def new_id(after: str = "") -> str:
    """An id that sorts behind `after`, even when the clock has gone back."""
    milliseconds = time.time_ns() // 1_000_000
    if after:
        milliseconds = max(milliseconds, _milliseconds(after) + 1)
    if milliseconds >> 50:
        hint = f"No clock gave that id. Remove records/{after}.record from the store and from its spare copy."
        raise DamagedError(f"no id can follow {after}", hint)
    return _spelled(milliseconds, os.urandom(10))


def successor(ulid: str) -> str:
    """Another id of the same moment, and always the same one."""
    return _spelled(_milliseconds(ulid), xxh3_128_digest(ulid.encode())[:10])


def _spelled(milliseconds: int, end: bytes) -> str:
    number = milliseconds << 80 | int.from_bytes(end)
    return "".join(_DIGITS[number >> shift & 31] for shift in range(125, -1, -5))


def _milliseconds(ulid: str) -> int:
    return sum(_DIGITS.index(digit) << 5 * place for place, digit in enumerate(reversed(ulid[:10])))


def is_id(text: str) -> bool:
    return len(text) == LENGTH and not text.strip(_DIGITS)


def short(ulid: str) -> str:
    """The short form is the random end, since ULIDs of one week share their start."""
    return ulid[-8:]
