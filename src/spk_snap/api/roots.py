"""What marks a folder as a project's root, whatever its kit. The hook asks, so this loads little."""

import os

from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.system.places import home_folder, project_state_folder
from spk_snap.core.worktree.names import CONFIG_NAME, DEFAULT_STORE


def marked_root(start: str) -> tuple[str | None, list[str]]:
    """The nearest marked root at or above `start`, and the folders from below it down to `start`.

    It is never the home folder, where Spec Kit keeps its own files.
    """
    home, folder, passed = home_folder(), start, list[str]()
    while folder != home and folder != os.path.dirname(folder):
        if is_project(folder):
            return folder, passed
        passed.insert(0, folder)
        if os.path.lexists(os.path.join(folder, ".git")):
            break
        folder = os.path.dirname(folder)
    return None, passed


def as_root(folder: str, *, chosen: bool) -> str:
    """`folder` itself. The home folder and `/` must have been `chosen` by name."""
    if not chosen and folder in (home_folder(), os.path.dirname(folder)):
        aim = ["--home"] if folder == home_folder() else ["-C", folder]
        hint = Hint("Change to your project's folder. To protect this one: ", [*aim, "..."])
        raise UsageError(f"{folder} is not a project", hint)
    return folder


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
