"""`restore`."""

from collections.abc import Sequence
from contextlib import suppress

from spk_snap.api.project import Project
from spk_snap.cli.context import Context
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument, flag
from spk_snap.cli.picker import pick, pick_version
from spk_snap.cli.plans import show_result
from spk_snap.cli.prompts import confirm_restore
from spk_snap.cli.terminal import can_ask
from spk_snap.core.errors import NotFoundError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.results import Version


def run(
    context: Context,
    *,
    ref: str | None = argument(
        "REF",
        "A snapshot, a time such as @3d, or @prompt to take back the agent's last turn. Without one, or "
        "with a path in its place, pick from a list.",
    ),
    paths: Sequence[str] = argument("PATH", "Restore only these.", many=True),
    keep_new: bool = flag("--keep-new", "Leave files that were added since."),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Make one file, or all of them, exactly as they were in a snapshot."""
    if ref is None and (ref := pick(context.project, "restore")) is None:
        return 1
    if not paths and can_ask() and (versions := _versions_of_path(context, ref)):
        if (picked := pick_version(context.project, context.saved_path(ref), versions)) is None:
            return 1
        ref, paths = picked, [ref]
    try:
        return _restore(context.project, ref, context.saved_paths(paths), keep_new, yes, dry_run, as_json)
    except NotFoundError:
        if paths or not _versions_of_path(context, ref):
            raise
    hint = Hint("To see its versions: ", ["log", ref], "\nThen name one: ", ["restore", "REF", "PATH"])
    raise NotFoundError(f"{ref} is a path, and picking one of its versions needs a terminal", hint)


def _restore(
    project: Project, ref: str, chosen: list[str], keep_new: bool, yes: bool, dry_run: bool, as_json: bool
) -> int:
    plan = None
    if dry_run or not yes:
        plan = project.restore(ref, chosen, keep_new=keep_new, dry_run=True)
        if dry_run:
            return show_result(plan, as_json, dry_run=True)
        if plan.changes and not confirm_restore(project, ref, plan, as_json):
            return 1
    return show_result(project.restore(ref, chosen, keep_new=keep_new, expect=plan), as_json)


def _versions_of_path(context: Context, word: str) -> list[Version]:
    """None for the name of a snapshot, which comes first, or for a word that is neither."""
    try:
        context.project.snapshot(word)
    except NotFoundError:
        path = context.saved_path(word)
        with suppress(NotFoundError, UsageError):
            return context.project.log(path)
    return []
