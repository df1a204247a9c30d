"""`export`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, argument
from spk_snap.cli.terminal import out
from spk_snap.core.reporter import count
from spk_snap.core.results import Exported


def run(
    context: Context,
    *,
    ref: str = argument("REF", "A snapshot.", required=True),
    file: str = argument("FILE", "A new .tar.gz file.", required=True),
    as_json: bool = JSON,
) -> int:
    """Write a snapshot to a plain archive, to move it to another machine."""

    def show(done: Exported) -> None:
        out(f"Exported {done.snapshot.name or done.snapshot.short_id} to {file}: {count(done.files, 'file')}")
        if done.sensitive:
            context.reporter.notice(
                "\n".join(["look before you share it; these files often hold tokens:", *done.sensitive])
            )
        if done.left_out:
            context.reporter.notice(
                f"left out, as it lies outside the project: what {', '.join(done.left_out)} links to"
            )

    emit(context.project.export_archive(ref, file), as_json, show)
    return 0
