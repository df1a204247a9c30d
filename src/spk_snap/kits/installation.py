"""What one kit's own records say about each path, in one state of a project."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from spk_snap.core.store.trees import below
from spk_snap.kits.files import TreeFiles, first_text
from spk_snap.kits.kit import Kit, matches
from spk_snap.kits.manifests import (
    Addon,
    LockedSkill,
    listed_files,
    skill_digests,
    skill_of,
    top_folder,
    versions,
)
from spk_snap.kits.replay import ROOT, Recipe, as_in_files


class Rendering(Struct, frozen=True):
    """What a kit would have made of an add-on's file, at one path."""

    addon: Addon
    #: The add-on's file.
    source: str
    data: bytes


class Installation:
    """A kit's JSON file fills all of this. One that needs more, as Spec Kit does, has a subclass."""

    def __init__(self, kit: Kit, files: TreeFiles) -> None:
        self.kit = kit
        self.files = files
        listed = listed_files(files, kit).items()
        #: A settings file's hash may be of the user's text too, so it is kept apart.
        self.listed_settings = {path: each for path, each in listed if path in kit.settings}
        self.listed = {
            path: each for path, each in listed if path not in kit.settings and self._is_hashed(path)
        }
        #: Those with longer keys first, since one key may begin with another.
        self.addons: list[Addon] = []
        self._stamps = versions(files, kit.version) if kit.version else {}
        self._skills = {lock.file: skill_digests(files, lock) for lock in kit.skill_locks}

    def _is_hashed(self, path: str) -> bool:
        """A manifest's hash of a link is that of a file elsewhere."""
        node = self.files.get(path)
        return not (node and node.is_link)

    def skill(self, path: str) -> LockedSkill | None:
        return next(filter(None, (skill_of(path, known, lock) for lock, known in self._skills.items())), None)

    def ships(self, path: str) -> bool:
        return path in self.listed or matches(path, self.kit.ships) or bool(self.skill(path))

    def release(self, path: str) -> str:
        """The release that last wrote this part of the project."""
        if skill := self.skill(path):
            return skill.digest[:12]
        own = self.listed[path].release if path in self.listed else ""
        return first_text(own, self._stamps.get(top_folder(path)), *self._stamps.values())

    def version(self, release: str) -> str:
        """How a recorded base names this release."""
        return release and f"{self.kit.name} {release}"

    def addon(self, path: str) -> Addon | None:
        """The add-on that this file belongs to, or was made from."""
        return None

    def has_registered(self, path: str) -> bool:
        """Whether the kit's records say that it wrote a file at this path."""
        return path in self.listed or path in self.listed_settings

    def recipe(self, release: str, arguments: tuple[str, ...] = ()) -> Recipe | None:
        """How to make a release install this project again. The user's own `arguments` are tried first."""
        if not (how := self.kit.replay):
            return None
        name, files = self.kit.name, self.files
        recipe = Recipe(name, release, (tuple(how.install),), is_exact=False) if how.install else None
        if release in how.unstamped:
            return recipe
        seed = {
            path: data.replace(as_in_files(files.cover.root), ROOT) if pattern in how.reads else b""
            for pattern in (*how.looks_for, *how.reads)
            for path in files.glob(pattern)
            if (data := files.read(path)) is not None
        }
        for upgrade in dict.fromkeys(filter(None, (tuple(how.upgrade), arguments))):
            recipe = Recipe(name, release, (upgrade,), seed, otherwise=recipe)
        return recipe

    def role(self, path: str) -> str | None:
        """The command that this file is, whatever the agent and the layout."""
        return None

    def generated(self, path: str) -> bytes | None:
        """The base of a file that the kit makes anew for each project."""
        return None

    def sources_of(self, path: str) -> list[str]:
        """The add-ons' files that this one may have been rendered from."""
        return []

    def renderings(self, path: str, data: bytes, instead: Mapping[str, bytes | None]) -> list[Rendering]:
        """The base of the file `data`, by each of those sources. `instead` has the text of some of them."""
        return []


class Origin(Struct, frozen=True, dict=True):
    """One path, with the kit that answers for it."""

    installation: Installation
    #: The path by which the kit knows it.
    name: str

    @cached_property
    def ships(self) -> bool:
        """Whether the path looks like one that the kit's installer writes."""
        return self.installation.ships(self.name)

    @property
    def role(self) -> str | None:
        """The command that it is, whatever the agent and the layout."""
        return self.installation.role(self.name)

    @cached_property
    def digest(self) -> str | None:
        if listed := self.installation.listed.get(self.name):
            return listed.digest
        addon = self.addon if self.name.endswith(".yml") else None  # Only its manifest has a hash.
        return addon.digest if addon and addon.digest and addon.manifest == self.name else None

    @cached_property
    def release(self) -> str:
        return self.installation.release(self.name)

    @cached_property
    def addon(self) -> Addon | None:
        return self.installation.addon(self.name)

    @cached_property
    def version(self) -> str:
        """The version of whatever ships the path, as a recorded base names it. Empty when none is known."""
        addon = self.addon
        own = f"{addon.key} {addon.version}" if addon else ""
        if addon and below(self.name, addon.folder):
            return own
        return f"{self.installation.version(self.release)} {own}".strip() if self.ships else ""
