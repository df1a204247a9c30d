"""`uninstall`: what `init` added goes in one transaction, and then the store and the spare."""

import os
from contextlib import suppress

from msgspec.structs import replace

from spk_snap.api.operations.edits import edits
from spk_snap.api.setup.removal import Removal
from spk_snap.core.errors import DamagedError, RefusedError, SpkSnapError
from spk_snap.core.repo import refs
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.removal import remove_store
from spk_snap.core.reporter import some
from spk_snap.core.results import RemovalStep, Uninstall
from spk_snap.core.transaction.access import check_allowed, reading, writing
from spk_snap.core.transaction.result import as_written
from spk_snap.core.transaction.run import running, save_before
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.replay import unkept
from spk_snap.merge.account import Account
from spk_snap.merge.conflicts.open import OpenConflicts

_COMMAND = ["spk-snap", "uninstall"]


def uninstall(handle: Handle, *, dry_run: bool, expect: Uninstall | None) -> Uninstall:
    with reading(handle) as workspace:
        if dry_run or not _is_installed(workspace):
            plan = _plan(handle, workspace)[0]
            if dry_run or all(step.outcome == "kept" for step in plan.steps):
                return plan
    with writing(handle, " ".join(_COMMAND)) as workspace:
        plan, removal = _plan(handle, workspace)
        if expect and (expect.steps, expect.checkpoints) != (plan.steps, plan.checkpoints):
            raise RefusedError("the project changed since the plan was shown", "Run the command again.")
        if removal.is_needed:
            _take_out(workspace, removal)
        remove_store(workspace)
        return replace(plan, applied=True)


def _is_installed(workspace: Workspace) -> bool:
    return os.path.isdir(workspace.store_path) or os.path.isdir(workspace.spare.layout.path)


def _plan(handle: Handle, workspace: Workspace) -> tuple[Uninstall, Removal]:
    def unedited() -> set[str]:
        with unkept():
            return {edit.path for edit in edits(handle, patch=False) if edit.state == "untouched"}

    _check_conflicts(workspace)
    removal = Removal(workspace, unedited)
    steps = list(removal.steps)
    if os.path.isdir(workspace.store_path):
        steps.append(RemovalStep("store", "removed", workspace.store_path))
    if os.path.isdir(workspace.spare.layout.path):
        steps.append(RemovalStep("spare", "removed", workspace.spare.layout.path))
    entries = refs.visible(workspace)
    names = [entry.name for entry in entries if entry.name]
    return Uninstall(steps=steps, snapshots=len(entries), checkpoints=names, applied=False), removal


def _check_conflicts(workspace: Workspace) -> None:
    with suppress(DamagedError):
        found = OpenConflicts.now(workspace)
        if paths := sorted(map(shown, found.in_ledger.keys() - found.in_files)):
            message = f"the store has the only copy of one side of a conflict, in {some(list(paths))}"
            raise RefusedError(message, "Decide first: spk-snap conflicts")


def _take_out(workspace: LockedRepo, removal: Removal) -> None:
    check_allowed(workspace, "install")
    workspace.open_for_writing(" ".join(_COMMAND))
    with running(workspace, save_before(workspace, _COMMAND, more=removal.tracked)) as runner:
        transaction = runner.transaction
        scan = transaction.save_raw()
        result = as_written(transaction.record, scan)
        after = replace(result.after, tree=removal.applied_to(workspace.store.objects, scan))
        transaction.propose(replace(result, after=after, account=Account()))
    if failure := runner.failure:
        raise SpkSnapError(f"uninstall was rolled back: {failure.reason}", "Run the command again.")
    if workspace.journal:
        raise SpkSnapError("the files are done, but the store is still there", "Run the command again.")
