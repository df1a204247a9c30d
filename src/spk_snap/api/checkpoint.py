"""`checkpoint` and `delete`: adding and removing snapshots by hand."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from spk_snap.api.nested import is_any_project, name_them, projects_below
from spk_snap.core import describe, refs
from spk_snap.core.errors import DamagedError, NotFoundError, RefusedError, SpkSnapError, UsageError
from spk_snap.core.found import losses_now
from spk_snap.core.hints import Hint
from spk_snap.core.history import check_name
from spk_snap.core.opening import opened
from spk_snap.core.results import Deletion, Snapshot
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import Paths, Selection
from spk_snap.core.store.ids import short
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown

_DAY = 86400


def checkpoint(
    workspace: Workspace,
    name: str | None,
    message: str = "",
    paths: Paths = (),
    metadata: Mapping[str, str] | None = None,
) -> Snapshot:
    root, labels = workspace.root, dict(metadata or {})
    if name is not None:
        check_name(name)
    if not all(isinstance(text, str) for text in (message, *labels, *labels.values())):
        raise UsageError(
            "the message, and metadata's keys and values, must be strings", "Convert them with str()."
        )
    names = Selection(root, paths).names
    only = [] if "" in names else names
    for path in only:
        if not os.path.lexists(os.path.join(root, path)):
            raise NotFoundError(f"there is no {path} in this project", "Name a file or folder that exists.")
    if not only and not is_any_project(root) and (projects := projects_below(root)):
        # A store here would hold none of their files, and make this folder look like a project.
        why, hint = name_them(projects, "checkpoint")
        raise RefusedError(why, hint + Hint("\nTo make this folder a project too: ", ["init"]))
    with opened(workspace, "change", f"spk-snap checkpoint {name or ''}".strip()):
        if name:
            workspace.open_for_writing()  # It may bring back a lost store, and its names.
            workspace.history.check_name_is_free(name)
        cover = current_cover(workspace, only=only)
        fields = {"name": name, "message": message, "metadata": labels, "paths": only, "expendable": not name}
        with Transaction.start(workspace, "checkpoint", cover, **fields) as transaction:
            return transaction.save()


def delete(
    workspace: Workspace, names: Sequence[str], older_than: float | None, *, dry_run: bool
) -> Deletion:
    if bool(names) == (older_than is not None):
        raise UsageError(
            "name the snapshots to delete, or an age, but not both", Hint("See: ", ["delete", "--help"])
        )
    if older_than is not None and not older_than >= 0:
        raise UsageError("the age cannot be negative", "For example: --older-than 30")
    if state := next((name for name in names if ":" in name), None):
        raise UsageError(
            f"{state} is one state of a snapshot", f"Name the whole snapshot: {state.partition(':')[0]}"
        )
    with opened(workspace, "read" if dry_run else "change", "spk-snap delete"):
        ulids = list(dict.fromkeys(refs.find_id(workspace, name) for name in names))
        if older_than is not None:
            oldest = time.time() - older_than * _DAY
            ulids = [entry.id for entry in workspace.history.entries() if entry.time < oldest]
        turns = {entry.turn for entry in workspace.history.entries() if entry.id in ulids and entry.turn}
        steps = [
            entry.id for entry in workspace.history.entries() if entry.turn in turns and entry.id not in ulids
        ]
        snapshots, unreadable = [], []
        for ulid in ulids:
            try:
                snapshots.append(describe.snapshot(workspace.store.record(ulid)))
            except DamagedError:
                unreadable.append(ulid)
        if ulids:
            tell_of_last_copies(workspace, ulids)
            if not dry_run and not workspace.store.delete_records([*sorted(steps), *ulids], by_hand=True):
                workspace.reporter.notice(
                    "the disk would not take a note of this, so another user's spare copy may bring it back"
                )
        return Deletion(snapshots=snapshots, unreadable=unreadable, applied=bool(ulids) and not dry_run)


def tell_of_last_copies(workspace: Workspace, going: list[str]) -> None:
    with suppress(SpkSnapError, OSError):  # Deleting is also the way out of a damaged store or a full disk.
        scan = workspace.look(current_cover(workspace))
        with workspace.dry():
            found = losses_now(workspace, scan.cover, scan.tree)
        for loss in found:
            if loss.kind == "text" and loss.snapshot in going:
                name = short(loss.snapshot)
                workspace.reporter.notice(
                    f"deleting {name} gives up the last full copy of {shown(loss.path)}"
                )
