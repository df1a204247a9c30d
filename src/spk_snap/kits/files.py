"""Reading one state of a project by the paths that the user sees. Its files may be damaged or anyone's."""

import json
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from typing import Any, TypeVar

from spk_snap.core.results import Policy
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode
from spk_snap.core.worktree.coverage import Coverage, shown

_MAX_SIZE = 8 << 20
_MOST_LINKS = 8
ITSELF = "./"
_T = TypeVar("_T")
#: PyYAML's C loader recurses without a limit, so deep nesting would end the process.
_MOST_BRACKETS = 2000


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def first_text(*values: object) -> str:
    return next((value for value in values if isinstance(value, str) and value), "")


class Files(ABC):
    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def names(self, folder: str) -> list[str]: ...

    @abstractmethod
    def size(self, path: str) -> int | None:
        """That of the file which the path leads to. None if there is none."""

    def resolved(self, path: str) -> str:
        return path

    def text(self, path: str) -> str:
        return decode(self.read(path) or b"")

    def json(self, path: str) -> dict[str, Any]:
        try:
            return table(json.loads(self.text(path)))
        except (ValueError, RecursionError):
            return {}

    def glob(self, pattern: str) -> list[str]:
        """Here `*` stays within one name."""
        found = [""]
        for part in pattern.split("/"):
            found = [
                f"{folder}/{name}".removeprefix("/")
                for folder in found
                for name in self.names(folder)
                if fnmatchcase(name, part)
            ]
        return found


class TreeFiles(Files):
    """A stored tree, in which what lies behind a link out of the project is kept under a name of its own.

    Here it goes by the link's name. The link itself, and whatever took its place, go by `./NAME`.
    """

    def __init__(self, view: TreeView, cover: Coverage) -> None:
        self.view = view
        self.cover = cover
        self.objects = view.objects
        self.tree = view.root
        self.root = cover.root
        self._first_link = cache(self._find_first_link)
        self._found: dict[str, Node | None] = {}
        self._texts: dict[str, str] = {}

    def tree_path(self, path: str) -> str:
        return path.removeprefix(ITSELF) if path.startswith(ITSELF) else self.cover.behind_links(path)

    def shown_path(self, tree_path: str) -> str:
        return shown(tree_path) if self.cover.behind_links(tree_path) == tree_path else ITSELF + tree_path

    def by_tree_path(self, by_path: Mapping[str, _T]) -> dict[str, _T]:
        return {self.tree_path(path): each for path, each in by_path.items()}

    def by_shown_path(self, by_tree_path: Mapping[str, _T]) -> dict[str, _T]:
        return {self.shown_path(path): each for path, each in by_tree_path.items()}

    def policy(self, path: str) -> Policy:
        return self.cover.policy(self.tree_path(path))

    def covers(self, path: str) -> bool:
        return self.cover.covers(self.tree_path(path))

    def get(self, path: str) -> Node | None:
        if path not in self._found:
            self._found[path] = self.view.get(self.tree_path(path))
        return self._found[path]

    def file(self, path: str) -> Node | None:
        node = self.get(path)
        return node if node and node.is_file else None

    def read(self, path: str) -> bytes | None:
        node = self.file(path)
        return nodes.read(self.objects, node) if node and node.size <= _MAX_SIZE else None

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = super().text(path)
        return self._texts[path]

    def size(self, path: str) -> int | None:
        node = self.file(path) or self.file(self.resolved(path))
        return node.size if node else None

    def names(self, folder: str) -> list[str]:
        names = map(os.fsdecode, self.view.entries(self.tree_path(folder)))
        return sorted({shown(name).partition("/")[0] for name in names})

    def walk(self, folder: str = "") -> Iterator[tuple[str, Node]]:
        """Everything below a folder, each folder before its entries."""
        found = trees.walk(self.objects, self.get(folder), self.tree_path(folder))
        return ((self.shown_path(path), node) for path, node in found)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Every file and link."""
        found = {path: node for path, node in self.walk() if not node.is_folder}
        self._found.update(found)
        return found

    def changes_to(self, later: "TreeFiles") -> Iterator[Difference]:
        for step in trees.compare(self.objects, self.tree, later.tree):
            yield Difference(self.shown_path(step.path), step.old, step.new)

    def resolved(self, path: str) -> str:
        """Where the links inside the project take a path."""
        place = self.tree_path(path)
        for _ in range(_MOST_LINKS):
            if not (found := self._first_link(place)):
                break
            place = link_target(*found) + place[len(found[0]) :]
        return self.shown_path(place)

    def _find_first_link(self, place: str) -> tuple[str, Node] | None:
        """The one nearest to the root on the way to a path of the tree."""
        if not place or place.count("/") > trees.MAX_DEPTH:
            return None
        if above := self._first_link(place.rpartition("/")[0]):
            return above
        node = self.view.get(place)
        return (place, node) if node and node.is_link else None


def name_of(path: str) -> str:
    """What the user calls it. A followed link has another path than what lies behind it, but one name."""
    return path.removeprefix(ITSELF)


def link_target(path: str, link: Node) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(link.ref)))


class FolderFiles(Files):
    def __init__(self, root: str) -> None:
        self._root = root

    def read(self, path: str) -> bytes | None:
        try:
            return read_file(os.path.realpath(os.path.join(self._root, path)), _MAX_SIZE)
        except OSError:
            return None

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(os.path.join(self._root, folder)))
        except OSError:
            return []

    def size(self, path: str) -> int | None:
        place = os.path.join(self._root, path)
        return os.path.getsize(place) if os.path.isfile(place) else None


@lru_cache(maxsize=4096)  # Every manifest and front matter of a large project. Callers must not change them.
def parse_yaml(text: str) -> dict[str, Any]:
    """A YAML table. PyYAML is slow to load, so that waits until a text needs it."""
    if not text:
        return {}
    import yaml

    is_shallow = sum(map(text.count, ("[", "{", "- ", "? "))) < _MOST_BRACKETS
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader) if is_shallow else yaml.SafeLoader
    try:
        return table(yaml.load(text, loader))
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}


def dump_yaml(value: dict[str, Any]) -> str:
    """As Spec Kit writes it."""
    import yaml

    return yaml.dump(value, sort_keys=False, allow_unicode=True)
