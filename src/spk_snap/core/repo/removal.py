"""Removing a project's store and spare. At every step, what is left is a whole store with less in it."""

import os
from contextlib import suppress

from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.store.layout import FIXED_FILES, FOLDERS, SHELVES
from spk_snap.core.system import fs
from spk_snap.core.system.locks import LOCK_FILE
from spk_snap.core.system.reading import names_in
from spk_snap.core.worktree.names import DEFAULT_STORE


def remove_store(workspace: LockedRepo) -> None:
    """Files in the store's folder that are not ours stay, and the folder with them."""
    assert workspace.journal is None
    store, spare = workspace.store.layout, workspace.spare
    workspace.store.close()
    # A journal that a power cut brought back, with its record gone, would be carried out again.
    fs.sync_paths([layout.runtime for layout in workspace.store.layouts], "journal removal")
    for shelf in reversed(SHELVES):
        for layout in workspace.store.layouts:
            layout.remove(shelf, layout.ids(shelf))
    fs.remove_tree(spare.layout.path)
    for name in (*FOLDERS, "project", *FIXED_FILES):
        fs.remove_tree(os.path.join(store.path, name))
    with suppress(OSError):
        if not any(os.path.isdir(os.path.join(spare.place, name)) for name in names_in(spare.place)):
            for name in sorted(names_in(spare.place), key=lambda name: name == LOCK_FILE):
                fs.unlink(os.path.join(spare.place, name))  # The lock last: Windows refuses while it is open.
            fs.rmdir(spare.place)
    with suppress(OSError):
        fs.rmdir(store.path)
    with suppress(OSError):  # Left empty, it would make any folder look like a project.
        fs.rmdir(os.path.join(workspace.root, os.path.dirname(DEFAULT_STORE)))
    if os.name == "nt" and os.path.lexists(lock := os.path.join(spare.place, LOCK_FILE)):
        workspace.close()  # Windows removes no open file, so this also cannot take another process's lock.
        with suppress(OSError):
            fs.unlink(lock)
            fs.rmdir(spare.place)
