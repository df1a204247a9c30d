"""A name for a project that is the same in every clone. It is read from git's files, and nothing is run."""

import os
import re
from contextlib import suppress

from spk_snap.core.system.reading import read_file

_ORIGIN = re.compile(r'\[remote "origin"\][^[]*?^\s*url\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)


def project_name(root: str) -> str:
    """The last name in the address of the repository's origin, or else the name of its folder.

    For a project below the repository's root, its path there follows.
    """
    top = root
    while not os.path.lexists(os.path.join(top, ".git")):
        if top == (top := os.path.dirname(top)):
            return os.path.basename(root)
    address = found[1] if (found := _ORIGIN.search(_config(top))) else top
    name = re.split(r"[/\\:]", re.sub(r"[/\\.]*(\.git)?[/\\]*$", "", address))[-1]
    return "/".join([name, *os.path.relpath(root, top).split(os.sep)]).removesuffix("/.")


def _config(top: str) -> str:
    """A worktree's `.git` is a file that names a folder, which in turn names the common one."""
    folder = os.path.join(top, ".git")
    if pointer := _text(folder):
        folder = os.path.join(top, pointer.removeprefix("gitdir:").strip())
    return _text(os.path.join(folder, _text(os.path.join(folder, "commondir")).strip(), "config"))


def _text(place: str) -> str:
    with suppress(OSError, ValueError):
        return read_file(place, 1 << 20).decode(errors="replace")
    return ""
