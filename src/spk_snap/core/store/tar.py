"""Reading the plain tar that `export` writes, in one pass and in bounded memory.

tarfile's own reader loads a header of any size, keeps every header, and takes quadratic time on some.
"""

import tarfile
from collections.abc import Callable, Iterator

_MAX_EXTENDED_HEADER = 32 << 10
TOO_MUCH = "it unpacks to far more than its size can account for"


class TarReader:
    """Raises ValueError or TarError for a bad archive, or on reading more than `allowance` bytes."""

    def __init__(self, read: Callable[[int], bytes], allowance: int) -> None:
        self._read = read
        self._allowance = allowance

    def _take(self, size: int) -> bytes:
        self._allowance -= size
        if self._allowance < 0:
            raise ValueError(TOO_MUCH)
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
            raise ValueError(TOO_MUCH)
        for start in range(0, member.size, 1 << 18):
            yield self._take(min(1 << 18, member.size - start))
        self._take(-member.size % tarfile.BLOCKSIZE)

    def finish(self) -> None:
        """Read to the end, where gzip checks its sum. `tar` could be made to show what follows."""
        while data := self._read(1 << 16):
            self._allowance -= len(data)
            if self._allowance < 0:
                raise ValueError(TOO_MUCH)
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
