"""Reading and writing a pack: blocks, then an index that can be rebuilt from them, then a footer."""

import errno
import os
import struct
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from xxhash import xxh3_64, xxh3_64_intdigest, xxh3_128_digest

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import blocks
from spk_snap.core.store.blocks import BadBlock, Block
from spk_snap.core.store.ids import new_id
from spk_snap.core.store.layout import Layout
from spk_snap.core.system import fs
from spk_snap.core.system.reading import open_regular, read_at

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

MAGIC = b"SPKPACK1"
FOOTER = struct.Struct("<QQQ8s")  # index entries, index checksum, checksum of all before the footer, magic
ID_SIZE = 16
_ENTRY_SIZE = ID_SIZE + 8
_MAX_ENTRIES = 8_000_000
# We write an object once or twice. A crafted index must not have us try it a million times.
_MAX_PLACES = 64
_SEARCH_STEP = 4096
# Threads repay their import only on a large write. Batches keep hand-overs rare.
_THREAD_AFTER = 2 << 20
_BATCH = 1 << 20
_BATCHES_IN_FLIGHT = 4


def place(offset: int, slot: int) -> int:
    """Where an object is: its block's offset in the pack, and its number in the block."""
    return offset << 16 | slot


def _encode_index(entries: Iterable[tuple[bytes, int]]) -> bytes:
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
            index = _encode_index(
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
        allowance = 4 * (self.size + blocks.MAX_OBJECT)
        while offset < self.size and allowance > 0:
            try:
                block, end = read_block(self.fd, offset)
            except BadBlock as bad:
                allowance -= bad.wasted + _SEARCH_STEP
                offset = self._next_magic(offset + 1)
                continue
            if len({block[slot] for slot in range(len(block))}) < len(block):
                return  # We never repeat an object in a block. It would unfold into a huge index.
            yield offset, block
            offset = end

    def objects(self) -> Iterator[tuple[bytes, bool]]:
        """Every readable object, with whether it is structure."""
        for _, block in self.blocks():
            for slot in range(len(block)):
                yield block[slot], block.structure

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


class _Draft:
    """A block on its way to the file. Its objects are dropped from memory once it is there."""

    __slots__ = ("objects", "offsets", "size", "structure")

    def __init__(self, structure: bool) -> None:
        self.structure = structure
        self.objects: list[bytes] = []
        self.size = 0
        self.offsets: list[int] = []


class Packer:
    """Collects objects in a temp file. Nothing is in the store until `publish`."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._file = fs.NewFile(layout.runtime)
        self._sum = xxh3_64()
        self._open = [_Draft(False), _Draft(True)]
        self._added: dict[bytes, tuple[_Draft, int]] = {}
        self._copied: list[tuple[bytes, int]] = []
        self._batch: list[_Draft] = []
        self._batch_size = self._total_size = 0
        self._pool: ThreadPoolExecutor | None = None
        self._in_flight: deque[tuple[list[_Draft], Future[list[bytes]]]] = deque()
        self._last_read: tuple[_Draft, Block] | None = None
        self.added_bytes = 0

    def __contains__(self, object_id: bytes) -> bool:
        return object_id in self._added

    @property
    def is_empty(self) -> bool:
        return not self._added and not self._copied

    def add(self, object_id: bytes, data: bytes, structure: bool) -> None:
        alone = len(data) >= blocks.TARGET_SIZE
        draft = _Draft(structure) if alone else self._open[structure]
        self._added[object_id] = draft, len(draft.objects)
        draft.objects.append(data)
        draft.size += len(data)
        self.added_bytes += len(data)
        if draft.size >= blocks.TARGET_SIZE or len(draft.objects) == blocks.MAX_OBJECTS:
            if not alone:
                self._open[structure] = _Draft(structure)
            self._batch.append(draft)
            self._batch_size += draft.size
            if self._batch_size >= _BATCH:
                self._send()

    def get(self, object_id: bytes) -> bytes:
        draft, slot = self._added[object_id]
        if not draft.offsets:
            return draft.objects[slot]
        if self._last_read is None or self._last_read[0] is not draft:
            try:
                self._last_read = draft, read_block(self._file.fd, draft.offsets[0])[0]
            except BadBlock:
                raise DamagedError("data just written reads back wrong", "Check the disk.") from None
        return self._last_read[1][slot]

    def append_pack(self, source: Pack) -> None:
        """Take over a whole pack's blocks as they are, without compressing them again."""
        entries = list(source.entries())
        end = source.size - FOOTER.size - len(entries) * _ENTRY_SIZE
        self._write(b"")  # The magic must be there before offsets are counted.
        shift = place(self._file.size - len(MAGIC), 0)
        for offset in range(len(MAGIC), end, 1 << 20):
            self._write(read_at(source.fd, offset, min(1 << 20, end - offset)))
        self._copied += [(object_id, where + shift) for object_id, where in entries]

    def _encode(self, batch: list[_Draft]) -> list[bytes]:
        encoder = blocks.Encoder()
        return [encoder.encode(draft.objects, draft.structure) for draft in batch]

    def _send(self) -> None:
        batch, self._batch = self._batch, []
        self._total_size += self._batch_size
        self._batch_size = 0
        if self._pool is None and self._total_size <= _THREAD_AFTER:
            self._write_batch(batch, self._encode(batch))
            return
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            # A single thread would wait for the interpreter's lock after each block.
            self._pool = ThreadPoolExecutor(2)
        self._in_flight.append((batch, self._pool.submit(self._encode, batch)))
        self._drain(_BATCHES_IN_FLIGHT)

    def _drain(self, leave: int) -> None:
        while len(self._in_flight) > leave:
            batch, encoded = self._in_flight.popleft()
            self._write_batch(batch, encoded.result())

    def _write_batch(self, batch: list[_Draft], encoded: list[bytes]) -> None:
        offset, parts = self._file.size or len(MAGIC), []
        for draft, block in zip(batch, encoded, strict=True):
            # A lost tree would cost every file below it, so structure is written twice.
            for _ in range(2 if draft.structure else 1):
                draft.offsets.append(offset)
                parts.append(block)
                offset += len(block)
            draft.objects = []
        self._write(b"".join(parts))

    def _write(self, data: bytes) -> None:
        if not self._file.size:
            data = MAGIC + data
        self._sum.update(data)
        self._file.write(data)

    def publish(self) -> str:
        """Make the pack durable, and return its id."""
        try:
            self._drain(0)
            last = self._batch + [draft for draft in self._open if draft.objects]
            self._write_batch(last, self._encode(last))
            entries = self._copied
            for object_id, (draft, slot) in self._added.items():
                for offset in draft.offsets:
                    entries.append((object_id, place(offset, slot)))
            self._added = {}
            index = _encode_index(entries)
            self._sum.update(index)
            footer = FOOTER.pack(len(entries), xxh3_64_intdigest(index), self._sum.intdigest(), MAGIC)
            self._file.write(index + footer)
            ulid = new_id()
            self._file.publish(self._layout.file("packs", ulid), label="pack")
            return ulid
        finally:
            self.close()

    def close(self) -> None:
        """Drop the pack, unless it was published."""
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._file.discard()
