"""`forget`."""

import os
import sys
from collections.abc import Sequence

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument, option
from spk_snap.cli.prompts import confirm
from spk_snap.cli.terminal import out
from spk_snap.cli.words import Say
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Forgotten


def run(
    context: Context,
    *,
    paths: Sequence[str] = argument("PATH", "Remove these files or folders.", many=True),
    text: str | None = option(
        "-S", "TEXT", "Remove this text from every snapshot. Give - to read it from stdin."
    ),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Remove a file or a text from the whole history, for good."""
    project, chosen = context.project, context.saved_paths(paths)
    if text == "-":
        text = os.fsdecode(sys.stdin.buffer.read()).rstrip("\r\n")

    def show(done: Forgotten, say: Say = out) -> None:
        _show(done, say, is_text=text is not None)

    if not (yes or dry_run):
        plan = project.forget(chosen, text=text, dry_run=True)
        question = "Forget? This cannot be undone."
        if not confirm("forgetting", plan, lambda say: show(plan, say), question, as_json):
            return 1
    emit(project.forget(chosen, text=text, dry_run=dry_run), as_json, show)
    return 0


def _show(done: Forgotten, say: Say, *, is_text: bool) -> None:
    if done.snapshots:
        say(
            f"{'Rewrote' if done.applied else 'This would rewrite'} {count(len(done.snapshots), 'snapshot')}."
        )
    elif is_text:
        say("No snapshot holds that text.")
    else:
        say(Hint("No snapshot holds a file with that path. To forget a text: ", ["forget", "-S", "TEXT"]))
    for path in done.files:
        say("  ", path)
    say(f"Caches and the data of deleted snapshots {'are gone' if done.applied else 'would be removed'}.")
    if done.live:
        say(f"It is still in the project, where the next snapshot may save it again: {some(done.live, 20)}")
    if done.in_git:
        say(f"It is still in git's history: {some(done.in_git, 20)}")
    for place in done.elsewhere:
        say(f"It may still be in {place}")
