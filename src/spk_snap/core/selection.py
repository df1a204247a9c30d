"""The paths that a caller names."""

import os
from collections.abc import Sequence

from spk_snap.core.errors import UsageError
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import TreeView, below, parents
from spk_snap.core.system.reading import within
from spk_snap.core.system.spelling import Spellings, other_forms
from spk_snap.core.worktree.coverage import Coverage, shown

PathArg = str | os.PathLike[str]
Paths = PathArg | Sequence[PathArg]


class NamedPath:
    """One path, parsed. A relative one starts at the root, which is itself ""."""

    def __init__(self, root: str, path: PathArg) -> None:
        typed = _inside(root, path)
        #: The path as a scan would have it.
        self.name = Spellings(root).of(typed)
        real = os.path.realpath(os.path.join(root, typed))
        linked = [real[len(root) + 1 :].replace(os.sep, "/")] if within(real, root) else []
        #: The path as it was typed, its other spellings on this system, and where links take it.
        self.spellings = list(dict.fromkeys([typed, self.name, *other_forms(typed), *linked]))

    def matches(self, path: str) -> bool:
        """Whether a tree's path is this one, or lies below it."""
        return any(below(shown(path), each) for each in self.spellings)

    def is_looked_at(self, cover: Coverage) -> bool:
        return any(cover.is_under_root(each) or each in cover.on_the_way for each in self.spellings)

    def node_in(self, view: TreeView, cover: Coverage) -> Node | None:
        """What a tree holds here, looking through a link where it holds the target too."""
        found = [node for each in self.spellings if (node := view.get(cover.behind_links(each)))]
        return next((node for node in found if not node.is_link), found[0] if found else None)


class Selection:
    """Any number of paths. With none, it takes in everything."""

    def __init__(self, root: str, paths: Paths = ()) -> None:
        self.paths = [NamedPath(root, path) for path in several(paths)]
        self.names = [path.name for path in self.paths]
        self._above = {up for path in self.paths for each in path.spellings for up in parents(each)}

    def __bool__(self) -> bool:
        return bool(self.paths)

    def matches(self, path: str) -> bool:
        return not self.paths or any(each.matches(path) for each in self.paths)

    def visits(self, folder: str) -> bool:
        """Whether anything in this folder of a tree can match."""
        return self.matches(folder) or shown(folder) in self._above


def several(paths: Paths) -> Sequence[PathArg]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _inside(root: str, path: PathArg) -> str:
    place = os.path.normpath(os.path.join(root, os.fspath(path)))
    if not within(place, root) and "\0" not in place:
        place = os.path.join(os.path.realpath(os.path.dirname(place)), os.path.basename(place))
    if not within(place, root):
        raise UsageError(f"{os.fspath(path)} is outside the project", f"Name a path inside {root}.")
    inside = place[len(root) :].strip(os.sep).replace(os.sep, "/")
    if inside and not is_safe_path(inside):
        raise UsageError(f"{os.fspath(path)} is never protected", "Name a path outside .git.")
    return inside
