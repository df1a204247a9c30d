"""The hook's note of all that its last answer depended on. While that holds, there is nothing to save.

It is read at every prompt, so this loads neither the config, nor the kits, nor the store. It lies in the
user's state folder, which nothing that comes with a clone can write.
"""

import marshal
import os
import sys
import time

from xxhash import xxh3_64_digest

from spk_snap.api.agent_folders import moved_folders
from spk_snap.core.sessions import Event
from spk_snap.core.system.places import folder_identity, home_folder, project_state_folder
from spk_snap.core.system.reading import read_file
from spk_snap.core.worktree.stat_hashes import Listed, changed, stat_hash_at

_MAX_SIZE = 256 << 20
#: So many folders are looked at together. After a change the others need no look, since a scan follows.
_BATCH = 200
#: How long the hook goes without searching the source tree for new instruction files.
SEARCH_HOLDS_SECONDS = 600
_REMOVALS = ("rm -", "git clean", "Remove-Item")


def may_reach_instructions(event: Event) -> bool:
    """Whether its tool names an instruction file or may remove a folder. The note knows of no new one."""
    if not event.tool_input:
        return False
    from spk_snap.kits.instruction_names import INSTRUCTION_NAMES

    return any(word in event.tool_input for word in (*INSTRUCTION_NAMES, *_REMOVALS))


def place(root: str) -> str:
    return os.path.join(project_state_folder(root), folder_identity(root), "derived", "unchanged")


def _checksum(body: bytes | memoryview) -> bytes:
    """Also of this installation, and of the settings that say where the store and the agents' folders are."""
    setting = stat_hash_at(__file__), sys.version, home_folder(), os.environ.get("SPK_SNAP_STORE")
    return xxh3_64_digest(ascii((setting, moved_folders())).encode() + xxh3_64_digest(body))


def encode(
    newest: str, searched_at: float, hashes: dict[str, int], links: dict[str, str], folders: list[Listed]
) -> bytes:
    """`newest` is the snapshot that shows the files. `links` gives the real path of some places."""
    body = marshal.dumps((newest, searched_at, hashes, links, folders))
    return _checksum(body) + body


def newest_if_unchanged(root: str, *, may_search: bool = False) -> str | None:
    """The snapshot that still shows the files as they are, if the note proves that one does."""
    try:
        data = memoryview(read_file(place(root), _MAX_SIZE))
        if data[:8] != _checksum(data[8:]):
            return None
        newest, searched_at, hashes, links, folders = marshal.loads(data[8:])
        if may_search and searched_at and time.time() - searched_at > SEARCH_HOLDS_SECONDS:
            return None
        holds = (
            all(stat_hash_at(path) == was for path, was in hashes.items())
            and all(os.path.realpath(path) == was for path, was in links.items())
            and not any(changed(folders[at : at + _BATCH]) for at in range(0, len(folders), _BATCH))
        )
    except OSError:
        return None
    return newest if holds else None
