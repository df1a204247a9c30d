"""Mending the store's own files from what is left of them, and from the spare."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError
from spk_snap.core.reporter import Reporter, count, some
from spk_snap.core.results import Damage, Verification
from spk_snap.core.store import codec, ledger, repack, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.layout import FORMAT_VERSION, SHELVES, Layout
from spk_snap.core.store.ledger import Ledger, OpenConflict
from spk_snap.core.store.pack import Pack
from spk_snap.core.store.store import Store, read_record
from spk_snap.core.store.verify import Tracer, damaged_packs, is_record_whole, non_files
from spk_snap.core.system import fs
from spk_snap.core.system.reading import names_in, read_file

_SET_ASIDE = ".damaged-pack"


def mend_formats(store: Store) -> list[str]:
    """Only a format file that says nothing is rewritten. One that names a later release is respected."""
    done = []
    for layout in reversed(store.layouts):
        try:
            layout.check()
        except DamagedError:
            fs.remove_tree(os.path.join(layout.path, "format"))
            layout.create()
            done.append(f"wrote the format file again, as version {FORMAT_VERSION}")
    return done


def move_non_files_aside(store: Store) -> list[str]:
    """Free the names of our files, so that the other side's copies can come back."""
    done = []
    for layout in store.layouts:
        for shelf in SHELVES:
            for path in non_files(layout, shelf):
                aside = f"{path}.aside-{os.urandom(3).hex()}"
                fs.rename(path, aside)
                done.append(f"{path} was not a file, and is now {os.path.basename(aside)}")
    return done


def mend_contents(
    store: Store,
    reporter: Reporter,
    examine: Callable[[], Verification],
    store_working_files: Callable[[list[Damage]], None],
    *,
    has_journal: bool,
) -> Verification:
    """Mend the records and packs, then try each other source for as long as `examine` finds damage."""
    done = _mend_records(store)
    packs = _mend_packs(store)
    if packs:
        done.append(f"rebuilt {count(len(packs), 'pack')} from what could be read")
    store.close()
    result = examine()
    if result.damage and _reread_set_aside(store):
        done.append("read more of a pack that had been set aside")
        result = examine()
    if result.damage:
        lost_before = _lost_paths(result)
        store_working_files(result.damage)
        result = examine()
        if _lost_paths(result) != lost_before:
            done.append("stored again what the project's own files still hold")
    is_mended = not result.damage
    if result.damage and not has_journal:
        done += _mend_ledger(store, reporter)
        result = examine()
    for ulid in packs:
        aside = _set_aside_path(store.layout, ulid)
        if is_mended:
            fs.unlink(aside)
        else:
            reporter.notice(f"the damaged pack is kept as {aside}, until a gc finds nothing missing")
    return replace(result, repaired=done)


def _lost_paths(result: Verification) -> int:
    return sum(len(each.paths) for each in result.damage)


def _mend_records(store: Store) -> list[str]:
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


def _reread_set_aside(store: Store) -> bool:
    """Store what can be read of those packs today: a disk that failed once may answer now."""
    for path in _set_aside(store.layout):
        if not stat.S_ISREG(os.lstat(path).st_mode):
            continue
        with closing(Pack(path, "")) as pack:
            for data, structure in pack.objects():
                store.objects.put(data, structure=structure)
    found = store.objects.has_unflushed
    store.flush()
    return found


def _set_aside_path(layout: Layout, ulid: str) -> str:
    return os.path.join(layout.runtime, ulid + _SET_ASIDE)


def _mend_packs(store: Store) -> list[str]:
    """Replace the damaged packs by one with all that can be read of them. Returns their ids."""
    sets = [packs for packs in (store.objects.stored, store.objects.spare) if packs]
    damaged = sorted({ulid for packs in sets for ulid in damaged_packs(packs)})
    for ulid in damaged:
        # Until all is known to be mended, the damaged bytes may be the best that is left of a file.
        aside = _set_aside_path(store.layout, ulid)
        if not os.path.lexists(aside):
            fs.link_or_copy(store.layout.file("packs", ulid), aside, store.layout.runtime)
    repack.execute(store, repack.Plan(damaged, damaged=True))
    return damaged


def _mend_ledger(store: Store, reporter: Reporter) -> list[str]:
    """Put what is left of the bases and conflicts in force, since nothing can commit with damaged ones."""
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
    if lost:
        names = some([trees.shown(path) for path in lost], 20)
        reporter.notice(f"a base or a conflict's version is lost for {names}")
    return done


def _salvaged(conflict: OpenConflict, tracer: Tracer) -> OpenConflict:
    """The user's version may be nowhere else, so the conflict stays for as long as that is whole."""
    if conflict.base and not tracer.is_whole(conflict.base):
        conflict = replace(conflict, base=None)
    if not tracer.is_whole(conflict.live):
        conflict = replace(conflict, live=conflict.ours)
    if not tracer.is_whole(conflict.theirs):
        conflict = replace(conflict, theirs=conflict.live, reason="the new version was lost to damage")
    return conflict
