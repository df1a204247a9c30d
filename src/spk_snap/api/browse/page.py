"""Writing the page. It is one file, which may run only its own script and style, and can load nothing."""

import base64
import hashlib
import os
import time
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from spk_snap.api.browse.timeline import Timeline, timeline
from spk_snap.core.describe import iso_time
from spk_snap.core.errors import NotFoundError, RefusedError
from spk_snap.core.history import FIRST_STEP
from spk_snap.core.results import Page
from spk_snap.core.selection import NamedPath, PathArg
from spk_snap.core.store import codec
from spk_snap.core.system import fs
from spk_snap.core.text.lines import displayed
from spk_snap.core.workspace import Workspace

#: Near the top of every page, so that `--output` can tell one from a file of the user's.
_SIGNATURE = b'<meta name="generator" content="spk-snap browse">'


def browse(workspace: Workspace, path: NamedPath, output: PathArg | None, since: float) -> Page:
    if output is not None:
        _check_output(os.fspath(output))
    workspace.history.mention_earlier_history()
    if not any(workspace.history.entries()):
        raise NotFoundError("there are no snapshots yet, so there is nothing to browse", FIRST_STEP)
    history = timeline(workspace, path, since)
    data = _html(history, os.path.basename(workspace.root), path.name, since)
    file = _kept_page(workspace, path.name) if output is None else os.path.abspath(output)
    fs.write_file(file, data, durable=False, mode=0o600)
    withheld = {
        each.path for row in history.rows for each in row.versions if each.change.left_out == "tokens"
    }
    return Page(
        file=file,
        size=len(data),
        snapshots=len(history.rows),
        cut_at=history.rows[-1].snapshot.time if history.is_cut and history.rows else None,
        sensitive=sorted(withheld),
    )


def _check_output(name: str) -> None:
    folder = os.path.dirname(os.path.abspath(name))
    if not os.path.isdir(folder):
        raise NotFoundError(f"there is no folder {folder}", "Make it, or name another place.")
    if os.path.lexists(name) and not _is_page(name):
        raise RefusedError(
            f"{name} exists already, and is not a page of spk-snap's",
            "Name a new file, or remove that one first.",
        )


def _is_page(name: str) -> bool:
    if os.path.islink(name) or not os.path.isfile(name):
        return False
    with open(name, "rb") as file:
        return _SIGNATURE in file.read(300)


def _kept_page(workspace: Workspace, path: str) -> str:
    """Each path has one page, so a tab that is still open shows the new one after a reload."""
    workspace.spare.create()
    folder = os.path.join(workspace.spare.layout.derived, "pages")
    fs.make_folders(folder, 0o700)
    suffix = "-" + hashlib.sha256(os.fsencode(path)).hexdigest()[:8] if path else ""
    return os.path.join(folder, f"history{suffix}.html")


def _html(history: Timeline, project: str, path: str, since: float) -> bytes:
    template, style, script = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    data = {
        "history": history,
        "path": path,
        "since": since and iso_time(since),
        "made": iso_time(time.time()),
    }
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    return page.render(
        project=displayed(project),
        style=Markup(style),
        style_hash=_hash(style),
        script=Markup(script),
        script_hash=_hash(script),
        # With no "<" in it, nothing in the data can end its element.
        data=Markup(codec.encode(data).decode().replace("<", "\\u003c")),
    ).encode()


def _hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
