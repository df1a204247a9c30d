"""Options and arguments that several commands share."""

from typing import Annotated

import typer

from spk_snap.cli.context import Context


def context_of(typer_context: typer.Context) -> Context:
    context = typer_context.obj
    assert isinstance(context, Context)
    return context


AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would happen, and change nothing.")]
Message = Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="A note to keep with it.")]
Keep = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Also protect PATH, and put back what is changed in it."),
]
Track = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Also protect PATH, and let changes in it stand.")
]
Accept = Annotated[
    bool, typer.Option("--accept", help="Commit what was written as your own work, with no policy.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Roll back on a conflict, and exit 3.")]
