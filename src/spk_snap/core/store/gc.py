"""Freeing the space of objects that no record needs."""

import stat
from collections.abc import Callable, Container, Iterable

from xxhash import xxh3_128_digest

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import ledger, listings, nodes, trees
from spk_snap.core.store.compaction import replace_packs
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.pack import Pack
from spk_snap.core.store.packer import Packer
from spk_snap.core.store.records import Record
from spk_snap.core.store.store import Store

_SMALL = 4 << 20


class Marks:
    """The objects that some records need. `between` is called often, and may raise.

    `checked` also refuses a tree that we would never have written, which takes several times as long.
    """

    def __init__(
        self, objects: ObjectStore, *, checked: bool = True, between: Callable[[], None] = lambda: None
    ) -> None:
        #: Each with whether it is structure rather than file data.
        self.needed: dict[bytes, bool] = {}
        self._objects, self._checked, self._between = objects, checked, between
        self._expanded: set[tuple[str, bytes]] = {("tree", trees.EMPTY.ref)}

    def _is_new(self, kind: str, object_id: bytes) -> bool:
        if (kind, object_id) in self._expanded:
            return False
        self._between()
        self._expanded.add((kind, object_id))
        self.needed[object_id] = True
        return True

    def add_record(self, record: Record) -> None:
        self._between()
        for _, state in record.states():
            self.add(state.tree)
            if state.ledger and self._is_new("ledger", state.ledger):
                for _, node in ledger.load(self._objects, state.ledger).nodes():
                    self.add(node)

    def add(self, top: Node) -> None:
        waiting, needed = [("", {b"": top})], self.needed
        while waiting:
            folder, entries = waiting.pop()
            for name, node in entries.items():
                kind = node.mode & 0o170000
                if kind == stat.S_IFREG and not node.chunks:
                    needed.setdefault(node.ref, False)
                elif kind == stat.S_IFREG and self._is_new("chunks", node.chunks):
                    for object_id, _ in nodes.parts(self._objects, node):
                        needed.setdefault(object_id, False)
                elif kind == stat.S_IFDIR and self._is_new("tree", node.ref):
                    path = trees.join(folder, name) if self._checked else ""
                    if self._checked:
                        trees.load(self._objects, node, path)
                    for part_id, part in listings.parts(self._objects, node.ref):
                        needed[part_id] = True
                        waiting.append((path, part))


def garbage_in(pack: Pack, useful: Container[bytes]) -> int:
    """An estimate in bytes, from each block's share of unneeded objects."""
    blocks: dict[int, list[bool]] = {}
    for object_id, where in pack.entries():
        blocks.setdefault(where >> 16, []).append(object_id not in useful)
    offsets = sorted(blocks)
    ends = [*offsets[1:], pack.size]
    return sum(
        max(0, end - at) * sum(blocks[at]) // len(blocks[at]) for at, end in zip(offsets, ends, strict=False)
    )


def _stopped(cause: str) -> DamagedError:
    hint = "Run spk-snap verify --repair, and delete the snapshots that it cannot mend."
    return DamagedError(f"no space was freed, because {cause}", hint)


class Collection:
    """The plan for one gc: which packs go, and which of their objects move to a new one."""

    def __init__(self, store: Store, records: Iterable[Record]) -> None:
        if store.catalog.unreadable:
            raise _stopped(f"the record of snapshot {short(store.catalog.unreadable[0])} is unreadable")
        self._store = store
        marks = Marks(store.objects)
        for record in records:
            try:
                marks.add_record(record)
            except DamagedError as error:
                raise _stopped(f"snapshot {short(record.id)} is damaged: {error.message}") from error
        self._needed = marks.needed
        self.doomed: list[Pack] = []
        #: An estimate, from each pack's share of unneeded objects.
        self.garbage = 0
        missing, kept = set(self._needed), set[bytes]()
        small: list[Pack] = []
        for pack in sorted(store.objects.stored.packs, key=lambda pack: -pack.size):
            held = {object_id for object_id, _ in pack.entries()}
            useful = held & missing
            missing -= held
            if len(useful) < len(held) or not held or not pack.is_whole():
                self.doomed.append(pack)
                self.garbage += garbage_in(pack, useful)
            elif pack.size < _SMALL:
                small.append(pack)
            else:
                kept |= held
        if missing:
            raise _stopped("a pack is missing or damaged")
        if self.doomed or len(small) > 1:
            self.doomed += small
        self._moving = self._needed.keys() - kept if self.doomed else set()

    def run(self, progress: Callable[[int, int], None]) -> None:
        if not self.doomed:
            return
        # Packs with nothing needed go first: that frees space on a disk too full for a new pack.
        useless = {p.id for p in self.doomed if not any(each in self._needed for each, _ in p.entries())}
        rest = {pack.id for pack in self.doomed} - useless
        self._store.delete_packs(sorted(useless))
        old = [pack for pack in self._store.objects.stored.packs if pack.id in rest]
        if not old:
            return
        packer = Packer(self._store.layout)
        try:
            self._move(old, packer, progress)
            replace_packs(self._store, old, packer if self._moving else None)
        finally:
            packer.discard()

    def _move(self, old: list[Pack], packer: Packer, progress: Callable[[int, int], None]) -> None:
        waiting, done, total = set(self._moving), 0, sum(pack.size for pack in old)
        for pack in old:
            for offset, block in pack.blocks():
                progress(done + offset, total)
                for slot in range(len(block)):
                    if (object_id := xxh3_128_digest(block[slot])) in waiting:
                        waiting.remove(object_id)
                        packer.add(object_id, block[slot], self._needed[object_id])
            done += pack.size
        progress(total, total)
        for object_id in waiting:
            try:
                packer.add(object_id, self._store.objects.get(object_id), self._needed[object_id])
            except DamagedError as error:
                raise _stopped("a pack is damaged") from error
