"""`init`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, flag
from spk_snap.cli.terminal import out
from spk_snap.cli.words import STEP_STYLES, list_protected
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, human_size
from spk_snap.core.results import Setup

_ROLES = {
    "instructions": "points to the notes",
    "hook": "saves each turn of the agent",
    "ignore": "keeps the store out of builds",
}


def run(
    context: Context,
    *,
    agents: bool = flag("--agents", "Give your agents checkpoint and reconcile commands."),
    hooks: bool = flag("--hooks", "Save each turn of your agents, so that undo can take it back."),
    as_json: bool = JSON,
) -> int:
    """Add a config file and a first checkpoint. With --hooks, install hooks that save each turn."""
    emit(context.project.init(agents=agents, hooks=hooks), as_json, _show_setup)
    return 0


def _show_setup(done: Setup) -> None:
    for step in done.steps:
        what, detail = step.path or step.part, step.detail or _ROLES.get(step.part, "")
        out((f"{step.outcome:<9}", STEP_STYLES[step.outcome]), what, "  ", (detail, "dim"))
    now = done.status
    out(("Protected", "bold"), f" in {now.root}: {count(now.files, 'file')}, {human_size(now.size)}")
    list_protected(out, now.protected)
    if done.transaction:
        out(Hint("To go back: ", ["undo"]))
