"""Where the user's state lives, and how one folder is told from its successor at the same path."""

import os
import struct
import sys

from xxhash import xxh3_64_hexdigest

from spk_snap.core.system.reading import open_fd

if sys.platform == "win32":
    from spk_snap.core.system.windows.api import IS_WINE

#: Stands for the home folder of a user who has none. Nothing can be made below it.
NOWHERE = os.path.abspath(os.devnull)


def expand_home(path: str) -> str:
    """With no HOME and no passwd entry, `~` would stay as it is, and name a folder in the project."""
    expanded = os.path.expanduser(path)
    return NOWHERE if path.startswith("~") and not os.path.isabs(expanded) else expanded


def home_folder() -> str:
    return os.path.realpath(expand_home("~"))


def state_folder() -> str:
    if chosen := os.environ.get("SPK_SNAP_STATE_DIR"):
        return os.path.realpath(expand_home(chosen))
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or expand_home("~/AppData/Local")
    elif sys.platform == "darwin":
        base = expand_home("~/Library/Application Support")
    else:
        base = os.environ.get("XDG_STATE_HOME", "")
        if not os.path.isabs(base):
            base = expand_home("~/.local/state")
    return os.path.realpath(os.path.join(base, "spk-snap"))


def projects_folder() -> str:
    return os.path.join(state_folder(), "projects")


def project_state_folder(root: str) -> str:
    """Holds the spares of the folders that have been at `root`."""
    return os.path.join(projects_folder(), xxh3_64_hexdigest(os.fsencode(root)))


def folder_identity(path: str) -> str:
    """The inode, which is soon reused, and a mark of its birth, which is not.

    The device number is left out because it changes between boots.
    """
    info = os.stat(path)
    if sys.platform == "linux":
        birth = _generation(path) or _birth_time(path)
    elif sys.platform == "win32":
        # Wine reports the time of the last change as the birth time.
        birth = 0 if IS_WINE else getattr(info, "st_birthtime_ns", info.st_ctime_ns) // 1000
    else:
        birth = int(getattr(info, "st_birthtime", 0) * 1_000_000)
    return f"{info.st_ino:x}-{birth:x}"


def has_birth_mark(identity: str) -> bool:
    """Without one, an earlier folder with the same inode had the same identity."""
    return not identity.endswith("-0")


if sys.platform == "linux":
    import fcntl

    def _generation(path: str) -> int:
        """The inode's generation number. Tried first because statx costs an import of ctypes."""
        get_version = 0x80007601 | struct.calcsize("l") << 16
        try:
            fd = open_fd(path, os.O_RDONLY)
            try:
                return int(struct.unpack_from("I", fcntl.ioctl(fd, get_version, bytes(8)))[0])
            finally:
                os.close(fd)
        except OSError:
            return 0

    def _birth_time(path: str) -> int:
        at_cwd, want_birth, birth_offset = -100, 0x800, 80
        try:
            import ctypes

            result = ctypes.create_string_buffer(256)
            failed = ctypes.CDLL(None).statx(at_cwd, os.fsencode(path), 0, want_birth, result)
        except (ImportError, OSError, AttributeError):
            return 0
        if failed or not struct.unpack_from("I", result)[0] & want_birth:
            return 0
        seconds, nanoseconds = struct.unpack_from("qI", result, birth_offset)
        return int(seconds * 1_000_000_000 + nanoseconds)


def saved_home(root: str) -> str | None:
    """The home folder, if it has a history and is not itself the project at `root`."""
    home = home_folder()
    return home if home != root and os.path.isdir(project_state_folder(home)) else None
