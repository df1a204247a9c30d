"""The scan: protected paths in, a tree out."""

import os
import stat
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.errors import DamagedError, RefusedError, SpkSnapError
from spk_snap.core.reporter import Reporter
from spk_snap.core.store import trees
from spk_snap.core.store.listings import Tree
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system.reading import (
    ABSENT_MODE_BITS,
    changed_at,
    is_folder,
    is_storable,
    lstat_all,
    lstat_if_there,
)
from spk_snap.core.worktree import statcache
from spk_snap.core.worktree.config import Limits
from spk_snap.core.worktree.coverage import Coverage, is_left_out, join_link_targets, shown
from spk_snap.core.worktree.reader import EXCLUDE_IT, CannotSave, Reader, unreadable
from spk_snap.core.worktree.stat_hashes import UNSETTLED, pack, stat_hash
from spk_snap.core.worktree.statcache import ITSELF, Clock, Folder, StatCache
from spk_snap.core.worktree.survey import Meter

_ATTEMPTS = 3
_SEP = os.fsencode(os.sep)


class Scan(Struct):
    cover: Coverage
    tree: Node = trees.EMPTY
    #: Pipes, sockets and devices, which are left alone.
    specials: set[str] = set()
    #: Files that kept changing while they were read.
    unsteady: set[str] = set()
    #: Links that lead out of the project and are not followed, with their targets.
    leaving: dict[str, str] = {}
    #: Files and folders changed in any way after `since`.
    touched: set[str] = set()
    #: Files whose bytes were written after `since`, even if they came out the same.
    written: set[str] = set()
    #: What cannot be read or is nested too deep, and so is not in the tree, with the error to give for it.
    unsaved: dict[str, SpkSnapError] = {}
    #: The folders that it saw, by their keys in the stat cache.
    folders: dict[bytes, Folder] = {}
    #: The entries by which each changed folder differs from the stat cache's.
    changed_entries: trees.Known = {}

    def whole(self) -> "Scan":
        """Raises unless everything was saved."""
        for error in self.unsaved.values():
            raise error
        return self


_Stats = dict[bytes, os.stat_result]


class _Known(Struct):
    """A folder as the cache has it: its node, its tree, and the stat hash of each name in it."""

    node: Node = trees.EMPTY
    tree: Tree = {}
    hashes: dict[bytes, int] = {}
    #: The names that need a second look. Any that is not found then is gone.
    doubted: set[bytes] = set()


class Scanner:
    """`since` is a time in nanoseconds. With `unlock`, what a command made unreadable is read anyway."""

    def __init__(
        self,
        cover: Coverage,
        objects: ObjectStore,
        cache: StatCache,
        reporter: Reporter,
        clock: Clock | None = None,
        *,
        limits: Limits | None = None,
        since: int | None = None,
        unlock: bool = False,
    ) -> None:
        self._scan = Scan(cover)
        self._objects = objects
        self._cache = cache
        self._meter = Meter(cover, limits, reporter)
        self._since = since
        self._clock = clock or Clock()
        self._reader = Reader(objects, self._meter, self._clock, unlock=unlock)
        self._cached = cache.folders_for(cover)
        self._stale: dict[bytes, list[bytes] | None] = {}
        self._gone: list[bytes] = []
        self._done: dict[bytes, Node | None] = {}
        self._links: set[str] = set()

    def run(self, *, join_links: bool, partly: bool = False) -> Scan:
        """`partly`: what cannot be saved is no error, and is named in `unsaved`."""
        scan = self._scan
        try:
            while True:
                cover = self._meter.cover = scan.cover
                self._stale = statcache.check(cover, self._cached)
                self._gone = [key for key, stale in self._stale.items() if stale is None]
                scan.tree = self._on_the_way("", os.fsencode(cover.root), 0)
                if join_links:
                    scan.cover, scan.leaving = join_link_targets(cover, sorted(self._links))
                if scan.cover is cover:
                    break
        finally:
            self._meter.stop()
        self._meter.check_totals(scan.tree.files, scan.tree.size)
        self._cache.forget(key for key in self._stale if self._done.get(key) is None)
        return scan if partly else scan.whole()

    def _on_the_way(self, path: str, place: bytes, mode: int) -> Node:
        """A folder that is not protected itself: only the names that lead to protected paths count."""
        cover, key = self._scan.cover, os.fsencode(path) + b"/"
        own = os.stat(place)
        found = {
            os.fsencode(name): info
            for name in sorted(cover.on_the_way[path])
            if (info := lstat_if_there(cover.place(f"{path}/{name}" if path else name)))
        }
        known = self._known(key)
        known.doubted |= {
            name
            for name, was in known.hashes.items()
            if name not in found or name not in known.tree or stat_hash(found[name]) != was
        }
        found = {
            name: info for name, info in found.items() if name in known.doubted or name not in known.tree
        }
        return self._read_entries(key, path, place, mode, known, own, found)

    def _folder(self, path: str, place: bytes, mode: int) -> Node | None:
        if path in self._scan.cover.on_the_way:
            with self._reader.opened(place, mode, 0o100):
                return self._on_the_way(path, place, mode)
        key = os.fsencode(path)
        if key not in self._done:
            self._done[key] = self._reuse(key, path, place) or self._list(key, path, place, mode)
        return self._done[key]

    def _reuse(self, key: bytes, path: str, place: bytes) -> Node | None:
        """The cached folder, if nothing has changed in it or below it."""
        if self._stale.get(key) != []:
            return None
        old = self._cached[key]
        for name, node in old.subfolders.items():
            if self._folder(trees.join(path, name), place + _SEP + name, node.mode) != node:
                return None
        self._note_folder(key, path, old)
        return old.node

    def _list(self, key: bytes, path: str, place: bytes, mode: int) -> Node | None:
        if path.count("/") >= trees.MAX_DEPTH - 1:
            message = f"folders are nested more than {trees.MAX_DEPTH - 1} deep in {shown(path)[:60]}..."
            raise CannotSave(RefusedError(message, f"Flatten it, or {EXCLUDE_IT}."))
        stale = self._stale.get(key)
        known = _Known() if stale is None else self._known(key)
        if key not in self._cached:
            self._expect_moved_files()
        with self._reader.opened(place, mode, 0o500):
            try:
                known.doubted.update(name for name in stale or () if name != ITSELF)
                wanted = known.doubted
                if not known.hashes or ITSELF in (stale or ()):
                    names = set(os.listdir(place))
                    if b".git" in names and self._scan.cover.is_worktree(path):
                        return None
                    wanted = (wanted & names) | (names - known.hashes.keys())
                    known.doubted |= known.hashes.keys() - names
                own, found = self._stat_entries(path, place, wanted)
            except (FileNotFoundError, NotADirectoryError):
                return None
            except OSError as error:
                raise unreadable(path, error) from error
            return self._read_entries(key, path, place, mode, known, own, found)

    def _expect_moved_files(self) -> None:
        """A new folder may be one that has gone from elsewhere. Its files then have the same stats."""
        while self._gone:
            known = self._known(self._gone.pop())
            for name, was in known.hashes.items():
                if node := known.tree.get(name):
                    self._cache.remember_file(trees.join("", name), was, node)

    def _known(self, key: bytes) -> _Known:
        if old := self._cached.get(key):
            with suppress(DamagedError):
                tree = trees.load_unchecked(self._objects, old.node)
                return _Known(old.node, tree, old.hashes_by_name(), old.non_files())
        return _Known()

    def _stat_entries(self, path: str, place: bytes, listed: set[bytes]) -> tuple[os.stat_result, _Stats]:
        names = sorted(name for name in listed if not is_left_out(name))
        if self._scan.cover.skips_in(path):
            names = [name for name in names if not self._scan.cover.is_skipped(trees.join(path, name))]
        try:
            own, *stats = lstat_all(place, names)
        except FileNotFoundError:
            found = {name: info for name in names if (info := lstat_if_there(place + _SEP + name))}
            return lstat_all(place, [])[0], found
        return own, dict(zip(names, stats, strict=True))

    def _read_entries(
        self,
        key: bytes,
        path: str,
        place: bytes,
        mode: int,
        known: _Known,
        own: os.stat_result,
        found: _Stats,
    ) -> Node:
        """Store a folder that was `known`, with the entries just `found`. The others cost next to nothing."""
        cover, hashes = self._scan.cover, known.hashes
        changes: dict[bytes, Node | None] = dict.fromkeys(known.doubted)
        for name in known.doubted.difference(found):
            hashes.pop(name, None)
        folder = Folder(node=trees.EMPTY, names=b"", hashes=b"", subfolders={}, links=[], specials=[])
        may_exclude = cover.matches or path in cover.on_the_way
        for name, info in found.items():
            hashes[name] = self._clock.stat_hash(info)
            child = trees.join(path, name)
            if may_exclude and cover.is_excluded(child, folder=is_folder(info)):
                continue
            # At the top, a name may stand for a followed link's target.
            child_place = place + _SEP + name if path else os.fsencode(cover.place(child))
            try:
                node = self._entry(child, child_place, info)
            except CannotSave as cannot:
                self._scan.unsaved[child] = cannot.error
                hashes[name] = UNSETTLED
                continue
            if child in self._reader.unsettled:
                hashes[name] = UNSETTLED
            if node is None:
                if not is_storable(info):
                    folder.specials.append(name)
                continue
            changes[name] = node
            if node.is_folder:
                folder.subfolders[name] = node
            elif node.is_link:
                folder.links.append(name)
        if self._since is not None and changed_at(own) >= self._since:
            self._scan.touched.add(path)
        self._note_folder(key, path, folder)
        was = {name: known.tree[name] for name in changes if name in known.tree}
        folder.node = trees.patch(self._objects, known.node, known.tree, changes, mode)
        if known.node is not trees.EMPTY:
            now = {name: node for name, node in changes.items() if node}
            self._scan.changed_entries[folder.node.ref, known.node.ref] = now, was
            self._scan.changed_entries[known.node.ref, folder.node.ref] = was, now
        folder.names = b"/".join(hashes)
        own_hash = UNSETTLED if key.endswith(b"/") else self._clock.stat_hash(own)
        folder.hashes = pack([own_hash, *hashes.values()])
        self._cache.remember(key, folder)
        return folder.node

    def _note_folder(self, key: bytes, path: str, folder: Folder) -> None:
        self._scan.folders[key] = folder
        for name in folder.links:
            self._links.add(trees.join(path, name))
        for name in folder.specials:
            self._scan.specials.add(trees.join(path, name))

    def _entry(self, path: str, place: bytes, first: os.stat_result) -> Node | None:
        """None for what has vanished or cannot be stored."""
        info: os.stat_result | None = first
        node = None
        for _ in range(_ATTEMPTS):
            if info is None:
                return None
            if is_folder(info):
                return self._folder(path, place, info.st_mode)
            if stat.S_ISREG(info.st_mode):
                self._note_time(path, info)
                if stored := self._cache.remembered_file(path, info):
                    return stored
                node, steady = self._reader.file(path, place, info)
                if steady:
                    return node
            elif not stat.S_ISLNK(info.st_mode):
                return None
            elif link := self._reader.link(path, place):
                return link
            info = lstat_if_there(place)
        self._scan.unsteady.add(path)
        return node

    def _note_time(self, path: str, info: os.stat_result) -> None:
        if self._since is not None and changed_at(info) >= self._since:
            self._scan.touched.add(path)
            if info.st_mtime_ns > self._since:
                self._scan.written.add(path)


def carry_modes(objects: ObjectStore, scanned: Node, earlier: Node) -> Node:
    """`scanned`, with the permissions that this system lacks taken from `earlier`.

    So a script that is saved on Windows is still executable when it is restored on Linux.
    """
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
