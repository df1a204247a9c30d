"""What each of many snapshots changed, at a cost that does not grow with the size of the project."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.repo import refs
from spk_snap.core.results import Changed
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.kit import is_bookkeeping

_NAMED = 5
#: A folder with more files below it is not looked into.
_LARGEST_FOLDER = 2000


def brief_changes(workspace: Workspace, records: list[Record]) -> dict[str, Changed]:
    whole = [entry.id for entry in reversed(refs.visible(workspace)) if not entry.partial]
    known, found = {record.id: record for record in records}, {}
    for record in records:
        with suppress(DamagedError, RefusedError, FileNotFoundError):
            if record.after:
                found[record.id] = _changed(workspace, record, record.before.tree, record)
            elif (at := bisect_left(whole, record.id)) and not record.imported:
                earlier = known.get(whole[at - 1]) or workspace.store.record(whole[at - 1])
                found[record.id] = _changed(workspace, earlier, earlier.latest.tree, record)
    return found


def _changed(workspace: Workspace, earlier: Record, start: Node, record: Record) -> Changed:
    refs.check_size(workspace, earlier)
    refs.check_size(workspace, record)
    paths = list(_paths(workspace.store.objects, start, record.latest.tree, ""))
    if earlier.scope != record.scope:  # What only one of them covers was just not looked at.
        covers = [workspace.cover(each.scope) for each in (earlier, record)]
        paths = [path for path in paths if all(cover.covers(path.rstrip("/")) for cover in covers)]
    names: list[str] = [shown(path) for path in paths]
    if len(names) > 1:
        names.sort(key=lambda name: (not name.endswith("/"), is_bookkeeping(name)))
    return Changed(names[:_NAMED], len(names))


def _paths(objects: ObjectStore, old: Node | None, new: Node | None, path: str) -> Iterator[str]:
    if same(old, new):
        return
    sides = [node for node in (old, new) if node]
    if path and max(node.files for node in sides) > _LARGEST_FOLDER:
        yield path + "/"
        return
    if not all(node.is_folder for node in sides):
        yield path
    before, after = trees.unshared(objects, old, new, path)
    for name in sorted((before.keys() | after.keys()) - trees.LITTER):
        yield from _paths(objects, before.get(name), after.get(name), trees.join(path, name))
