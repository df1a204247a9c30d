"""`rollback`, and the consent that `undo` shares with it."""

from collections.abc import Callable

from spk_snap.cli.context import Context
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument
from spk_snap.cli.plans import show_result
from spk_snap.core.results import ConsentError, Plan


def run(
    context: Context,
    *,
    ref: str | None = argument("REF", "A transaction. The default is the open one, or else the newest."),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Reverse an upgrade or a wrapped command, touching only the paths that it changed."""
    project = context.project
    return reverse(
        lambda plan: project.rollback(ref, force=yes or bool(plan), dry_run=dry_run, expect=plan),
        dry_run,
        as_json,
    )


def reverse(attempt: Callable[[Plan | None], Plan], dry_run: bool, as_json: bool) -> int:
    """Try without consent. If it turns out to be needed, ask, and try again with the agreed plan."""
    try:
        return show_result(attempt(None), as_json, dry_run=dry_run)
    except ConsentError as needed:
        from spk_snap.cli.prompts import confirm_plan

        assert isinstance(needed.plan, Plan)
        if not confirm_plan(needed, as_json):
            return 1
        return show_result(attempt(needed.plan), as_json)
