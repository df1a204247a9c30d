"""Replacing packs by a new one: for `gc`, for freeing space in passing, for merging and for repair.

Each of these makes a `Plan`, and `execute` carries it out. The new pack is durable before an old one goes.
"""

import math
import os
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import closing, suppress
from typing import Literal

from msgspec import Struct
from xxhash import xxh3_128_digest

from spk_snap.core.errors import DamagedError
from spk_snap.core.hints import Hint
from spk_snap.core.store.ids import short
from spk_snap.core.store.marks import Marks, saved_marks
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.pack import Pack, Packer
from spk_snap.core.store.records import Record
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file

#: `gc` merges the packs below this size.
_GC_MERGES_BELOW = 4 << 20
#: A write merges packs once there are more than so many below this size.
_MOST_SMALL_PACKS, _SMALL = 12, 64 << 20
#: A pack up to this size is compressed anew when it is merged.
_TINY = 64 << 10

#: How long a command may spend on freeing space in passing.
SECONDS = 0.7
#: It marks at least so many records and copies so many bytes, so that even a slow machine comes to an end.
_LEAST_MARKED, _LEAST_COPIED = 16, 1 << 20
#: Only `gc` has the time to check a larger pack.
_LARGEST_IN_PASSING = 256 << 20
# A pack stays until a fifth of it is garbage, and we look again when the store has grown 1.4 times.
# Together these keep it under twice its needed size.
_GARBAGE_SHARE = 0.2
_GROWTH = 1.4
_SLACK = 16 << 10


class Plan(Struct, frozen=True):
    #: The ids of the packs to replace, in the order of work.
    packs: list[str]
    #: The objects to keep, each with whether it is structure. None keeps all that can be read.
    needed: dict[bytes, bool] | None = None
    #: An estimate of the bytes that this frees.
    garbage: int = 0
    #: Whether the packs are damaged. The spare's copy of each may then hold more, and is read too.
    damaged: bool = False


def execute(
    store: Store,
    plan: Plan,
    progress: Callable[[int, int], None] = lambda done, total: None,
    deadline: float = math.inf,
) -> bool:
    """Returns False if it stopped at `deadline`. What was copied by then is kept for the next plan."""
    if plan.needed is not None:
        # An interrupted run may not have synced the records and packs that the plan relies on.
        store.sync_records()
        store.flush()
        _delete_unneeded_packs(store, plan.packs, plan.needed)
    old = _open_packs(store, plan)
    if not old:
        return True
    emptied: list[str] = []
    total = sum(pack.size for pack in old)
    done = 0
    with closing(Packer(store.layout)) as packer:
        for pack in old:
            progress(done, total)
            if plan.needed is None:
                _copy_all(pack, packer, damaged=plan.damaged)
            elif not _copy_needed(store, plan, pack, packer, deadline):
                break
            emptied.append(pack.id)
            done += pack.size
        progress(total, total)
        if not packer.is_empty:
            store.mirror("packs", packer.publish())
    store.delete_packs(sorted(set(emptied)), damaged=plan.damaged)
    return len(emptied) == len(old)


def _delete_unneeded_packs(store: Store, ulids: list[str], needed: Container[bytes]) -> None:
    """These go first, which frees space on a disk that is too full for a new pack."""
    packs = (pack for pack in store.objects.stored.packs if pack.id in ulids)
    unneeded = [pack.id for pack in packs if not any(object_id in needed for object_id, _ in pack.entries())]
    if unneeded:
        store.delete_packs(sorted(unneeded))


def _open_packs(store: Store, plan: Plan) -> list[Pack]:
    packs = list(store.objects.stored.packs)
    if plan.damaged and store.objects.spare:
        packs += store.objects.spare.packs
    order = {ulid: index for index, ulid in enumerate(plan.packs)}
    return sorted((pack for pack in packs if pack.id in order), key=lambda pack: order[pack.id])


def _copy_needed(store: Store, plan: Plan, pack: Pack, packer: Packer, deadline: float) -> bool:
    """Copy the needed objects that no remaining pack holds. Returns False if the time ran out."""
    assert plan.needed is not None
    going, stored = set(plan.packs), store.objects.stored
    remaining = [each for each in stored.packs if each.id not in going]
    # In the pack's order, each block is unpacked only once.
    entries = sorted((where, object_id) for object_id, where in pack.entries() if object_id in plan.needed)
    waiting = dict.fromkeys(object_id for _, object_id in entries if object_id not in packer)
    listed_elsewhere = {
        object_id for each in remaining for object_id, _ in each.entries() if object_id in waiting
    }
    for object_id in waiting:
        if object_id not in listed_elsewhere:
            if packer.added_bytes >= _LEAST_COPIED and time.monotonic() > deadline:
                return False
            packer.add(object_id, _read(store, object_id), plan.needed[object_id])
    # An index proves nothing, so the other copy is read before this one goes.
    for object_id in waiting:
        if object_id in listed_elsewhere and stored.find(object_id, remaining) is None:
            packer.add(object_id, _read(store, object_id), plan.needed[object_id])
    return True


def _read(store: Store, object_id: bytes) -> bytes:
    try:
        return store.objects.get(object_id)
    except DamagedError as error:
        raise _stopped("a pack is damaged") from error


def _copy_all(pack: Pack, packer: Packer, *, damaged: bool) -> None:
    objects = pack.objects() if damaged else _unpacked_if_tiny(pack)
    if objects is None:
        packer.append_pack(pack)
        return
    for data, structure in objects:
        if (object_id := xxh3_128_digest(data)) not in packer:
            packer.add(object_id, data, structure)


def _unpacked_if_tiny(pack: Pack) -> Iterable[tuple[bytes, bool]] | None:
    """Versions of one file, each from a snapshot of its own, compress far better in a shared block."""
    if pack.size > _TINY:
        return None
    found: dict[bytes, tuple[bytes, bool]] = {}
    room = 16 * _TINY
    for data, structure in pack.objects():
        room -= len(data) + 4
        if room < 0:
            return None
        found[xxh3_128_digest(data)] = data, structure
    is_complete = all(object_id in found for object_id, _ in pack.entries())
    return found.values() if is_complete else None


def _stopped(cause: str) -> DamagedError:
    hint = Hint("Run ", ["verify", "--repair"], ", and delete the snapshots that it cannot mend.")
    return DamagedError(f"no space was freed, because {cause}", hint)


class _Usage(Struct, frozen=True):
    pack: Pack
    #: How many needed objects count as this pack's.
    useful: int
    has_garbage: bool
    #: An estimate in bytes, from each block's share of unneeded objects.
    garbage: int


def _usages(store: Store, needed: Iterable[bytes]) -> Iterator[_Usage]:
    """An object counts for the newest pack that lists it, which is where an unfinished run copied it."""
    unclaimed = set(needed)
    for pack in store.objects.stored.packs:
        useful = unclaimed.intersection(object_id for object_id, _ in pack.entries())
        unclaimed -= useful
        blocks: dict[int, list[bool]] = {}
        for object_id, where in pack.entries():
            blocks.setdefault(where >> 16, []).append(object_id not in useful)
        garbage, end = 0, pack.size
        for offset, unneeded in sorted(blocks.items(), reverse=True):
            garbage += max(0, end - offset) * sum(unneeded) // len(unneeded)
            end = offset
        yield _Usage(pack, len(useful), not useful or any(map(any, blocks.values())), garbage)


def plan_gc(store: Store, records: Iterable[Record]) -> Plan:
    """Free all that `records` do not need. Raises DamagedError unless all that they need is there."""
    if store.catalog.unreadable:
        raise _stopped(f"the record of snapshot {short(store.catalog.unreadable[0])} is unreadable")
    marks = Marks(store.objects, checked=True)
    for record in records:
        try:
            marks.add_record(record)
        except DamagedError as error:
            raise _stopped(f"snapshot {short(record.id)} is damaged: {error.message}") from error
    usages = list(_usages(store, marks.needed))
    if sum(usage.useful for usage in usages) < len(marks.needed):
        raise _stopped("a pack is missing or damaged")
    going, small = list[_Usage](), list[_Usage]()
    for usage in usages:
        if usage.has_garbage or not usage.pack.is_whole():
            going.append(usage)
        elif usage.pack.size < _GC_MERGES_BELOW:
            small.append(usage)
    garbage = sum(usage.garbage for usage in going)
    if going or len(small) > 1:
        going += small
    going.sort(key=lambda usage: -usage.pack.size)
    return Plan([usage.pack.id for usage in going], marks.needed, garbage)


def merge_small_packs(store: Store) -> bool:
    """Keep the packs few, since each one slows every look-up. Returns whether any were merged."""
    small = [pack for pack in store.objects.stored.packs if pack.size < _SMALL]
    if len(small) <= _MOST_SMALL_PACKS:
        return False
    chosen: list[Pack] = []
    for pack in sorted(small, key=lambda pack: pack.size):
        # Sizes grow by steps, so that little is copied twice.
        if len(chosen) > _MOST_SMALL_PACKS // 2 and pack.size > 2 * sum(each.size for each in chosen):
            break
        if pack.is_whole():
            chosen.append(pack)
    return len(chosen) > 1 and execute(store, Plan([pack.id for pack in chosen]))


def is_due(store: Store) -> bool:
    """Whether `reclaim` has work left, or the store has grown enough since it last finished."""
    if os.path.exists(saved_marks(store.layout)):
        return True
    expected = 0
    with suppress(OSError, ValueError, ZeroDivisionError):
        size, records = map(int, read_file(_last_size_file(store), 64).split())
        expected = size * min(len(store.catalog.entries), records) // records
    return _size(store) > expected * _GROWTH + _SLACK


def reclaim(store: Store, also_needed: Iterable[Node]) -> bool:
    """Do as much of `gc` as fits into a prompt's wait. The next call goes on from where this one stops.

    Returns False if there is garbage that no later call will free either.
    """
    try:
        progress = _reclaim_until(store, also_needed, time.monotonic() + SECONDS)
    except DamagedError:
        progress = "stuck"
    if progress != "paused":
        fs.unlink(saved_marks(store.layout), store.layout.runtime)
        sizes = b"%d %d" % (_size(store), len(store.catalog.entries))
        fs.write_file(_last_size_file(store), sizes, store.layout.runtime, durable=False)
    return progress != "stuck"


def _reclaim_until(
    store: Store, also_needed: Iterable[Node], deadline: float
) -> Literal["done", "paused", "stuck"]:
    if store.catalog.unreadable:
        return "stuck"
    marks = Marks(store.objects, checked=False)
    marks.resume(store.layout)
    if _mark_records(store, marks, deadline):
        for node in also_needed:
            marks.add(node)
        plan, is_complete = _plan_in_passing(store, marks.needed)
        if execute(store, plan, deadline=deadline):
            return "done" if is_complete else "stuck"
    marks.save(store.layout)
    return "paused"


def _mark_records(store: Store, marks: Marks, deadline: float) -> bool:
    """Returns False if the time ran out."""
    unmarked = [entry.id for entry in store.catalog.entries if entry.id not in marks.records]
    for done, ulid in enumerate(unmarked):
        if done >= _LEAST_MARKED and time.monotonic() > deadline:
            return False
        marks.add_record(store.record(ulid))
    return True


def _plan_in_passing(store: Store, needed: dict[bytes, bool]) -> tuple[Plan, bool]:
    """The packs that are worth rewriting, cheapest first, and whether none had to be left out."""
    worth = [usage for usage in _usages(store, needed) if usage.garbage >= usage.pack.size * _GARBAGE_SHARE]
    worth.sort(key=lambda usage: usage.pack.size - usage.garbage)
    # A damaged pack is left for `verify --repair`, which may get more out of it.
    chosen = [
        each.pack.id for each in worth if each.pack.size <= _LARGEST_IN_PASSING and each.pack.is_whole()
    ]
    return Plan(chosen, needed), len(chosen) == len(worth)


def _last_size_file(store: Store) -> str:
    """It holds the packs' size and the number of records when `reclaim` last finished."""
    return os.path.join(store.layout.derived, "reclaimed")


def _size(store: Store) -> int:
    return sum(pack.size for pack in store.objects.stored.packs)
