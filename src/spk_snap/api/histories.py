"""Moving a whole history: `export --all`, its `import`, and `recover --from`."""

import os
from contextlib import closing, suppress

from msgspec.structs import replace

from spk_snap.api.archives import check_is_file, check_same_sort, new_file
from spk_snap.core.errors import ConfigError, DamagedError, NotFoundError, RefusedError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.history import check_name, inside_only, over_limits
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.opening import opened
from spk_snap.core.reporter import some
from spk_snap.core.results import Transferred
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import PathArg
from spk_snap.core.store import archive, deletions, ledger, orphans, trees
from spk_snap.core.store.ids import short, successor
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.marks import Marks
from spk_snap.core.store.nodes import ObjectStore
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.places import project_state_folder
from spk_snap.core.system.reading import names_in
from spk_snap.core.workspace import Workspace
from spk_snap.kits.keys import NOT_SEARCHED, often_holds_tokens


def export_history(workspace: Workspace, file: PathArg) -> Transferred:
    path = new_file(file)
    with opened(workspace):
        whole, objects = _all_records(workspace.store), workspace.objects
        if not whole:
            raise NotFoundError("there is no snapshot to export", Hint("To take one: ", ["checkpoint"]))
        records, marks = (
            [_fit_to_move(workspace, objects, record) for record in whole],
            Marks(objects, checked=True),
        )
        for record in records:
            marks.add_record(record)
        archive.write_history(objects, records, marks.needed, path)
        names = (name for name, node in trees.walk(objects, records[-1].latest.tree) if node.is_file)
        if sensitive := list(filter(often_holds_tokens, names)):
            workspace.reporter.notice(f"{NOT_SEARCHED} {some(sensitive, 20)}")
        return _transferred(path, whole, 0)


def import_history(workspace: Workspace, file: PathArg) -> Transferred:
    check_is_file(file)
    with opened(workspace, "change", "spk-snap import"), open(file, "rb") as source:
        workspace.open_for_writing()
        # Only what the missing snapshots need may enter the store: the rest may have been forgotten here.
        scratch = Layout(fs.temp_name(workspace.store.layout.runtime))
        try:
            scratch.create()
            with closing(Objects(scratch)) as objects:
                objects.pulse = workspace.reporter.pulse
                records = archive.read_history(objects, source, os.path.getsize(file))
                check_same_sort(workspace, [record.scope for record in records], is_whole=True)
                _store_again_what_is_damaged(workspace, objects)
                added = _add_missing(workspace, objects, _deleted_ones_anew(workspace.store, records))
        finally:
            fs.remove_tree(scratch.path)
        return _transferred(os.path.abspath(file), added, len(records) - len(added))


def _deleted_ones_anew(store: Store, records: list[Record]) -> list[Record]:
    """A deleted id stays deleted in every spare, so such a snapshot comes back under another."""
    deleted, found = deletions.deleted(store.layouts), []
    for record in records:
        while record.id in deleted:
            record = _as_imported(replace(record, id=successor(record.id)))
        found.append(record)
    return found


def _as_imported(record: Record) -> Record:
    return replace(record, imported=True, expendable=False, losses=[])


class _Mending:
    """Reads from the store, which takes from `source` each object that it cannot give."""

    def __init__(self, objects: Objects, source: Objects) -> None:
        self._objects, self._source, self.put = objects, source, objects.put

    def get(self, object_id: bytes, *, structure: bool = True) -> bytes:
        try:
            return self._objects.get(object_id)
        except DamagedError:
            self.put(data := self._source.get(object_id), structure=structure)
            return data


def _store_again_what_is_damaged(workspace: Workspace, source: Objects) -> None:
    store = workspace.store
    mending = _Mending(store.objects, source)
    marks = Marks(mending, checked=False)
    for entry in store.catalog.entries:
        with suppress(DamagedError):
            marks.add_record(store.record(entry.id))
    for object_id, structure in marks.needed.items():
        with suppress(DamagedError):
            mending.get(object_id, structure=structure)
    if store.objects.has_unflushed:
        store.flush()
        workspace.reporter.notice(
            Hint("the archive had data that was damaged here. To finish mending: ", ["verify", "--repair"])
        )


def recover_from(workspace: Workspace, path: PathArg) -> Transferred:
    """`path` is where a project is or was, or else a store or a spare."""
    place = os.path.realpath(path)
    spares = project_state_folder(place)
    folders = [place, os.path.join(place, ".specify", ".snapshots")]
    folders += [os.path.join(spares, name) for name in sorted(names_in(spares))]
    sources = [Layout(each) for each in folders if os.path.isfile(os.path.join(each, "format"))]
    if not any(source.ids("records") for source in sources):
        hint = Hint("To list the histories whose project is gone: ", ["gc", "--orphans", "--dry-run"])
        raise NotFoundError(f"no history is known for {place}", hint)
    with opened(workspace, "change", "spk-snap recover"):
        return bring_in(workspace, sources, place)


def bring_in(workspace: Workspace, sources: list[Layout], place: str) -> Transferred:
    workspace.open_for_writing()
    added, seen = [], set[str]()
    for source in sources:
        source.check()
        with closing(Store(source, None)) as store:
            records = _all_records(store)
            check_same_sort(workspace, [record.scope for record in records])
            added += _add_missing(workspace, store.objects, records)
            seen.update(record.id for record in records)
    return _transferred(place, added, len(seen) - len(added))


def _fit_to_move(workspace: Workspace, objects: ObjectStore, record: Record) -> Record:
    """Without what lies outside the project, and without any login, of which a ledger may hold a base too."""
    record = inside_only(objects, workspace.history.without_withheld(objects, record))
    is_withheld, states = workspace.cover(record.scope).withheld.has, dict[str, State]()
    for name, state in record.states():
        whole = ledger.load(objects, state.ledger)
        if (rest := whole.taking(ledger.load(objects, b""), is_withheld)) != whole:
            states[name] = State(state.tree, ledger.store(objects, rest))
    return replace(record, **states)


def _all_records(store: Store) -> list[Record]:
    return [store.record(ulid) for ulid in store.layout.ids("records")]


def _transferred(place: str, records: list[Record], known: int) -> Transferred:
    return Transferred(
        place=place,
        snapshots=[record.id for record in records if record.kind != "ledger"],
        known=known,
        left_out=sorted({trees.shown(name) for record in records for name in record.scope.outside}),
    )


def _add_missing(workspace: Workspace, source: Objects, records: list[Record]) -> list[Record]:
    """All are checked before any is added. Returns those that were missing."""
    store = workspace.store
    had = orphans.ids_ever_had(store)
    missing = sorted({each.id: each for each in records if each.id not in had}.values(), key=lambda r: r.id)
    # Beside snapshots that were taken here, they are another folder's past, which `undo` must not reverse.
    offered = {record.id for record in records}
    is_foreign = any(entry.id not in offered for entry in store.catalog.entries)
    names = {entry.name for entry in store.catalog.entries}
    objects = MemoryObjects(source)
    marks, ready = Marks(objects, checked=True), []
    for whole in missing:
        try:
            _check(workspace, source, whole)
            record = _fit_to_move(workspace, objects, whole)
            marks.add_record(record)
        except (ValueError, ConfigError, DamagedError, UsageError) as error:
            message = f"snapshot {short(whole.id)} cannot be brought in: {error}"
            raise RefusedError(message, "Mend or delete it where it came from, and try again.") from error
        if is_foreign:
            record = _as_imported(record)
        if record.name and record.name in names:
            workspace.reporter.notice(
                f"the name {record.name} is taken, so that one comes as {short(record.id)}"
            )
            record = replace(record, name=None, message=record.message or record.name)
        ready.append(record)
        names.add(record.name)
    for object_id, structure in marks.needed.items():
        store.objects.put(objects.get(object_id), structure=structure)
    for record in ready:
        store.publish(record)
        store.mirror("records", record.id)
    here = current_cover(workspace)
    roots = {path for record in ready for path in record.scope.rules}
    if beyond := sorted(path for path in roots if not here.is_under_root(path)):
        workspace.reporter.notice(
            f"restoring some would also change what this project does not protect: {some(beyond, 20)}"
        )
    return missing


def _check(workspace: Workspace, source: Objects, record: Record) -> None:
    if not record.id.startswith("0"):  # Later snapshots need ids that sort after it.
        raise ValueError("its id lies a thousand years ahead")
    if record.name is not None:
        check_name(record.name)
    if why := over_limits(source, [state.tree for _, state in record.states()], workspace.config.limits):
        raise ValueError(f"it is over the [limits] in .spk-snap.toml: {why}")
