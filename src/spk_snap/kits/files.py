"""Reading one state of a project by the paths that the user sees. Its files may be damaged or anyone's."""

import json
import os
import posixpath
from abc import ABC, abstractmethod
from fnmatch import fnmatchcase
from typing import Any

from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView, parents
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode
from spk_snap.core.worktree.coverage import Coverage, shown

_MAX_SIZE = 8 << 20
_MOST_LINKS = 8


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def first_text(*values: object) -> str:
    return next((value for value in values if isinstance(value, str) and value), "")


class Files(ABC):
    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def names(self, folder: str) -> list[str]: ...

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
    def __init__(self, view: TreeView, cover: Coverage) -> None:
        self.view = view
        self.cover = cover

    def get(self, path: str) -> Node | None:
        return self.view.get(self.cover.behind_links(path))

    def read(self, path: str) -> bytes | None:
        node = self.get(path)
        usable = node and node.is_file and node.size <= _MAX_SIZE
        return nodes.read(self.view.objects, node) if node and usable else None

    def names(self, folder: str) -> list[str]:
        names = map(os.fsdecode, self.view.entries(self.cover.behind_links(folder)))
        return sorted({shown(name).partition("/")[0] for name in names})

    def resolved(self, path: str) -> str:
        """Where the links inside the tree take one of its paths."""
        for _ in range(_MOST_LINKS):
            steps = reversed([path, *parents(path)])
            links = ((step, node) for step in steps if (node := self.view.get(step)) and node.is_link)
            if not (found := next(links, None)):
                break
            step, link = found
            target = posixpath.join(posixpath.dirname(step), os.fsdecode(link.ref))
            path = posixpath.normpath(target) + path[len(step) :]
        return path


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
