"""Blocks: the compressed, checksummed unit that a pack is made of, and that damage stays within."""

import struct
import sys
from itertools import accumulate

from xxhash import xxh3_64_intdigest

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAGIC = b"SPKb"
TARGET_SIZE = 32 << 10
MAX_OBJECTS = 4096
#: A larger block is stored plain, so that no small file can unfold into a large one.
MAX_COMPRESSED = 2 << 20
MAX_OBJECT = 64 << 20

_STRUCTURE, _ZSTD = 1, 2
_FIELDS = struct.Struct("<4sBxHII")  # magic, flags, objects, stored size, plain size
HEADER_SIZE = _FIELDS.size + 8


class BadBlock(Exception):
    def __init__(self, wasted: int = 0) -> None:
        #: How many bytes were read to find that out.
        self.wasted = wasted


class Block:
    """The objects of one block."""

    __slots__ = ("_ends", "_plain", "structure")

    def __init__(self, plain: bytes, count: int, structure: bool) -> None:
        self.structure = structure
        self._plain = plain
        self._ends = list(accumulate(struct.unpack_from(f"<{count}I", plain), initial=4 * count))
        if self._ends[-1] != len(plain):
            raise BadBlock

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, slot: int) -> bytes:
        return self._plain[self._ends[slot] : self._ends[slot + 1]]

    @property
    def size(self) -> int:
        return len(self._plain)


class Encoder:
    def __init__(self) -> None:
        self._zstd = zstd.ZstdCompressor(level=2)

    def encode(self, objects: list[bytes], structure: bool) -> bytes:
        plain = b"".join([struct.pack(f"<{len(objects)}I", *map(len, objects)), *objects])
        flags, stored = _STRUCTURE if structure else 0, plain
        if len(plain) <= MAX_COMPRESSED:
            packed = self._zstd.compress(plain, zstd.ZstdCompressor.FLUSH_FRAME)
            if len(packed) < len(plain):
                flags, stored = flags | _ZSTD, packed
        fields = _FIELDS.pack(MAGIC, flags, len(objects), len(stored), len(plain))
        return b"".join((fields, _checksum(fields, stored), stored))


def _checksum(fields: bytes, stored: bytes) -> bytes:
    return xxh3_64_intdigest(stored, seed=xxh3_64_intdigest(fields)).to_bytes(8, "little")


def stored_size(header: bytes) -> int:
    """How many bytes follow this header."""
    if len(header) < HEADER_SIZE:
        raise BadBlock
    magic, flags, count, stored, plain = _FIELDS.unpack_from(header)
    fits = stored <= plain <= MAX_COMPRESSED if flags & _ZSTD else stored == plain <= MAX_OBJECT + 4
    if magic != MAGIC or flags > 3 or not 0 < count <= MAX_OBJECTS or plain < 4 * count or not fits:
        raise BadBlock
    return int(stored)


def decode(header: bytes, stored: bytes) -> Block:
    fields = header[: _FIELDS.size]
    if header[_FIELDS.size :] != _checksum(fields, stored):
        raise BadBlock
    _, flags, count, _, size = _FIELDS.unpack(fields)
    plain = stored
    if flags & _ZSTD:
        try:
            plain = zstd.ZstdDecompressor().decompress(stored, size + 1)
        except zstd.ZstdError as error:
            raise BadBlock from error
    if len(plain) != size:
        raise BadBlock
    return Block(plain, count, bool(flags & _STRUCTURE))
