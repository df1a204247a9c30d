"""`recover`."""

from typing import Literal

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, flag, option
from spk_snap.cli.plans import show_result, show_transferred
from spk_snap.core.errors import UsageError


def run(
    context: Context,
    *,
    rollback: bool = flag(
        "--rollback", "Go back to before the interrupted command. The files are saved first."
    ),
    accept: bool = flag("--accept", "Keep the files as they are."),
    source: str | None = option(
        "--from", "PATH", "Bring in the history of the project that is or was at PATH."
    ),
    as_json: bool = JSON,
) -> int:
    """Get going again after a crash, or after the store was deleted."""
    if rollback and accept:
        raise UsageError("--rollback and --accept exclude each other", "Give one of them.")
    if source is not None:
        if rollback or accept:
            raise UsageError("--from goes with neither --rollback nor --accept", "Give one of them.")
        emit(context.project.recover_from(context.file(source)), as_json, show_transferred)
        return 0
    choice: Literal["rollback", "accept"] | None = "rollback" if rollback else "accept" if accept else None
    return show_result(context.project.recover(choice), as_json)
