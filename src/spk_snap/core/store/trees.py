"""Trees: storing, reading, comparing and editing them. A path is `/`-separated and starts at the root."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import le

import msgspec

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import listings
from spk_snap.core.store.listings import CRAFTED, Tree
from spk_snap.core.store.nodes import Node, ObjectStore, same, same_mode
from spk_snap.core.system.spelling import is_safe_on_windows

MAX_DEPTH = 200
#: No system lets a scan open a folder by a longer path.
_MAX_PATH = 32767 if sys.platform == "win32" else 4096
#: Starts a top-level name that stands for a followed link's target. No real name can hold it.
OUTSIDE = "\0"
_SLASH, _NUL = b"/\0"  # As numbers, they are several times as quick to look for.
_NAME_ENCODING = sys.getfilesystemencoding()
#: What Finder and Explorer leave in the folders that they show. Older snapshots may hold it.
LITTER = frozenset((b".DS_Store", b"Thumbs.db"))

EMPTY = Node(stat.S_IFDIR, listings.EMPTY_ID, files=0)
#: For the ids of two trees: the entries of each that the other may not share. It spares reading them.
Known = dict[tuple[bytes, bytes], tuple[Tree, Tree]]


class Difference(msgspec.Struct, frozen=True, gc=False):
    """One path that differs. For a folder it concerns the folder itself; its entries have their own."""

    path: str
    old: Node | None
    new: Node | None

    @property
    def old_file(self) -> Node | None:
        """The old file or link."""
        return None if self.old is None or self.old.is_folder else self.old

    @property
    def new_file(self) -> Node | None:
        return None if self.new is None or self.new.is_folder else self.new


def join(folder: str, name: bytes) -> str:
    text = name.decode(_NAME_ENCODING, "surrogateescape")  # os.fsdecode can fail on Windows.
    return f"{folder}/{text}" if folder else text


def shown(path: str) -> str:
    """A tree's path as the user knows it: what lies behind a followed link goes by the link's name."""
    return path[1:].replace(OUTSIDE, "/") if path.startswith(OUTSIDE) else path


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def below(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def is_git_name(name: bytes) -> bool:
    """`.git` in any spelling that some file system takes for it."""
    if name.isascii() and not name.startswith((b".", b"g", b"G")):
        return False
    if not name.isascii():  # HFS+ ignores some invisible characters.
        name = "".join(filter(str.isprintable, name.decode(errors="replace"))).encode()
    return name.lower().rstrip(b". ") in (b".git", b"git~1")


def is_safe_name(name: bytes) -> bool:
    if name in (b"", b".", b"..") or _SLASH in name or _NUL in name or len(name) > 1024:
        return False
    if sys.platform == "win32" and not is_safe_on_windows(name):
        return False
    return not is_git_name(name)


def is_in_reach(folder: str) -> bool:
    """Whether a scan could have come to a folder so far down."""
    return len(folder) <= _MAX_PATH and folder.count("/") < MAX_DEPTH


def _totals(entries: Iterable[Node]) -> tuple[int, int, int]:
    size = files = folders = 0
    for node in entries:
        size += node.size
        files += node.files
        folders += node.folders + (node.mode & 0o170000 == stat.S_IFDIR)
    return size, files, folders


def store(objects: ObjectStore, tree: Tree, permissions: int = 0) -> Node:
    return patch(objects, EMPTY, {}, tree, permissions)


def patch(
    objects: ObjectStore, folder: Node, entries: Tree, changes: Mapping[bytes, Node | None], permissions: int
) -> Node:
    """Store `folder` with some entries set or removed. `entries` are its own, and are changed in place."""
    gone = [entries[name] for name in changes if name in entries]
    adds_names = len(gone) < len(changes)
    for name, node in changes.items():
        if node:
            entries[name] = node
        else:
            entries.pop(name, None)
    ref = listings.put(objects, {name: entries[name] for name in sorted(entries)} if adds_names else entries)
    old_size, old_files, old_folders = _totals(gone)
    new_size, new_files, new_folders = _totals(filter(None, changes.values()))
    size = folder.size - old_size + new_size
    files = folder.files - old_files + new_files
    folders = folder.folders - old_folders + new_folders
    return Node(stat.S_IFDIR | permissions & 0o3777, ref, size, b"", files, folders)


def load_unchecked(objects: ObjectStore, node: Node) -> Tree:
    """For trees whose names are only looked up, never written to the disk."""
    return listings.get(objects, node.ref)


def load(objects: ObjectStore, node: Node | None, path: str) -> Tree:
    """The entries of the folder at `path`; none if it is no folder. A tree is untrusted input."""
    tree = _entries(objects, node, path)
    _check(tree, node, path, whole=True)
    return tree


def _entries(objects: ObjectStore, node: Node | None, path: str) -> Tree:
    if node is None or not node.is_folder:
        return {}
    if not is_in_reach(path):
        raise DamagedError(
            f"a stored folder is nested too deep, or its path too long: {path[:60]}...", CRAFTED
        )
    return load_unchecked(objects, node)


def _check(tree: Tree, node: Node | None, path: str, *, whole: bool) -> None:
    """`tree` holds the folder's entries, or only some of them."""
    if node is None or not node.is_folder:
        return
    for name, entry in tree.items():
        outside = not path and name.startswith(b"\0") and b"/" not in name and len(name) <= _MAX_PATH
        if not (outside or is_safe_name(name)) or not entry.is_valid():
            raise DamagedError(
                f"a stored folder has an entry that is not allowed: {join(path, name)[:200]}", CRAFTED
            )
    # True totals let a caller refuse a huge tree from its root alone.
    found, claimed = _totals(tree.values()), (node.size, node.files, node.folders)
    if not (found == claimed if whole else all(map(le, found, claimed))):
        raise DamagedError(f"the stored totals of {path or 'the root folder'} are wrong", CRAFTED)


class TreeView:
    """Looks up paths in one tree, reading each folder once."""

    def __init__(self, objects: ObjectStore, root: Node) -> None:
        self.objects = objects
        self.root = root
        self._unchecked: dict[str, Tree] = {}
        self._folders: dict[str, Tree] = {}
        self._nodes: dict[str, Node | None] = {"": root}

    def _read(self, folder: str) -> Tree:
        if folder not in self._unchecked:
            self._unchecked[folder] = _entries(self.objects, self.get(folder), folder)
        return self._unchecked[folder]

    def entries(self, folder: str) -> Tree:
        if folder not in self._folders:
            _check(self._read(folder), self.get(folder), folder, whole=True)
            self._folders[folder] = self._read(folder)
        return self._folders[folder]

    def get(self, path: str) -> Node | None:
        """Only the entries on the way to it are checked."""
        if path not in self._nodes:
            if path.count("/") > MAX_DEPTH:
                return None
            folder, _, name = path.rpartition("/")
            if node := self._read(folder).get(key := os.fsencode(name)):
                _check({key: node}, self.get(folder), folder, whole=False)
            self._nodes[path] = node
        return self._nodes[path]

    def file(self, path: str) -> Node | None:
        node = self.get(path)
        return node if node and node.is_file else None


def walk(objects: ObjectStore, node: Node | None, path: str = "") -> Iterator[tuple[str, Node]]:
    """Everything below a folder, each folder before its entries."""
    for name, entry in load(objects, node, path).items():
        child = join(path, name)
        yield child, entry
        if entry.is_folder:
            yield from walk(objects, entry, child)


def compare(
    objects: ObjectStore,
    old: Node | None,
    new: Node | None,
    path: str = "",
    *,
    enter: Callable[[str], bool] | None = None,
    known: Known | None = None,
) -> Iterator[Difference]:
    """Each path below two folders that differs, a folder before its entries.

    A folder that `enter` declines is not read, so damage in it stops nothing.
    """
    if old and new and old.ref == new.ref:
        return
    if old and new and known and (old.ref, new.ref) in known:
        old_tree, new_tree = known[old.ref, new.ref]
        _check(old_tree, old, path, whole=False)
        _check(new_tree, new, path, whole=False)
    else:
        old_tree, new_tree = unshared(objects, old, new, path)
    for name in sorted((old_tree.keys() | new_tree.keys()) - LITTER):
        a, b = old_tree.get(name), new_tree.get(name)
        if same(a, b):
            continue
        child = join(path, name)
        if not (a and b and a.is_folder and same_mode(a, b)):
            yield Difference(child, a, b)
        a, b = _if_folder(a), _if_folder(b)
        if (a or b) and (enter is None or enter(child)):
            yield from compare(objects, a, b, child, enter=enter, known=known)


def _if_folder(node: Node | None) -> Node | None:
    return node if node and node.is_folder else None


def unshared(objects: ObjectStore, old: Node | None, new: Node | None, path: str) -> tuple[Tree, Tree]:
    """The entries of each of two folders that the other does not have in the same form."""
    old_all, new_all = _entries(objects, old, path), _entries(objects, new, path)
    # Entries that both sides share are never acted on, and checking them would be most of the work.
    old_tree = {name: node for name, node in old_all.items() if node != new_all.get(name)}
    new_tree = {name: node for name, node in new_all.items() if name in old_tree or name not in old_all}
    _check(old_tree, old, path, whole=len(old_tree) == len(old_all))
    _check(new_tree, new, path, whole=len(new_tree) == len(new_all))
    return old_tree, new_tree


def edit(objects: ObjectStore, root: Node, edits: Mapping[str, Node | None], donor: Node) -> Node:
    """`root` with some paths set or removed.

    A folder in `edits` stands for the folder alone: setting it keeps the entries, and removing it
    takes effect only once it is empty. Missing parents are made with their modes in `donor`.
    """
    inside: dict[str, set[str]] = {}
    for path in edits:
        for step in (path, *parents(path)):
            inside.setdefault(step.rpartition("/")[0], set()).add(step)
    modes = TreeView(objects, donor)

    def rebuilt(path: str, node: Node | None) -> Node | None:
        wanted = edits.get(path, node)
        if path in edits and wanted and not wanted.is_folder:
            return wanted
        if path not in inside and not _if_folder(node) and not _if_folder(wanted):
            return wanted
        tree = load(objects, node, path)
        for child in inside.get(path, ()):
            name = os.fsencode(child.rpartition("/")[2])
            if result := rebuilt(child, tree.pop(name, None)):
                tree[name] = result
        if not tree and not _if_folder(wanted):
            return wanted
        like = next(filter(_if_folder, (wanted, node, modes.get(path))), None)
        return store(objects, tree, like.permissions if like else 0o755)

    return (rebuilt("", root) or EMPTY) if edits else root
