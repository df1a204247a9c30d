"""Merging one stored file, whatever its kind and size."""

import re

from spk_snap.core import codes
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.lines import same_text
from spk_snap.kits import thresholds
from spk_snap.kits.kit import listed_kind
from spk_snap.merge import content
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import Kind
from spk_snap.merge.formats import Merged, Prefer


def merged_mode(base: Node | None, ours: Node, theirs: Node) -> int:
    """A mode that the user changed is an edit."""
    if base and base.permissions:
        # Some of Spec Kit's commands write a script again without its execute bit.
        new = theirs.permissions | ours.permissions & 0o111
        return new if ours.permissions == base.permissions else ours.permissions
    # The shipped mode is not known. Keep the user's, but let a script become executable.
    becomes_executable = theirs.permissions & 0o100 and not ours.permissions & 0o100
    return ours.permissions | (
        theirs.permissions & 0o111 & ours.permissions >> 2 if becomes_executable else 0
    )


def with_mode(node: Node, permissions: int) -> Node:
    return Node(node.mode & ~0o7777 | permissions, node.ref, node.size, node.chunks)


class FileMerger:
    def __init__(self, objects: ObjectStore) -> None:
        self.objects = objects

    def read(self, node: Node) -> bytes:
        return nodes.read(self.objects, node)

    def is_baseless(self, path: str) -> bool:
        """Whether it is of a kind that merges without a base."""
        return listed_kind(path) is not None

    def kind(self, path: str, node: Node) -> Kind:
        return content.kind_of(path, next(nodes.stream(self.objects, node), b""))

    def syntax_error(self, path: str, like: Node, data: bytes) -> str | None:
        return content.syntax_error(path, data, next(nodes.stream(self.objects, like), b""))

    def merge(
        self, path: str, base: Node | None, ours: Node, theirs: Node, prefer: Prefer = None, code: str = ""
    ) -> Merged[Node]:
        """`code` is that of the open conflict, if these are its versions."""
        mode = merged_mode(base, ours, theirs)
        if any(node and node.size > MAX_TEXT for node in (base, ours, theirs)):
            if theirs.ref in (ours.ref, base and base.ref):
                return Merged(with_mode(ours, mode), None, [])
            return Merged(
                with_mode(theirs if prefer == "theirs" else ours, mode),
                "too large to merge",
                [],
                codes.NOT_TEXT,
            )
        old = self.read(base) if base else None
        merged = content.merge(path, old, self.read(ours), self.read(theirs), code)
        merged = merged if prefer is None else merged.decided(prefer)
        code, reason = merged.reason or ("", None)
        node = nodes.store_bytes(self.objects, merged.data, mode)
        return Merged(node, reason, merged.hunks, code, merged.remark)

    def holds_edits(self, path: str, base: Node | None, ours: Node, theirs: Node) -> bool:
        """Whether the command's output was made from the user's file, rather than shipped."""
        if any(node and node.size > MAX_TEXT for node in (base, ours, theirs)):
            return ours.ref == theirs.ref
        kind, mine, new = self.kind(path, theirs), self.read(ours), self.read(theirs)
        old = self.read(base) if base else None
        own = _marks(kind, mine) - _marks(kind, old or b"")
        shared = own & _marks(kind, new)
        if old is not None and (shared or not own):
            onto = content.merge(path, old, new, mine)
            if onto.reason is None and same_text(onto.data, new):
                return True
        # A wrong yes leaves an older base; a wrong no would pass the user's text off as upstream's.
        return bool(shared) and (
            self.is_baseless(path)
            or len(shared) * 2 >= len(own)
            or any(len(line) >= thresholds.USERS_LINE_CHARACTERS for line in shared)
        )


def _marks(kind: Kind, data: bytes) -> set[bytes]:
    """Pieces that would survive an installer's reformatting."""
    if kind == "settings":
        return set(re.findall(rb'"(?:[^"\\\n]++|\\.)*+"', data))
    return {
        line for line in map(bytes.strip, data.splitlines()) if len(line) > 3 or (line and kind == "ignore")
    }
