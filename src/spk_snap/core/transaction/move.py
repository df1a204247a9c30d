"""Taking the project to a chosen tree: the part that restore, rollback, undo, resolve and fix share."""

import time
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.errors import RefusedError
from spk_snap.core.repo import describe
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.retention import tidy
from spk_snap.core.repo.scope import tell_skipped
from spk_snap.core.reporter import count, some
from spk_snap.core.results import ConsentError, Plan
from spk_snap.core.store import trees
from spk_snap.core.store.layout import FIXES
from spk_snap.core.store.nodes import ObjectStore
from spk_snap.core.store.records import Record, State
from spk_snap.core.transaction.conclude import conclude
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import check_plan
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.preview import Preview


class Goal(Struct, frozen=True):
    state: State
    overwrites: list[str] = []
    skipped: dict[str, str] = {}
    #: The way there from the current tree, if it is known already.
    steps: list[trees.Difference] = []
    #: A reason to ask for consent even if no edit would be overwritten, and what to do instead.
    caution: str = ""
    instead: str = ""


def check_expected(plan: Plan, expect: Plan | None) -> None:
    """Consent holds for the plan that was shown."""
    if expect and (expect.changes, expect.overwrites) != (plan.changes, plan.overwrites):
        raise RefusedError("the project changed after the plan was made, so nothing was done", "Try again.")


class Move:
    """Without the lock it is a dry run, which picks its goal by the same code, over objects in memory."""

    def __init__(
        self, workspace: Workspace, action: Literal["restore", "rollback", "undo", "resolve", "fix"]
    ) -> None:
        self._workspace = workspace
        self._action = action
        self._known: trees.Known = {}
        self.objects: ObjectStore = (
            workspace.store.objects if isinstance(workspace, LockedRepo) else Preview(workspace.store.objects)
        )

    def steps(
        self, current: State, goal: State, enter: Callable[[str], bool] | None = None
    ) -> list[trees.Difference]:
        return list(trees.compare(self.objects, current.tree, goal.tree, enter=enter, known=self._known))

    def run(
        self,
        cover: Coverage,
        choose: Callable[[State], Goal],
        target: Record | None,
        *,
        message: str = "",
        force: bool = True,
        expect: Plan | None = None,
    ) -> Plan:
        workspace = self._workspace
        scan = (
            workspace.scan(cover)
            if isinstance(workspace, LockedRepo)
            else workspace.look(cover, self.objects)
        )
        current = State(scan.tree, workspace.store.current_ledger())
        self._known = scan.changed_entries
        goal = choose(current)
        steps = goal.steps or self.steps(current, goal.state)
        check_plan(cover, steps)
        plan = Plan(
            action=self._action,
            target=describe.snapshot(target) if target else None,
            changes=describe.changes(steps),
            overwrites=goal.overwrites,
            skipped=goal.skipped,
        )
        if not isinstance(workspace, LockedRepo):
            return plan
        check_expected(plan, expect)
        if goal.overwrites and not force:
            edited = f"{count(len(goal.overwrites), 'file')} edited since: {some(goal.overwrites)}"
            raise ConsentError(f"this {self._action} would overwrite {edited}", plan)
        if goal.caution and steps and not force:
            raise ConsentError(goal.caution, plan, f"{goal.instead}\nTo go ahead, add --yes.".lstrip())
        tell_skipped(workspace, scan)
        if not steps and goal.state.ledger == current.ledger and self._action != "rollback":
            return plan
        if self._action == "fix":
            workspace.store.objects.needs.add(FIXES)
        record = Record(
            id=workspace.store.next_id(),
            kind=self._action,
            outcome="applied",
            time=time.time(),
            scope=cover.scope,
            before=current,
            after=goal.state,
            message=message,
            paths=target.paths if target else [],
            target=target.id if target else None,
        )
        left = conclude(workspace, record, current.tree, steps)
        tidy(workspace)
        return replace(plan, applied=True, snapshot=describe.snapshot(record), skipped=plan.skipped | left)
