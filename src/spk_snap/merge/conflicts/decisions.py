"""What has been decided about a conflict's hunks, while others still wait.

The project's file changes only once all are decided, since half of a script may not run. Until then the
choices are in this checkout's store. They are found by the text that they were made about.
"""

import os
from collections.abc import Sequence
from contextlib import suppress

from xxhash import xxh3_64_hexdigest

from spk_snap.core.results import Conflict
from spk_snap.core.store import codec
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_if_there
from spk_snap.core.workspace import Workspace
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import Choice


def _place(workspace: Workspace, view: Conflict) -> str:
    hunks = [(hunk.line, hunk.ours, hunk.theirs) for hunk in view.hunks]
    mark = xxh3_64_hexdigest(codec.encode([view.path, view.transaction, view.ours, view.theirs, hunks]))
    return os.path.join(workspace.store.layout.runtime, f"decided-{mark}.json")


def load(workspace: Workspace, view: Conflict) -> list[Choice]:
    """A choice for each hunk, or one for the whole file if it has none. None is undecided."""
    undecided: list[Choice] = [None] * (len(view.hunks) or 1)
    try:
        data = read_if_there(_place(workspace, view), MAX_TEXT)
        choices = undecided if data is None else codec.decode(data, list[Choice])
    except (OSError, ValueError):
        choices = []
    if len(choices) == len(undecided) and (view.hunks or choices[0] in (None, "ours", "theirs")):
        return choices
    workspace.reporter.notice(
        f"what was decided so far in {view.path} cannot be read, so it is undecided again"
    )
    return undecided


def save(workspace: Workspace, view: Conflict, choices: Sequence[Choice]) -> None:
    fs.write_file(_place(workspace, view), codec.encode(choices))


def forget(workspace: Workspace, view: Conflict) -> None:
    with suppress(OSError):  # The conflict is resolved already.
        if os.path.lexists(place := _place(workspace, view)):
            fs.unlink(place)
