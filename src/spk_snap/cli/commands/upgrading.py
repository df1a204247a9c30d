"""upgrade, edits, wrap."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated

import typer

from spk_snap.cli.actions import wrap
from spk_snap.cli.context import emit_json
from spk_snap.cli.options import Accept, AsJson, DryRun, Keep, Message, Strict, Track, Yes, context_of
from spk_snap.cli.patches import show_diff
from spk_snap.cli.terminal import Style, err, out
from spk_snap.results import Diff

_EDIT_STYLES: dict[str, Style | None] = {
    "edited": "yellow",
    "missing": "red",
    "leftover": "cyan",
    "unknown": None,
    "own": "green",
    "untouched": "dim",
}


def upgrade(
    ctx: typer.Context,
    to: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="This release, through uvx, in place of the specify at hand."),
    ] = None,
    integration: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="An agent that cannot be found, as when git ignores its folder."),
    ] = None,
    extensions: Annotated[
        bool,
        typer.Option("--extensions", help="Update the installed extensions and the bundled workflow too."),
    ] = False,
    require_clean: Annotated[
        bool, typer.Option("--require-clean", help="Refuse if git has uncommitted or unpushed work.")
    ] = False,
    strict: Strict = False,
    check: Annotated[
        str | None,
        typer.Option(metavar="CMD", help="Run CMD on the merged result, and roll back if it fails."),
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Show the merged result, and ask before committing.")
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> int:
    """Upgrade Spec Kit's files for every installed agent, in one transaction that keeps your edits."""
    from spk_snap.cli.actions.upgrade import run

    return run(
        context_of(ctx),
        to,
        integrations=integration or (),
        extensions=extensions,
        require_clean=require_clean,
        strict=strict,
        check=check,
        review=review,
        yes=yes,
        dry_run=dry_run,
        as_json=as_json,
    )


def edits(
    ctx: typer.Context,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH", help="Only these, with your edits in full.")
    ] = None,
    patch: Annotated[
        bool, typer.Option("--patch", "-p", help="Show your edits against their bases.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say whether each file is untouched, edited, your own, missing or left over, and from which release."""
    context = context_of(ctx)
    found = context.project.edits(patch=patch or bool(paths), paths=context.paths(paths))
    if as_json:
        emit_json({"files": found})
    elif patch:
        show_diff(Diff([edit.diff for edit in found if edit.diff]))
        if lacking := [edit.path for edit in found if edit.state == "edited" and edit.diff is None]:
            err(f"Edited, but with no base to compare with: {', '.join(lacking)}")
    else:
        # What needs attention comes last, where a terminal leaves it in view.
        for state, style in reversed(_EDIT_STYLES.items()):
            for edit in found:
                if edit.state == state:
                    out(
                        (f"{state:<11}", style),
                        edit.path,
                        (f"   from {edit.release}" if edit.release else "", "dim"),
                    )
        if paths and (diffs := [edit.diff for edit in found if edit.diff]):
            show_diff(Diff(diffs))
        totals = Counter(edit.state for edit in found)
        out(
            ", ".join(f"{number:,} {state}" for state, number in totals.most_common())
            or "No protected file exists yet."
        )


def wrap_(
    ctx: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- CMD", help="The command and its arguments.")],
    message: Message = "",
    keep: Keep = None,
    track: Track = None,
    accept: Accept = False,
    strict: Strict = False,
    review: Annotated[
        bool, typer.Option("--review", help="Show the diff, and ask before committing.")
    ] = False,
    check: Annotated[
        str | None,
        typer.Option(
            metavar="CMD", help="Run this shell command on the merged result; roll back if it fails."
        ),
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="S", help="Stop the command after S seconds, and roll back.")
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Never turn Spec Kit's old --ai into --integration.")
    ] = False,
) -> int:
    """Run a command in a transaction: all comes back if it fails, and your edits stay if it succeeds."""
    return wrap.run(
        context_of(ctx),
        command,
        message=message,
        keep=keep,
        track=track,
        accept=accept,
        strict=strict,
        review=review,
        check=check,
        timeout=timeout,
        verbatim=verbatim,
    )


COMMANDS: dict[str, Callable[..., int | None]] = {"upgrade": upgrade, "edits": edits, "wrap": wrap_}
