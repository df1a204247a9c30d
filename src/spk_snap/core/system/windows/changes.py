"""Changing files on Windows, where a holder, a read-only mark or a missing privilege may be in the way."""

import _winapi
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

assert sys.platform == "win32"

# ruff: noqa: E402
from spk_snap.core.system.windows.files import lstat

#: Virus scanners and indexers hold files briefly: about 2.5 s in all.
_PAUSES = (0, *(0.01 * 2**attempt for attempt in range(8)))
_ABSOLUTE = "\\\\?\\"


def patiently(change: Callable[[], None], path: str) -> None:
    """Replace or remove `path`, though it be read-only or held for a moment."""
    with suppress(PermissionError):
        return change()
    unmarked = _clear_read_only(path)
    try:
        for pause in _PAUSES[:-1]:
            time.sleep(pause)
            with suppress(PermissionError):
                return change()
        time.sleep(_PAUSES[-1])
        return change()
    except OSError:
        if unmarked:
            with suppress(OSError):
                os.chmod(path, stat.S_IREAD)
        raise


def _clear_read_only(path: str) -> bool:
    with suppress(OSError):
        if not (mode := lstat(path).st_mode) & stat.S_IWRITE and not stat.S_ISLNK(mode):
            os.chmod(path, stat.S_IWRITE)
            return True
    return False


def rename(source: str, target: str) -> None:
    with suppress(FileNotFoundError):
        old = lstat(target)
        # Windows takes a link to a folder for a folder, which neither replaces nor is replaced.
        if _is_folder_link(old) or (not stat.S_ISDIR(old.st_mode) and _is_folder_link(lstat(source))):
            patiently(lambda: os.unlink(target), target)
    patiently(lambda: os.replace(source, target), target)


def _is_folder_link(info: os.stat_result) -> bool:
    return stat.S_ISLNK(info.st_mode) and bool(info.st_file_attributes & stat.FILE_ATTRIBUTE_DIRECTORY)


def symlink(text: str, path: str, to_folder: bool) -> None:
    """A symbolic link takes a privilege, or Developer Mode. A junction does not, but has a full path."""
    if to_folder and text.startswith(_ABSOLUTE) and text[len(_ABSOLUTE) + 1 :].startswith(":"):
        _winapi.CreateJunction(text.removeprefix(_ABSOLUTE), path)
    else:
        os.symlink(text, path, to_folder)
    if not os.path.lexists(path):  # Wine reports a success.
        raise OSError(0, "Links are not supported here", path, 50)


@contextmanager
def writable(path: str) -> Iterator[None]:
    """Take the read-only mark off a file for a while."""
    unmarked = _clear_read_only(path)
    try:
        yield
    finally:
        if unmarked:
            os.chmod(path, stat.S_IREAD)
