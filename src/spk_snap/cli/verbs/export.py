"""`export`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, argument, option
from spk_snap.cli.plans import show_transferred
from spk_snap.cli.terminal import out
from spk_snap.core.errors import UsageError
from spk_snap.core.reporter import count
from spk_snap.core.results import Exported
from spk_snap.kits.keys import NOT_SEARCHED


def run(
    context: Context,
    *,
    ref: str | None = argument("REF", "A snapshot."),
    file: str | None = argument("FILE", "A new .tar.gz file."),
    history: str | None = option("--all", "FILE", "Write the whole history to this new file instead."),
    as_json: bool = JSON,
) -> int:
    """Write a snapshot, or the whole history, to an archive for another machine."""
    if history is not None and ref is None:
        emit(
            context.project.export_history(context.file(history)),
            as_json,
            lambda done: show_transferred(done, "Exported"),
        )
        return 0
    if history is not None or ref is None or file is None:
        raise UsageError("export takes REF and FILE, or --all FILE", "Give one of the two.")

    def show(done: Exported) -> None:
        out(f"Exported {done.snapshot.name or done.snapshot.short_id} to {file}: {count(done.files, 'file')}")
        if done.sensitive:
            context.reporter.notice("\n".join([NOT_SEARCHED, *done.sensitive]))
        if done.left_out:
            context.reporter.notice(
                f"left out, as it lies outside the project: what {', '.join(done.left_out)} links to"
            )

    emit(context.project.export_archive(ref, context.file(file)), as_json, show)
    return 0
