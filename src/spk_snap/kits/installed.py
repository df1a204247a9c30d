"""All the kits in one state of a project, and which of them answers for each path."""

import os
import posixpath
from collections.abc import Collection, Sequence

from spk_snap.core.store.trees import TreeView, below, parents
from spk_snap.core.worktree.coverage import Coverage, ShownPath, shown
from spk_snap.kits.files import TreeFiles
from spk_snap.kits.installation import Installation, Origin
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import Kit, all_kits, spec_kit
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.installation import SpecKit
from spk_snap.kits.speckit.installer import SpecKitInstaller
from spk_snap.kits.targets import arguments_for_a_copy


class Installed:
    """Spec Kit answers for the paths that no other kit ships."""

    def __init__(self, view: TreeView, cover: Coverage) -> None:
        self.files = files = TreeFiles(view, cover)
        self.spec_kit = SpecKit(spec_kit(), files)
        self._others = [
            Installation(kit, files)
            for kit in all_kits()
            if kit is not self.spec_kit.kit
            and (kit.ships or kit.skill_lock)
            and any(map(files.get, kit.present))
        ]
        self._listed = {name for each in (self.spec_kit, *self._others) for name in each.listed}
        self._listed_folders = set(map(posixpath.dirname, self._listed))
        self._origins: dict[str, Origin] = {}
        self._links = self._links_on_the_way()
        self._targets = {target: link for link, target in self._links.items()}

    def _links_on_the_way(self) -> dict[str, str]:
        """Shipped files may lie behind a link inside the project, and so go by another path in a tree."""
        view, links = self.files.view, dict[str, str]()
        folders = {each.partition("*")[0].rpartition("/")[0] for each in layouts.all_patterns()}
        for step in sorted({step for name in (*self._listed, *folders) for step in (name, *parents(name))}):
            place = _translated(step, links)
            node = view.get(place)
            if node and node.is_link:
                target = posixpath.normpath(posixpath.join(posixpath.dirname(place), os.fsdecode(node.ref)))
                if not target.startswith(("/", "../")) and target not in (".", "..") and view.get(target):
                    links[step] = target
        return links

    def of(self, kit: Kit) -> Installation:
        return next((each for each in self._others if each.kit is kit), None) or Installation(kit, self.files)

    def origin(self, path: str) -> Origin:
        if path not in self._origins:
            self._origins[path] = self._origin(path)
        return self._origins[path]

    def _origin(self, path: str) -> Origin:
        name = shown(path)
        if name not in self._listed and not layouts.owners(name):
            name = ShownPath(_translated(name, self._targets))
        return Origin(next((each for each in self._others if each.ships(name)), self.spec_kit), name)

    def tree_path(self, name: str) -> str:
        return self.files.cover.behind_links(_translated(name, self._links))

    def listed_paths(self) -> set[str]:
        """The tree's paths of the files in manifests, whether or not they are there."""
        return set(map(self.tree_path, self._listed))

    def lists_its_folder(self, path: str) -> bool:
        """Whether a manifest has the files beside this one, and so would have it too if it were shipped."""
        return posixpath.dirname(shown(path)) in self._listed_folders

    def is_another_kits(self, path: str) -> bool:
        """Whether a kit other than Spec Kit may have written this path."""
        return any(
            each.ships(shown(path))
            or any(below(shown(path), top) for top in (*each.kit.present, *each.kit.merge))
            for each in self._others
        )


def installer_of(
    command: Sequence[str], before: Installed, after: Installed, written: Collection[str]
) -> Installer | None:
    """The installer that `command` was, or ran. `written` are the paths that it wrote, changed or not."""
    if (found := SpecKitInstaller(before.spec_kit, after.spec_kit, written, command)).has_run():
        return found
    kits = [kit for kit in all_kits() if kit.is_run_by(command)]
    # Two kits may share a program, as BMAD 4 and 6 do.
    kit = max(kits, key=lambda kit: any(map(after.files.get, kit.present)), default=None)
    if kit is None:
        return None
    return Installer(before.of(kit), after.of(kit), written, arguments_for_a_copy(kit, command))


def _translated(path: str, prefixes: dict[str, str]) -> str:
    start = max((each for each in prefixes if below(path, each)), key=len, default=None)
    return path if start is None else prefixes[start] + path[len(start) :]
