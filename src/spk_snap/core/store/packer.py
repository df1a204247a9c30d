"""Writing a pack."""

from collections import deque
from typing import TYPE_CHECKING

from xxhash import xxh3_64, xxh3_64_intdigest

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import blocks, pack
from spk_snap.core.store.blocks import BadBlock, Block
from spk_snap.core.store.ids import new_id
from spk_snap.core.store.layout import Layout
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_at

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

# Threads repay their import only on a large write. Batches keep hand-overs rare.
_THREAD_AFTER = 2 << 20
_BATCH = 1 << 20
_BATCHES_IN_FLIGHT = 4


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

    def __contains__(self, object_id: bytes) -> bool:
        return object_id in self._added

    def add(self, object_id: bytes, data: bytes, structure: bool) -> None:
        alone = len(data) >= blocks.TARGET_SIZE
        draft = _Draft(structure) if alone else self._open[structure]
        self._added[object_id] = draft, len(draft.objects)
        draft.objects.append(data)
        draft.size += len(data)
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
                self._last_read = draft, pack.read_block(self._file.fd, draft.offsets[0])[0]
            except BadBlock:
                raise DamagedError("data just written reads back wrong", "Check the disk.") from None
        return self._last_read[1][slot]

    def append_pack(self, source: pack.Pack) -> None:
        """Take over a whole pack's blocks as they are, without compressing them again."""
        entries = list(source.entries())
        end = source.size - pack.FOOTER.size - len(entries) * (pack.ID_SIZE + 8)
        self._write(b"")
        shift = pack.place(self._file.size - len(pack.MAGIC), 0)
        for offset in range(len(pack.MAGIC), end, 1 << 20):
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

            self._pool = ThreadPoolExecutor(2)  # After each block, one alone would wait for the interpreter.
        self._in_flight.append((batch, self._pool.submit(self._encode, batch)))
        self._drain(_BATCHES_IN_FLIGHT)

    def _drain(self, leave: int) -> None:
        while len(self._in_flight) > leave:
            batch, encoded = self._in_flight.popleft()
            self._write_batch(batch, encoded.result())

    def _write_batch(self, batch: list[_Draft], encoded: list[bytes]) -> None:
        offset, parts = self._file.size or len(pack.MAGIC), []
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
            data = pack.MAGIC + data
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
                    entries.append((object_id, pack.place(offset, slot)))
            self._added = {}
            index = pack.encode_index(entries)
            self._sum.update(index)
            footer = pack.FOOTER.pack(
                len(entries), xxh3_64_intdigest(index), self._sum.intdigest(), pack.MAGIC
            )
            self._file.write(index + footer)
            ulid = new_id()
            self._file.publish(self._layout.file("packs", ulid), label="pack")
            return ulid
        finally:
            self.discard()

    def discard(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._file.discard()
