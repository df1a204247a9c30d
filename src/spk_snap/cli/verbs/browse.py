"""`browse`."""

import os
import sys
from pathlib import Path

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, SINCE, argument, option
from spk_snap.cli.terminal import err, out
from spk_snap.cli.words import local_time
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, human_size, some
from spk_snap.core.results import Page


def run(
    context: Context,
    *,
    path: str | None = argument("PATH", "Only this file or folder."),
    output: str | None = option("--output -o", "FILE", "Write the page to FILE, and do not open it."),
    since: str | None = SINCE,
    as_json: bool = JSON,
) -> int:
    """Look through the history in your browser."""
    chosen = context.saved_path(path) if path else ""
    page = context.project.browse(chosen, output=output and context.file(output), since=since)
    emit(page, as_json, _show)
    if output is None and not as_json and not _open(page.file):
        err("No browser could be opened here. Open that file yourself, or copy it to a machine that has one.")
    return 0


def _show(page: Page) -> None:
    out(f"Wrote {count(page.snapshots, 'snapshot')} ({human_size(page.size)}) to {page.file}")
    if page.sensitive:
        out(f"It leaves out the text of files that often hold tokens: {some(page.sensitive)}")
    out("Other files were not searched for keys, so look through it before you share it.")
    if page.cut_at:
        out(
            Hint(
                f"It has room only for the newest part, from {local_time(page.cut_at)}. For older changes: ",
                ["browse", "PATH"],
                ", or ",
                ["log", "PATH"],
            )
        )


def _open(file: str) -> bool:
    import webbrowser

    # Without a screen, the choice would fall on a text browser, which cannot run the page.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        return False
    return webbrowser.open(Path(file).as_uri())
