"""The open conflicts of a state: the one way to read them, and the one way to write them.

A conflict is a file in the tree, so that it travels with git. The ledger has those that must not, or cannot.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError, NotFoundError, UsageError
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.reporter import quote, some
from spk_snap.core.results import Conflict
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import NamedPath, PathArg
from spk_snap.core.store import ledger, nodes, trees
from spk_snap.core.store.ledger import Base, Ledger, OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import State, is_safe_path
from spk_snap.core.store.trees import OUTSIDE, TreeView
from spk_snap.core.system.reading import is_link, names_in, read_file
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.kits.kit import is_bookkeeping, listed_kind
from spk_snap.merge.conflicts.file_names import FOLDER, SUFFIX, conflict_file, file_name

_MAX_FILE = 16 << 20


class OpenConflicts:
    """`open` has them by their tree paths. Their versions can be read from `objects`."""

    def __init__(self, objects: ObjectStore, ledger_id: bytes) -> None:
        self.objects = objects
        found = ledger.load(objects, ledger_id).conflicts
        self.in_ledger = {path: conflict for path, conflict in found.items() if is_safe_path(shown(path))}
        self.open = dict(self.in_ledger)
        #: The paths whose conflicts are files.
        self.in_files: set[str] = set()
        #: Why each conflict file that cannot be read cannot, by its path.
        self.damaged: dict[str, DamagedError] = {}

    @staticmethod
    def now(workspace: Workspace) -> "OpenConflicts":
        """Those of the project as it is. Nothing is written, and as a rule nothing else is scanned."""
        objects = workspace.in_memory
        self = OpenConflicts(objects, workspace.store.current_ledger())
        folder = os.path.join(workspace.root, FOLDER)
        # What links lead to is protected too, but only a scan finds those.
        near = cache(lambda: current_cover(workspace))
        whole = cache(lambda: workspace.look(near(), new=True).cover)
        for name in [] if is_link(folder) else sorted(names_in(folder)):
            read = partial(read_file, os.path.join(folder, name), _MAX_FILE)
            self._add(name, read, lambda path: _may_conflict(near(), path) or _may_conflict(whole(), path))
        return self

    def _add(self, name: str, read: Callable[[], bytes], allowed: Callable[[str], bool]) -> None:
        if name.startswith(".") or not name.endswith(SUFFIX):
            return
        from spk_snap.merge.conflicts.file_format import NewerFormat, parse  # Few projects have one.

        file = f"{FOLDER}/{name}"
        hint = (
            f"Take it from git again (git checkout HEAD -- {quote(file)}), or delete it to drop the conflict."
        )
        try:
            path, conflict = parse(self.objects, read())
            if not is_safe_path(path) or not allowed(path):
                raise ValueError(f"it names {path[:200]}, which is not a protected file that upgrades merge")
            if name != file_name(path):
                hint = f"Rename it to {file_name(path)}, or delete it if it is a copy."
                raise ValueError(f"its name is not that of a conflict in {path}")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            hint = "Upgrade spk-snap." if isinstance(error, NewerFormat) else hint
            self.damaged[file] = DamagedError(f"the conflict file {file} cannot be used: {cause}", hint)
        else:
            self.open[path] = conflict
            self.in_files.add(path)

    def check(self, path: str | None = None) -> None:
        """Raise if the conflict file of `path` is damaged; with no path, if any is."""
        for file, error in self.damaged.items():
            if path is None or file == conflict_file(shown(path)):
                raise error

    def select(self, root: str, paths: Sequence[PathArg]) -> list[str]:
        """Those at or below `paths`, of which each must have one. With no paths, all."""
        if not paths:
            self.check()
            return sorted(self.open)
        chosen: set[str] = set()
        for path in paths:
            is_named = NamedPath(root, path).matches
            here = {key for key in self.open if is_named(key)}
            here = here or {key for key in self.in_files if is_named(conflict_file(key))}
            if not here:
                self.check()
                hint = (
                    f"These have one: {some(self.waiting())}" if self.open else "There are none to resolve."
                )
                raise NotFoundError(f"{NamedPath(root, path).name or 'the project'} has no conflict", hint)
            chosen |= here
        return sorted(chosen)

    def only(self, root: str, path: PathArg) -> str:
        keys = self.select(root, [path])
        if len(keys) > 1:
            raise UsageError(
                "that choice is for one file", f"Name one of: {some([shown(key) for key in keys])}"
            )
        return keys[0]

    def file_of(self, path: str) -> str | None:
        return conflict_file(path) if path in self.in_files else None

    def view(self, workspace: Workspace, path: str, *, brief: bool = False) -> Conflict:
        """One of them, as it stands in the project now."""
        from spk_snap.merge.conflicts.view import as_it_stands, in_brief  # This loads the merge.

        view = as_it_stands(workspace, self.objects, shown(path), self.open[path])
        view = replace(view, file=self.file_of(path))
        return in_brief(workspace.root, view) if brief else view

    def waiting(self) -> list[str]:
        """All that needs attention, as the user knows it. A damaged file stands for its conflict."""
        return sorted([*map(shown, self.open), *self.damaged])


class StateConflicts(OpenConflicts):
    """Those of a stored state, which was scanned with `cover`. `objects` must keep what it is given."""

    def __init__(self, workspace: Workspace, objects: ObjectStore, cover: Coverage, state: State) -> None:
        super().__init__(objects, state.ledger)
        self._root = workspace.root
        self._cover = cover
        self._view = TreeView(objects, state.tree)
        self._folder = cover.behind_links(FOLDER)
        for name, node in self._view.entries(self._folder).items():
            self._add(os.fsdecode(name), partial(self._read, node), partial(_may_conflict, cover))

    def _read(self, node: Node) -> bytes:
        if not node.is_file or node.size > _MAX_FILE:
            raise ValueError("it is too large" if node.is_file else "it is not a regular file")
        return nodes.read(self.objects, node)

    def _place(self, path: str) -> str:
        return f"{self._folder}/{file_name(shown(path))}"

    def write(self, tree: Node, bases: dict[str, Base], conflicts: Mapping[str, OpenConflict]) -> State:
        """The state that has the files of `tree`, these bases, and just these conflicts open.

        A conflict that is as it was stays where it was. One whose file a command harmed gets that back.
        """
        view, in_ledger = TreeView(self.objects, tree), dict[str, OpenConflict]()
        edits: dict[str, Node | None] = {self._place(path): None for path in self.in_files}
        for place in map(self._cover.behind_links, self.damaged):
            if view.get(place) is None and (node := self._view.file(place)):
                edits[place] = node
        changed = {
            path: each
            for path, each in conflicts.items()
            if not _is_same(self.objects, each, self.open.get(path))
        }
        for path in conflicts.keys() - changed.keys():
            if path in self.in_files:
                edits[self._place(path)] = self._view.get(self._place(path))
            if path in self.in_ledger:
                in_ledger[path] = self.in_ledger[path]
        private = self._private(list(changed)) if self._has_room(view) else changed.keys()
        for path, conflict in changed.items():
            self.check(path)
            if path not in private and (node := self._as_file(path, conflict)):
                edits[self._place(path)] = node
            else:
                in_ledger[path] = conflict
        if edits and not any(edits.values()) and self._has_room(view):
            edits[self._folder] = None
        return State(
            trees.edit(self.objects, tree, edits, self._view.root),
            ledger.store(self.objects, Ledger(bases, in_ledger)),
        )

    def _has_room(self, view: TreeView) -> bool:
        way = (view.get(step) for step in (self._folder, *trees.parents(self._folder)))
        return all(node is None or node.is_folder for node in way)

    def _private(self, paths: list[str]) -> set[str]:
        """Those that git ignores or encrypts. Their text must not be copied to a file that is committed."""
        from spk_snap.core.system import git  # `status` does without it.

        inside = [path for path in paths if not path.startswith(OUTSIDE)]
        ignored = git.ignored(self._root, inside) if inside else set()
        if ignored is None:  # There may be a repository tomorrow.
            ignored = {path for path in inside if listed_kind(path) == "settings"}
        encrypted = git.filtered(self._root, inside) if inside else set()
        return set(paths).difference(inside) | ignored | encrypted

    def _as_file(self, path: str, conflict: OpenConflict) -> Node | None:
        from spk_snap.merge.conflicts.file_format import render
        from spk_snap.merge.conflicts.view import describe

        versions = filter(None, (conflict.base, conflict.ours, conflict.theirs, conflict.live))
        readable_back = self._cover.covers(self._place(path)) and _may_conflict(self._cover, path)
        if not readable_back or not all(node.is_file for node in versions):
            return None
        view = describe(self.objects, path, conflict)
        if view.binary or len(data := render(self.objects, conflict, view)) > _MAX_FILE:
            return None
        # No more readable than the file whose text it holds.
        return nodes.store_bytes(self.objects, data, 0o600 | conflict.ours.permissions & 0o044)


def filed_conflicts(
    workspace: Workspace, objects: ObjectStore, cover: Coverage, *states: State
) -> dict[str, str]:
    """For each conflict file in these states that can be read, the path that it is about."""
    found: dict[str, str] = {}
    for state in states:
        with suppress(DamagedError):
            paths = StateConflicts(workspace, MemoryObjects(objects), cover, State(state.tree)).in_files
            found |= {cover.behind_links(conflict_file(path)): path for path in paths}
    return found


def _may_conflict(cover: Coverage, path: str) -> bool:
    return (
        cover.covers(path)
        and cover.policy(path) == "merge"
        and not is_bookkeeping(path)
        and not trees.below(path.lower(), FOLDER)
    )


def _is_same(objects: ObjectStore, new: OpenConflict, old: OpenConflict | None) -> bool:
    """Merging it again to the same end must change no byte, whatever a checkout's endings and modes."""

    if old is None or new is old:
        return new is old
    from spk_snap.merge.apply import Merger  # `status` does without the merge.

    def alike(a: Node | None, b: Node | None) -> bool:
        return Merger(objects).same_text(a, b) if a and b else a is b

    versions = ((new.base, old.base), (new.ours, old.ours), (new.theirs, old.theirs), (new.live, old.live))
    return new.code == old.code and all(alike(a, b) for a, b in versions)
