"""Merging small packs. The new pack is durable before an old one goes."""

from xxhash import xxh3_128_digest

from spk_snap.core.store.pack import Pack
from spk_snap.core.store.packer import Packer
from spk_snap.core.store.store import Store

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
