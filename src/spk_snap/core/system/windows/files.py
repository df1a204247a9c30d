"""Looking at files on Windows as POSIX does: with a change time, and in nobody's way."""

import ctypes
import msvcrt
import os
import stat
import struct
import sys

assert sys.platform == "win32"

# ruff: noqa: E402
from spk_snap.core.system.windows.api import DWORD, HANDLE, POINTER, TEXT, close, function

_create_file = function("CreateFileW", TEXT, DWORD, DWORD, POINTER, DWORD, DWORD, HANDLE, result=HANDLE)
_information = function("GetFileInformationByHandle", HANDLE, POINTER)
_information_of_class = function("GetFileInformationByHandleEx", HANDLE, DWORD, POINTER, DWORD)

_READ_ATTRIBUTES, _GENERIC_READ = 0x80, 0x80000000
_SHARE_ALL, _OPEN_EXISTING = 7, 3
_FOLDERS_TOO, _NO_FOLLOW = 0x02000000, 0x00200000
_LINK_TAGS = (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)
#: In the tenths of a microsecond that Windows counts from 1601.
_UNIX_EPOCH = 116_444_736_000_000_000

# BY_HANDLE_FILE_INFORMATION: the volume, two halves of the size, the links, two halves of the file's number.
_BY_HANDLE = struct.Struct("<28x6I")
# FILE_BASIC_INFO, class 0: made, read, written, changed, and the attributes.
_BASIC = struct.Struct("<q8xqqI4x")


def _open(path: str, access: int, flags: int) -> int:
    if "\0" in path:
        raise ValueError("embedded null character")
    try:
        return _create_file(path, access, _SHARE_ALL, None, _OPEN_EXISTING, flags, None)
    except OSError as error:
        error.filename = path
        raise


def open_shared(path: str | bytes) -> int:
    """For reading. `os.open` would keep all others from renaming or removing the file meanwhile."""
    handle = _open(os.fsdecode(path), _GENERIC_READ, _FOLDERS_TOO)
    try:
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)
    except OSError:
        close(handle)
        raise


def lstat(path: str | bytes) -> os.stat_result:
    """`st_ctime` is the change time, a junction is a link, and modes are those that git would give.

    Each file is opened: a folder's listing has these facts too, but NTFS lets them go stale.
    """
    path = os.fsdecode(path)
    try:
        handle = _open(path, _READ_ATTRIBUTES, _FOLDERS_TOO | _NO_FOLLOW)
    except PermissionError:
        plain = os.lstat(path)
        return _result(path, plain.st_file_attributes, plain.st_size, plain.st_mtime_ns, plain.st_ctime_ns)
    try:
        _information(handle, facts := ctypes.create_string_buffer(_BY_HANDLE.size))
        _information_of_class(handle, 0, times := ctypes.create_string_buffer(_BASIC.size), _BASIC.size)
    finally:
        close(handle)
    volume, size_high, size_low, links, high, low = _BY_HANDLE.unpack(facts)
    made, written, changed, attributes = _BASIC.unpack(times)
    identity = (high << 32 | low, volume, links) if changed else None
    modified_ns, changed_ns = ((each - _UNIX_EPOCH) * 100 for each in (written, changed or made))
    return _result(path, attributes, size_high << 32 | size_low, modified_ns, changed_ns, identity)


def _result(
    path: str,
    attributes: int,
    size: int,
    modified: int,
    changed: int,
    identity: tuple[int, int, int] | None = None,
) -> os.stat_result:
    if identity is None:
        # With no change time, as on FAT, a stat cannot show that a file is the same. So no two are equal.
        identity, changed = (int.from_bytes(os.urandom(8)), 0, 1), max(changed, modified)
    if attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT and os.lstat(path).st_reparse_tag in _LINK_TAGS:
        mode = stat.S_IFLNK | 0o777
    elif attributes & stat.FILE_ATTRIBUTE_DIRECTORY:
        mode = stat.S_IFDIR | 0o755
    else:
        mode = stat.S_IFREG | (0o755 if path.endswith(".sh") else 0o644)
    if attributes & stat.FILE_ATTRIBUTE_READONLY:
        mode &= ~0o222
    times = {"st_mtime_ns": modified, "st_ctime_ns": changed, "st_file_attributes": attributes}
    return os.stat_result((mode, *identity, 0, 0, size, 0, modified // 10**9, changed // 10**9), times)
