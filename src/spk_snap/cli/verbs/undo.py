"""`undo`."""

from spk_snap.cli.context import Context
from spk_snap.cli.parameters import DRY_RUN, JSON, YES
from spk_snap.cli.verbs import rollback


def run(context: Context, *, yes: bool = YES, dry_run: bool = DRY_RUN, as_json: bool = JSON) -> int:
    """Reverse the newest change of any kind. A second undo returns."""
    project = context.project
    return rollback.reverse(
        lambda plan: project.undo(force=yes or bool(plan), dry_run=dry_run, expect=plan), dry_run, as_json
    )
