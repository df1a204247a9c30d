"""`uninstall`: what `init` added goes in one transaction, and then the store and the spare."""

import os
from contextlib import suppress

from msgspec.structs import replace

from spk_snap.api.checkpoint import tell_of_last_copies
from spk_snap.api.edits import edits
from spk_snap.api.setup.removal import Removal
from spk_snap.core.errors import DamagedError, RefusedError, SpkSnapError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.reconciled import Account, Reconciled
from spk_snap.core.reporter import some
from spk_snap.core.results import Plan, RemovalPart, RemovalStep, Uninstall
from spk_snap.core.retention import remove_store
from spk_snap.core.selection import Selection
from spk_snap.core.store.records import State
from spk_snap.core.transaction import Transaction, check_unchanged
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.replay import unkept
from spk_snap.merge.conflicts.open import OpenConflicts

_COMMAND = ["spk-snap", "uninstall"]


def uninstall(workspace: Workspace, *, dry_run: bool, expect: Uninstall | None) -> Uninstall:
    with opened(workspace):
        if dry_run or not _stores(workspace):
            plan = _plan(workspace)[0]
            if plan.snapshots:
                tell_of_last_copies(workspace, [entry.id for entry in workspace.store.catalog.entries])
            if dry_run or all(step.outcome == "kept" for step in plan.steps):
                return plan
    with opened(workspace, "change", " ".join(_COMMAND)):
        plan, removal = _plan(workspace)
        if expect:
            check_unchanged((expect.steps, expect.checkpoints), (plan.steps, plan.checkpoints))
        if removal.is_needed:
            _take_out(workspace, removal)
        remove_store(workspace)
        return replace(plan, applied=True)


def _stores(workspace: Workspace) -> list[RemovalStep]:
    places: dict[RemovalPart, str] = {"store": workspace.store_path, "spare": workspace.spare.layout.path}
    return [RemovalStep(part, "removed", place) for part, place in places.items() if os.path.isdir(place)]


def _plan(workspace: Workspace) -> tuple[Uninstall, Removal]:
    def unedited() -> set[str]:
        with unkept():
            return {
                edit.path
                for edit in edits(workspace, Selection(workspace.root), patch=False)
                if edit.state == "untouched"
            }

    _check_conflicts(workspace)
    removal = Removal(workspace, unedited)
    steps = [*removal.steps, *_stores(workspace)]
    entries = list(workspace.history.entries())
    names = [entry.name for entry in entries if entry.name]
    return Uninstall(steps=steps, snapshots=len(entries), checkpoints=names, applied=False), removal


def _check_conflicts(workspace: Workspace) -> None:
    with suppress(DamagedError):
        found = OpenConflicts.now(workspace)
        if paths := sorted(map(shown, found.in_ledger.keys() - found.in_files)):
            message = f"the store has the only copy of one side of a conflict, in {some(list(paths))}"
            raise RefusedError(message, Hint("Decide first: ", ["conflicts"]))


def _take_out(workspace: Workspace, removal: Removal) -> None:
    workspace.check_allowed(to_install=True)
    transaction = Transaction.start(workspace, "transaction", removal.cover, command=_COMMAND)
    before = transaction.before
    after = State(removal.applied_to(workspace.objects, transaction.scan), before.ledger)
    transaction.propose(Reconciled(after, before.ledger, before.ledger, Account()))
    transaction.change_to(after, Plan(action="commit"))
    if workspace.journal:
        raise SpkSnapError("the files are done, but the store is still there", "Run the command again.")
