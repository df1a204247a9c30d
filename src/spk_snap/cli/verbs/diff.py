"""`diff`."""

from collections.abc import Sequence

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, argument, flag, option
from spk_snap.cli.patches import show_diff, show_stat
from spk_snap.cli.terminal import err
from spk_snap.core.results import Diff


def run(
    context: Context,
    *,
    old: str | None = argument("REF", "From this snapshot. The default is the last state saved."),
    new: str | None = argument("REF", "To this one. The default is the files as they are."),
    paths: Sequence[str] = option("--path", "P", "Only this file or folder.", many=True),
    stat: bool = flag("--stat", "One line for each file."),
    as_json: bool = JSON,
) -> int:
    """Compare a snapshot with your files, or with another snapshot."""

    def show_all(found: Diff) -> None:
        if not found.files:
            err("No differences.")
        elif stat:
            show_stat(found)
        else:
            show_diff(found)

    emit(context.project.diff(old, new, paths=context.saved_paths(paths)), as_json, show_all)
    return 0
