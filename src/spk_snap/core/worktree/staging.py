"""Writing every new file out, whole and durable, before the project changes at all."""

import errno
import os
from collections.abc import Callable

from spk_snap.core.errors import DamagedError, StorageError
from spk_snap.core.reporter import Reporter, human_size
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system import fs
from spk_snap.core.system.reading import free_space
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.refusals import noting_refusal

_OPEN_AT_ONCE = 64


class Staging:
    """The files wait in a temp folder in the store, where no agent looks."""

    def __init__(self, runtime: str, leads_to_folder: Callable[[str, str], bool]) -> None:
        """`leads_to_folder` is asked of a link's path and text."""
        self._leads_to_folder = leads_to_folder
        self._runtime = runtime
        self._folder = ""
        self._staged: dict[str, str] = {}
        #: The links that this file system will not make, and why.
        self.refused: dict[str, str] = {}

    def fill(self, objects: ObjectStore, wanted: dict[str, Node], reporter: Reporter) -> None:
        if not wanted:
            return
        total = sum(node.size for node in wanted.values())
        if total > free_space(self._runtime):
            message = f"not enough free space to write {human_size(total)}"
            raise StorageError(message, "Free some space (spk-snap gc may help), then run the command again.")
        self._folder = fs.temp_name(self._runtime)
        fs.mkdir(self._folder, 0o700)
        with fs.naming(self._runtime), fs.syncing_together():
            self._write(objects, wanted, total, reporter)

    def _write(self, objects: ObjectStore, wanted: dict[str, Node], total: int, reporter: Reporter) -> None:
        done, unsynced = 0, list[int]()
        try:
            for path, node in wanted.items():
                place = self._staged[path] = os.path.join(self._folder, str(len(self._staged)))
                if node.is_link:
                    with noting_refusal(path, self.refused):
                        self._link(path, node, place)
                    continue
                unsynced.append(fd := fs.create(place, node.permissions | 0o600))
                try:
                    for piece in nodes.stream(objects, node):
                        fs.write(fd, piece)
                        reporter.progress("Writing", done, total)
                        done += len(piece)
                except DamagedError as error:
                    raise DamagedError(
                        f"cannot bring back {shown(path)}: {error.message}", error.hint
                    ) from error
                fs.set_mode(place, node.permissions)
                fs.start_sync(fd)
                if len(unsynced) == _OPEN_AT_ONCE:
                    _sync_and_close(unsynced)
            _sync_and_close(unsynced)
        finally:
            reporter.progress("Writing", total, total)
            for fd in unsynced:
                os.close(fd)

    def _link(self, path: str, node: Node, place: str) -> None:
        text = os.fsdecode(node.ref)
        fs.symlink(text, place, self._leads_to_folder(path, text))

    def move(self, path: str, node: Node, place: str, make_way: Callable[[], object]) -> None:
        """Put a staged file in place with one rename: never into an existing inode, or through a link.

        `make_way` is called just before, since a copy from another file system takes a while.
        """
        staged, folder = self._staged[path], os.path.dirname(place)
        owner = place if os.path.lexists(place) else folder
        fs.give_to_owner(staged, owner)
        try:
            make_way()
            fs.rename(staged, place)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        beside = fs.temp_name(folder)
        try:
            if node.is_link:
                self._link(path, node, beside)
            else:
                fs.set_mode(staged, 0o600)
                fs.copy_file(staged, beside, folder, node.permissions, label="copied files")
            fs.give_to_owner(beside, owner)
            make_way()
            fs.rename(beside, place)
        finally:
            fs.unlink(beside)

    def discard(self) -> None:
        if self._folder:
            fs.remove_tree(self._folder)


def _sync_and_close(fds: list[int]) -> None:
    fs.sync_all(fds, "staged files")
    while fds:
        os.close(fds.pop())
