"""`conflicts`. It is apart from `resolve`, since a project that has none needs no merge."""

from collections.abc import Sequence

from spk_snap.core.results import Conflict
from spk_snap.core.selection import PathArg
from spk_snap.core.workspace import Workspace
from spk_snap.merge.conflicts.open import OpenConflicts


def conflicts(workspace: Workspace, paths: Sequence[PathArg], *, brief: bool) -> list[Conflict]:
    found = OpenConflicts.now(workspace)
    return [found.view(workspace, key, brief=brief) for key in found.select(workspace.root, paths)]
