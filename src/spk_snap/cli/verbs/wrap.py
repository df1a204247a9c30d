"""`wrap`."""

from collections.abc import Sequence

from spk_snap.cli.context import Context
from spk_snap.cli.parameters import ACCEPT, KEEP, MESSAGE, STRICT, TRACK, argument, flag, option
from spk_snap.cli.prompts import reviewer
from spk_snap.cli.summary import summarize
from spk_snap.cli.terminal import aim_hints_at
from spk_snap.core.system.signals import die_of


def run(
    context: Context,
    *,
    command: Sequence[str] = argument(
        "-- CMD", "The command and its arguments.", many=True, required=True, ends_options=True
    ),
    message: str = MESSAGE,
    keep: Sequence[str] = KEEP,
    track: Sequence[str] = TRACK,
    accept: bool = ACCEPT,
    strict: bool = STRICT,
    review: bool = flag("--review", "Show the diff, and ask before keeping it."),
    check: str | None = option(
        "--check", "CMD", "Run this shell command on the merged result; roll back if it fails."
    ),
    timeout: float | None = option(
        "--timeout", "S", "Stop the command after S seconds, and roll back.", type=float
    ),
    verbatim: bool = flag("--verbatim", "Never turn Spec Kit's old --ai into --integration."),
) -> int:
    """Run a command in a transaction. If it fails, your files come back. If not, your edits stay."""
    done = context.project.run(
        command,
        message=message,
        keep=context.paths(keep),
        track=context.paths(track),
        accept=accept,
        strict=strict,
        review=reviewer() if review else None,
        check=check,
        timeout=timeout,
        verbatim=verbatim,
        deliver_signal=False,
    )
    if done.report:
        if done.other_root:
            aim_hints_at(done.other_root)
        summarize(done.report, warnings=done.warnings)
    if done.signal:
        die_of(done.signal)
    return done.exit_code
