"""`status`."""

from spk_snap.api.project import Project
from spk_snap.api.unwrapped import lost_edits_in_words
from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON
from spk_snap.cli.terminal import out
from spk_snap.cli.words import clipped, list_changes, list_protected, local_time, title
from spk_snap.core.hints import Hint
from spk_snap.core.losses import in_words, lost_hook_in_words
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
    if open_ := now.transaction:
        step = {
            "open": Hint(". To end it: ", ["commit"], ", or ", ["rollback"]),
            "interrupted": Hint(". See: ", ["recover"]),
        }
        what = command_line(open_.command) or open_.message or f"since {local_time(open_.time)}"
        out(
            (f"Transaction {open_.short_id} is {open_.state} ({clipped(what, 60)})", "yellow"),
            step.get(open_.state, ""),
        )
    if now.conflicts:
        out(
            (f"{count(len(now.conflicts), 'conflict')}: {', '.join(now.conflicts)}", "red"),
            Hint(". See: ", ["conflicts"]),
        )
    if lost := now.lost_edits:
        what, way_back = lost_edits_in_words(lost)
        out((what, "red"))
        out(way_back)
    for path in now.lost_hooks:
        what, way_back = lost_hook_in_words(path)
        out((what + ". ", "red"), way_back)
    _show_lost_text(project, now.lost_text)
    for text in now.lost_in_home[:_MOST_LOST]:
        what, _ = in_words(text)
        out((f"In your home folder, {what}.", "red"))
        out("  ", Hint("To bring it back: ", ["--home", "restore", text.ref, text.path]))
    if now.last is None:
        out(Hint("No snapshots yet. To make the first: ", ["checkpoint", "NAME"]))
        return
    since = f"since {now.last.name or now.last.short_id} ({local_time(now.last.time)})"
    out(f"Changed {since}:" if now.changes else f"Nothing has changed {since}.")
    list_changes(out, now.changes, 30, Hint(": ", ["diff", "--stat"]))


def _show_lost_text(project: Project, files: list[LostText]) -> None:
    for lost in files[:_MOST_LOST]:
        what, way_back = in_words(lost)
        out((what + ".", "red"))
        out("  ", way_back)
    if files[_MOST_LOST:]:
        out(
            (
                Hint(
                    f"{len(files) - _MOST_LOST:,} more files lost their text. To see them all: ", ["doctor"]
                ),
                "red",
            )
        )
    if files:
        ids = dict.fromkeys(lost.ref.partition(":")[0] for lost in files)
        out(Hint("  The full text is kept for you. If nobody needs it: ", ["delete", *ids]))
        for it in (project.report(each).snapshot for each in ids):
            if it.kind != "hook":
                what = f"your checkpoint {it.name}" if it.name else f"the snapshot {clipped(title(it), 60)}"
                out(f"  {it.short_id} is {what}. Deleting it gives up all the files that it holds.")
