"""Carrying the permissions that a scan cannot see, so that a script from Linux returns there executable."""

import stat

from msgspec.structs import replace

from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system.reading import ABSENT_MODE_BITS


def carry_modes(objects: ObjectStore, scanned: Node, earlier: Node) -> Node:
    """`scanned`, with those permissions taken from what `earlier` has at each path."""
    if scanned == earlier or scanned.is_link or stat.S_IFMT(scanned.mode ^ earlier.mode):
        return scanned
    known = earlier.permissions
    if known & stat.S_IWOTH:  # Our first release gave every file on Windows that.
        known &= ~0o022
    mode = scanned.mode & ~ABSENT_MODE_BITS | known & ABSENT_MODE_BITS
    if not scanned.is_folder or scanned.ref == earlier.ref:
        return replace(scanned, mode=mode)
    old = trees.load_unchecked(objects, earlier)
    entries = {
        name: carry_modes(objects, node, old[name]) if name in old and old[name].is_valid() else node
        for name, node in trees.load_unchecked(objects, scanned).items()
    }
    return trees.store(objects, entries, mode)
