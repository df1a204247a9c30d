"""The objects of a tree that was only looked at, read from the project's files when they are asked for."""

from spk_snap.core.errors import BusyError
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.system.reading import pieces
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.preview import Preview
from spk_snap.core.worktree.scan import Scan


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
