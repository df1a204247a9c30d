"""Paths that an installer claims only once it has run, as when it installs an agent from a catalog.

Such a path joins the transaction only if it was seen to be absent at the start. Otherwise a rollback would
remove files that were never saved.
"""

import os

from spk_snap.core.journal import Journal
from spk_snap.core.reporter import some
from spk_snap.core.scope import widened
from spk_snap.core.store.records import Scope
from spk_snap.core.system.reading import is_link
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage


def names_at_start(cover: Coverage) -> dict[str, list[str]]:
    """The names in the root, and in those folders of it where an agent might live."""
    found: dict[str, list[str]] = {}

    def note(folder: str) -> list[str]:
        try:
            names = os.listdir(cover.place(folder))
        except OSError:
            return []
        found[folder.lower()] = [name.lower() for name in names]  # Some file systems ignore case.
        return names

    for name in note(""):
        if name.startswith(".") and name not in cover.scope.rules:
            note(name)
    return found


def with_arrivals(workspace: Workspace, journal: Journal, *, tell: bool = True) -> Scope:
    """The journal's scope, with the paths that have arrived since it began."""
    cover = workspace.cover(journal.record.scope)
    if journal.record.raw:
        return cover.scope
    claimed = widened(cover, workspace.claimed_paths(cover)).scope.rules
    arrived = [path for path in claimed if path not in cover.scope.rules]
    new = [path for path in arrived if _was_absent(workspace.root, journal.names, path)]
    if tell and (late := [path for path in arrived if path not in new]):
        workspace.reporter.notice(
            f"the command claimed {some(late)}, which was not saved first, so a rollback leaves it as it "
            "is. It is protected from now on"
        )
    return widened(cover, new).scope


def _was_absent(root: str, names: dict[str, list[str]], path: str) -> bool:
    top, _, rest = path.partition("/")
    if "" in names and top.lower() not in names[""]:
        return True
    if not rest or top.lower() not in names or is_link(os.path.join(root, top)):
        return False
    return rest.partition("/")[0].lower() not in names[top.lower()]
