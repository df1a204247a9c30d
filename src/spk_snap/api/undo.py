"""`undo` in a project. An agent's turn may also have changed the home folder, which has its own history."""

import os
from contextlib import suppress

from msgspec.structs import replace

from spk_snap.api.workspace_kinds import workspace_at
from spk_snap.core import reverse
from spk_snap.core.errors import SpkSnapError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.reporter import Reporter
from spk_snap.core.results import ConsentError, Plan
from spk_snap.core.system.places import home_folder, project_state_folder
from spk_snap.core.workspace import Workspace


def undo(workspace: Workspace, *, force: bool, expect: Plan | None) -> Plan:
    try:
        return _with_home(workspace, reverse.undo(workspace, force=force, expect=expect))
    except ConsentError as question:
        assert isinstance(question.plan, Plan)
        question.plan = _with_home(workspace, question.plan)
        raise


def _with_home(workspace: Workspace, plan: Plan) -> Plan:
    root, target = home_folder(), plan.target
    if (
        not (target and plan.changes)
        or workspace.root == root
        or not os.path.isdir(project_state_folder(root))
    ):
        return plan
    turn = next((entry.turn for entry in workspace.history.rows() if entry.id == target.id), None)
    with suppress(SpkSnapError, OSError), opened(workspace_at(root, Reporter())) as home:
        newest = home.history.newest_change()
        if newest and newest.turn and (newest.id > target.id or newest.turn == turn):
            lead = "an agent has also changed your home folder, which this leaves as it is. See: "
            warning = Hint(lead, ["--home", "undo", "--dry-run"])
            return replace(plan, warnings=[*plan.warnings, str(warning)])
    return plan
