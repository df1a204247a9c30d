"""`uninstall`: what `init` added goes in one transaction, and then the store and the spare."""

import os
from contextlib import suppress

from msgspec.structs import replace

from spk_snap.conflicts.open import OpenConflicts
from spk_snap.errors import DamagedError, RefusedError, SpkSnapError
from spk_snap.kits.replay import unkept
from spk_snap.merge.account import Account
from spk_snap.operations.edits import edits
from spk_snap.repo import refs
from spk_snap.repo.locked import LockedRepo
from spk_snap.repo.removal import remove_store
from spk_snap.repo.repo import Handle, Repo
from spk_snap.reporter import some
from spk_snap.results import RemovalStep, Uninstall
from spk_snap.setup.removal import Removal
from spk_snap.transaction.access import check_allowed, reading, writing
from spk_snap.transaction.result import as_written
from spk_snap.transaction.run import running, save_before
from spk_snap.worktree.coverage import shown

_COMMAND = ["spk-snap", "uninstall"]


def uninstall(handle: Handle, *, dry_run: bool, expect: Uninstall | None) -> Uninstall:
    with reading(handle) as repo:
        if dry_run or not _is_installed(repo):
            plan = _plan(handle, repo)[0]
            if dry_run or all(step.outcome == "kept" for step in plan.steps):
                return plan
    with writing(handle, " ".join(_COMMAND)) as repo:
        plan, removal = _plan(handle, repo)
        if expect and (expect.steps, expect.checkpoints) != (plan.steps, plan.checkpoints):
            raise RefusedError("the project changed since the plan was shown", "Run the command again.")
        if removal.is_needed:
            _take_out(repo, removal)
        remove_store(repo)
        return replace(plan, applied=True)


def _is_installed(repo: Repo) -> bool:
    return os.path.isdir(repo.store_path) or os.path.isdir(repo.spare.layout.path)


def _plan(handle: Handle, repo: Repo) -> tuple[Uninstall, Removal]:
    def unedited() -> set[str]:
        with unkept():
            return {edit.path for edit in edits(handle, patch=False) if edit.state == "untouched"}

    _check_conflicts(repo)
    removal = Removal(repo, unedited)
    steps = list(removal.steps)
    if os.path.isdir(repo.store_path):
        steps.append(RemovalStep("store", "removed", repo.store_path))
    if os.path.isdir(repo.spare.layout.path):
        steps.append(RemovalStep("spare", "removed", repo.spare.layout.path))
    entries = refs.visible(repo)
    names = [entry.name for entry in entries if entry.name]
    return Uninstall(steps=steps, snapshots=len(entries), checkpoints=names, applied=False), removal


def _check_conflicts(repo: Repo) -> None:
    with suppress(DamagedError):
        found = OpenConflicts.now(repo)
        if paths := sorted(map(shown, found.in_ledger.keys() - found.in_files)):
            message = f"the store has the only copy of one side of a conflict, in {some(list(paths))}"
            raise RefusedError(message, "Decide first: spk-snap conflicts")


def _take_out(repo: LockedRepo, removal: Removal) -> None:
    check_allowed(repo, "install")
    repo.open_for_writing(" ".join(_COMMAND))
    with running(repo, save_before(repo, _COMMAND, more=removal.tracked)) as runner:
        transaction = runner.transaction
        scan = transaction.save_raw()
        result = as_written(transaction.record, scan)
        after = replace(result.after, tree=removal.applied_to(repo.store.objects, scan))
        transaction.propose(replace(result, after=after, account=Account()))
    if failure := runner.failure:
        raise SpkSnapError(f"uninstall was rolled back: {failure.reason}", "Run the command again.")
    if repo.journal:
        raise SpkSnapError("the files are done, but the store is still there", "Run the command again.")
