"""`rollback`."""

from spk_snap.cli.context import Context
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument
from spk_snap.cli.plans import show_result
from spk_snap.cli.prompts import with_consent


def run(
    context: Context,
    *,
    ref: str | None = argument(
        "REF", "A transaction or an agent's turn. The default is the open transaction, or else the newest."
    ),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Reverse an upgrade, a wrapped command or an agent's turn, touching only the paths that it changed."""
    project = context.project
    plan = with_consent(
        lambda agreed: project.rollback(ref, force=yes or bool(agreed), dry_run=dry_run, expect=agreed),
        as_json,
    )
    return show_result(plan, as_json, dry_run=dry_run) if plan else 1
