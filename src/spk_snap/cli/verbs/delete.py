"""`delete`."""

from collections.abc import Sequence

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument, option
from spk_snap.cli.picker import pick
from spk_snap.cli.prompts import confirm
from spk_snap.cli.terminal import out
from spk_snap.cli.words import Say, list_snapshots
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Deletion


def run(
    context: Context,
    *,
    refs: Sequence[str] = argument("REF", "Snapshots. Without any, pick from a list.", many=True),
    older_than: float | None = option(
        "--older-than", "DAYS", "All snapshots older than this, named ones too.", type=float
    ),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Delete snapshots for good."""
    project = context.project
    if not refs and older_than is None:
        if (picked := pick(project, "delete")) is None:
            return 1
        refs = [picked]
    result = plan = project.delete(*refs, older_than=older_than, dry_run=dry_run or not yes)
    ulids = [snapshot.id for snapshot in plan.snapshots] + plan.unreadable
    if ulids and not (yes or dry_run):
        if not confirm(
            "deleting", plan, lambda say: _show_deletion(plan, say), "Delete? This cannot be undone.", as_json
        ):
            return 1
        result = project.delete(*ulids)
    emit(result, as_json, _show_deletion)
    return 0


def _show_deletion(deletion: Deletion, say: Say = out) -> None:
    number = len(deletion.snapshots) + len(deletion.unreadable)
    if not number:
        say("No snapshot is that old; nothing was deleted.")
        return
    say(f"{'Deleted' if deletion.applied else 'This would delete'} {count(number, 'snapshot')}:")
    list_snapshots(say, deletion.snapshots)
    for ulid in deletion.unreadable:
        say("  ", (ulid[-8:], "bold"), "  (its record is unreadable)")
    if deletion.applied:
        say(Hint("To free the space: ", ["gc"]))
