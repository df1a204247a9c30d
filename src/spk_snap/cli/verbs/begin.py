"""`begin`."""

from collections.abc import Sequence

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, KEEP, MESSAGE, TRACK
from spk_snap.cli.terminal import out
from spk_snap.core.hints import Hint
from spk_snap.core.results import OpenTransaction


def run(
    context: Context,
    *,
    message: str = MESSAGE,
    keep: Sequence[str] = KEEP,
    track: Sequence[str] = TRACK,
    as_json: bool = JSON,
) -> int:
    """Open a transaction for a script. It stays open until commit or rollback."""

    def show(opened: OpenTransaction) -> None:
        out(
            "Began transaction ",
            (opened.short_id, "bold"),
            Hint(". To end it: ", ["commit"], ", or ", ["rollback"]),
        )

    emit(
        context.project.begin(message=message, keep=context.paths(keep), track=context.paths(track)),
        as_json,
        show,
    )
    return 0
