"""The files that `init` and `uninstall` change: reading them, and whether a change could be rolled back."""

import os

from spk_snap.core.ignore_files import ignore_files
from spk_snap.core.scope import current_cover
from spk_snap.core.system.fs import can_save, nearest_existing
from spk_snap.core.system.reading import read_if_there, within
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.merge.bases.evidence import MAX_TEXT


def read(root: str, path: str) -> bytes | None:
    """A file that is there but cannot be read is an error, so that nothing is written over it."""
    return read_if_there(os.path.realpath(os.path.join(root, path)), MAX_TEXT)


def cover_with_ignore_files(workspace: Workspace) -> Coverage:
    cover = current_cover(workspace)
    beside = (path for path in ignore_files(workspace.root) if "/" not in path)
    more = [path for path in beside if not cover.is_under_root(path) and not cover.is_hidden(path)]
    return current_cover(workspace, more=dict.fromkeys(more, "track")) if more else cover


def obstacle(cover: Coverage, place: str, name: str = "it") -> str | None:
    """Why we may not write a file, if we may not."""
    inside, risk = cover.tree_path(place), "so a change could not be rolled back"
    if inside and cover.withheld.has(inside):
        return f"{name} seems to hold a login or key, {risk}; move the key out first"
    if not inside or not cover.covers(inside):
        what = "is not protected" if within(place, cover.root) else "leads out of the project"
        return f"{name} {what}, {risk}"
    if not os.path.isdir(above := nearest_existing(os.path.dirname(place))):
        return f"{os.path.relpath(above, cover.root)} is not a folder"
    return None if can_save(place) else f"{name} is read-only"
