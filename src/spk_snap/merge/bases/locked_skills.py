"""A skill as it was installed: the version of its folder whose hash is the one in the lock file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.trees import TreeView
from spk_snap.core.system import git
from spk_snap.kits.layout import Layout
from spk_snap.kits.manifests import LockedSkill, has_skills_digest

_MAX_SIZE = 64 << 20
Folder = dict[str, bytes]


class InstalledSkill(Struct, frozen=True):
    #: By their paths from the root.
    files: Folder
    is_proved: bool


class LockedSkills:
    def __init__(self, layout: Layout, snapshots: Callable[[], list[TreeView]]) -> None:
        self._root, self._view = layout.root, layout.view
        self._snapshots = snapshots
        #: The state that followed: an update may install the same version again.
        self.later: Layout | None = None
        self._found: dict[tuple[LockedSkill, bool], InstalledSkill | None] = {}

    def as_installed(self, skill: LockedSkill, *, search: bool) -> InstalledSkill | None:
        """`search` allows the places that may take seconds."""
        if (skill, search) not in self._found:
            versions = self._versions(skill.folder, search=search)
            proved = next((each for each in versions if has_skills_digest(each, skill)), None)
            files = proved or (self._first_commit(skill) if search and self._is_unprovable(skill) else None)
            self._found[skill, search] = InstalledSkill(files, bool(proved)) if files else None
        return self._found[skill, search]

    def _versions(self, folder: str, *, search: bool) -> Iterator[Folder]:
        yield from _stored([self._view, *([self.later.view] if self.later else [])], folder)
        if search:
            yield from _stored(self._snapshots(), folder)
            yield from (self._at(commit, folder) for commit in git.commits(self._root, folder))

    def _at(self, commit: str, path: str) -> Folder:
        files = git.files_at(self._root, commit, [path], _MAX_SIZE) or {}
        return {name: data for name, (_, data) in files.items()}

    def _is_unprovable(self, skill: LockedSkill) -> bool:
        """Whether even what the update has just installed lacks its hash.

        The hash is of the source, which may have a `metadata.json` or links. Neither is installed as it is.
        """
        if not self.later:
            return False
        path = skill.folder + "/"
        now = self.later.origin(path).installation.skill(path)
        return bool(
            now and not any(has_skills_digest(each, now) for each in _stored([self.later.view], now.folder))
        )

    def _first_commit(self, skill: LockedSkill) -> Folder | None:
        """The folder in the commit that brought its hash into the lock."""
        for commit in reversed(git.commits(self._root, skill.lock)):
            if skill.digest.encode() in self._at(commit, skill.lock).get(skill.lock, b""):
                return self._at(commit, skill.folder)
        return None


def _stored(views: Iterable[TreeView], folder: str) -> Iterator[Folder]:
    seen = set()
    for view in views:
        with suppress(DamagedError):
            top = view.get(folder)
            if top and top.is_folder and top.size <= _MAX_SIZE and top.ref not in seen:
                seen.add(top.ref)
                inside = trees.walk(view.objects, top, folder)
                yield {path: nodes.read(view.objects, node) for path, node in inside if node.is_file}
