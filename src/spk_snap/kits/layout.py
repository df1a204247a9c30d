"""One state of a project, by the paths that the user sees: its files, and the kit that answers for each."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView, below, parents
from spk_snap.core.system import git
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.kits.calls import Calls, Text, stem
from spk_snap.kits.files import ITSELF, FolderFiles, TreeFiles, link_target
from spk_snap.kits.installation import Installation, Origin
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import Kit, all_kits, is_bookkeeping, spec_kit
from spk_snap.kits.manifests import Addon
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.installation import SpecKit
from spk_snap.kits.speckit.installer import SpecKitInstaller
from spk_snap.kits.speckit.inventory import AgentInUse
from spk_snap.kits.targets import arguments_for_a_copy


class Layout(TreeFiles):
    """Spec Kit answers for the paths that no other kit ships."""

    def __init__(self, view: TreeView, cover: Coverage) -> None:
        super().__init__(view, cover)
        self.spec_kit = SpecKit(spec_kit(), self)
        self._others = [
            Installation(kit, self)
            for kit in all_kits()
            if kit is not self.spec_kit.kit
            and (kit.ships or kit.skill_locks)
            and any(map(self.get, kit.present))
        ]
        self._listed = {name for each in (self.spec_kit, *self._others) for name in each.listed}
        self._listed_folders = set(map(posixpath.dirname, self._listed))
        self._origins: dict[str, Origin] = {}
        self._links = self._links_on_the_way()
        self._targets = {target: link for link, target in self._links.items()}

    def _links_on_the_way(self) -> dict[str, str]:
        """Shipped files may lie behind a link inside the project, and so at another path than the kit's."""
        links = dict[str, str]()
        folders = {each.partition("*")[0].rpartition("/")[0] for each in layouts.all_patterns()}
        for step in sorted({step for name in (*self._listed, *folders) for step in (name, *parents(name))}):
            place = _translated(step, links)
            node = self.view.get(place)
            if node and node.is_link:
                target = link_target(place, node)
                is_inside = not target.startswith(("/", "../")) and target not in (".", "..")
                if is_inside and self.view.get(target):
                    links[step] = target
        return links

    def changed(self, changes: Mapping[str, Node | None], like: Node | None = None) -> "Layout":
        """This state with some paths set or removed. A folder that must be made has its mode in `like`."""
        tree = trees.edit(self.objects, self.tree, self.by_tree_path(changes), like or self.tree)
        return Layout(TreeView(self.objects, tree), self.cover)

    @property
    def agents(self) -> dict[str, AgentInUse]:
        return self.spec_kit.agents

    def agent_of(self, path: str) -> str | None:
        """The agent in use whose layout this path is in."""
        pattern = layouts.pattern_of(self.origin(path).name)
        return next((key for key, agent in self.agents.items() if pattern in agent.patterns), None)

    @property
    def addons(self) -> list[Addon]:
        return self.spec_kit.addons

    @cached_property
    def calls(self) -> Calls[Text]:
        return self.calls_among(self.nodes)

    def calls_among(self, paths: Iterable[str]) -> Calls[Text]:
        """The index of those that are merged. Specs and a kit's records call nothing."""
        merged = (path for path in paths if self.policy(path) == "merge" and not is_bookkeeping(path))
        return Calls(Text(self, path, self.origin(path)) for path in merged if self.file(path))

    def calls_outside(self, paths: Iterable[str]) -> Calls[Text] | None:
        """The index of the unprotected files that may call one of `paths`, such as a Makefile.

        None if git fails: then nobody knows, and the files must count as called.
        """
        names = {name + "." for path in paths for name in (stem(path), stem(path).replace("-", "_"))}
        found = git.files_with(self.root, sorted(names)) if names else []
        if found is None:
            return None
        disk = FolderFiles(self.root)
        # Prose out there only tells of the file.
        programs = (path for path in found if not (path.endswith((".md", ".txt")) or self.covers(path)))
        return Calls(Text(disk, path, self.origin(path)) for path in programs)

    def of(self, kit: Kit) -> Installation:
        return next((each for each in self._others if each.kit is kit), None) or Installation(kit, self)

    def origin(self, path: str) -> Origin:
        if path not in self._origins:
            name: str = shown(path.removeprefix(ITSELF))
            if name not in self._listed and not layouts.owners(name):
                name = _translated(name, self._targets)
            installation = next((each for each in self._others if each.ships(name)), self.spec_kit)
            self._origins[path] = Origin(installation, name)
        return self._origins[path]

    def path_of(self, name: str) -> str:
        """Where the file lies that a kit knows by this name. It is the reverse of `origin(path).name`."""
        return _translated(name, self._links)

    def listed_paths(self) -> set[str]:
        """The files in manifests, whether or not they are there."""
        return set(map(self.path_of, self._listed))

    def lists_its_folder(self, path: str) -> bool:
        """Whether a manifest has the files beside this one, and so would have it too if it were shipped."""
        return posixpath.dirname(path) in self._listed_folders

    def is_another_kits(self, path: str) -> bool:
        """Whether a kit other than Spec Kit may have written this path."""
        return any(
            each.ships(path) or any(below(path, top) for top in (*each.kit.present, *each.kit.merge))
            for each in self._others
        )


def installer_of(
    command: Sequence[str], before: Layout, after: Layout, written: Collection[str]
) -> Installer | None:
    """The installer that `command` was, or ran. `written` are the paths that it wrote, changed or not."""
    if (found := SpecKitInstaller(before.spec_kit, after.spec_kit, written, command)).has_run():
        return found
    kits = [kit for kit in all_kits() if kit.is_run_by(command)]
    # Two kits may share a program, as BMAD 4 and 6 do.
    kit = max(kits, key=lambda kit: any(map(after.get, kit.present)), default=None)
    if kit is None:
        return None
    return Installer(before.of(kit), after.of(kit), written, arguments_for_a_copy(kit, command))


def _translated(path: str, prefixes: dict[str, str]) -> str:
    start = max((each for each in prefixes if below(path, each)), key=len, default=None)
    return path if start is None else prefixes[start] + path[len(start) :]
