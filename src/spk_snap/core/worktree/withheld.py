"""What is never saved, restored or read out, whatever a record says: logins, transcripts and caches."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node, ObjectStore


class Ban(NamedTuple):
    """Patterns for paths below a folder. In them, `*` stays within one name."""

    place: str
    patterns: Sequence[str]
    exceptions: Sequence[str] = ()


class Withheld:
    """Bans by the paths of their folders in a tree. Case is ignored, as some file systems ignore it."""

    def __init__(self, bans: Iterable[tuple[str, Ban]]) -> None:
        self.bans = [(f"{path.lower()}/" if path else "", ban) for path, ban in bans]
        self._folders = tuple(folder for folder, _ in self.bans)

    def _rests(self, path: str) -> Iterable[tuple[list[str], Ban]]:
        path = path.lower()
        if not path.startswith(self._folders):
            return ()
        return [(path[len(top) :].split("/"), ban) for top, ban in self.bans if path.startswith(top)]

    def has(self, path: str) -> bool:
        """Whether the path, or a folder above it, is banned."""
        return any(
            _lies_in(names, ban.patterns) and not _lies_in(names, ban.exceptions)
            for names, ban in self._rests(path)
        )

    def may_be_in(self, folder: str) -> bool:
        """Whether something below this folder may be banned."""
        start = f"{folder.lower()}/" if folder else ""
        return any(top.startswith(start) for top in self._folders) or any(
            pattern.count("/") >= len(names) and _agree(names, pattern)
            for names, ban in self._rests(folder)
            for pattern in ban.patterns
        )

    def removed_from(self, objects: ObjectStore, node: Node, folder: str = "") -> Node:
        """It is the same node if there was nothing to remove."""
        if not (node.is_folder and self.may_be_in(folder)):
            return node
        entries = trees.load(objects, node, folder)
        rest = {
            name: self.removed_from(objects, entry, path)
            for name, entry in entries.items()
            if not self.has(path := trees.join(folder, name))
        }
        return node if rest == entries else trees.store(objects, rest, node.permissions)


def _lies_in(names: list[str], patterns: Sequence[str]) -> bool:
    return any(pattern.count("/") < len(names) and _agree(names, pattern) for pattern in patterns)


def _agree(names: list[str], pattern: str) -> bool:
    """As far as both go."""
    return all(
        part in (name, "*") or ("*" in part and fnmatchcase(name, part))
        for name, part in zip(names, pattern.lower().split("/"), strict=False)
    )
