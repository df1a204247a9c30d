"""A stand-in for the store, for scans and plans that must write nothing."""

from xxhash import xxh3_128_digest

from spk_snap.core.errors import BusyError
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system.reading import pieces
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.scan import Scan


class Preview:
    """Keeps new trees in memory. New file data is only hashed, unless `keep_data` is set."""

    def __init__(self, stored: ObjectStore) -> None:
        self.keep_data = False
        self._stored = stored
        self._new: dict[bytes, bytes] = {}

    def get(self, object_id: bytes) -> bytes:
        return self._new[object_id] if object_id in self._new else self._stored.get(object_id)

    def put(self, data: bytes, *, structure: bool = False) -> bytes:
        object_id = xxh3_128_digest(data)
        if structure or self.keep_data:
            self._new[object_id] = data
        return object_id


class LiveObjects:
    """`objects` is what `scan` was made with. All that is put from now on stays in memory."""

    def __init__(self, objects: Preview, scan: Scan) -> None:
        objects.keep_data = True
        self._objects = objects
        self._cover = scan.cover
        self._unread: dict[bytes, tuple[str, Node]] = {
            node.chunks or node.ref: (path, node)
            for path, node in trees.walk(objects, scan.tree)
            if node.is_file
        }

    def put(self, data: bytes, *, structure: bool = False) -> bytes:
        return self._objects.put(data)

    def get(self, object_id: bytes) -> bytes:
        if found := self._unread.pop(object_id, None):
            path, node = found
            if nodes.store_stream(self._objects, pieces(self._cover.place(path)), 0).ref != node.ref:
                raise BusyError(f"{shown(path)} changed while it was being read", "Try again.")
        return self._objects.get(object_id)
