"""`conflicts`."""

from collections.abc import Sequence

from spk_snap.conflicts.open import OpenConflicts
from spk_snap.repo.repo import Handle
from spk_snap.repo.scope import PathArg
from spk_snap.results import Conflict
from spk_snap.transaction.access import reading


def conflicts(handle: Handle, paths: Sequence[PathArg], brief: bool = False) -> list[Conflict]:
    with reading(handle) as repo:
        found = OpenConflicts.now(repo)
        if not (keys := found.select(repo.root, paths)):
            return []
        from spk_snap.conflicts.brief import in_brief  # Both are slow to load.
        from spk_snap.conflicts.standing import as_it_stands

        views = [as_it_stands(repo, found, key) for key in keys]
        return [in_brief(repo.root, view) for view in views] if brief else views
