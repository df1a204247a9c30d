"""The stat cache: which folders are as they were, so that a scan need not read them."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import compress
from operator import ne

import msgspec
from xxhash import xxh3_64_digest

from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node
from spk_snap.core.system import fs
from spk_snap.core.system.git_folders import is_linked_worktree
from spk_snap.core.system.reading import lstat_if_there, read_file
from spk_snap.core.worktree import stat_hashes
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.stat_hashes import UNSETTLED, stat_hash

#: How much older than a stamp of the same clock a file must be: a write sets the time first, then the bytes.
SETTLE_NANOSECONDS = 50_000_000
#: The same where no stamp is at hand, and the clock may be as coarse as FAT's.
_SETTLE_UNSTAMPED = 3_000_000_000
#: One write of a larger file may outlast the shorter wait.
_QUICKLY_WRITTEN = 1 << 20
#: A write through a memory map changes a file's times only if its page is clean. The kernel cleans a page
#: within about 30 seconds, or ten minutes on a laptop. Until then, further writes leave no trace in a stat.
_PAGES_DIRTY_NANOSECONDS = 15 * 60 * 10**9
_MAX_SIZE = 256 << 20
#: Seeds the checksum, so that a cache whose hashes or fields mean something else is ignored.
_VERSION = 2
#: Stands for a folder among its entries.
ITSELF = b"."


class Folder(msgspec.Struct, array_like=True, gc=False):
    node: Node
    #: The entries' names, joined by "/".
    names: bytes
    #: The folder's own stat hash, then each entry's.
    hashes: bytes
    subfolders: dict[bytes, Node]
    links: list[bytes]
    specials: list[bytes]

    def name_list(self) -> list[bytes]:
        return self.names.split(b"/") if self.names else []

    def non_files(self) -> set[bytes]:
        return {*self.subfolders, *self.links, *self.specials}

    def hashes_by_name(self) -> dict[bytes, int]:
        return dict(zip(self.name_list(), stat_hashes.unpack(self.hashes)[1:], strict=False))


class _Saved(msgspec.Struct, array_like=True):
    exclusions: bytes
    #: The packs that hold what the nodes refer to, each with its stat hash.
    packs: dict[str, int]
    folders: dict[bytes, Folder]


class Clock:
    """Gives no stat hash to what could change again, unseen, within one tick of the clock that stamps files.

    As in git, that clock is read from a file. `stamp` is of one that was touched before the scan began.
    """

    def __init__(self, stamp: os.stat_result | None = None) -> None:
        self._device = stamp.st_dev if stamp else None
        self._here = min(stamp.st_mtime_ns, stamp.st_ctime_ns) - SETTLE_NANOSECONDS if stamp else 0
        now = time.time_ns()
        self._elsewhere = now - _SETTLE_UNSTAMPED
        self._dirty_since = now - _PAGES_DIRTY_NANOSECONDS

    def stat_hash(self, info: os.stat_result) -> int:
        return stat_hash(info) if self._is_settled(info) else UNSETTLED

    def may_miss_mapped_writes(self, info: os.stat_result) -> bool:
        """Whether this file gets a stat hash, though a process that has it mapped could still change it."""
        return info.st_ctime_ns > self._dirty_since and self._is_settled(info)

    def _is_settled(self, info: os.stat_result) -> bool:
        settled = self._here if info.st_dev == self._device else self._elsewhere
        if info.st_size > _QUICKLY_WRITTEN:
            settled = min(settled, self._elsewhere)
        return info.st_ctime_ns < settled and info.st_mtime_ns < settled


class StatCache:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._path = os.path.join(layout.derived, "stats")
        self._saved = self._load()
        self._dirty = False
        self._files: dict[tuple[str, int], Node | None] = {}
        self.revalidate()

    def _load(self) -> _Saved:
        with suppress(OSError, msgspec.DecodeError, RecursionError):
            data = memoryview(read_file(self._path, _MAX_SIZE))
            if data[:8] == xxh3_64_digest(data[8:], seed=_VERSION):
                return msgspec.msgpack.decode(data[8:], type=_Saved)
        return _Saved(b"", {}, {})

    def _pack_hashes(self) -> dict[str, int]:
        found = (
            (ulid, lstat_if_there(self._layout.file("packs", ulid))) for ulid in self._layout.ids("packs")
        )
        return {ulid: stat_hash(info) for ulid, info in found if info}

    def revalidate(self) -> None:
        """Forget everything if a pack that we rely on has gone or changed."""
        if not self._saved.packs.items() <= self._pack_hashes().items():
            self.clear()

    def rely_on_current_packs(self, *, changed: bool = False) -> None:
        """Call this once all that the nodes refer to has been flushed."""
        self._saved.packs = self._pack_hashes()
        self._dirty |= changed

    def clear(self) -> None:
        self._saved = _Saved(self._saved.exclusions, {}, {})
        self._files.clear()
        self._dirty = True

    def folders_for(self, cover: Coverage) -> dict[bytes, Folder]:
        """The folders by path. The path of one that is only on the way to protected paths ends in "/".

        None of them is used if they were scanned with other exclusions.
        """
        # Another scope, which does not name these worktrees, leaves them out.
        worktrees = sorted(path for path in cover.named if is_linked_worktree(cover.place(path)))
        left_out = sorted(cover.skip), cover.scope.exclude, worktrees, cover.withheld
        exclusions = xxh3_64_digest(ascii(left_out).encode())
        if exclusions != self._saved.exclusions:
            self._saved = _Saved(exclusions, {}, {})
        return self._saved.folders

    def read_clock(self) -> Clock:
        with suppress(OSError):
            fs.touch(self._layout.derived)
            return Clock(lstat_if_there(self._layout.derived))
        return Clock()

    def remember_file(self, path: str, its_hash: int, node: Node) -> None:
        """A scan need not read a file of that name and stat hash, in whatever folder. This is not saved."""
        key = path.rpartition("/")[2], its_hash
        # Where inode numbers are made up, two files can have one stat.
        if its_hash != UNSETTLED and self._files.setdefault(key, node) != node:
            self._files[key] = None

    def remembered_file(self, path: str, info: os.stat_result) -> Node | None:
        if not (self._files and info.st_ino):
            return None
        node = self._files.get((path.rpartition("/")[2], stat_hash(info)))
        return node if node and (node.mode, node.size) == (info.st_mode, info.st_size) else None

    def nodes(self) -> list[Node]:
        return [folder.node for folder in self._saved.folders.values()]

    def remember(self, key: bytes, folder: Folder) -> None:
        if self._saved.folders.get(key) != folder:
            self._saved.folders[key] = folder
            self._dirty = True

    def forget(self, keys: Iterable[bytes]) -> None:
        for key in keys:
            del self._saved.folders[key]
            self._dirty = True

    def save(self) -> None:
        if self._dirty:
            body = msgspec.msgpack.encode(self._saved)
            fs.write_file(
                self._path, xxh3_64_digest(body, seed=_VERSION) + body, self._layout.runtime, durable=False
            )
            self._dirty = False


def check(cover: Coverage, folders: dict[bytes, Folder]) -> dict[bytes, list[bytes] | None]:
    """For each cached folder that the scope covers, the entries that may have changed, or `ITSELF`.

    None for a folder of which nothing can be said.
    """
    prefixes = tuple(os.fsencode(root) + b"/" for root in cover.roots)
    covered = [key for key in folders if (key + b"/").startswith(prefixes) and not key.endswith(b"/")]
    listed = [
        (os.fsencode(cover.place(os.fsdecode(k))), folders[k].names, folders[k].hashes) for k in covered
    ]
    changed = stat_hashes.changed(listed)

    def stale(folder: Folder, now: bytes | None) -> list[bytes] | None:
        non_files = folder.non_files()
        if non_files and not non_files.issubset(folder.name_list()):
            return None  # Only the listed names are checked, so no other may be believed.
        if now is None:
            return []
        if not now or len(now) != len(folder.hashes):
            return None
        differs = map(ne, stat_hashes.unpack(now), stat_hashes.unpack(folder.hashes))
        return list(compress([ITSELF, *folder.name_list()], differs))

    return {key: stale(folders[key], changed.get(number)) for number, key in enumerate(covered)}
