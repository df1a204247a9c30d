"""Freeing, in passing, the space of what retention dropped: as much of gc as fits into a prompt's wait."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from spk_snap.core.errors import DamagedError
from spk_snap.core.store.compaction import replace_packs
from spk_snap.core.store.gc import Marks, garbage_in
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.pack import Pack
from spk_snap.core.store.packer import Packer
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file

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
