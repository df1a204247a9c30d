"""`uninstall`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import DRY_RUN, JSON, YES
from spk_snap.cli.prompts import confirm
from spk_snap.cli.terminal import out
from spk_snap.cli.words import STEP_STYLES, Say
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Uninstall


def run(context: Context, *, yes: bool = YES, dry_run: bool = DRY_RUN, as_json: bool = JSON) -> int:
    """Take the hooks, the extension and every snapshot out of this project. Your own files stay."""
    project = context.project
    result = plan = project.uninstall(dry_run=dry_run or not yes)
    if not (yes or dry_run) and any(step.outcome != "kept" for step in plan.steps):
        question = "Uninstall? This cannot be undone."
        if not confirm("uninstalling", plan, lambda say: _show_uninstall(plan, say), question, as_json):
            return 1
        result = project.uninstall(expect=plan)
    emit(result, as_json, _show_uninstall)
    return 0


def _show_uninstall(plan: Uninstall, say: Say = out) -> None:
    goes = any(step.outcome != "kept" for step in plan.steps)
    say("Uninstalled:" if plan.applied else "To uninstall:" if goes else "Nothing to uninstall here.")
    for step in plan.steps:
        say(
            "  ",
            (f"{step.outcome:<9}", STEP_STYLES[step.outcome]),
            step.path,
            (f"  {step.detail or step.part}", "dim"),
        )
    if plan.snapshots:
        named = f", with the checkpoints {some(plan.checkpoints)}" if plan.checkpoints else ""
        verb = "Deleted" if plan.applied else "This would delete"
        say(f"{verb} {count(plan.snapshots, 'snapshot')}{named}.")
    if plan.snapshots and not plan.applied:
        say(Hint("To keep one: ", ["export", "REF", "FILE.tar.gz"]))
