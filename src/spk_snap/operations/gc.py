"""`gc`."""

from msgspec.structs import replace

from spk_snap.errors import explain
from spk_snap.repo import describe
from spk_snap.repo.locked import LockedRepo
from spk_snap.repo.repo import Handle, Repo
from spk_snap.repo.retention import drop_expired, expired
from spk_snap.results import Collected
from spk_snap.store.gc import Collection
from spk_snap.store.records import Record, State
from spk_snap.store.repair import drop_set_aside
from spk_snap.store.spare import drop_orphans
from spk_snap.transaction.access import accessing, rereads


def _roots(repo: Repo, without: set[str]) -> list[Record]:
    roots = [repo.store.record(entry.id) for entry in repo.store.catalog.entries if entry.id not in without]
    if repo.journal:
        record = repo.journal.record
        roots += [record, replace(record, before=State(repo.journal.source or record.before.tree))]
    return roots


@rereads
def gc(handle: Handle, *, dry_run: bool) -> Collected:
    with accessing(handle, "spk-snap gc", dry_run=dry_run, purpose="upkeep") as repo:
        store = repo.store
        size = store.layout.size()
        going = [] if repo.journal else expired(repo, repo.config.retention)
        # Planned before anything is dropped, so that damage stops it with nothing lost.
        collection = Collection(store, _roots(repo, {record.id for record in going}))
        dropped = [describe.snapshot(record) for record in going if record.kind != "ledger"]
        if not isinstance(repo, LockedRepo) or not repo.has_store():
            packs = len(store.layout.ids("packs"))
            return Collected(
                dropped=dropped, freed=collection.garbage, store_size=size, packs=packs, applied=False
            )
        if going:
            dropped = [describe.snapshot(record) for record in drop_expired(repo, repo.config.retention)]
            collection = Collection(store, _roots(repo, set()))
        store.sync_records()
        store.flush()
        collection.run(lambda done, total: repo.reporter.progress("Repacking", done, total))
        for error in store.held_packs.values():
            repo.reporter.notice(
                f"{explain(error).message}\nClose the program that holds it, and run gc again."
            )
        drop_set_aside(store.layout)  # Every object that a snapshot needs has just been found.
        for root in drop_orphans():
            repo.reporter.notice(f"dropped the spare copy of a folder that left {root} over 30 days ago")
        now = store.layout.size()
        packs = len(store.layout.ids("packs"))
        return Collected(dropped=dropped, freed=max(0, size - now), store_size=now, packs=packs, applied=True)
