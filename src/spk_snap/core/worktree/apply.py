"""Checking a plan and carrying it out. This is the only code that changes protected files."""

import errno
import os
import stat
import sys
from collections.abc import Collection
from contextlib import suppress

from xxhash import xxh3_128

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter, tracked
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.trees import LITTER, OUTSIDE, Difference, below, parents
from spk_snap.core.system import fs
from spk_snap.core.system.fs import noting_refusal
from spk_snap.core.system.reading import (
    MODE_BITS,
    is_folder,
    is_link,
    is_storable,
    lstat_if_there,
    names_in,
    pieces,
)
from spk_snap.core.system.spelling import Spellings, are_one_name, folded, windows_objection
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import DEFAULT_STORE
from spk_snap.core.worktree.staging import Staging
from spk_snap.core.worktree.statcache import Clock, StatCache

_MODE_NOT_KEPT = "this file system does not keep its mode, {:o}"
IS_A_WORKTREE = "it is a git worktree, which is never changed"


class NotAsScanned(Exception):
    """A path holds something that the store has no copy of. Scan again, and plan from there."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


def holds(place: str, node: Node, info: os.stat_result | None = None) -> bool:
    """Whether the file or link at `place` has the node's content. `info` is its stat, if just taken."""
    info = info or lstat_if_there(place)
    if info is None or stat.S_IFMT(info.st_mode) != stat.S_IFMT(node.mode):
        return False
    if node.is_link:
        return os.readlink(os.fsencode(place)) == node.ref
    if info.st_size != node.size:
        return False
    digest = xxh3_128()
    try:
        for piece in pieces(place):
            digest.update(piece)
    except PermissionError:
        return not node.mode & 0o400
    return digest.digest() == node.ref


def _remove_folder(place: str, aside: str) -> None:
    """Remove a folder that holds only litter, such as the bytecode that Spec Kit copies with scripts."""
    try:
        fs.rmdir(place, aside)
    except OSError:
        if is_link(place) or not os.path.isdir(place) or not os.access(place, os.R_OK):
            raise
        names = os.listdir(place)
        if not names or not (LITTER | {b"__pycache__"}).issuperset(map(os.fsencode, names)):
            raise
        for name in names:
            fs.remove_tree(os.path.join(place, name), aside)
        fs.rmdir(place, aside)


class Apply:
    """`prepare` may fail and has changed nothing. `run` changes the project, then checks the result."""

    def __init__(
        self,
        cover: Coverage,
        objects: ObjectStore,
        plan: list[Difference],
        runtime: str,
        reporter: Reporter,
        cache: StatCache | None = None,
    ) -> None:
        """`cache` learns of the files that are read back, so that the next scan need not read them again."""
        self._cache = cache
        self._cover = cover
        self._objects = objects
        worktrees = worktrees_in(cover, plan)
        self._plan = [step for step in plan if not is_among(step.path, worktrees)]
        self._wanted = {step.path: step.new for step in self._plan}
        self._reporter = reporter
        self._runtime = runtime
        self._staging = Staging(runtime, self._leads_to_folder)
        self._entered: set[str] = set()
        self._modes: dict[str, int] = {}
        self._to_sync: set[str] = set()
        #: What could not be made as planned, and why.
        self.left = dict.fromkeys(worktrees, IS_A_WORKTREE)
        #: What could not be changed at all, and why. The rest of the plan is carried out.
        self.refused = self._staging.refused

    def __enter__(self) -> "Apply":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._set_folder_modes()
        with suppress(OSError):
            self._staging.discard()

    def prepare(self) -> None:
        check_plan(self._cover, self._plan)
        for step in self._plan:
            if step.old_file and not self._is_stored(step.old_file):
                raise NotAsScanned(step.path)
        wanted = {step.path: step.new_file for step in self._plan if step.new_file}
        self._staging.fill(self._objects, wanted, self._reporter)

    def _is_stored(self, node: Node) -> bool:
        try:
            nodes.check_readable(self._objects, node)
        except DamagedError:
            return False
        return True

    def run(self) -> None:
        # Removals come first: on a case-blind file system, a new name may be an old one respelled.
        for step in tracked(self._reporter, "Removing", self._plan[::-1]):
            goes = step.old and (step.new is None or step.old.is_folder != step.new.is_folder)
            if step.old and goes and not self._is_held_up(step.path):
                with noting_refusal(step.path, self.refused):
                    self._remove(step, step.old)
        for step in tracked(self._reporter, "Placing", self._plan):
            if step.new and not self._is_held_up(step.path, by_entries=not step.new.is_folder):
                with noting_refusal(step.path, self.refused):
                    self._create(step, step.new)
        self._check_result()
        self._set_folder_modes()
        fs.sync_paths(sorted(self._to_sync, reverse=True), "project folders")

    def _leads_to_folder(self, link: str, text: str) -> bool:
        """Whether a link will lead to a folder once the plan is carried out."""
        target = os.path.normpath(os.path.join(os.path.dirname(self._cover.place(link)), text))
        planned = self._wanted.get(self._cover.tree_path(target) or "")
        return planned.is_folder if planned else os.path.isdir(target)

    def _is_held_up(self, path: str, *, by_entries: bool = True) -> bool:
        """Whether a change was refused at this path, above it, or (`by_entries`) below it."""
        if not self.refused:
            return False
        return is_among(path, self.refused) or (
            by_entries and any(below(each, path) for each in self.refused)
        )

    def _enter(self, path: str) -> str:
        """Make sure that real, writable folders lead to `path`, and return its place."""
        place = self._cover.place(path)
        folder, slash, _ = path.rpartition("/")
        parent = os.path.dirname(place)
        if path.startswith(OUTSIDE) and not slash:
            if os.path.realpath(parent) != parent:
                raise RefusedError(
                    f"{parent} has become a link, so it is not written to", "Remove that link."
                )
            fs.make_folders(parent)
        elif folder not in self._entered:
            if folder:
                self._enter(folder)
            info = lstat_if_there(parent)
            if info is None or not is_folder(info):
                raise NotAsScanned(folder)
            closed = info.st_mode & 0o700 != 0o700 and not os.access(parent, os.R_OK | os.W_OK | os.X_OK)
            if closed and fs.set_mode(parent, stat.S_IMODE(info.st_mode) | 0o700):
                self._modes.setdefault(parent, stat.S_IMODE(info.st_mode))
            self._entered.add(folder)
        return place

    def _remove(self, step: Difference, old: Node) -> None:
        place = self._enter(step.path)
        self._to_sync.add(os.path.dirname(place))
        if not old.is_folder:
            if (info := lstat_if_there(place)) and not holds(place, old, info):
                raise NotAsScanned(step.path)
            fs.unlink(place, self._runtime)
            return
        try:
            _remove_folder(place, self._runtime)
            self._modes.pop(place, None)
        except FileNotFoundError:
            pass
        except OSError as error:
            if error.errno == errno.ENOTDIR:
                raise NotAsScanned(step.path) from error
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.EBUSY):
                raise
            if step.new:
                self._set_aside(step.path, place)
            else:
                self.left[step.path] = self._why_it_stays(step.path, error)
        self._entered.discard(step.path)

    def _why_it_stays(self, path: str, error: OSError) -> str:
        if error.errno == errno.EBUSY:
            return "the folder stays, because it is in use or a mount point"
        if path in self._cover.on_the_way or any(below(private, path) for private in self._cover.private):
            return ""  # Nobody expects these to go.
        return "the folder stays, because it holds things that are not protected"

    def _set_aside(self, path: str, place: str) -> None:
        name = move_aside(place, os.path.dirname(place))
        self._modes.pop(place, None)
        self.left[path] = f"something unprotected was in the way, and is now {name}"

    def _make_way(self, step: Difference, new: Node, place: str) -> bool:
        """Check that `place` holds nothing unsaved. Returns whether something is still there."""
        info = lstat_if_there(place)
        if info is None:
            return False
        if (new.is_folder and is_folder(info)) or (step.old_file and holds(place, step.old_file, info)):
            return True
        if is_storable(info) and not self._cover.is_excluded(step.path, folder=is_folder(info)):
            raise NotAsScanned(step.path)
        self._set_aside(step.path, place)
        return False

    def _create(self, step: Difference, new: Node) -> None:
        place = self._enter(step.path)
        self._to_sync.add(os.path.dirname(place))
        if not new.is_folder:
            try:
                self._staging.move(step.path, new, place, lambda: self._make_way(step, new, place))
            except OSError as error:
                if not (fs.is_refusal(error) and self._write_in_place(step, new, place)):
                    raise
            return
        if not self._make_way(step, new, place):
            fs.mkdir(place, new.permissions | 0o700)
        self._modes[place] = new.permissions

    def _write_in_place(self, step: Difference, new: Node, place: str) -> bool:
        """Write a file that cannot be replaced, such as a bind mount, unless it has another name too."""
        info, old = lstat_if_there(place), step.old_file
        if not (info and old and old.is_file and new.is_file and info.st_nlink <= 1):
            return False
        if not holds(place, old, info):
            raise NotAsScanned(step.path)
        if old.ref != new.ref:
            fs.overwrite(place, nodes.stream(self._objects, new))
        if old.mode != new.mode:
            fs.set_mode(place, new.permissions)
        return True

    def _set_folder_modes(self) -> None:
        """This comes last, and goes deepest first, so that a read-only folder gets its entries."""
        for place in sorted(self._modes, reverse=True):
            mode = self._modes.pop(place)
            if not fs.set_mode(place, mode) and (os.lstat(place).st_mode ^ mode) & MODE_BITS:
                self.left[self._cover.tree_path(place) or "."] = _MODE_NOT_KEPT.format(mode)
            self._to_sync.add(place)

    def _check_result(self) -> None:
        clock = self._cache.read_clock() if self._cache else Clock()
        listings: dict[str, set[str]] = {}
        gone = {step.path for step in self._plan if step.new is None and step.path not in self.left}
        for step in tracked(self._reporter, "Checking", self._plan):
            if self._is_held_up(step.path):
                continue
            place = self._cover.place(step.path)
            info = lstat_if_there(place)
            if step.path.rpartition("/")[0] in gone:
                right = True  # Its folder is checked, and may be back under another spelling.
            elif step.new is None:
                folder, name = os.path.split(place)
                if info and folder not in listings:  # A stat cannot tell one spelling from another.
                    listings[folder] = set(names_in(folder))
                right = info is None or name not in listings[folder] or step.path in self.left
            elif step.new.is_folder:
                right = info is not None and is_folder(info)
            else:
                right = holds(place, step.new, info)
                if right and info and step.new.is_file:
                    if (info.st_mode ^ step.new.mode) & MODE_BITS:
                        self.left[step.path] = _MODE_NOT_KEPT.format(step.new.permissions)
                    if self._cache:
                        self._cache.remember_file(step.path, clock.stat_hash(info), step.new)
            if not right:
                raise NotAsScanned(step.path)


def is_among(path: str, tops: Collection[str]) -> bool:
    """Whether `path` is one of `tops`, or lies below one."""
    return bool(tops) and any(each in tops for each in (path, *parents(path)))


def move_aside(place: str, folder: str) -> str:
    """Rename what we have no copy of, so that it is not destroyed. Returns its name in `folder`."""
    name = f"{os.path.basename(place)[:60]}.spk-snap-aside-{os.urandom(3).hex()}"
    fs.rename(place, os.path.join(folder, name))
    return name


def worktrees_in(cover: Coverage, plan: list[Difference]) -> list[str]:
    """The linked git worktrees that a plan reaches into.

    A scan leaves worktrees out, but an earlier snapshot may have files at the same paths.
    """
    folders = {step.path.rpartition("/")[0] for step in plan}
    paths = {up for folder in folders for up in (folder, *parents(folder))} | set(_first_arrivals(plan))
    return sorted(path for path in paths if cover.is_under_root(path) and cover.is_worktree(path))


def _first_arrivals(plan: list[Difference]) -> list[str]:
    """The paths at which the plan has no old file, but for those inside a folder that is new itself."""
    new = {step.path for step in plan if step.old is None}
    return [step.path for step in plan if not step.old_file and step.path.rpartition("/")[0] not in new]


def check_plan(cover: Coverage, plan: list[Difference]) -> None:
    check_reach(cover, plan)
    _check_names(cover, plan)


def check_reach(cover: Coverage, plan: list[Difference]) -> None:
    """Refuse a plan that reaches beyond its scope, as only a crafted tree's can."""
    for step in plan:
        node = step.new or step.old
        assert node
        hidden = cover.is_hidden(step.path, folder=node.is_folder)
        if hidden or not (step.path in cover.on_the_way or cover.is_under_root(step.path)):
            message = f"the snapshot holds {shown(step.path)}, which is outside what it protects"
            raise DamagedError(message, "If this store came from someone else, delete that snapshot.")
        if step.new_file and any(below(private, step.path) for private in cover.private):
            message = f"{shown(step.path)} would stop being a folder, but the store is inside it"
            raise RefusedError(message, "Restore the paths below it by name.")
        if step.old and step.old.is_link and _leads_to_store(cover, step.path):
            target = os.path.realpath(cover.place(step.path))
            message = f"{step.path} would stop being a link to {target}, but the store is behind it"
            raise RefusedError(message, "Run this in the folder where that snapshot was made.")


def _check_names(cover: Coverage, plan: list[Difference]) -> None:
    """A snapshot from another system may hold names that this one lacks, or cannot tell apart."""
    hint = Hint("Restore the other paths by name. To get that file: ", ["show", "REF", "PATH"])
    added = [step.path for step in plan if step.old is None and not step.path.startswith(OUTSIDE)]
    going = {step.path for step in plan if step.new is None}
    on_disk = Spellings(cover.root)
    seen: dict[str, str] = {}
    taken = {path for path in _first_arrivals(plan) if os.path.lexists(cover.place(path))}
    for path in added:
        if sys.platform == "win32" and (why := windows_objection(path.rpartition("/")[2])):
            raise RefusedError(f"{path} cannot be made here: {why}", hint)
        there = on_disk.of(path) if path in taken else path
        twins = {seen.setdefault(folded(path), path), there} - going - {path}
        for twin in twins:
            in_one_folder = twin.rpartition("/")[0] == path.rpartition("/")[0]
            if in_one_folder and are_one_name(os.path.dirname(cover.place(path)), twin, path):
                raise RefusedError(f"{twin} and {path} would be one file on this file system", hint)


def _leads_to_store(cover: Coverage, link: str) -> bool:
    """Whether the store is behind this link, as in a git worktree that shares the main one's `.specify`."""
    folder, name = DEFAULT_STORE.split("/")
    return link == folder and os.path.join(os.path.realpath(cover.place(link)), name) in cover.own_folders
