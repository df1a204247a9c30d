"""The objects of a dry run, which writes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from xxhash import xxh3_128_digest

from spk_snap.core.errors import BusyError, DamagedError
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system.reading import pieces
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.scan import Scan

_MOST_SCANNED = 8 << 20


class MemoryObjects:
    """New objects stay in memory. Of a large scan, most files are only hashed, and read again if wanted."""

    def __init__(self, stored: ObjectStore) -> None:
        self._stored = stored
        self._new: dict[bytes, bytes] = {}
        self._size = 0
        self._only_hashed: set[bytes] = set()
        self._is_scanning = False
        self._unlisted: list[tuple[Coverage, Node]] = []
        #: For each object of a scanned file: that file's scope, path and node.
        self._files: dict[bytes, tuple[Coverage, str, Node]] = {}

    @contextmanager
    def scanning(self) -> Iterator[None]:
        self._is_scanning = True
        try:
            yield
        finally:
            self._is_scanning = False

    def read_on_demand(self, scan: Scan) -> None:
        self._unlisted.append((scan.cover, scan.tree))

    def put(self, data: bytes, *, structure: bool = False) -> bytes:
        object_id = xxh3_128_digest(data)
        if self._is_scanning and not structure and self._size + len(data) > _MOST_SCANNED:
            self._only_hashed.add(object_id)
        else:
            self._new[object_id] = data
            self._size += len(data)
        return object_id

    def get(self, object_id: bytes) -> bytes:
        if object_id in self._only_hashed and object_id not in self._new:
            self._read_file_with(object_id)
        if object_id in self._new:
            return self._new[object_id]
        try:
            return self._stored.get(object_id)
        except DamagedError:
            if not self._read_file_with(object_id):
                raise
        return self._new[object_id]

    def _read_file_with(self, object_id: bytes) -> bool:
        """Returns whether a scanned file has that object."""
        while self._unlisted:
            cover, tree = self._unlisted.pop()
            for path, node in trees.walk(self, tree):
                for part, _ in nodes.parts(self, node) if node.is_file else ():
                    self._files[part] = cover, path, node
        if object_id not in self._files:
            return False
        cover, path, node = self._files[object_id]
        if nodes.store_stream(self, pieces(cover.place(path)), 0).ref != node.ref:
            raise BusyError(f"{shown(path)} changed while it was being read", "Try again.")
        return object_id in self._new
