"""`--review`, which `wrap` and `upgrade` share."""

from collections.abc import Callable

from spk_snap.cli.terminal import can_ask
from spk_snap.core.errors import UsageError
from spk_snap.core.results import Diff, Report


def reviewer() -> Callable[[Report, Diff], bool]:
    from spk_snap.cli.prompts import review_changes  # Slow to load, and a plain wrap does without.

    if not can_ask():
        raise UsageError("--review needs a terminal to ask on", "In a script, use --check CMD instead.")
    return review_changes
