"""Writing every new file out, whole and durable, before the project changes at all."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from spk_snap.core.errors import DamagedError, StorageError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter, human_size, some, tracked
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.system import fs
from spk_snap.core.system.fs import noting_refusal
from spk_snap.core.system.reading import free_space
from spk_snap.core.worktree.coverage import shown

_SYNCED_AT_ONCE = 2000


class Staging:
    """The files wait in a temp folder in the store, where no agent looks."""

    def __init__(self, runtime: str, leads_to_folder: Callable[[str, str], bool]) -> None:
        """`leads_to_folder` takes a link's path and text."""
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
            raise StorageError(
                message, Hint("Free some space (", ["gc"], " may help), then run the command again.")
            )
        self._folder = fs.temp_name(self._runtime)
        fs.mkdir(self._folder, 0o700)
        try:
            with fs.naming(self._runtime):
                self._write(objects, wanted, total, reporter)
        finally:
            reporter.progress("Writing", total, total)
        # By now most are on the disk, so these syncs have little to wait for.
        places = list(self._staged.values())
        for start in tracked(reporter, "Syncing", range(0, len(places), _SYNCED_AT_ONCE)):
            fs.sync_paths(places[start : start + _SYNCED_AT_ONCE], "staged files")

    def _write(self, objects: ObjectStore, wanted: dict[str, Node], total: int, reporter: Reporter) -> None:
        done = 0
        for path, node in wanted.items():
            place = self._staged[path] = f"{self._folder}{os.sep}{len(self._staged)}"
            if node.is_link:
                with noting_refusal(path, self.refused):
                    self._link(path, node, place)
                continue
            fd = fs.create(place, node.permissions | 0o600)
            try:
                for piece in nodes.stream(objects, node):
                    fs.write(fd, piece)
                    reporter.progress("Writing", done, total)
                    done += len(piece)
                if os.fstat(fd).st_mode != node.mode:
                    fs.set_mode(place, node.permissions)
                fs.start_sync(fd)
            except DamagedError as error:
                raise DamagedError(f"cannot bring back {shown(path)}: {error.message}", error.hint) from error
            finally:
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


def rollback_limits(objects: ObjectStore, before: Node, runtime: str) -> Iterator[str]:
    """What a rollback could not bring back on this file system, in words. Files are staged in `runtime`.

    Making, syncing and renaming a file need no trial: the journal is written that way.
    """
    if before.size > (free := free_space(runtime)):
        yield f"only {human_size(free)} is free, and a rollback may have to write {human_size(before.size)}"
    if _has_fixed_modes(runtime):
        yield "this file system refuses chmod, so a rollback brings back contents, but perhaps not modes"
    why = _why_no_links(runtime)
    if why and (links := [path for path, node in trees.walk(objects, before) if node.is_link]):
        yield f"links cannot be made here ({why}), so these would not return: {some([*map(shown, links)])}"


def _has_fixed_modes(folder: str) -> bool:
    """Whether chmod is refused. Where all files show one mode, as on WSL's drives, there is none to lose."""
    mode = os.stat(folder).st_mode & 0o7777
    return not mode & 0o077 and not fs.set_mode(folder, mode)


def _why_no_links(folder: str) -> str | None:
    trial = fs.temp_name(folder)
    refused: dict[str, str] = {}
    with noting_refusal(trial, refused):
        fs.symlink("nowhere", trial)
    with suppress(OSError):  # The next writer sweeps what stays.
        fs.unlink(trial)
    return refused.get(trial)
