"""The hook's note of all that its last answer depended on. While that holds, there is nothing to save.

It is read at every prompt, so this loads neither the config, nor the kits, nor the store. It lies in the
user's state folder, which nothing that comes with a clone can write.
"""

import marshal
import os
import sys

from xxhash import xxh3_64_digest

from spk_snap.core.system.places import folder_identity, home_folder, project_state_folder
from spk_snap.core.system.reading import read_file
from spk_snap.core.worktree.stat_hashes import Listed, changed, stat_hash_at

_MAX_SIZE = 256 << 20


def place(root: str) -> str:
    return os.path.join(project_state_folder(root), folder_identity(root), "derived", "unchanged")


def _checksum(body: bytes | memoryview) -> bytes:
    """Also of this installation, and of the settings that say where the store is."""
    setting = stat_hash_at(__file__), sys.version, home_folder(), os.environ.get("SPK_SNAP_STORE")
    return xxh3_64_digest(ascii(setting).encode() + xxh3_64_digest(body))


def encode(newest: str, hashes: dict[str, int], links: dict[str, str], folders: list[Listed]) -> bytes:
    """`newest` is the snapshot that shows the files. `hashes` are of single places, and `links` gives the real path of some."""
    body = marshal.dumps((newest, hashes, links, folders))
    return _checksum(body) + body


def newest_if_unchanged(root: str) -> str | None:
    """The snapshot that still shows the files as they are, if the note proves that one does."""
    try:
        data = memoryview(read_file(place(root), _MAX_SIZE))
        if data[:8] != _checksum(data[8:]):
            return None
        newest, hashes, links, folders = marshal.loads(data[8:])
        holds = (
            all(stat_hash_at(path) == was for path, was in hashes.items())
            and all(os.path.realpath(path) == was for path, was in links.items())
            and not changed(folders)
        )
    except OSError:
        return None
    return newest if holds else None
