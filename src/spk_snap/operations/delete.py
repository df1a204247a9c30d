"""`delete`."""

import time
from collections.abc import Sequence
from contextlib import suppress

from spk_snap.errors import DamagedError, SpkSnapError, UsageError
from spk_snap.repo import describe, refs
from spk_snap.repo.diffs import since
from spk_snap.repo.locked import LockedRepo
from spk_snap.repo.memory import Guard
from spk_snap.repo.repo import Handle, Repo
from spk_snap.repo.scope import current_cover
from spk_snap.results import Deletion
from spk_snap.store.ids import short
from spk_snap.transaction.access import accessing
from spk_snap.worktree.preview import Preview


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
        if ulids:
            _tell_of_last_copies(repo, {short(ulid) for ulid in ulids})
        if ulids and isinstance(repo, LockedRepo):
            Guard(repo).catch_up().save()  # Or it would go on to name an older copy of a lost text.
            if not repo.store.delete_records(ulids, by_hand=True):
                repo.reporter.notice(
                    "the disk would not take a note of this, so another user's spare copy may bring it back"
                )
        return Deletion(snapshots=snapshots, unreadable=unreadable, applied=bool(ulids) and not dry_run)


def _tell_of_last_copies(repo: Repo, going: set[str]) -> None:
    steps, objects = [], Preview(repo.store.objects)
    with suppress(SpkSnapError, OSError):  # Deleting is also the way out of a damaged store or a full disk.
        if (last := refs.baseline(repo)) and short(last.id) in going:
            steps = since(repo, objects, last, repo.look(current_cover(repo), objects))
    for lost in Guard(repo).catch_up(steps).lost():
        if (holder := lost.ref.partition(":")[0]) in going:
            repo.reporter.notice(f"deleting {holder} gives up the last full copy of {lost.path}")
