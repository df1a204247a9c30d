"""Reading files without following links, hanging on pipes or trusting sizes."""

import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence

if sys.platform == "win32":
    from spk_snap.core.system.windows.files import lstat, open_shared
else:

    def lstat(path: str | bytes) -> os.stat_result:
        return os.lstat(path)


_READ: int = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_NO_ACCESS_TIME: int = getattr(os, "O_NOATIME", 0)
_BINARY: int = getattr(os, "O_BINARY", 0)

#: The permission bits that this system keeps.
MODE_BITS = 0o200 if sys.platform == "win32" else 0o777
#: The permission bits that it has no place for.
ABSENT_MODE_BITS = 0o7777 & ~MODE_BITS if sys.platform == "win32" else 0


def open_fd(path: str | bytes, flags: int, mode: int = 0o777) -> int:
    """The only `os.open`. In text mode, Windows cuts a final byte 0x1A off a file just by opening it."""
    return os.open(path, flags | _BINARY, mode)


def open_quietly(path: str | bytes) -> int:
    """Leave the access time alone where we may: setting it costs a disk write for each file."""
    if sys.platform == "win32":
        return open_shared(path)
    try:
        return open_fd(path, _READ | _NO_ACCESS_TIME)
    except PermissionError:
        return open_fd(path, _READ)


def open_regular(path: str | bytes) -> int:
    fd = open_quietly(path)
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return fd


def read_at(fd: int, offset: int, size: int) -> bytes:
    if sys.platform != "win32":
        return os.pread(fd, size, offset)
    position = os.lseek(fd, 0, os.SEEK_CUR)
    os.lseek(fd, offset, os.SEEK_SET)
    data = os.read(fd, size)
    os.lseek(fd, position, os.SEEK_SET)
    return data


def pieces(path: str | bytes) -> Iterator[bytes]:
    fd = open_regular(path)
    try:
        while data := os.read(fd, 1 << 18):
            yield data
    finally:
        os.close(fd)


def read_file(path: str, limit: int) -> bytes:
    """All of a regular file that is not a link and has at most `limit` bytes."""
    fd = open_regular(path)
    try:
        size = os.fstat(fd).st_size
        if size > limit:
            raise OSError(errno.EFBIG, "File too large", path)
        data = os.read(fd, size)
        while len(data) < size and (more := os.read(fd, size - len(data))):
            data += more
        return data
    finally:
        os.close(fd)


def read_if_there(path: str, limit: int) -> bytes | None:
    try:
        return read_file(path, limit)
    except (FileNotFoundError, NotADirectoryError):
        return None


def lstat_if_there(path: str | bytes) -> os.stat_result | None:
    try:
        return lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError as error:
        # For a file, Windows may say that the name is invalid.
        if isinstance(error, FileNotFoundError | NotADirectoryError) or os.path.isfile(folder):
            return []
        raise


def lstat_all(folder: bytes, names: Sequence[bytes]) -> list[os.stat_result]:
    """One stat for the folder, then one for each name."""
    if sys.platform == "win32":
        return [lstat(folder), *(lstat(os.path.join(folder, name)) for name in names)]
    fd = open_fd(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        return [os.fstat(fd), *[os.lstat(name, dir_fd=fd) for name in names]]
    finally:
        os.close(fd)


def is_folder(info: os.stat_result) -> bool:
    return stat.S_ISDIR(info.st_mode)


def is_storable(info: os.stat_result) -> bool:
    """False for a pipe, a socket or a device."""
    return stat.S_IFMT(info.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def is_link(path: str) -> bool:
    """Unlike `os.path.islink`, true also of a Windows junction."""
    try:
        return stat.S_ISLNK(lstat(path).st_mode)
    except (OSError, ValueError):
        return False


def changed_at(info: os.stat_result) -> int:
    return info.st_ctime_ns


def free_space(path: str) -> int:
    if sys.platform == "win32":
        import shutil

        return shutil.disk_usage(path).free
    info = os.statvfs(path)
    return info.f_bfree * info.f_frsize if info.f_blocks else sys.maxsize


def within(path: str, folder: str) -> bool:
    """Whether an absolute, normalised path is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
