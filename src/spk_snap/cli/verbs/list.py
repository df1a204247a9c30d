"""`list`."""

import sys

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, option
from spk_snap.cli.terminal import Part, is_terminal, out, table
from spk_snap.cli.words import clipped, local_time, outcome, title
from spk_snap.reporter import count, human_size
from spk_snap.results import Changed, Listing


def run(
    context: Context,
    *,
    limit: int = option("--limit", "N", "Show at most N.", type=int, least=1, default=50),
    path: str | None = option("--path", "DIR", "Only snapshots that hold this folder or file."),
    as_json: bool = JSON,
) -> int:
    """List the snapshots, newest first, with what each one changed."""

    def show(listing: Listing) -> None:
        if not listing.total:
            if path:
                out(f"No snapshot holds {path}. To see what is protected: spk-snap status")
                return
            out("No snapshots yet.")
            out("To make the first: spk-snap checkpoint NAME, or spk-snap wrap -- COMMAND")
            return
        width = _width_for_titles()
        heads = ("ID", "NAME OR COMMAND", "OUTCOME", "TIME", "FILES", "SIZE", "CHANGED")
        rows: list[list[Part]] = [[(head, "dim") for head in heads]]
        rows += [
            [
                (s.short_id, "bold"),
                clipped(title(s), width),
                outcome(s),
                local_time(s.time),
                f"{s.files:,}",
                human_size(s.size),
                _in_brief(listing.changed.get(s.id)),
            ]
            for s in listing.snapshots
        ]
        table(rows, right=(4, 5))
        shown = f"{len(listing.snapshots):,} of " if len(listing.snapshots) < listing.total else ""
        out(f"{shown}{count(listing.total, 'snapshot')}; the store takes {human_size(listing.store_size)}")

    emit(context.project.listing(limit=limit, path=path and context.path(path)), as_json, show)
    return 0


def _in_brief(changed: Changed | None) -> str:
    if changed is None or not changed.count:
        return "" if changed is None else "nothing"
    names = [_short_name(path) for path in changed.paths[: 2 if changed.count == 2 else 1]]
    return ", ".join(names) + (f" and {changed.count - 1:,} more" if changed.count > 2 else "")


def _short_name(path: str) -> str:
    """The last two parts, since many files are called SKILL.md or spec.md."""
    return "/".join(path.split("/")[-2 - path.endswith("/") :])


def _width_for_titles() -> int:
    if not is_terminal(sys.stdout):
        return 200
    import shutil

    return max(shutil.get_terminal_size().columns - 85, 20)
