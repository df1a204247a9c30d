"""`undo` in a project. An agent's turn may also have changed the home folder, which has its own history."""

from contextlib import suppress

from msgspec.structs import replace

from spk_snap.api.workspace_kinds import workspace_at
from spk_snap.core import reverse
from spk_snap.core.errors import SpkSnapError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.reporter import Reporter
from spk_snap.core.results import ConsentError, Plan
from spk_snap.core.system.places import saved_home
from spk_snap.core.workspace import Workspace


def undo(workspace: Workspace, *, force: bool, expect: Plan | None) -> Plan:
    try:
        return _with_home(workspace, reverse.undo(workspace, force=force, expect=expect))
    except ConsentError as question:
        assert isinstance(question.plan, Plan)
        question.plan = _with_home(workspace, question.plan)
        raise


def _with_home(workspace: Workspace, plan: Plan) -> Plan:
    root, target = saved_home(workspace.root), plan.target
    if not (root and target and plan.changes):
        return plan
    turn = next((entry.turn for entry in workspace.history.rows() if entry.id == target.id), None)
    with suppress(SpkSnapError, OSError), opened(workspace_at(root, Reporter())) as home:
        newest = home.history.newest_change()
        if newest and newest.turn and (newest.id > target.id or newest.turn == turn):
            lead = "an agent has also changed your home folder, which this leaves as it is. See: "
            warning = Hint(lead, ["--home", "undo", "--dry-run"])
            return replace(plan, warnings=[*plan.warnings, str(warning)])
    return plan
