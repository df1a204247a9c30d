"""What git's own files say about a folder. Nothing is run, so a scan can afford to ask."""

import os
import re
from contextlib import suppress

from spk_snap.core.system.reading import read_file

_ORIGIN = r'(?m)\[remote "origin"\][^[]*?^\s*url\s*=\s*"?(.*?)"?\s*$'


def checkout_top(folder: str) -> str | None:
    """The root of the checkout that holds this folder."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        above = os.path.dirname(folder)
        if above == folder:
            return None
        folder = above
    return folder


def is_linked_worktree(folder: str) -> bool:
    """Whether `git worktree add` made this folder. A clone or a submodule is none."""
    named = _named_git_folder(folder)
    if named is None:
        return False
    if os.path.isdir(named):
        return os.path.exists(os.path.join(named, "commondir"))
    # The repository has moved, or we are in a container, so only the path is left to judge by.
    return re.search(r"[/\\]worktrees[/\\][^/\\]+[/\\]?$", named) is not None


def project_name(root: str) -> str:
    """A name that is the same in every clone: the end of the origin's address, or else the folder's name.

    For a project below the repository's root, its path there follows.
    """
    top = checkout_top(root)
    if top is None:
        return os.path.basename(root)
    own = _named_git_folder(top) or os.path.join(top, ".git")
    common = os.path.join(own, _text(os.path.join(own, "commondir")).strip())
    origin = re.search(_ORIGIN, _text(os.path.join(common, "config")))
    address = re.sub(r"[/\\.]*(\.git)?[/\\]*$", "", origin[1] if origin else top)
    name = re.split(r"[/\\:]", address)[-1]
    return "/".join([name, *os.path.relpath(root, top).split(os.sep)]).removesuffix("/.")


def _named_git_folder(top: str) -> str | None:
    """In a linked worktree or a submodule, `.git` is a file that names the real folder."""
    place = os.path.join(top, ".git")
    pointer = _text(place) if os.path.isfile(place) else ""
    if not pointer.startswith("gitdir:"):
        return None
    return os.path.join(top, pointer.removeprefix("gitdir:").strip())


def _text(place: str) -> str:
    with suppress(OSError, ValueError):
        return read_file(place, 1 << 20).decode(errors="replace")
    return ""
