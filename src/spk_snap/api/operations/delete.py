"""`delete`."""

import time
from collections.abc import Sequence
from contextlib import suppress

from spk_snap.core.errors import DamagedError, SpkSnapError, UsageError
from spk_snap.core.repo import describe, refs
from spk_snap.core.repo.diffs import since
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.memory import Guard
from spk_snap.core.repo.scope import current_cover
from spk_snap.core.results import Deletion
from spk_snap.core.store.ids import short
from spk_snap.core.transaction.access import accessing
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.preview import Preview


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
    with accessing(handle, "spk-snap delete", dry_run=dry_run) as workspace:
        ulids = list(dict.fromkeys(refs.find_id(workspace, name) for name in names))
        if older_than is not None:
            ulids = [
                entry.id for entry in refs.visible(workspace) if entry.time < time.time() - older_than * 86400
            ]
        snapshots, unreadable = [], []
        for ulid in ulids:
            try:
                snapshots.append(describe.snapshot(workspace.store.record(ulid)))
            except DamagedError:
                unreadable.append(ulid)
        if ulids:
            _tell_of_last_copies(workspace, {short(ulid) for ulid in ulids})
        if ulids and isinstance(workspace, LockedRepo):
            Guard(workspace).catch_up().save()  # Or it would go on to name an older copy of a lost text.
            if not workspace.store.delete_records(ulids, by_hand=True):
                workspace.reporter.notice(
                    "the disk would not take a note of this, so another user's spare copy may bring it back"
                )
        return Deletion(snapshots=snapshots, unreadable=unreadable, applied=bool(ulids) and not dry_run)


def _tell_of_last_copies(workspace: Workspace, going: set[str]) -> None:
    steps, objects = [], Preview(workspace.store.objects)
    with suppress(SpkSnapError, OSError):  # Deleting is also the way out of a damaged store or a full disk.
        if (last := refs.baseline(workspace)) and short(last.id) in going:
            steps = since(workspace, objects, last, workspace.look(current_cover(workspace), objects))
    for lost in Guard(workspace).catch_up(steps).lost():
        if (holder := lost.ref.partition(":")[0]) in going:
            workspace.reporter.notice(f"deleting {holder} gives up the last full copy of {lost.path}")
