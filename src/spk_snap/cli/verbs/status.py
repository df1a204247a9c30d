"""`status`."""

from spk_snap.api.doctor.causes import by_cause
from spk_snap.api.project import Project
from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON
from spk_snap.cli.terminal import out
from spk_snap.cli.words import clipped, list_changes, list_protected, local_time, title
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import command_line, count, human_size
from spk_snap.core.results import LostText, Status

_MOST_LOST = 10


def run(context: Context, *, as_json: bool = JSON) -> int:
    """Say what is protected, what has changed since the last snapshot, and what needs attention."""
    emit(context.project.status(), as_json, lambda now: _show_status(context.project, now))
    return 0


def _show_status(project: Project, now: Status) -> None:
    out(("Project    ", "dim"), now.root)
    out(("Store      ", "dim"), now.store)
    out(("Spare      ", "dim"), now.spare or "none yet")
    out(("Protected  ", "dim"), f"{count(now.files, 'file')}, {human_size(now.size)}")
    list_protected(out, now.protected)
    if now.locked:
        out((f"The project is locked ({now.locked}): wrap, begin and upgrade refuse.", "yellow"))
    if now.read_only:
        out(("The project is read-only: only commands that read work.", "yellow"))
    if now.transaction and now.transaction.state == "running":
        what = clipped(command_line(now.transaction.command) or now.transaction.message, 60)
        out((f"Transaction {now.transaction.short_id} is running ({what})", "yellow"))
    for what, step in by_cause(now.findings, _MOST_LOST):
        out((what, "red"), " ", step)
    _show_holders(project, now.lost_text)
    if now.last is None:
        out(Hint("No snapshots yet. To make the first: ", ["checkpoint", "NAME"]))
        return
    since = f"since {now.last.name or now.last.short_id} ({local_time(now.last.time)})"
    out(f"Changed {since}:" if now.changes else f"Nothing has changed {since}.")
    list_changes(out, now.changes, 30, Hint(": ", ["diff", "--stat"]))


def _show_holders(project: Project, files: list[LostText]) -> None:
    if files:
        ids = dict.fromkeys(lost.ref.partition(":")[0] for lost in files)
        out(Hint("  The full text is kept for you. If nobody needs it: ", ["delete", *ids]))
        for it in map(project.snapshot, ids):
            if it.kind != "hook":
                what = f"your checkpoint {it.name}" if it.name else f'the snapshot "{clipped(title(it), 60)}"'
                out(f"  {it.short_id} is {what}. Deleting it gives up all the files that it holds.")
