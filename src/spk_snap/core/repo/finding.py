"""Finding a project's root. The hook does it at every prompt, so at a root this loads no kit."""

import os

from spk_snap.core.errors import UsageError
from spk_snap.core.repo.markers import is_project
from spk_snap.core.system.places import home_folder


def enclosing_project(start: str) -> str | None:
    """The nearest root at or above `start`. Never the home folder, where Spec Kit keeps its own files."""
    home, folder, root, passed = home_folder(), start, None, list[str]()
    while folder != home and folder != os.path.dirname(folder):
        if is_project(folder):
            root = folder
            break
        passed.insert(0, folder)
        if os.path.lexists(os.path.join(folder, ".git")):
            break
        folder = os.path.dirname(folder)
    if not passed:
        return root
    from spk_snap.core.repo.nested import innermost

    return innermost(root, passed)


def as_root(folder: str, *, chosen: bool) -> str:
    """`folder` itself. The home folder and `/` must have been `chosen` by name."""
    if not chosen and folder in (home_folder(), os.path.dirname(folder)):
        hint = f"Change to your project's folder. To protect this one: spk-snap -C {folder} ..."
        raise UsageError(f"{folder} is not a project", hint)
    return folder
