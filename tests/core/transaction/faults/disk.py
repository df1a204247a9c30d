"""A real folder, and a model of which parts of it a power cut would keep.

The model promises no more than POSIX does. Syncing a file keeps its bytes and mode, but not its name.
Syncing a folder keeps its entries and mode, but nothing inside them. It reads the real folder, so
it also sees what a wrapped command wrote.
"""

import os
import re
import stat
import time
from dataclasses import dataclass
from typing import NamedTuple

from spk_snap.core.system.fs import TEMP_PREFIX

TOP = 0


class Inode(NamedTuple):
    mode: int
    #: A file's bytes, or a folder's entries: each an inode's number, or a link's target.
    content: bytes | dict[str, int | str]


@dataclass(frozen=True)
class Image:
    """One moment: what programs see, and what has been synced."""

    seen: dict[int, Inode]
    durable: dict[int, Inode]

    def settled(self):
        return Image(self.seen, self.seen)

    def is_folder(self, entry):
        return isinstance(entry, int) and stat.S_ISDIR(self.seen[entry].mode)

    def paths(self, number=TOP, folder=""):
        for name, entry in self.seen[number].content.items():
            yield folder + name, entry
            if self.is_folder(entry):
                yield from self.paths(entry, f"{folder}{name}/")

    def key(self):
        """Equal for images that differ only in scratch files, which recovery sweeps and never reads."""
        return frozenset(
            (path, entry if isinstance(entry, str) else _essence(path, self.seen[entry]))
            for path, entry in self.paths()
            if f"/runtime/{TEMP_PREFIX}" not in path
        )

    def power_cuts(self):
        """Each way to come back: with none, all, only one, or all but one of the unsynced folders."""
        unsynced = {number for number, inode in self.seen.items() if inode != self.durable[number]}
        folders = {number for number in unsynced if stat.S_ISDIR(self.seen[number].mode)}
        names = {TOP: ".", **{entry: path for path, entry in self.paths()}}
        ways = {"nothing unsynced": set(), "only file data": unsynced - folders, "only folders": folders}
        for number in sorted(folders):
            ways[f"only the folder {names[number]}"] = {number}
            ways[f"all but the folder {names[number]}"] = unsynced - {number}
        for way, kept in ways.items():
            inodes = self.durable | {number: self.seen[number] for number in kept}
            yield f"{way} survives", Image(inodes, inodes)


def _essence(path, inode):
    if path.endswith("/runtime/journal"):  # Without the file system's time, or the checksums over it.
        return re.sub(rb'(?m)^\w{32} |"since":\d+', b"", inode.content)
    matters = stat.S_ISREG(inode.mode) and not path.endswith(("/runtime/holder", "/derived/stats"))
    return inode.mode, inode.content if matters else None


def _empty(folder, keep):
    """Folders that are still wanted stay: the project's root is known by its inode."""
    for entry in list(os.scandir(folder)):
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.path)
            continue
        _empty(entry.path, keep)
        if entry.path not in keep:
            os.rmdir(entry.path)


class Disk:
    def __init__(self, base):
        self._base = os.fspath(base)
        self._numbers = {}
        self._pins = []
        self._durable = {}

    def close(self):
        while self._pins:
            os.close(self._pins.pop())
        self._numbers, self._durable = {}, {}

    @property
    def open_files(self):
        return len(self._pins)

    def _pin(self, fd, number):
        """An inode that is held open is not reused, so its number goes on meaning one file."""
        self._pins.append(fd)
        self._numbers[os.fstat(fd).st_ino] = number

    def _number(self, name, folder_fd=None):
        info = os.lstat(name, dir_fd=folder_fd)
        if stat.S_ISLNK(info.st_mode):
            return os.readlink(name, dir_fd=folder_fd)
        if info.st_ino not in self._numbers:
            self._pin(os.open(name, os.O_RDONLY, dir_fd=folder_fd), self._fresh(info))
        return self._numbers[info.st_ino]

    def _fresh(self, info):
        number = max(self._durable, default=TOP - 1) + 1
        self._durable[number] = Inode(info.st_mode, {} if stat.S_ISDIR(info.st_mode) else b"")
        return number

    def _read(self, fd, info):
        if stat.S_ISDIR(info.st_mode):
            return Inode(info.st_mode, {name: self._number(name, fd) for name in sorted(os.listdir(fd))})
        return Inode(info.st_mode, os.pread(fd, info.st_size, 0))

    def sync(self, fd, path):
        self._durable[self._number(path)] = self._read(fd, os.fstat(fd))

    def image(self):
        seen = {}

        def visit(path, number):
            fd = os.open(path, os.O_RDONLY)
            try:
                inode = seen[number] = self._read(fd, os.fstat(fd))
            finally:
                os.close(fd)
            for name, entry in inode.content.items() if stat.S_ISDIR(inode.mode) else ():
                if isinstance(entry, int):
                    visit(f"{path}/{name}", entry)

        visit(self._base, self._number(self._base))
        return Image(seen, dict(self._durable))

    def settle(self):
        """As if the machine had been idle for a while: everything is on the disk."""
        self.close()
        self._durable = dict(self.image().seen)

    def load(self, image, *, follow=True):
        """Make the real folder hold `image`. With `follow`, the model goes on from it."""
        self.close()
        wanted = {f"{self._base}/{path}": entry for path, entry in image.paths()}
        folders = {place for place, entry in wanted.items() if image.is_folder(entry)}
        _empty(self._base, folders)
        places = {TOP: self._base}
        for place, entry in wanted.items():
            if isinstance(entry, str):
                os.symlink(entry, place)
            elif entry in places:
                os.link(places[entry], place)
            else:
                places[entry] = place
                self._make(place, image.seen[entry])
        if follow:
            self._durable = dict(image.durable)
            for number, place in places.items():
                self._pin(os.open(place, os.O_RDONLY), number)
            self.let_the_clock_tick()

    def _make(self, place, inode):
        if stat.S_ISREG(inode.mode):
            fd = os.open(place, os.O_WRONLY | os.O_CREAT, 0o600)
            os.write(fd, inode.content)
            os.close(fd)
        elif not os.path.isdir(place):
            os.mkdir(place)
        os.chmod(place, stat.S_IMODE(inode.mode))

    def let_the_clock_tick(self):
        """Files stamped in the tick in which a transaction begins would count as the command's."""
        stamps = set()
        while len(stamps) < 2:
            time.sleep(0.001 * len(stamps))
            os.utime(self._base)
            stamps.add(os.stat(self._base).st_mtime_ns)
