"""A state as a plain `.tar.gz`, and back. An archive is untrusted input."""

import gzip
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

import msgspec

from spk_snap.core.errors import RefusedError
from spk_snap.core.store import codec, nodes, records, trees
from spk_snap.core.store.blocks import MAX_OBJECT
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import Record, Scope, is_safe_path
from spk_snap.core.system import fs

LABEL_NAME = ".spk-snap-export.json"
_HISTORY_NAME = ".spk-snap-history.json"
_MAX_LABEL = 4 << 20
_ALWAYS_ALLOWED = 32 << 20
_MAX_RATIO = 100
#: Twice as quick as gzip's usual 6, and a twentieth larger.
_LEVEL = 4
_MAX_EXTENDED_HEADER = 32 << 10
_TOO_MUCH = "it unpacks to far more than its size can account for"


class Label(msgspec.Struct, frozen=True, kw_only=True):
    """The archive's first member."""

    format: int = 1
    name: str | None
    message: str
    metadata: dict[str, str]
    scope: Scope
    paths: list[str]
    files: int
    size: int


class _Version(msgspec.Struct):
    """Read first, as a later format's label may have other fields."""

    format: int = 1


class _TarReader:
    """Reads the plain tar that `write` makes, in one pass and in bounded memory.

    tarfile's own reader loads a header of any size, keeps every header, and takes quadratic time on some.
    This raises ValueError or TarError for a bad archive, or on reading more than `allowance` bytes.
    """

    def __init__(self, read: Callable[[int], bytes], allowance: int) -> None:
        self._read = read
        self._allowance = allowance

    def _take(self, size: int) -> bytes:
        self._allowance -= size
        if self._allowance < 0:
            raise ValueError(_TOO_MUCH)
        if len(data := self._read(size)) != size:
            raise ValueError("it is cut short")
        return data

    def _header(self) -> tarfile.TarInfo | None:
        block = self._take(tarfile.BLOCKSIZE)
        return tarfile.TarInfo.frombuf(block, tarfile.ENCODING, "surrogateescape") if any(block) else None

    def next(self) -> tarfile.TarInfo | None:
        """The next member. The caller reads all of its `pieces` first."""
        member = self._header()
        if member is None or member.type != tarfile.XHDTYPE:
            return member
        if member.size > _MAX_EXTENDED_HEADER:
            raise ValueError("one of its headers is too large")
        fields = _fields(b"".join(self.pieces(member)))
        if (member := self._header()) is None:
            raise ValueError("it is cut short")
        if any(key.startswith("GNU.sparse") for key in fields):
            member.type = tarfile.GNUTYPE_SPARSE
        member.name = fields.get("path", member.name).removesuffix("/")
        member.linkname = fields.get("linkpath", member.linkname)
        member.size = int(fields.get("size", member.size))
        return member

    def pieces(self, member: tarfile.TarInfo) -> Iterator[bytes]:
        if not 0 <= member.size <= self._allowance:
            raise ValueError(_TOO_MUCH)
        for start in range(0, member.size, 1 << 18):
            yield self._take(min(1 << 18, member.size - start))
        self._take(-member.size % tarfile.BLOCKSIZE)

    def finish(self) -> None:
        """Read to the end, where gzip checks its sum. Refuse more data, which `tar` might unpack."""
        while data := self._read(1 << 16):
            self._allowance -= len(data)
            if self._allowance < 0:
                raise ValueError(_TOO_MUCH)
            if data.count(0) != len(data):
                raise ValueError("it has more after its end")


def _fields(data: bytes) -> dict[str, str]:
    """An extended header's lines: `LENGTH SP KEY=VALUE LF`."""
    fields = {}
    while data:
        digits = data[:8].partition(b" ")[0]
        length = int(digits) if digits.isdigit() else 0
        if length <= len(digits) + 1 or data[length - 1 : length] != b"\n":
            raise ValueError("one of its headers is not valid")
        key, _, value = data[len(digits) + 1 : length - 1].decode(errors="surrogateescape").partition("=")
        fields[key], data = value, data[length:]
    return fields


def _allowed(archive_size: int) -> int:
    """How much an archive may unpack to. Text reaches about 5 to 1, a bomb about 1,000."""
    return max(_ALWAYS_ALLOWED, _MAX_RATIO * archive_size)


def write(objects: ObjectStore, tree: Node, label: Label, moment: float, path: str) -> None:
    _compress(partial(_tar, objects, tree, label, int(moment)), path)


def write_history(objects: ObjectStore, history: list[Record], needed: dict[bytes, bool], path: str) -> None:
    def member(name: str, data: bytes) -> bytes:
        info = tarfile.TarInfo(name)
        info.size = len(data)
        return info.tobuf(tarfile.PAX_FORMAT) + data + bytes(-len(data) % tarfile.BLOCKSIZE)

    def tar() -> Iterator[bytes]:
        yield member(_HISTORY_NAME, codec.encode(_Version()))
        for object_id, structure in needed.items():
            yield member(f"{'structure' if structure else 'data'}/{object_id.hex()}", objects.get(object_id))
        for record in history:
            yield member(f"records/{record.id}", records.encode(record))
        yield bytes(2 * tarfile.BLOCKSIZE)

    _compress(tar, path)


def _compress(tar: Callable[[], Iterator[bytes]], path: str) -> None:
    # What packs so well that `read` would take it for a bomb is written again, uncompressed.
    for level in (_LEVEL, 0):
        with fs.NewFile(os.path.dirname(path), 0o600) as file:
            packer, unpacked = zlib.compressobj(level, wbits=31), 0
            for piece in tar():
                unpacked += len(piece)
                if data := packer.compress(piece):
                    file.write(data)
            file.write(packer.flush())
            if unpacked <= _allowed(file.size):
                file.publish(path)
                return


def _tar(objects: ObjectStore, tree: Node, label: Label, moment: int) -> Iterator[bytes]:
    def header(name: str, kind: bytes, mode: int, size: int = 0, target: bytes = b"") -> bytes:
        info = tarfile.TarInfo(name)
        info.type = kind
        info.mode = mode
        info.size = size
        info.mtime = moment
        info.linkname = os.fsdecode(target)
        return info.tobuf(tarfile.PAX_FORMAT)

    text = codec.encode(label)
    if len(text) > _MAX_LABEL:
        message = "its message and metadata are too long for an archive"
        raise RefusedError(message, "Export a checkpoint with shorter ones.")
    yield header(LABEL_NAME, tarfile.REGTYPE, 0o644, len(text)) + text + bytes(-len(text) % tarfile.BLOCKSIZE)
    for path, node in trees.walk(objects, tree):
        if node.is_folder:
            yield header(path, tarfile.DIRTYPE, node.permissions)
        elif node.is_link:
            yield header(path, tarfile.SYMTYPE, 0o777, target=node.ref)
        else:
            yield header(path, tarfile.REGTYPE, node.permissions, node.size)
            yield from nodes.stream(objects, node)
            yield bytes(-node.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def read(
    objects: ObjectStore, file: IO[bytes], size: int, max_files: int, max_bytes: int
) -> tuple[Label, Node]:
    """Raises RefusedError for anything that `write` would not have made."""
    with _reading(file, size) as tar:
        label = _label(tar)
        if label.files > max_files or label.size > max_bytes:
            amount = f"{label.files:,} files, {label.size:,} bytes"
            hint = "If you trust it, raise the [limits] in .spk-snap.toml."
            raise RefusedError(f"the archive cannot be imported: its {amount} are over the limits", hint)
        entries = _entries(objects, tar, label, max_files)
    return label, trees.edit(objects, trees.EMPTY, entries, trees.EMPTY)


def holds_history(path: str) -> bool:
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as unpacked:
        return unpacked.read(len(_HISTORY_NAME)) == _HISTORY_NAME.encode()
    return False


def read_history(objects: ObjectStore, file: IO[bytes], size: int) -> list[Record]:
    """The caller checks that the objects are all that the records need."""
    history = []
    with _reading(file, size) as tar:
        _label_text(tar, _HISTORY_NAME)
        while member := tar.next():
            folder, _, name = member.name.partition("/")
            is_known = folder in ("records", "structure", "data") and member.type == tarfile.REGTYPE
            if not is_known or member.size > MAX_OBJECT:
                raise ValueError(f"{member.name[:200]} is no part of a history")
            data = b"".join(tar.pieces(member))
            if folder == "records":
                history.append(records.decode(data))
            elif objects.put(data, structure=folder == "structure").hex() != name:
                raise ValueError(f"{member.name[:200]} does not match its hash")
    return history


@contextmanager
def _reading(file: IO[bytes], size: int) -> Iterator[_TarReader]:
    try:
        with gzip.GzipFile(fileobj=file) as unpacked:
            tar = _TarReader(unpacked.read, _allowed(size))
            yield tar
            tar.finish()
    except (ValueError, EOFError, tarfile.TarError, gzip.BadGzipFile, zlib.error) as error:
        hint = "Give a file that spk-snap export wrote. If it is one, copy or export it again."
        cause = "it is not a .tar.gz file" if str(error).startswith("Not a gzipped") else error
        raise RefusedError(f"the archive cannot be imported: {cause}", hint) from error


def _label_text(tar: _TarReader, name: str) -> bytes:
    member = tar.next()
    if member is None or member.name != name or member.type != tarfile.REGTYPE:
        raise ValueError(f"it does not start with {name}")
    if member.size > _MAX_LABEL:
        raise ValueError(f"its {name} is too large")
    text = b"".join(tar.pieces(member))
    if (version := codec.decode(text, _Version).format) != 1:
        message = f"the archive cannot be imported: it has format {version}, and this spk-snap reads format 1"
        raise RefusedError(message, "Upgrade spk-snap.")
    return text


def _label(tar: _TarReader) -> Label:
    label = codec.decode(_label_text(tar, LABEL_NAME), Label)
    if label.scope.outside:
        raise ValueError("it names a place outside the project")
    return label


def _entries(objects: ObjectStore, tar: _TarReader, label: Label, most: int) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    files = size = 0
    while member := tar.next():
        path, parent = member.name, member.name.rpartition("/")[0]
        if not is_safe_path(path) or not trees.is_in_reach(path if member.isdir() else parent):
            raise ValueError(f"it holds a name that is not allowed: {path[:200]}")
        if path in entries or (parent and not (parent in entries and entries[parent].is_folder)):
            raise ValueError(f"{path[:200]} appears twice, or not inside a folder of the archive")
        if not member.isdir():
            files += 1
        size += member.size
        if files > label.files or size > label.size or len(entries) - files >= most:
            raise ValueError("it holds more than it says")
        entries[path] = _node(objects, tar, member)
    if (files, size) != (label.files, label.size):
        raise ValueError("it holds less than it says")
    return entries


def _node(objects: ObjectStore, tar: _TarReader, member: tarfile.TarInfo) -> Node:
    if member.type == tarfile.REGTYPE:
        return nodes.store_stream(objects, tar.pieces(member), member.mode)
    if member.isdir() and not member.size:
        return trees.store(objects, {}, member.mode)
    link = nodes.link_node(os.fsencode(member.linkname))
    if member.issym() and not member.size and link.is_valid():
        return link
    raise ValueError(f"{member.name[:200]} is not a file, a folder or a symbolic link")
