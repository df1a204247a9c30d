"""`gc`: applying retention, and freeing the space that no snapshot needs."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from spk_snap.core import describe
from spk_snap.core.errors import explain
from spk_snap.core.opening import opened
from spk_snap.core.results import Collected, Orphan, Orphans
from spk_snap.core.retention import drop_expired, expired
from spk_snap.core.store import orphans, repack
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.repair import drop_set_aside
from spk_snap.core.workspace import Workspace


def _roots(workspace: Workspace, without: set[str]) -> list[Record]:
    """The records whose objects must stay, and those that stand for an open journal."""
    roots = [
        workspace.store.record(entry.id)
        for entry in workspace.store.catalog.entries
        if entry.id not in without
    ]
    if workspace.journal:
        record = workspace.journal.record
        roots += [record, replace(record, before=State(workspace.journal.source or record.before.tree))]
    return roots


def gc(workspace: Workspace, *, dry_run: bool) -> Collected:
    with opened(workspace, "read" if dry_run else "upkeep", "spk-snap gc"):
        store = workspace.store
        size = store.layout.size()
        going = [] if workspace.journal else expired(workspace, workspace.config.retention)
        # The first plan comes before anything is dropped, so that damage stops it with nothing lost.
        plan = repack.plan_gc(store, _roots(workspace, {record.id for record in going}))
        dropped = [describe.snapshot(record) for record in going if record.kind != "ledger"]
        if not workspace.is_writable:
            packs = len(store.layout.ids("packs"))
            return Collected(dropped=dropped, freed=plan.garbage, store_size=size, packs=packs, applied=False)
        if going:
            dropped = [
                describe.snapshot(record) for record in drop_expired(workspace, workspace.config.retention)
            ]
            plan = repack.plan_gc(store, _roots(workspace, set()))
        repack.execute(store, plan, partial(workspace.reporter.progress, "Repacking"))
        for error in store.held_packs.values():
            workspace.reporter.notice(
                f"{explain(error).message}\nClose the program that holds it, and run gc again."
            )
        drop_set_aside(store.layout)  # Every object that a snapshot needs has just been found.
        now = store.layout.size()
        packs = len(store.layout.ids("packs"))
        return Collected(dropped=dropped, freed=max(0, size - now), store_size=now, packs=packs, applied=True)


def gc_orphans(delete: Sequence[Orphan]) -> Orphans:
    found = orphans.find()
    if not delete:
        return Orphans(found, applied=False)
    # One whose project has come back, or that has changed since it was listed, stays.
    going = [orphan for orphan in found if orphan in delete]
    for orphan in going:
        orphans.delete(orphan)
    return Orphans(going, applied=True)
