"""Trying, before a command starts, what its rollback would need of the file system."""

import os
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.core.reporter import human_size, some
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system import fs
from spk_snap.core.system.reading import free_space
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.refusals import noting_refusal


def rollback_limits(objects: ObjectStore, before: Node, runtime: str) -> Iterator[str]:
    """What could not be brought back, in words. `runtime` is the folder where new files are staged.

    Making, syncing and renaming a file need no trial: the journal is written that way.
    """
    if before.size > (free := free_space(runtime)):
        yield f"only {human_size(free)} is free, and a rollback may have to write {human_size(before.size)}"
    if _has_fixed_modes(runtime):
        yield "this file system refuses chmod, so a rollback brings back contents, but perhaps not modes"
    why = _why_no_links(runtime)
    if why and (links := [path for path, node in trees.walk(objects, before) if node.is_link]):
        yield f"links cannot be made here ({why}), so these would not return: {some([*map(shown, links)])}"


def _has_fixed_modes(folder: str) -> bool:
    """False also where all files show one mode, as on WSL's drives: there is none to lose."""
    mode = os.stat(folder).st_mode & 0o7777
    return not mode & 0o077 and not fs.set_mode(folder, mode)


def _why_no_links(folder: str) -> str | None:
    trial, refused = fs.temp_name(folder), dict[str, str]()
    with noting_refusal(trial, refused):
        fs.symlink("nowhere", trial)
    with suppress(OSError):  # The next writer sweeps what stays.
        fs.unlink(trial)
    return refused.get(trial)
