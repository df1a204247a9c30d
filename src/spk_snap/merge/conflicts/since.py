"""What has happened to a conflict's file since the conflict was opened."""

from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.diff import distance
from spk_snap.merge.bases.evidence import MAX_TEXT


def origin_of(objects: ObjectStore, conflict: OpenConflict, current: bytes) -> Node:
    """The version that the file was made from: the one left there, or a side that was written over it.

    A bare upgrade or a `git checkout` does that. Taken for edits, such a write would undo the decision.
    """
    versions = [node for node in (conflict.live, conflict.theirs, conflict.ours) if node.size <= MAX_TEXT]

    def gap(node: Node) -> int:
        return distance(nodes.read(objects, node), current)

    return min(versions, key=gap, default=conflict.live)
