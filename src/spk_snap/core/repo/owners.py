"""Running as root in a user's project, as with sudo or in a container, must not lock that user out.

`platform.fs` gives what we make to the owner of its folder. This is for what others made as root.
"""

import os
import sys

from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import quote
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.trees import OUTSIDE
from spk_snap.core.system import fs
from spk_snap.core.system.reading import is_folder, within
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.survey import survey


def _is_root_in(folder: str) -> bool:
    return sys.platform != "win32" and os.geteuid() == 0 and os.stat(folder).st_uid != 0


def check_open_to_us(layout: Layout) -> None:
    if sys.platform == "win32" or os.access(layout.path, os.R_OK | os.X_OK) or not os.path.isdir(layout.path):
        return
    if (owner := os.stat(layout.path).st_uid) != os.geteuid():
        place = quote(layout.path)
        share = f"chmod -R g+rwX {place} && find {place} -type d -exec chmod g+s {{}} +"
        ask = f"Its owner can open it to its group: {share}" if owner else "To get it back: sudo spk-snap gc"
        hint = f"{ask}\nFor a store of your own, set SPK_SNAP_STORE."
        raise RefusedError(f"the store at {layout.path} belongs to another user", hint)


def hand_over_store(layout: Layout, root: str) -> None:
    """It may have been rebuilt in a folder of root's, or written by a release that kept its files."""
    if not (within(layout.path, root) and _is_root_in(root)):
        return
    for folder, _, names in os.walk(layout.path):
        for place in (folder, *(os.path.join(folder, name) for name in names)):
            if os.lstat(place).st_uid == 0:
                fs.give_to_owner(place, root)


def owned_by_root(cover: Coverage) -> set[str]:
    """As root in a user's project: the protected paths in it that are root's alone."""
    if not _is_root_in(cover.root):
        return set()
    return {
        path
        for path, info in survey(cover)
        if info.st_uid == 0 and (is_folder(info) or info.st_nlink == 1) and not path.startswith(OUTSIDE)
    }


def hand_over_new(cover: Coverage, earlier: set[str]) -> None:
    """Give the project's owner what has become root's since `earlier`."""
    for path in owned_by_root(cover) - earlier:
        fs.give_to_owner(cover.place(path), cover.root)
