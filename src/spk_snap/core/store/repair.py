"""Mending the store's own files from what is left of them, and from the spare."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing, suppress

from msgspec.structs import replace
from xxhash import xxh3_128_digest

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import codec, ledger
from spk_snap.core.store.ids import short
from spk_snap.core.store.layout import FIXED_FILES, SHELVES, Layout
from spk_snap.core.store.ledger import Ledger, OpenConflict
from spk_snap.core.store.pack import Pack, Packer
from spk_snap.core.store.store import Store, read_record
from spk_snap.core.store.verify import Tracer, damaged_packs, impostors, is_record_whole
from spk_snap.core.system import fs
from spk_snap.core.system.reading import names_in, read_file

_SET_ASIDE = ".damaged-pack"


def mend_format(layout: Layout) -> list[str]:
    """Only a format file that says nothing is rewritten. One that names a later release is respected."""
    try:
        layout.check()
    except DamagedError:
        fs.remove_tree(os.path.join(layout.path, "format"))
        layout.create()
        return [f"wrote the format file again, as version {FIXED_FILES['format'].decode().strip()}"]
    return []


def clear_impostors(layout: Layout) -> list[str]:
    """Free the names of our files, so that the other side's copies can come back."""
    done = []
    for path in (path for shelf in SHELVES for path in impostors(layout, shelf)):
        fs.rename(path, aside := f"{path}.aside-{os.urandom(3).hex()}")
        done.append(f"{path} was not a file, and is now {os.path.basename(aside)}")
    return done


def mend_records(store: Store) -> list[str]:
    done = []
    for ulid in store.layout.ids("records"):
        if all(is_record_whole(layout, ulid) for layout in store.layouts):
            continue
        if (body := next(_bodies(store, ulid), None)) is None:
            continue
        for layout in store.layouts:
            fs.write_file(layout.file("records", ulid), codec.seal(body), layout.runtime)
        done.append(f"wrote the record of {short(ulid)} again")
    return done


def _bodies(store: Store, ulid: str) -> Iterator[bytes]:
    """A record's own bytes: encoding it anew would drop what a later release added."""
    for layout in reversed(store.layouts):
        with suppress(DamagedError, FileNotFoundError):
            read_record(layout, ulid)
            yield codec.unseal(read_file(layout.file("records", ulid), codec.MAX_SEALED))


def _set_aside(layout: Layout) -> list[str]:
    names = sorted(name for name in names_in(layout.runtime) if name.endswith(_SET_ASIDE))
    return [os.path.join(layout.runtime, name) for name in names]


def drop_set_aside(layout: Layout) -> None:
    for path in _set_aside(layout):
        fs.remove_tree(path)


def reread_set_aside(store: Store) -> bool:
    """Store what can be read of those packs today: a disk that failed once may answer now."""
    for path in _set_aside(store.layout):
        if not stat.S_ISREG(os.lstat(path).st_mode):
            continue
        with closing(Pack(path, "")) as pack:
            for _, block in pack.blocks():
                for slot in range(len(block)):
                    store.objects.put(block[slot], structure=block.structure)
    found = store.objects.has_unflushed
    store.flush()
    return found


def set_aside_path(layout: Layout, ulid: str) -> str:
    return os.path.join(layout.runtime, ulid + _SET_ASIDE)


def mend_packs(store: Store) -> list[str]:
    """Replace the damaged packs by one with all that can be read of them. Returns their ids."""
    sets = [packs for packs in (store.objects.stored, store.objects.spare) if packs]
    damaged = sorted({ulid for packs in sets for ulid in damaged_packs(packs)})
    if not damaged:
        return []
    packer = Packer(store.layout)
    try:
        for pack in [pack for packs in sets for pack in packs.packs if pack.id in damaged]:
            for _, block in pack.blocks():
                for slot in range(len(block)):
                    if (object_id := xxh3_128_digest(block[slot])) not in packer:
                        packer.add(object_id, block[slot], block.structure)
        store.mirror("packs", packer.publish())
    finally:
        packer.discard()
    for ulid in damaged:
        # Until all is known to be mended, the damaged bytes may be the best that is left of a file.
        if not os.path.lexists(aside := set_aside_path(store.layout, ulid)):
            fs.link_or_copy(store.layout.file("packs", ulid), aside, store.layout.runtime)
    store.delete_packs(damaged, damaged=True)
    return damaged


def mend_ledger(store: Store) -> tuple[list[str], list[str]]:
    """Put what is left of damaged bases and conflicts in force: no transaction can commit with them.

    Returns what was done, and the paths whose entries were lost.
    """
    tracer, current = Tracer(store.objects), store.current_ledger()
    done, lost = [], []
    if tracer.ledger_damage(current):
        try:
            old = ledger.load(store.objects, current)
            lost = sorted({path for path, node in old.nodes() if not tracer.is_whole(node)})
            done.append("kept the bases and conflicts that can still be read")
        except DamagedError:
            old = Ledger()
            done.append("the bases and conflicts are lost, so they start afresh")
        left = Ledger(
            {path: base for path, base in old.bases.items() if tracer.is_whole(base.node)},
            {
                path: _salvaged(each, tracer)
                for path, each in old.conflicts.items()
                if tracer.is_whole(each.ours)
            },
        )
        store.keep_ledger(ledger.store(store.objects, left))
    # These are no snapshots, so nobody else could delete them.
    ledgers = (entry for entry in store.catalog.entries if entry.kind == "ledger")
    if stale := [entry.id for entry in ledgers if tracer.ledger_damage(entry.ledger or b"")]:
        store.delete_records(stale)
    return done, lost


def _salvaged(conflict: OpenConflict, tracer: Tracer) -> OpenConflict:
    """The user's version may be nowhere else, so the conflict stays for as long as that is whole."""
    if conflict.base and not tracer.is_whole(conflict.base):
        conflict = replace(conflict, base=None)
    if not tracer.is_whole(conflict.live):
        conflict = replace(conflict, live=conflict.ours)
    if not tracer.is_whole(conflict.theirs):
        conflict = replace(conflict, theirs=conflict.live, reason="the new version was lost to damage")
    return conflict
