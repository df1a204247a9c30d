"""`log`."""

import os
import sys

from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.parameters import JSON, SINCE, argument, flag, option
from spk_snap.cli.patches import coloured, page, version_line
from spk_snap.cli.terminal import Part, err
from spk_snap.cli.words import clipped, local_time, title
from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.results import Version
from spk_snap.core.selection import NamedPath


def run(
    context: Context,
    *,
    path: str | None = argument("PATH", "A protected file or folder. With -S, the default is all."),
    patch: bool = flag("--patch -p", "Show what each version changed."),
    search: str | None = option(
        "-S", "TEXT", "Only the times that TEXT came or went, and whether a command did it."
    ),
    since: str | None = SINCE,
    as_json: bool = JSON,
) -> int:
    """List every version of a file, or find when a text came or went."""
    if path is None and search is None:
        raise UsageError(
            "name a file, or a text to search for", Hint("Use: ", ["log", "PATH"], ", or log -S TEXT")
        )
    name = NamedPath(os.fspath(context.project), context.saved_path(path)).name if path else ""
    versions = context.project.log(name, patch=patch, search=search, since=since)
    if as_json:
        emit_json({"versions": versions})
        return 0
    if not versions:
        nothing = "No snapshot adds or removes that text" if search else "It has not changed"
        err(f"{nothing} in that time." if since else f"{nothing}.")
        return 0
    lines: list[list[Part]] = []
    is_one_file = all(file.path == name for version in versions for file in version.files)
    for version in versions:
        lines.append(_search_line(version) if search else version_line(version, sized=is_one_file))
        for file in version.files:
            if patch:
                lines += [*coloured(file), [""]]
            elif not is_one_file:
                lines.append(["  ", file.path])
    page(
        [*lines, [Hint("To print one: ", ["show", "REF", path if path and is_one_file else "PATH"])]],
        sys.stdout,
    )
    return 0


def _search_line(version: Version) -> list[Part]:
    snapshot = version.snapshot
    cause = f"by a command: {title(snapshot)}" if version.by == "command" else "by an edit"
    if version.by == "command" and snapshot.kind == "turn":
        cause = f"in a {title(snapshot)}"
    return [
        (f"{version.ref:<17}", "bold"),
        f"{local_time(snapshot.time)}  ",
        (f"{version.text:<8}", "green" if version.text == "added" else "red"),
        clipped(cause, 80),
    ]
