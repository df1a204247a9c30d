"""What marks a folder as a project's root, whatever its kit. The hook asks, so this loads little."""

import os

from spk_snap.core.system.places import project_state_folder
from spk_snap.core.worktree.names import CONFIG_NAME, DEFAULT_STORE


def is_project(folder: str) -> bool:
    return (
        os.path.isdir(os.path.join(folder, os.path.dirname(DEFAULT_STORE)))
        or os.path.lexists(os.path.join(folder, CONFIG_NAME))
        or _has_spare(folder)
    )


def _has_spare(folder: str) -> bool:
    """Whether this very folder has been a project's root, or one at its path left a journal."""
    if not os.path.isdir(project_state_folder(folder)):
        return False
    from spk_snap.core.store.spare import Spare

    try:
        spare = Spare(folder)
        return spare.in_use() or any(os.path.exists(other.journal) for other in spare.others())
    except OSError:
        return False
