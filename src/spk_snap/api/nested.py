"""Projects within folders and within each other, as in a monorepo. Any kit's folder marks one."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from spk_snap.api.roots import is_project, marked_root
from spk_snap.core.errors import SpkSnapError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter, some
from spk_snap.core.store.trees import below
from spk_snap.core.system.places import home_folder
from spk_snap.core.system.reading import is_folder
from spk_snap.core.worktree.config import Config, load_config
from spk_snap.kits.instruction_files import FOREIGN
from spk_snap.kits.kit import active_kits, all_kits, scope_of


def is_any_project(folder: str) -> bool:
    return is_project(folder) or any(_is_marker(folder, path) for kit in all_kits() for path in kit.present)


def _is_marker(folder: str, path: str) -> bool:
    """A checkout that is merely named like a kit's folder, such as `openspec`, marks nothing."""
    place = os.path.join(folder, path)
    return os.path.lexists(place) and not (is_project(place) or os.path.lexists(os.path.join(place, ".git")))


def enclosing_project(start: str) -> str | None:
    """The nearest root at or above `start`. A kit's folder marks one, unless a project above protects it."""
    root, folders = marked_root(start)
    for folder in folders:
        if is_any_project(folder) and not (root and _protects(root, folder)):
            root = folder
    return root


def _protects(root: str, folder: str) -> bool:
    config = Config()
    with suppress(SpkSnapError):
        config = load_config(root)
    path, scope = os.path.relpath(folder, root).replace(os.sep, "/"), scope_of(active_kits(root), config)
    return any(below(path, top) for top in scope.rules) and not any(below(path, top) for top in scope.skip)


def walk(top: str, depth: int = -1) -> Iterator[tuple[str, str | None]]:
    """Each project at or below `top` with None, and each unreadable folder with why. The nearest first."""
    home, waiting = home_folder(), deque([(top, depth)])
    while waiting:
        folder, left = waiting.popleft()
        try:
            entries = candidates(folder)
        except OSError as error:
            yield folder, f"cannot be read: {error.strerror}"
            continue
        # Spec Kit and Spec Kitty keep folders of their own in the home folder.
        if is_any_project(folder) and folder not in (home, os.path.dirname(folder)):
            yield folder, None
            # What lies in a protected folder is this project's, and two writers must not share it.
            protected = scope_of(active_kits(folder), Config()).rules
            entries = [entry for entry in entries if entry.name not in protected]
        elif folder != top and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        waiting += [(entry.path, left - 1) for entry in entries if left and is_real(entry)]


def candidates(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if entry.name[0] != "." and entry.name not in FOREIGN]


def is_real(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir(follow_symlinks=False) and is_folder(entry.stat(follow_symlinks=False))
    except OSError:
        return False


def projects_below(top: str) -> list[str]:
    """A few of them, by their paths from `top`, for a message. It does not look deep."""
    found = (folder for folder, why in walk(top, depth=4) if why is None and folder != top)
    return sorted(os.path.relpath(folder, top).replace(os.sep, "/") for folder in islice(found, 3))


def name_them(projects: list[str], *verb: str) -> tuple[str, str]:
    """A message and a hint, for a command that was started above the projects."""
    fleet = "upgrade" if verb == ("upgrade",) else "audit"
    hint = Hint("For one: ", ["-C", projects[0], *verb], ". For all: ", ["fleet", fleet, "."])
    return f"the projects are below this folder, such as {some(projects)}", hint


def mention_projects_below(root: str, reporter: Reporter, *verb: str) -> None:
    """For a command that was started where no kit is, and may have been meant for one of them."""
    if root != home_folder() and not is_any_project(root) and (projects := projects_below(root)):
        message, hint = name_them(projects, *verb)
        reporter.notice(f"{message}, and are not protected from here\n" + hint)
