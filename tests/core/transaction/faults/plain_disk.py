"""The disk for Windows: it can be put back to any moment, but models no power cut."""

import os
import shutil
import stat

from core.transaction.faults.disk import TOP, Disk, Image, Inode


class PlainDisk(Disk):
    def sync(self, fd, path):
        pass

    def image(self):
        seen = {}

        def visit(path):
            number, info = len(seen), os.stat(path)
            seen[number] = Inode(info.st_mode, b"")
            if stat.S_ISDIR(info.st_mode):
                entries = {name: visit(os.path.join(path, name)) for name in sorted(os.listdir(path))}
                seen[number] = Inode(info.st_mode, entries)
            elif info.st_size:  # The locked files are empty, and cannot be read.
                with open(path, "rb") as file:
                    seen[number] = Inode(info.st_mode, file.read())
            return number

        assert visit(self._base) == TOP
        return Image(seen, seen)

    def load(self, image, *, follow=True):
        root = os.path.join(self._base, "project")  # It stays, since the spare knows it by its number.
        for place in (entry.path for folder in (root, self._base) for entry in os.scandir(folder)):
            if place != root:
                shutil.rmtree(place) if os.path.isdir(place) else os.unlink(place)
        for path, number in image.paths():
            place, inode = os.path.join(self._base, path), image.seen[number]
            if stat.S_ISDIR(inode.mode):
                os.makedirs(place, exist_ok=True)
            else:
                with open(place, "wb") as file:
                    file.write(inode.content)
        self.let_the_clock_tick()
