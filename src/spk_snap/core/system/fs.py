"""Changing the file system. Every change goes through here, so that tests can fail each step.

"Durable" means that the kernel was asked to flush the data and reported success. A disk or a
network file system that lies about that is beyond us.

Each sync carries a label that says what it is for. `docs/format.md` lists the necessary ones, and the
fault tests pick a sync by its label.
"""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial

from spk_snap.core.system.reading import is_link, lstat_if_there, names_in, open_fd, open_regular, read_at

if sys.platform == "win32":
    from spk_snap.core.system.windows import changes as windows
elif sys.platform == "darwin":
    from spk_snap.core.system import macos

TEMP_PREFIX = ".spk-snap-tmp-"
NOT_DELETED = ".not-deleted"
_NO_FOLDER_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EBADF)
_NO_HARD_LINK = (errno.EXDEV, errno.EPERM, errno.EACCES, errno.EMLINK, errno.ENOTSUP, errno.EINVAL)
_FOR_GROUP = stat.S_ISGID | stat.S_IRWXG
_REFUSALS = (
    *(errno.EPERM, errno.EACCES, errno.EROFS, errno.EBUSY, errno.ETXTBSY, errno.EXDEV),
    *(errno.ENOTSUP, errno.ENOSYS, errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG),
)
_THREADS = 8
#: Fewer syncs than this do not repay the threads.
_WORTH_THREADS = 32


def is_refusal(error: OSError) -> bool:
    """Whether the error concerns only this path. A full or failing disk would stop the next one too."""
    return error.errno in _REFUSALS


@contextmanager
def noting_refusal(path: str, refused: dict[str, str]) -> Iterator[None]:
    """If the file system refuses a change in the block, note why under `path`, and go on after the block."""
    try:
        yield
    except OSError as error:
        if not is_refusal(error):
            raise
        refused[path] = error.strerror or str(error)


def temp_name(folder: str) -> str:
    return os.path.join(folder, TEMP_PREFIX + os.urandom(8).hex())


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Add `path` to an error that has none, so that the user learns which disk failed."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or path
        raise


def create(path: str, mode: int = 0o600) -> int:
    """Open a file that did not exist. O_EXCL also refuses a link in its place."""
    fd = open_fd(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
    give_to_owner(path, os.path.dirname(path))
    return fd


def write(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(fd, view) :]


def sync(fd: int, label: str) -> None:
    if sys.platform == "darwin":
        macos.sync(fd)
    else:
        os.fsync(fd)


def syncing_together() -> AbstractContextManager[None]:
    """The syncs in the block may reach the disk in any order, as long as all have when it ends."""
    if sys.platform == "darwin":
        return macos.syncing_together()
    return nullcontext()


def start_sync(fd: int) -> None:
    """Start writing out, so that the syncs of many files share one trip to the disk."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)


def sync_folder(path: str, label: str) -> None:
    if sys.platform == "win32":  # A folder cannot be opened; NTFS journals names itself.
        return
    fd = open_fd(path, os.O_RDONLY)
    try:
        with naming(path):
            sync(fd, label)
    except OSError as error:
        if error.errno not in _NO_FOLDER_SYNC:
            raise
    finally:
        os.close(fd)


def sync_paths(paths: Iterable[str], label: str) -> None:
    """Sync those of these files and folders that still exist."""
    paths, sync_each = list(paths), partial(_sync_each, label=label)
    with syncing_together():
        # Syncs that wait at one time share their trips to the disk. On macOS a batch does so already.
        if len(paths) < _WORTH_THREADS or sys.platform != "linux":
            sync_each(paths)
        else:
            _on_threads([partial(sync_each, paths[at::_THREADS]) for at in range(_THREADS)])


def _on_threads(jobs: Sequence[Callable[[], None]]) -> None:
    """Every job has ended when this returns, or raises the first error."""
    from threading import Thread  # Most commands sync too little to need it.

    errors: list[BaseException] = []

    def do(job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            errors.append(error)

    threads = []
    try:
        for job in jobs:
            thread = Thread(target=do, args=[job])
            try:
                thread.start()
            except RuntimeError:  # The system allows no more.
                do(job)
            else:
                threads.append(thread)
    finally:
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]


def _open_to_sync(path: str) -> int:
    if sys.platform == "win32":
        # Only a handle that may write can flush. It stays so when the read-only mark is back.
        with windows.writable(path):
            return open_fd(path, os.O_RDWR)
    return open_fd(path, os.O_RDONLY | os.O_NONBLOCK)


def _sync_each(paths: Iterable[str], label: str) -> None:
    has_unreadable = False
    for path in paths:
        try:
            mode = os.lstat(path).st_mode
            if stat.S_ISDIR(mode):
                sync_folder(path, label)
            elif stat.S_ISREG(mode):
                fd = _open_to_sync(path)
                try:
                    with naming(path):
                        sync(fd, label)
                finally:
                    os.close(fd)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            has_unreadable = True
    if has_unreadable and sys.platform != "win32":
        os.sync()  # The only way to flush what we may not open.


def sync_way_to(path: str, label: str) -> None:
    """Sync a folder, and those above it that we could have made an entry in."""
    with syncing_together():
        sync_folder(path, label)
        while (parent := os.path.dirname(path)) != path and os.access(parent, os.R_OK | os.W_OK):
            path = parent
            sync_folder(path, label)


def rename(source: str, target: str) -> None:
    if sys.platform == "win32":
        windows.rename(source, target)
    else:
        os.replace(source, target)


def _remove(remove: Callable[[str], None], path: str, aside: str | None) -> None:
    """Some mounts, as in an agent's sandbox, allow renaming but no deleting. There, move it into `aside`."""
    if sys.platform == "win32":
        windows.patiently(lambda: remove(path), path)
        return
    try:
        remove(path)
    except PermissionError as refusal:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
        if aside is None or is_folder != (remove is os.rmdir):
            raise
        if is_folder and os.listdir(path):
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), path) from None
        try:
            rename(path, temp_name(aside) + NOT_DELETED)
        except OSError:
            raise refusal from None


def unlink(path: str, aside: str | None = None) -> None:
    """Remove a file or link. One that is gone already is fine."""
    with suppress(FileNotFoundError, NotADirectoryError):
        _remove(os.unlink, path, aside)


def link(source: str, target: str) -> None:
    os.link(source, target)


def symlink(text: str, path: str, to_folder: bool = False) -> None:
    """Only Windows asks what a link leads to."""
    if sys.platform == "win32":
        windows.symlink(text, path, to_folder)
    else:
        os.symlink(text, path)


def mkdir(path: str, mode: int = 0o777) -> None:
    os.mkdir(path, mode)
    give_to_owner(path, os.path.dirname(path))


def rmdir(path: str, aside: str | None = None) -> None:
    _remove(os.rmdir, path, aside)


def chmod(path: str, mode: int) -> None:
    os.chmod(path, mode)


def set_mode(path: str, mode: int) -> bool:
    """Returns False where that is refused, as on WSL's drives. Contents matter more than modes."""
    try:
        chmod(path, mode)
    except OSError as error:
        if not is_refusal(error):
            raise
        return False
    return True


def overwrite(path: str, content: Iterable[bytes]) -> None:
    """Durably write into the file that is there. Unlike a rename, a crash can leave this half done."""
    fd = open_fd(path, os.O_WRONLY | getattr(os, "O_NOFOLLOW", 0))
    try:
        with naming(path):
            for piece in content:
                write(fd, piece)
            os.ftruncate(fd, os.lseek(fd, 0, os.SEEK_CUR))
            sync(fd, "overwritten file")
    finally:
        os.close(fd)


def touch(path: str) -> None:
    os.utime(path)


def give_to_owner(path: str, like: str) -> None:
    """As root, give `path` to the owner of `like`, so that sudo leaves nothing the user cannot edit."""
    if sys.platform != "win32" and os.geteuid() == 0:
        with suppress(OSError):
            owner = os.lstat(like)
            if owner.st_uid != os.lstat(path).st_uid:
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def make_folders(path: str, mode: int = 0o777, label: str = "new folder") -> None:
    """Durably make a folder and its parents. `mode` is for the folder alone."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    if parent != path:
        make_folders(parent, label=label)
    try:
        mkdir(path, mode)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
    sync_folder(parent, label)


def remove_tree(path: str, aside: str | None = None) -> None:
    """Remove a folder of our own, without following links."""
    if os.path.isdir(path) and not is_link(path):
        with suppress(OSError):
            chmod(path, 0o700)
        for name in os.listdir(path):
            remove_tree(os.path.join(path, name), aside)
        rmdir(path, aside)
    else:
        unlink(path, aside)


def sweep(folder: str) -> None:
    """Remove the temp files that a crash left in `folder`."""
    with suppress(PermissionError):
        for name in names_in(folder):
            if name.startswith(TEMP_PREFIX):
                with suppress(PermissionError):  # Another user's.
                    remove_tree(os.path.join(folder, name))


class NewFile:
    """A temp file that gets its real name whole or not at all.

    Without a `mode` it is private, unless its folder is set up for a group: setgid and group-writable.
    """

    def __init__(self, folder: str, mode: int | None = None) -> None:
        self.path = temp_name(folder)
        self.fd = create(self.path, 0o600 if mode is None else mode)
        with suppress(OSError):
            if mode is None and os.stat(folder).st_mode & _FOR_GROUP == _FOR_GROUP:
                chmod(self.path, 0o660)
        self.size = 0

    def write(self, data: bytes) -> None:
        with naming(os.path.dirname(self.path)):
            write(self.fd, data)
        self.size += len(data)

    def copy_from(self, fd: int) -> None:
        while data := read_at(fd, self.size, 1 << 20):
            self.write(data)

    def close(self) -> None:
        if self.fd >= 0:
            fd, self.fd = self.fd, -1
            os.close(fd)

    def publish(self, target: str, *, durable: bool = True, label: str = "file") -> None:
        """The sync of the bytes is labelled `label`, and that of the folder "`label` name"."""
        with naming(os.path.dirname(self.path)):
            if durable:
                sync(self.fd, label)
            self.close()
        rename(self.path, target)
        self.path = ""
        if durable:
            sync_folder(os.path.dirname(target), f"{label} name")

    def discard(self) -> None:
        with suppress(OSError):  # The next writer sweeps what stays.
            self.close()
            if self.path:
                unlink(self.path)

    def __enter__(self) -> "NewFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()


def write_file(
    path: str,
    data: bytes,
    temp_folder: str | None = None,
    *,
    durable: bool = True,
    mode: int | None = None,
    label: str = "file",
) -> None:
    with NewFile(temp_folder or os.path.dirname(path), mode) as new:
        new.write(data)
        new.publish(path, durable=durable, label=label)


def copy_file(source: str, target: str, temp_folder: str, mode: int | None = None, *, label: str) -> None:
    fd = open_regular(source)
    try:
        with NewFile(temp_folder, None if mode is None else mode | 0o600) as new:
            new.copy_from(fd)
            if mode is not None:
                set_mode(new.path, mode)
            new.publish(target, label=label)
    finally:
        os.close(fd)


def link_or_copy(source: str, target: str, temp_folder: str) -> None:
    """Give a durable file a second name. The caller syncs the target's folder."""
    try:
        link(source, target)
    except OSError as error:
        if error.errno not in _NO_HARD_LINK:
            raise
        copy_file(source, target, temp_folder, label="spare copy")


def nearest_existing(path: str) -> str:
    while not os.path.exists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def can_save(path: str) -> bool:
    place = os.path.realpath(path)
    return all(os.access(nearest_existing(each), os.W_OK) for each in (place, os.path.dirname(place)))


def save(path: str, data: bytes) -> None:
    """Write a file of the user's as an editor would: behind any link, with its mode and owner kept.

    Only for use inside a transaction.
    """
    place = os.path.realpath(path)
    folder = os.path.dirname(place)
    like = nearest_existing(place)
    old = lstat_if_there(place)
    make_folders(folder)
    with NewFile(folder, 0o600 if old else 0o666) as new:
        new.write(data)
        give_to_owner(new.path, like)
        if old:
            set_mode(new.path, stat.S_IMODE(old.st_mode))
        try:
            new.publish(place)
        except OSError as error:
            if not (old and error.errno == errno.EBUSY):
                raise
            overwrite(place, [data])  # A bind mount.
