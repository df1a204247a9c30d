"""`conflicts`."""

from collections.abc import Sequence

from spk_snap.core.repo.scope import PathArg
from spk_snap.core.results import Conflict
from spk_snap.core.transaction.access import reading
from spk_snap.core.workspace import Handle
from spk_snap.merge.conflicts.open import OpenConflicts


def conflicts(handle: Handle, paths: Sequence[PathArg], brief: bool = False) -> list[Conflict]:
    with reading(handle) as workspace:
        found = OpenConflicts.now(workspace)
        if not (keys := found.select(workspace.root, paths)):
            return []
        from spk_snap.merge.conflicts.view import as_it_stands, in_brief  # Slow to load.

        views = [as_it_stands(workspace, found, key) for key in keys]
        return [in_brief(workspace.root, view) for view in views] if brief else views
