"""The folders and fixed files of a store."""

import os
import stat
from contextlib import suppress
from typing import Literal

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.store.ids import LENGTH, is_id
from spk_snap.core.system import fs
from spk_snap.core.system.reading import lstat_if_there, names_in, read_file, read_if_there

FORMAT_VERSION = 1
SPLIT_TREES = "split-trees"
FIXES = "fixes"
TURNS = "turns"
CAPABILITIES = frozenset([SPLIT_TREES, FIXES, TURNS])
FIXED_FILES = {".gitignore": b"*\n", "format": b"%d\n" % FORMAT_VERSION}
FOLDERS = ("packs", "records", "derived", "runtime")

Shelf = Literal["packs", "records"]
#: In the order of writing: a record never exists without its packs.
SHELVES: tuple[Shelf, ...] = ("packs", "records")
_NOUN = {"packs": "pack", "records": "record"}


class Layout:
    """A store's folder. The spare has the same layout, so either can be read."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.derived = os.path.join(path, "derived")
        self.runtime = os.path.join(path, "runtime")
        self.journal = os.path.join(self.runtime, "journal")

    def shelf(self, shelf: Shelf) -> str:
        return os.path.join(self.path, shelf)

    def file(self, shelf: Shelf, ulid: str) -> str:
        return os.path.join(self.path, shelf, f"{ulid}.{_NOUN[shelf]}")

    def ids(self, shelf: Shelf) -> list[str]:
        """Our files on a shelf, oldest first."""
        suffix = "." + _NOUN[shelf]
        names = [name[:LENGTH] for name in names_in(self.shelf(shelf)) if name[LENGTH:] == suffix]
        return sorted(filter(is_id, names))

    def size(self) -> int:
        files = [self.file(shelf, ulid) for shelf in SHELVES for ulid in self.ids(shelf)]
        with suppress(OSError):
            undeleted = [name for name in names_in(self.runtime) if name.endswith(fs.NOT_DELETED)]
            files += [os.path.join(self.runtime, name) for name in undeleted]
        return sum(info.st_size for info in map(lstat_if_there, files) if info)

    def check(self) -> None:
        """Refuse a store that could redirect our writes, or that a later release wrote."""
        for path in (self.path, *(os.path.join(self.path, name) for name in FOLDERS)):
            info = lstat_if_there(path)
            if info and not stat.S_ISDIR(info.st_mode):
                what = "a link" if stat.S_ISLNK(info.st_mode) else "not a folder"
                hint = "Move it away. To keep the store elsewhere, set SPK_SNAP_STORE."
                raise RefusedError(f"{path} is {what}, so it is not used for snapshots", hint)
        self._check_format()

    def _check_format(self) -> None:
        path = os.path.join(self.path, "format")
        try:
            text = read_if_there(path, 4096)
            if text is None:
                return
            first, *capabilities = text.decode("ascii").split()
            version = int(first)
        except PermissionError:
            raise
        except (OSError, ValueError):
            version, capabilities = 0, []
        if version < 1 or not all(word.replace("-", "").isalnum() for word in capabilities):
            raise DamagedError(f"{path} is damaged")
        unknown = sorted(set(capabilities) - CAPABILITIES)
        if version > FORMAT_VERSION or unknown:
            needs = f"format {version}" + (f" with {', '.join(unknown)}" if unknown else "")
            message = f"the store at {self.path} has {needs}; this spk-snap reads format {FORMAT_VERSION}"
            hint = "Upgrade spk-snap. If no newer one has used this store, remove that format file."
            raise RefusedError(message, hint)

    def capabilities(self) -> set[str]:
        with suppress(OSError):
            words = read_file(os.path.join(self.path, "format"), 4096).split()
            return {word for word in CAPABILITIES if word.encode() in words}
        return set()

    def declare(self, needed: set[str]) -> None:
        """Name capabilities in the format file, so that a release without them refuses the store."""
        if needed and not needed <= (declared := self.capabilities()):
            text = " ".join([str(FORMAT_VERSION), *sorted(declared | needed)]) + "\n"
            fs.write_file(os.path.join(self.path, "format"), text.encode(), self.runtime, label="format file")

    def create(self) -> None:
        """Make whatever is missing. A crash midway leaves a store that the next call completes."""
        present = set(names_in(self.path))
        if present.issuperset((*FIXED_FILES, *FOLDERS)):
            return
        fs.make_folders(self.path, 0o700, "store folders")
        for name in FOLDERS:
            fs.make_folders(os.path.join(self.path, name), 0o700, "store folders")
        # An earlier attempt may have died between making a folder and syncing its parent.
        fs.sync_way_to(self.path, "store folders")
        for name, content in FIXED_FILES.items():
            if name not in present:
                fs.write_file(os.path.join(self.path, name), content, self.runtime, label="format file")

    def remove(self, shelf: Shelf, ulids: list[str], held: dict[str, OSError] | None = None) -> None:
        """With `held`, a file that cannot be removed is noted there, and the others are still removed."""
        for ulid in ulids:
            try:
                fs.unlink(self.file(shelf, ulid), self.runtime)
            except PermissionError as error:
                if held is None:
                    raise
                held[ulid] = error
        if ulids and os.path.isdir(self.shelf(shelf)):
            fs.sync_folder(self.shelf(shelf), f"{_NOUN[shelf]} removal")

    def copy_missing(self, source: "Layout", shelf: Shelf, ulids: list[str]) -> None:
        for ulid in ulids:
            info = lstat_if_there(source.file(shelf, ulid))
            if info and stat.S_ISREG(info.st_mode):
                fs.link_or_copy(source.file(shelf, ulid), self.file(shelf, ulid), self.runtime)
        if ulids:
            fs.sync_folder(self.shelf(shelf), f"spare {_NOUN[shelf]} name")
