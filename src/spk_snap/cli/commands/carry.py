"""carry."""

from collections.abc import Callable
from typing import Annotated

import typer

from spk_snap.cli.options import AsJson, DryRun, Yes, context_of


def carry(
    ctx: typer.Context,
    source: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help="A snapshot, git:REV, agent:KEY (onto the other agents) or dir:PATH.",
        ),
    ],
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Only these. Your own files come only when named."),
    ] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> int:
    """Merge your edits from elsewhere onto the same commands, templates and scripts here."""
    from spk_snap.cli.actions.carry import run

    return run(context_of(ctx), source, paths, yes=yes, dry_run=dry_run, as_json=as_json)


COMMANDS: dict[str, Callable[..., int | None]] = {"carry": carry}
