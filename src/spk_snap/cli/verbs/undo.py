"""`undo`."""

from spk_snap.cli.context import Context
from spk_snap.cli.parameters import DRY_RUN, JSON, YES
from spk_snap.cli.plans import show_result
from spk_snap.cli.prompts import with_consent


def run(context: Context, *, yes: bool = YES, dry_run: bool = DRY_RUN, as_json: bool = JSON) -> int:
    """Take back the newest change: an agent's turn, an upgrade or a restore. Run it again to redo."""
    project = context.project
    plan = with_consent(
        lambda agreed: project.undo(force=yes or bool(agreed), dry_run=dry_run, expect=agreed), as_json
    )
    return show_result(plan, as_json, dry_run=dry_run) if plan else 1
