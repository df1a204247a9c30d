"""What tells installers to leave a project alone."""

import os

from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode
from spk_snap.kits.kit import LockMarker, active_kits

_MAX_SIZE = 8 << 20


def locked_by(root: str) -> str | None:
    """What locks the project, in words, if anything does."""
    found = (_lock(root, marker) for kit in active_kits(root) for marker in kit.locks)
    return next(filter(None, found), None)


def _lock(root: str, marker: LockMarker) -> str | None:
    place = os.path.join(root, marker.file)
    if not os.path.lexists(place):
        return None
    if not marker.keys:
        return f"{marker.file} exists"
    # A marker that cannot be read locks: a stray comma must not let an installer in.
    try:
        source = decode(read_file(os.path.realpath(place), _MAX_SIZE))
        if not any(key.rpartition(".")[2] in source for key in marker.keys):
            return None
        from spk_snap.kits.text.jsonc import load  # Most projects never come here.

        top = load(source)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return f"{marker.file} may hold a lock, but cannot be read: {cause}"
    return next((f"{key} is true in {marker.file}" for key in marker.keys if _is_true(top, key)), None)


def _is_true(table: object, key: str) -> bool:
    """A dot in `key` may be part of a name, or stand for nesting."""
    if not isinstance(table, dict):
        return False
    inner = (name for name in table if key.startswith(name + "."))
    return table.get(key) is True or any(_is_true(table[name], key[len(name) + 1 :]) for name in inner)
