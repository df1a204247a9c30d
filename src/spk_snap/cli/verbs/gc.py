"""`gc`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, flag
from spk_snap.cli.prompts import confirm
from spk_snap.cli.terminal import out
from spk_snap.cli.words import Say, list_snapshots
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, human_size
from spk_snap.core.results import Collected, Orphans


def run(
    context: Context,
    *,
    orphans: bool = flag("--orphans", "Delete the spares whose project is gone."),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Free the space of deleted snapshots."""
    if orphans:
        return _delete_orphans(context, yes, dry_run, as_json)

    def show(done: Collected) -> None:
        if done.dropped:
            verb = "would drop" if dry_run else "dropped"
            out(f"Retention {verb} {count(len(done.dropped), 'old snapshot')}:")
            list_snapshots(out, done.dropped)
        freed = f"{'This would free about' if dry_run else 'Freed'} {human_size(done.freed)}"
        out(f"{freed}; the store takes {human_size(done.store_size)} with {count(done.packs, 'pack')}")

    emit(context.project.gc(dry_run=dry_run), as_json, show)
    return 0


def _delete_orphans(context: Context, yes: bool, dry_run: bool, as_json: bool) -> int:
    plan = result = context.project.gc_orphans()
    if plan.orphans and not dry_run:
        question = "Delete? Each may be the only copy of a history."
        if not (yes or confirm("deleting", plan, lambda say: _show_orphans(plan, say), question, as_json)):
            return 1
        result = context.project.gc_orphans(delete=plan.orphans)
    emit(result, as_json, _show_orphans)
    return 0


def _show_orphans(found: Orphans, say: Say = out) -> None:
    if not found.orphans:
        say("Every spare still has its project.")
        return
    say(f"{'Deleted' if found.applied else 'This would delete'} the spare of each folder that was at:")
    for each in found.orphans:
        unfinished = ", and an unfinished command" if each.unfinished else ""
        say(f"  {each.root}  ({count(each.snapshots, 'snapshot')}, {human_size(each.size)}{unfinished})")
    if not found.applied:
        say(Hint("To bring one into this project: ", ["recover", "--from", "PATH"]))
