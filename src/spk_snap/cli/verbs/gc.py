"""`gc`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import DRY_RUN, JSON
from spk_snap.cli.terminal import out
from spk_snap.cli.words import list_snapshots
from spk_snap.core.reporter import count, human_size
from spk_snap.core.results import Collected


def run(context: Context, *, dry_run: bool = DRY_RUN, as_json: bool = JSON) -> int:
    """Free the space of deleted snapshots, and merge packs."""

    def show(done: Collected) -> None:
        if done.dropped:
            verb = "would drop" if dry_run else "dropped"
            out(f"Retention {verb} {count(len(done.dropped), 'old snapshot')}:")
            list_snapshots(out, done.dropped)
        freed = f"{'This would free about' if dry_run else 'Freed'} {human_size(done.freed)}"
        out(f"{freed}; the store takes {human_size(done.store_size)} with {count(done.packs, 'pack')}")

    emit(context.project.gc(dry_run=dry_run), as_json, show)
    return 0
