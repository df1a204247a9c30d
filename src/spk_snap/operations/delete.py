"""`delete`."""

import time
from collections.abc import Sequence

from spk_snap.errors import DamagedError, UsageError
from spk_snap.repo import describe, refs
from spk_snap.repo.locked import LockedRepo
from spk_snap.repo.memory import Guard
from spk_snap.repo.repo import Handle
from spk_snap.results import Deletion
from spk_snap.transaction.access import accessing


def delete(handle: Handle, names: Sequence[str], older_than: float | None, *, dry_run: bool) -> Deletion:
    if bool(names) == (older_than is not None):
        raise UsageError(
            "name the snapshots to delete, or an age, but not both", "See: spk-snap delete --help"
        )
    if older_than is not None and not older_than >= 0:
        raise UsageError("the age cannot be negative", "For example: --older-than 30")
    if state := next((name for name in names if ":" in name), None):
        raise UsageError(
            f"{state} is one state of a snapshot", f"Name the whole snapshot: {state.partition(':')[0]}"
        )
    with accessing(handle, "spk-snap delete", dry_run=dry_run) as repo:
        ulids = list(dict.fromkeys(refs.find_id(repo, name) for name in names))
        if older_than is not None:
            ulids = [
                entry.id for entry in refs.visible(repo) if entry.time < time.time() - older_than * 86400
            ]
        snapshots, unreadable = [], []
        for ulid in ulids:
            try:
                snapshots.append(describe.snapshot(repo.store.record(ulid)))
            except DamagedError:
                unreadable.append(ulid)
        if ulids and isinstance(repo, LockedRepo):
            Guard(repo).catch_up().save()  # Or it would go on to name an older copy of a lost text.
            if not repo.store.delete_records(ulids, by_hand=True):
                repo.reporter.notice(
                    "the disk would not take a note of this, so another user's spare copy may bring it back"
                )
        return Deletion(snapshots=snapshots, unreadable=unreadable, applied=bool(ulids) and not dry_run)
