"""`resolve`."""

import sys
from collections.abc import Sequence
from typing import Literal

from spk_snap.cli import resolver
from spk_snap.cli.context import Context, emit
from spk_snap.cli.editor import run_editor
from spk_snap.cli.hunks import show_resolved
from spk_snap.cli.parameters import JSON, argument, flag, option
from spk_snap.cli.terminal import can_ask
from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint


def run(
    context: Context,
    *,
    paths: Sequence[str] = argument(
        "PATH",
        "Files that have a conflict, or folders; or one rewrite that lacks upstream's changes.",
        many=True,
    ),
    everything: bool = flag("--all", "Every conflict."),
    ours: bool = flag("--ours", "Your text wins where both changed."),
    theirs: bool = flag("--theirs", "The new version wins where both changed."),
    both: bool = flag("--both", "With --hunk: yours, then the new text."),
    edit: bool = flag("--edit", "Open $EDITOR on a copy with conflict markers."),
    file: str | None = option("--file", "F", "Take the merged file, or hunk, from F, or from stdin for -."),
    hunk: Sequence[int] = option(
        "--hunk", "N", "Decide only this hunk. The file changes once all are decided.", type=int, many=True
    ),
    strict: bool = flag(
        "--strict", "For one PATH: refuse a result that changes what did not clash, or breaks a function."
    ),
    as_json: bool = JSON,
) -> int:
    """Decide conflicts. With no choice given, go through them hunk by hunk on the terminal."""
    choices = ours + theirs + both + edit + (file is not None)
    if paths and everything:
        raise UsageError("--all and a PATH do not go together", "Give one or the other.")
    if not (choices or hunk or as_json) and can_ask():
        return 0 if resolver.run(context.project, context.paths(paths)) else 3
    if choices != 1:
        hint = "Give --ours, --theirs, --edit or --file F. On a terminal, give none to go hunk by hunk."
        raise UsageError("resolve needs exactly one choice", hint)
    if not (paths or everything):
        raise UsageError("resolve needs to know which conflicts", "Name each PATH, or give --all.")
    if strict and len(paths) != 1:
        raise UsageError("--strict is for one file", "Name one PATH.")
    _check_hunk_options(len(paths), hunk=bool(hunk), both=both, edit=edit, file=file is not None)
    project, places = context.project, context.paths(paths)
    side: Literal["ours", "theirs"] = "ours" if ours else "theirs"
    if edit:
        plan = project.resolve_in_editor(places[0], run_editor)
    elif file is not None:
        plan = project.resolve(places[0], content=_read(file), hunks=hunk, strict=strict)
    elif hunk or strict:
        plan = project.resolve(places[0], "both" if both else side, hunks=hunk, strict=strict)
    else:
        plan = project.resolve_all(side, paths=places)
    emit(plan, as_json, show_resolved)
    return 0


def _check_hunk_options(paths: int, *, hunk: bool, both: bool, edit: bool, file: bool) -> None:
    if (hunk or edit or file) and paths != 1:
        raise UsageError("--hunk, --edit and --file are for one file", "Name one PATH.")
    if (both and not hunk) or (edit and hunk):
        raise UsageError(
            "--both needs --hunk" if both else "--edit opens the whole file",
            Hint(
                "A hunk takes --ours, --theirs, --both or --file F. To see the hunks: ", ["conflicts", "PATH"]
            ),
        )


def _read(file: str) -> bytes:
    with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as answer:
        return answer.read()
