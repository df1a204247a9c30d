"""Patches in git's format, byte for byte: here line endings and a final newline do count."""

import base64
import io
import stat
import zlib
from collections.abc import Iterator

import msgspec

from spk_snap.core.text.diff import Change, diff

_CONTEXT = 3
_ESCAPES = {byte: b"\\%c" % name for byte, name in zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True)}
_PLAIN = bytes(byte for byte in range(32, 127) if byte not in _ESCAPES)


class Version(msgspec.Struct, frozen=True):
    """One state of a path."""

    mode: int  # st_mode, of a regular file or a symbolic link
    data: bytes  # for a link, its target


def file_patch(path: bytes, old: Version | None, new: Version | None) -> bytes:
    """The patch that `git apply` takes from `old` to `new`; empty if git would see no change."""
    if old and new and stat.S_ISLNK(old.mode) != stat.S_ISLNK(new.mode):
        return file_patch(path, old, None) + file_patch(path, None, new)
    old_mode, new_mode = _git_mode(old), _git_mode(new)
    before, after = old.data if old else b"", new.data if new else b""
    if old_mode == new_mode and before == after:
        return b""

    a, b = _quote(b"a/" + path), _quote(b"b/" + path)
    out = [b"diff --git %s %s\n" % (a, b)]
    if old is None:
        out.append(b"new file mode %s\n" % new_mode)
    elif new is None:
        out.append(b"deleted file mode %s\n" % old_mode)
    elif old_mode != new_mode:
        out.append(b"old mode %s\nnew mode %s\n" % (old_mode, new_mode))
        if before == after:
            return b"".join(out)

    binary = _is_binary(before, after)
    digits = 40 if binary else 7  # git applies a binary patch only with the full ids
    same_mode = b" " + old_mode if old_mode == new_mode else b""
    out.append(b"index %s..%s%s\n" % (_blob_id(old)[:digits], _blob_id(new)[:digits], same_mode))
    if binary:
        out += [b"GIT binary patch\n", *_literal(after), *_literal(before)]
    elif before != after:
        tab = b"\t" if b" " in path else b""  # tells patch(1) where the name ends
        out.append(b"--- %s\n" % (a + tab if old else b"/dev/null"))
        out.append(b"+++ %s\n" % (b + tab if new else b"/dev/null"))
        out += _hunks(_lines(before), _lines(after))
    return b"".join(out)


def line_counts(old: bytes, new: bytes) -> tuple[int, int] | None:
    """How many lines the patch adds and removes; None for a binary one."""
    if _is_binary(old, new):
        return None
    changes = diff(_lines(old), _lines(new))
    return sum(c.new_end - c.new_start for c in changes), sum(c.end - c.start for c in changes)


def _is_binary(old: bytes, new: bytes) -> bool:
    """Unlike for a merge, UTF-16 counts: git cannot patch it as text."""
    return b"\0" in old or b"\0" in new


def _git_mode(version: Version | None) -> bytes:
    if version is None:
        return b""
    if stat.S_ISLNK(version.mode):
        return b"120000"
    return b"100755" if version.mode & stat.S_IXUSR else b"100644"


def _blob_id(version: Version | None) -> bytes:
    if version is None:
        return b"0" * 40
    import hashlib  # It loads OpenSSL, which most commands that come by this module do without.

    digest = hashlib.sha1(b"blob %d\0" % len(version.data), usedforsecurity=False)
    digest.update(version.data)
    return digest.hexdigest().encode()


def _escaped(byte: int) -> bytes:
    if byte in _ESCAPES:
        return _ESCAPES[byte]
    return b"%c" % byte if 32 <= byte < 127 else b"\\%03o" % byte


def _quote(name: bytes) -> bytes:
    if not name.translate(None, _PLAIN):
        return name
    return b'"%s"' % b"".join(map(_escaped, name))


def _lines(data: bytes) -> list[bytes]:
    return io.BytesIO(data).readlines()  # Unlike `splitlines`, it takes no lone CR for a line's end.


def _literal(data: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(data)
    packed = zlib.compress(data)
    for start in range(0, len(packed), 52):
        chunk = packed[start : start + 52]
        # A to Z stand for 1 to 26 bytes, a to z for 27 to 52.
        size = ord("A") + len(chunk) - 1 if len(chunk) <= 26 else ord("a") + len(chunk) - 27
        yield b"%c%s\n" % (size, base64.b85encode(chunk, pad=True))
    yield b"\n"


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    groups: list[list[Change]] = []
    for change in diff(old, new):
        if groups and change.start - groups[-1][-1].end <= 2 * _CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    for group in groups:
        first, last = group[0], group[-1]
        above, below = min(_CONTEXT, first.start), min(_CONTEXT, len(old) - last.end)
        at = first.start - above
        new_range = _range(first.new_start - above, last.new_end + below)
        yield b"@@ -%s +%s @@\n" % (_range(at, last.end + below), new_range)
        for change in group:
            yield from _signed(b" ", old[at : change.start])
            yield from _signed(b"-", old[change.start : change.end])
            yield from _signed(b"+", new[change.new_start : change.new_end])
            at = change.end
        yield from _signed(b" ", old[at : at + below])


def _range(start: int, end: int) -> bytes:
    if end - start == 1:
        return b"%d" % end
    return b"%d,%d" % (start + 1 if end > start else start, end - start)


def _signed(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line if line.endswith(b"\n") else sign + line + b"\n\\ No newline at end of file\n"
