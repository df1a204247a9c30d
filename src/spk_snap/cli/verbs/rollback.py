"""`rollback`."""

from spk_snap.cli.context import Context
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument
from spk_snap.cli.plans import show_result
from spk_snap.cli.prompts import with_consent


def run(
    context: Context,
    *,
    ref: str | None = argument(
        "REF", "The id of a turn or a transaction. The default is the open or newest transaction."
    ),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Take back one turn, upgrade or wrapped command, and keep what came after it."""
    project = context.project
    plan = with_consent(
        lambda agreed: project.rollback(ref, force=yes or bool(agreed), dry_run=dry_run, expect=agreed),
        as_json,
    )
    return show_result(plan, as_json, dry_run=dry_run) if plan else 1
