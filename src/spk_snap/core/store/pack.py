"""Reading a pack: blocks, then an index that can be rebuilt from them, then a footer."""

import errno
import os
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from xxhash import xxh3_64, xxh3_64_intdigest, xxh3_128_digest

from spk_snap.core.store import blocks
from spk_snap.core.store.blocks import BadBlock, Block
from spk_snap.core.system.reading import open_regular, read_at

MAGIC = b"SPKPACK1"
FOOTER = struct.Struct("<QQQ8s")  # index entries, index checksum, checksum of all before the footer, magic
ID_SIZE = 16
_ENTRY_SIZE = ID_SIZE + 8
_MAX_ENTRIES = 8_000_000
# We write an object once or twice. A crafted index must not have us try it a million times.
_MAX_PLACES = 64
_SEARCH_STEP = 4096


def place(offset: int, slot: int) -> int:
    """Where an object is: its block's offset in the pack, and its number in the block."""
    return offset << 16 | slot


def encode_index(entries: Iterable[tuple[bytes, int]]) -> bytes:
    ordered = sorted(entries)
    places = struct.pack(f"<{len(ordered)}Q", *[where for _, where in ordered])
    return b"".join([object_id for object_id, _ in ordered]) + places


def _read(fd: int, offset: int, size: int) -> bytes:
    """A bad sector reads as nothing, and so costs no more than a flipped bit does."""
    try:
        return read_at(fd, offset, size)
    except OSError as error:
        if error.errno not in (errno.EIO, errno.EINVAL):
            raise
        return b""


def read_block(fd: int, offset: int) -> tuple[Block, int]:
    """The block at `offset`, and the offset of its end."""
    header = _read(fd, offset, blocks.HEADER_SIZE)
    size = blocks.stored_size(header)
    start = offset + blocks.HEADER_SIZE
    try:
        return blocks.decode(header, _read(fd, start, size)), start + size
    except BadBlock:
        raise BadBlock(size) from None


class Pack:
    def __init__(self, path: str, ulid: str) -> None:
        self.id = ulid
        self.fd = open_regular(path)
        self.size = os.fstat(self.fd).st_size
        self._index: bytes | None = None
        self._first_bytes = b""

    def close(self) -> None:
        os.close(self.fd)

    def _footer(self) -> tuple[int, int, int] | None:
        if self.size < len(MAGIC) + FOOTER.size:
            return None
        footer = _read(self.fd, self.size - FOOTER.size, FOOTER.size)
        if len(footer) != FOOTER.size:
            return None
        count, index_sum, whole_sum, magic = FOOTER.unpack(footer)
        fits = count <= _MAX_ENTRIES and count * _ENTRY_SIZE + FOOTER.size + len(MAGIC) <= self.size
        return (count, index_sum, whole_sum) if magic == MAGIC and fits else None

    def _stored_index(self) -> bytes | None:
        if footer := self._footer():
            size = footer[0] * _ENTRY_SIZE
            index = _read(self.fd, self.size - FOOTER.size - size, size)
            if len(index) == size and xxh3_64_intdigest(index) == footer[1]:
                return index
        return None

    def _load(self) -> bytes:
        index = self._stored_index()
        if index is None:
            index = encode_index(
                (xxh3_128_digest(block[slot]), place(offset, slot))
                for offset, block in self.blocks()
                for slot in range(len(block))
            )
        self._index = index
        self._first_bytes = index[: len(index) // _ENTRY_SIZE * ID_SIZE : ID_SIZE]
        return index

    def find(self, object_id: bytes) -> list[int]:
        """Each place of an object. The index stays a flat byte string: decoding it would cost more."""
        index = self._load() if self._index is None else self._index
        firsts = self._first_bytes
        end = bisect_right(firsts, object_id[0]) * ID_SIZE
        at = index.find(object_id, bisect_left(firsts, object_id[0]) * ID_SIZE, end)
        places: list[int] = []
        while at >= 0 and len(places) < _MAX_PLACES:
            if at % ID_SIZE == 0:
                start = len(firsts) * ID_SIZE + at // 2
                places.append(int.from_bytes(index[start : start + 8], "little"))
            at = index.find(object_id, at + 1, end)
        return places

    def entries(self) -> Iterator[tuple[bytes, int]]:
        index = self._load() if self._index is None else self._index
        count = len(self._first_bytes)
        for number, where in enumerate(struct.unpack_from(f"<{count}Q", index, count * ID_SIZE)):
            yield index[number * ID_SIZE : (number + 1) * ID_SIZE], where

    def blocks(self) -> Iterator[tuple[int, Block]]:
        """Every readable block with its offset, found without the index."""
        offset = len(MAGIC)
        # False headers that each claim the rest of the file would make this quadratic.
        patience = 4 * (self.size + blocks.MAX_OBJECT)
        while offset < self.size and patience > 0:
            try:
                block, end = read_block(self.fd, offset)
            except BadBlock as bad:
                patience -= bad.wasted + _SEARCH_STEP
                offset = self._next_magic(offset + 1)
                continue
            if len({block[slot] for slot in range(len(block))}) < len(block):
                return  # We never write that: it is a few bytes made to unfold into a huge index.
            yield offset, block
            offset = end

    def _next_magic(self, start: int) -> int:
        for offset in range(start, self.size, _SEARCH_STEP):
            found = _read(self.fd, offset, _SEARCH_STEP + len(blocks.MAGIC)).find(blocks.MAGIC)
            if found >= 0:
                return offset + found
        return self.size

    def is_whole(self) -> bool:
        """Whether every byte is as it was written. Much faster than decoding the blocks."""
        footer = self._footer()
        if footer is None:
            return False
        whole, end = xxh3_64(), self.size - FOOTER.size
        for offset in range(0, end, 1 << 17):
            whole.update(_read(self.fd, offset, min(1 << 17, end - offset)))
        return whole.intdigest() == footer[2] and self._stored_index() is not None
