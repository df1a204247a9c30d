"""Objects by id, over all packs."""

import errno
from collections.abc import Callable

from xxhash import xxh3_128_digest

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.store.blocks import MAX_OBJECT, BadBlock, Block
from spk_snap.core.store.layout import SPLIT_TREES, Layout
from spk_snap.core.store.listings import SPLIT_MARK
from spk_snap.core.store.pack import ID_SIZE, Pack, Packer, read_block

_CACHE_BYTES = 8 << 20
_NOT_A_PACK = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO, errno.EOPNOTSUPP)


class PackSet:
    """The packs of one folder, newest first. They stay open, so a reader outlasts a gc elsewhere."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._packs: list[Pack] | None = None
        self._by_size: list[Pack] = []
        self._blocks: dict[tuple[str, int], Block] = {}
        self._cached_bytes = 0

    @property
    def packs(self) -> list[Pack]:
        return self.refresh() if self._packs is None else self._packs

    def _largest_first(self) -> list[Pack]:
        """The order in which a search most often ends early."""
        if self._packs is None:
            self.refresh()
        return self._by_size

    def refresh(self) -> list[Pack]:
        """Open the packs that have appeared, and let go of those that are gone."""
        known = {pack.id: pack for pack in self._packs or []}
        self._packs = []
        try:
            for ulid in reversed(self.layout.ids("packs")):
                try:
                    is_open = ulid in known
                    self._packs.append(
                        known.pop(ulid) if is_open else Pack(self.layout.file("packs", ulid), ulid)
                    )
                except OSError as error:
                    if error.errno not in _NOT_A_PACK:
                        raise
        finally:
            for pack in known.values():
                pack.close()
            self._by_size = sorted(self._packs, key=lambda pack: -pack.size)
        return self._packs

    def close(self) -> None:
        for pack in self._packs or []:
            pack.close()
        self._packs, self._blocks, self._cached_bytes = None, {}, 0

    def find(self, object_id: bytes, among: list[Pack] | None = None) -> bytes | None:
        """The first whole copy, in all packs or only `among` some."""
        for pack in self._largest_first() if among is None else among:
            for where in pack.find(object_id):
                try:
                    data = self._block(pack, where >> 16)[where & 0xFFFF]
                except (BadBlock, IndexError):
                    continue
                if xxh3_128_digest(data) == object_id:
                    return data
        return None

    def _block(self, pack: Pack, offset: int) -> Block:
        block = self._blocks.pop((pack.id, offset), None)
        if block is None:
            block = read_block(pack.fd, offset)[0]
            self._cached_bytes += block.size
            while self._blocks and self._cached_bytes > _CACHE_BYTES:
                self._cached_bytes -= self._blocks.pop(next(iter(self._blocks))).size
        self._blocks[pack.id, offset] = block
        return block


class Objects:
    """Reads are checked against their id. Writes gather in one new pack until `flush`."""

    def __init__(self, layout: Layout, spare: Layout | None = None) -> None:
        self.stored = PackSet(layout)
        self.spare = PackSet(spare) if spare else None
        self._packer: Packer | None = None
        #: The capabilities that what was put calls for.
        self.needs: set[str] = set()
        #: Called for each object that is read or put, so that all long work can show a sign of life.
        self.pulse: Callable[[], None] = lambda: None

    def get(self, object_id: bytes) -> bytes:
        self.pulse()
        if self._packer and object_id in self._packer:
            return self._packer.get(object_id)
        if len(object_id) != ID_SIZE:
            raise DamagedError("stored data is named by an id that is not valid")
        if (data := self.stored.find(object_id)) is not None:
            return data
        for packs in filter(None, (self.stored, self.spare, self.stored)):
            packs.refresh()  # A writer may have moved it to a new pack.
            if (data := packs.find(object_id)) is not None:
                return data
        raise DamagedError(f"stored data is missing or damaged (object {object_id.hex()})")

    def put(self, data: bytes, *, structure: bool = False) -> bytes:
        """Store `data` unless the very same bytes are there, and return its id."""
        self.pulse()
        object_id = xxh3_128_digest(data)
        if structure and data.startswith(SPLIT_MARK):
            self.needs.add(SPLIT_TREES)
        packer = self._packer
        known = packer.get(object_id) if packer and object_id in packer else self.stored.find(object_id)
        if known == data:
            return object_id
        if known is not None:
            message = f"two different contents have the same id, {object_id.hex()}"
            raise RefusedError(message, "That does not happen by chance. Look at files added lately.")
        if len(data) > MAX_OBJECT:
            raise RefusedError("a folder has too many entries to store", "Exclude it in .spk-snap.toml.")
        if packer is None:
            packer = self._packer = Packer(self.stored.layout)
        packer.add(object_id, data, structure)
        return object_id

    @property
    def has_unflushed(self) -> bool:
        return self._packer is not None

    def flush(self) -> str | None:
        """Make what was put durable. Returns the new pack's id, if one was needed."""
        packer, self._packer = self._packer, None
        if packer is None:
            return None
        ulid = packer.publish()
        self.stored.refresh()
        return ulid

    def close(self) -> None:
        """Drop what was not flushed. The packs open again on the next use."""
        packer, self._packer = self._packer, None
        if packer:
            packer.close()
        self.stored.close()
        if self.spare:
            self.spare.close()
