"""`recover`."""

from typing import Literal

from spk_snap.cli.context import Context
from spk_snap.cli.parameters import JSON, flag
from spk_snap.cli.plans import show_result
from spk_snap.core.errors import UsageError


def run(
    context: Context,
    *,
    rollback: bool = flag("--rollback", "Go back to before it, saving the files as they are first."),
    accept: bool = flag("--accept", "Keep the files as they are."),
    as_json: bool = JSON,
) -> int:
    """Finish an interrupted transaction, or bring back a deleted store."""
    if rollback and accept:
        raise UsageError("--rollback and --accept exclude each other", "Give one of them.")
    choice: Literal["rollback", "accept"] | None = "rollback" if rollback else "accept" if accept else None
    return show_result(context.project.recover(choice), as_json)
