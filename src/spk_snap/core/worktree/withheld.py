"""What is never saved, restored or read out, whatever a record says: logins, transcripts and caches."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore


class Ban(Struct, frozen=True):
    """Patterns for paths below a folder. In them, `*` stays within one name."""

    place: str
    patterns: Sequence[str]
    exceptions: Sequence[str] = ()
    #: With this, it holds only for those saved versions of a file for whose bytes this says yes.
    only_if: Callable[[bytes], bool] | None = None


class Withheld:
    """Bans by the paths of their folders in a tree. Case is ignored, as some file systems ignore it."""

    def __init__(self, bans: Iterable[tuple[str, Ban]]) -> None:
        self._bans = [(f"{path.lower()}/" if path else "", ban) for path, ban in bans]
        self._folders = tuple(folder for folder, _ in self._bans)

    def __repr__(self) -> str:
        """All that `has` depends on."""
        return repr([(top, ban.patterns, ban.exceptions) for top, ban in self._bans if not ban.only_if])

    def _rests(self, path: str) -> Iterable[tuple[list[str], Ban]]:
        path = path.lower()
        if not path.startswith(self._folders):
            return ()
        return [(path[len(top) :].split("/"), ban) for top, ban in self._bans if path.startswith(top)]

    def _bans_on(self, path: str) -> list[Ban]:
        return [
            ban
            for names, ban in self._rests(path)
            if _lies_in(names, ban.patterns) and not _lies_in(names, ban.exceptions)
        ]

    def has(self, path: str) -> bool:
        """Whether the path, or a folder above it, is banned whatever it holds."""
        is_near = path.lower().startswith(self._folders)
        return is_near and any(ban.only_if is None for ban in self._bans_on(path))

    def _has_version(self, objects: ObjectStore, path: str, node: Node) -> bool:
        return any(
            ban.only_if is None or (node.is_file and ban.only_if(nodes.read(objects, node)))
            for ban in self._bans_on(path)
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
            if not self._has_version(objects, path := trees.join(folder, name), entry)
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
