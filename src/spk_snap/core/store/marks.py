"""Finding the objects that records need."""

import os
import stat
from contextlib import suppress

import msgspec

from spk_snap.core.errors import RefusedError
from spk_snap.core.store import codec, ledger, listings, nodes, trees
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import Record
from spk_snap.core.system import fs
from spk_snap.core.system.places import folder_identity
from spk_snap.core.system.reading import read_file


class Marks:
    """`checked` also refuses a tree that we would never have written, which takes several times as long."""

    def __init__(self, objects: ObjectStore, *, checked: bool) -> None:
        #: The ids of the records that were added.
        self.records: set[str] = set()
        #: Each needed object, with whether it is structure rather than file data.
        self.needed: dict[bytes, bool] = {}
        self._objects = objects
        self._checked = checked
        self._expanded: set[tuple[str, bytes]] = {("tree", trees.EMPTY.ref)}

    def add_record(self, record: Record) -> None:
        for _, state in record.states():
            self.add(state.tree)
            if state.ledger and self._is_new("ledger", state.ledger):
                for _, node in ledger.load(self._objects, state.ledger).nodes():
                    self.add(node)
        self.records.add(record.id)

    def add(self, top: Node) -> None:
        needed = self.needed
        waiting = [("", {b"": top})]
        while waiting:
            folder, entries = waiting.pop()
            for name, node in entries.items():
                kind = node.mode & 0o170000
                if kind == stat.S_IFREG and not node.chunks:
                    needed.setdefault(node.ref, False)
                elif kind == stat.S_IFREG and self._is_new("chunks", node.chunks):
                    for object_id, _ in nodes.parts(self._objects, node):
                        needed.setdefault(object_id, False)
                elif kind == stat.S_IFDIR and self._is_new("tree", node.ref):
                    path = ""
                    if self._checked:
                        path = trees.join(folder, name)
                        trees.load(self._objects, node, path)
                    for part_id, part in listings.parts(self._objects, node.ref):
                        needed[part_id] = True
                        waiting.append((path, part))

    def _is_new(self, kind: str, object_id: bytes) -> bool:
        """Mark an object that refers to others. True if those have yet to be marked."""
        if (kind, object_id) in self._expanded:
            return False
        self._expanded.add((kind, object_id))
        self.needed[object_id] = True
        return True

    def save(self, layout: Layout) -> None:
        """Keep them for `resume`. They stay true, since a record never changes."""
        body = msgspec.msgpack.encode((folder_identity(layout.path), self.records, self.needed))
        with suppress(RefusedError):  # There are too many for one file.
            fs.write_file(saved_marks(layout), codec.seal(body, copies=1), layout.runtime, durable=False)

    def resume(self, layout: Layout) -> None:
        """Take up the marks that were saved. Those that came with a clone or a copy are not believed."""
        with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
            body = codec.unseal(read_file(saved_marks(layout), codec.MAX_SEALED), copies=1)
            home, records, needed = msgspec.msgpack.decode(body, type=tuple[str, set[str], dict[bytes, bool]])
            if home == folder_identity(layout.path):
                self.records, self.needed = records, needed


def saved_marks(layout: Layout) -> str:
    return os.path.join(layout.derived, "marks")
