"""`conflicts`. It is apart from `resolve`, since a project that has none needs no merge."""

from collections.abc import Sequence

from spk_snap.core.results import Conflict
from spk_snap.core.selection import PathArg
from spk_snap.core.workspace import Workspace
from spk_snap.merge.conflicts.open import OpenConflicts


def conflicts(workspace: Workspace, paths: Sequence[PathArg], *, brief: bool) -> list[Conflict]:
    found = OpenConflicts.now(workspace)
    if not (keys := found.select(workspace.root, paths)):
        return []
    from spk_snap.merge.conflicts.view import as_it_stands, in_brief

    views = [as_it_stands(workspace, found, key) for key in keys]
    return [in_brief(workspace.root, view) for view in views] if brief else views
