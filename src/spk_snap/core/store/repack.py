"""Merging small packs. The new pack is durable before an old one goes."""

import os
import stat
import time
from collections.abc import Callable, Container, Iterable
from contextlib import suppress

from xxhash import xxh3_128_digest

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import ledger, listings, nodes, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.pack import Pack, Packer
from spk_snap.core.store.records import Record
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file

_SMALL = 64 << 20
_TINY = 64 << 10
_MERGE_ABOVE = 12


def merge_small_packs(store: Store) -> bool:
    """Keep the packs few: each one slows every look-up. Sizes grow by steps, so little is copied twice."""
    small = sorted((pack for pack in store.objects.stored.packs if pack.size < _SMALL), key=lambda p: p.size)
    if len(small) <= _MERGE_ABOVE:
        return False
    chosen: list[Pack] = []
    for pack in small:
        if len(chosen) > _MERGE_ABOVE // 2 and pack.size > 2 * sum(each.size for each in chosen):
            break
        if pack.is_whole():
            chosen.append(pack)
    if len(chosen) < 2:
        return False
    packer = Packer(store.layout)
    try:
        for pack in chosen:
            if pack.size > _TINY or not _add_anew(packer, pack):
                packer.append_pack(pack)
        replace_packs(store, chosen, packer)
    finally:
        packer.discard()
    return True


def _add_anew(packer: Packer, pack: Pack) -> bool:
    """Versions of one file, each from a snapshot of its own, compress far better in a shared block."""
    found: dict[bytes, tuple[bytes, bool]] = {}
    room = 16 * _TINY
    for _, block in pack.blocks():
        if (room := room - block.size) < 0:
            return False
        found |= {xxh3_128_digest(block[slot]): (block[slot], block.structure) for slot in range(len(block))}
    if any(object_id not in found for object_id, _ in pack.entries()):
        return False
    for object_id, (data, structure) in found.items():
        if object_id not in packer:
            packer.add(object_id, data, structure)
    return True


def replace_packs(store: Store, old: list[Pack], packer: Packer | None) -> None:
    if packer:
        store.mirror("packs", packer.publish())
    store.delete_packs([pack.id for pack in old])


SECONDS = 0.7
# A pack stays until a fifth of it is garbage, and we look again at 1.4 times: together, under twice.
_GARBAGE_SHARE = 0.2
_GROWTH = 1.4
_SLACK = 16 << 10
_MOST_MOVED = 16 << 20


class _OutOfTime(Exception):
    pass


def _note(store: Store) -> str:
    """Holds the packs' size and the number of records after the last look. It only says when to look."""
    return os.path.join(store.layout.derived, "reclaimed")


def _size(store: Store) -> int:
    return sum(pack.size for pack in store.objects.stored.packs)


def is_due(store: Store) -> bool:
    expected = 0
    with suppress(OSError, ValueError, ZeroDivisionError):
        size, records = map(int, read_file(_note(store), 64).split())
        expected = size * min(len(store.catalog.entries), records) // records
    return _size(store) > expected * _GROWTH + _SLACK


def reclaim(store: Store, also_needed: Iterable[Node]) -> bool:
    """Returns False if garbage may be left that only `gc` has the time for."""
    deadline = time.monotonic() + SECONDS

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise _OutOfTime

    try:
        if store.catalog.unreadable:
            return False
        marks = Marks(store.objects, checked=False, between=check_time)
        for entry in store.catalog.entries:
            marks.add_record(store.record(entry.id))
        for node in also_needed:
            marks.add(node)
        doomed, whole = _choose(store.objects.stored.packs, marks.needed)
        packer = Packer(store.layout)
        try:
            # Also what another pack lists: that copy has not been read, and may be damaged.
            moving = dict.fromkeys(each for pack in doomed for each in _needed_in(pack, marks.needed))
            for object_id in moving:
                check_time()
                packer.add(object_id, store.objects.get(object_id), marks.needed[object_id])
            store.sync_records()
            replace_packs(store, doomed, packer if moving else None)
        finally:
            packer.discard()
        return whole
    except (_OutOfTime, DamagedError):
        return False
    finally:
        note = b"%d %d" % (_size(store), len(store.catalog.entries))
        fs.write_file(_note(store), note, store.layout.runtime, durable=False)


def _needed_in(pack: Pack, needed: dict[bytes, bool]) -> list[bytes]:
    """In the pack's order, so that each block is unpacked once."""
    return [each for _, each in sorted((where, each) for each, where in pack.entries() if each in needed)]


def _choose(packs: list[Pack], needed: dict[bytes, bool]) -> tuple[list[Pack], bool]:
    """The packs that are worth rewriting, cheapest first, and whether those are all."""
    kept = {pack: pack.size - garbage_in(pack, needed) for pack in packs}
    worth = sorted((p for p in packs if kept[p] <= p.size * (1 - _GARBAGE_SHARE)), key=kept.__getitem__)
    chosen, moved = [], 0
    for pack in worth:
        moved += kept[pack]
        # A damaged pack is left for `verify --repair`, which may get more out of it.
        if moved <= _MOST_MOVED and pack.size <= 16 * _MOST_MOVED and pack.is_whole():
            chosen.append(pack)
    return chosen, len(chosen) == len(worth)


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
