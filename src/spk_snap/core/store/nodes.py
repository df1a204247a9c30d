"""Nodes: what a tree says about one file, link or folder, and a file's bytes behind it."""

import stat
import struct
from collections.abc import Iterable, Iterator
from typing import Protocol

import msgspec
from xxhash import xxh3_128

from spk_snap.core.errors import DamagedError
from spk_snap.core.system.reading import ABSENT_MODE_BITS

#: A larger file is cut into chunks, so that a small change to it stores little.
CHUNKED_ABOVE = 1 << 20
_CHUNK = struct.Struct("<16sI")
_WINDOW = 4 << 20
_MODES = {stat.S_IFREG: 0o777, stat.S_IFDIR: 0o3777, stat.S_IFLNK: 0}


class ObjectStore(Protocol):
    def get(self, object_id: bytes) -> bytes: ...

    def put(self, data: bytes, *, structure: bool = False) -> bytes: ...


class Node(msgspec.Struct, frozen=True, array_like=True, gc=False):
    mode: int
    #: The hash of a file's bytes, a link's target, or the id of a folder's tree.
    ref: bytes
    #: For a folder, this and the counts are totals of all that lies below it.
    size: int = 0
    #: The id of a large file's chunk list.
    chunks: bytes = b""
    files: int = 1
    folders: int = 0

    @property
    def is_file(self) -> bool:
        return self.mode & 0o170000 == stat.S_IFREG

    @property
    def is_folder(self) -> bool:
        return self.mode & 0o170000 == stat.S_IFDIR

    @property
    def is_link(self) -> bool:
        return self.mode & 0o170000 == stat.S_IFLNK

    @property
    def permissions(self) -> int:
        """Without setuid and its like, whatever the tree says."""
        return self.mode & _MODES[self.mode & 0o170000]

    def is_valid(self) -> bool:
        if not 0 <= (self.size | self.files | self.folders) < 1 << 60:  # This holds only if it does for each.
            return False
        kind = self.mode & ~0o7777
        if kind == stat.S_IFDIR:
            return len(self.ref) == 16 and not self.chunks
        if self.files != 1 or self.folders:
            return False
        if kind == stat.S_IFLNK:
            return 0 < len(self.ref) <= 4096 and b"\0" not in self.ref and not (self.size or self.chunks)
        chunks = 16 if self.size > CHUNKED_ABOVE else 0
        return kind == stat.S_IFREG and len(self.ref) == 16 and len(self.chunks) == chunks


def same_mode(a: Node, b: Node) -> bool:
    """Equal in type, and in the permissions that this system has."""
    return not (a.mode ^ b.mode) & ~ABSENT_MODE_BITS


def same(a: Node | None, b: Node | None) -> bool:
    """Equal in type, mode and content.

    A large file's chunk list counts too, since the store rules out hash collisions only for objects.
    """
    if a is None or b is None:
        return a is b
    return same_mode(a, b) and a.ref == b.ref and a.chunks == b.chunks


def link_node(target: bytes) -> Node:
    return Node(stat.S_IFLNK, target)


def store_bytes(objects: ObjectStore, data: bytes, permissions: int) -> Node:
    if len(data) > CHUNKED_ABOVE:
        return store_stream(objects, [data], permissions)
    return Node(stat.S_IFREG | permissions & 0o777, objects.put(data), len(data))


def store_stream(objects: ObjectStore, pieces: Iterable[bytes], permissions: int) -> Node:
    """Store a file of any size in bounded memory."""
    whole, size = xxh3_128(), 0
    listing, window = bytearray(), bytearray()
    for piece in pieces:
        whole.update(piece)
        size += len(piece)
        window += piece
        if len(window) >= _WINDOW:
            window = bytearray(_cut(objects, bytes(window), listing, final=False))
    if size <= CHUNKED_ABOVE:
        return store_bytes(objects, bytes(window), permissions)
    _cut(objects, bytes(window), listing, final=True)
    chunks = objects.put(bytes(listing), structure=True)
    return Node(stat.S_IFREG | permissions & 0o777, whole.digest(), size, chunks)


def _cut(objects: ObjectStore, window: bytes, listing: bytearray, *, final: bool) -> bytes:
    """Store the chunks of `window`. The last is returned instead, as more data may extend it."""
    from pyfastcdc import FastCDC  # Only a large file that has changed needs it.

    spans = [(chunk.offset, chunk.length) for chunk in FastCDC(128 << 10).cut_buf(window)]
    rest = b"" if final else window[spans.pop()[0] :]
    for start, length in spans:
        listing += _CHUNK.pack(objects.put(window[start : start + length]), length)
    return rest


def parts(objects: ObjectStore, node: Node) -> list[tuple[bytes, int]]:
    """The id and size of each object that holds a file's bytes."""
    if not node.chunks:
        return [(node.ref, node.size)]
    listing = objects.get(node.chunks)
    # No chunker cuts this finely, and a crafted list must not fill the memory.
    plausible = len(listing) % _CHUNK.size == 0 and len(listing) // _CHUNK.size <= node.size // 4096 + 1
    found = list(_CHUNK.iter_unpack(listing)) if plausible else []
    if sum(size for _, size in found) != node.size:
        raise DamagedError("a large file's chunk list does not match its size")
    return found


def stream(objects: ObjectStore, node: Node) -> Iterator[bytes]:
    """A file's bytes, or a link's target. Raises, at the latest after the last piece, if they are wrong."""
    if node.is_link:
        yield node.ref
        return
    if not node.chunks:
        yield read_part(objects, node.ref, node.size)
        return
    whole = xxh3_128()
    for object_id, size in parts(objects, node):
        whole.update(data := read_part(objects, object_id, size))
        yield data
    if whole.digest() != node.ref:
        raise DamagedError("a large file does not match its hash")


def read_part(objects: ObjectStore, object_id: bytes, size: int) -> bytes:
    if len(data := objects.get(object_id)) != size:
        raise DamagedError("a stored file does not have its recorded size")
    return data


def check_readable(objects: ObjectStore, node: Node) -> None:
    """Raises DamagedError unless all of a file's bytes are stored and right."""
    for _ in stream(objects, node):
        pass


def read(objects: ObjectStore, node: Node) -> bytes:
    return b"".join(stream(objects, node))
