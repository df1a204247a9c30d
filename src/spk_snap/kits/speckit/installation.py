"""Spec Kit in one state of a project: its agents' layouts, and what it renders from add-ons."""

import re
import shlex
from collections.abc import Mapping
from functools import cached_property

from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import parents
from spk_snap.kits.files import TreeFiles, first_text, table
from spk_snap.kits.installation import Installation, Rendering
from spk_snap.kits.kit import Kit
from spk_snap.kits.manifests import Addon
from spk_snap.kits.replay import Recipe
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST, WORKFLOWS, Bookkeeping, workflow_file
from spk_snap.kits.speckit.hook_list import as_generated
from spk_snap.kits.speckit.inventory import AgentInUse, inventory
from spk_snap.kits.speckit.matching import Matcher
from spk_snap.kits.speckit.rendered import Sources

INIT = ("init", "--here", "--force", "--ignore-agent-tools", "--integration")
_COMMAND_NAME = re.compile(r"/speckit[^/]*")
_SEPARATOR = re.compile(r"[.-]")


class SpecKit(Installation):
    def __init__(self, kit: Kit, files: TreeFiles) -> None:
        super().__init__(kit, files)
        self.bookkeeping = records = Bookkeeping(files)
        addons = (*records.extensions.values(), *records.presets.values())
        self.addons = sorted(addons, key=lambda addon: -len(addon.key))

    def _is_hashed(self, path: str) -> bool:
        """Spec Kit writes through links, so its hash of a link is that of the shipped text."""
        return True

    def ships(self, path: str) -> bool:
        return ("speckit" in path and bool(layouts.command_name(path))) or super().ships(path)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self)

    @cached_property
    def _release_of_agent(self) -> dict[str, str]:
        return {key: each.release for path, each in self.listed.items() for key in layouts.owners(path)}

    def release(self, path: str) -> str:
        owners = () if path in self.listed else layouts.owners(path)
        return first_text(*map(self._release_of_agent.get, owners)) or super().release(path)

    def version(self, release: str) -> str:
        return release

    def addon(self, path: str) -> Addon | None:
        if path in self.listed:
            return None
        signs = [path, *parents(path)]
        for name in _COMMAND_NAME.findall(path):
            signs += (name[: mark.end()] for mark in _SEPARATOR.finditer(name))
        places = [self._addon_signs[sign] for sign in signs if sign in self._addon_signs]
        return self.addons[min(places)] if places else None

    @cached_property
    def _addon_signs(self) -> dict[str, int]:
        """The place in `addons` of each one, by its folder and by how the names of its commands start."""
        found: dict[str, int] = {}
        for at, each in enumerate(self.addons):
            for sign in (each.folder, f"/speckit-{each.key}-", f"/speckit.{each.key}."):
                found.setdefault(sign, at)
        return found

    def has_registered(self, path: str) -> bool:
        """The registries name each workflow, and the commands that each agent got from an add-on."""
        if super().has_registered(path):
            return True
        if not (role := self.role(path)):
            return path in map(workflow_file, table(self.files.json(WORKFLOWS).get("workflows")))
        keys = [key for key, agent in self.agents.items() if layouts.pattern_of(path) in agent.patterns]
        lists = (addon.agents.get(key) for addon in self.addons if addon.enabled for key in keys)
        return any(
            role == layouts.role_of(str(name)) for each in lists if isinstance(each, list) for name in each
        )

    def recipe(self, release: str, arguments: tuple[str, ...] = ()) -> Recipe | None:
        records = self.bookkeeping
        if not records.default:
            return None
        first, *others = dict.fromkeys([records.default, *records.agents])
        steps = [(*INIT, first, *self._options(first))]
        steps += [("extension", "add", key) for key, each in records.extensions.items() if each.is_bundled]
        steps += [("integration", "install", key, "--force", *self._options(key)) for key in others]
        return Recipe(self.kit.name, release, tuple(steps))

    def _options(self, agent: str) -> list[str]:
        options = ["--script", self.bookkeeping.script(agent) or "sh"]
        given = self.bookkeeping.integration_options(agent)
        try:
            values = [word.rpartition("=")[2].removeprefix("./").rstrip("/") for word in shlex.split(given)]
        except ValueError:
            return options
        # The options come from the project, and may name a folder: it must be below the scratch one.
        if values and all(is_safe_path(value) and value[0] != "~" for value in values):
            options.append(f"--integration-options={given}")
        return options

    def role(self, path: str) -> str | None:
        return layouts.command_name(path)

    @cached_property
    def agents(self) -> dict[str, AgentInUse]:
        """Those that have commands here, but not a retired one whose successor has taken over."""
        found = {key: each for key, each in inventory(self.files, self.bookkeeping).items() if each.patterns}
        return {
            key: each for key, each in found.items() if each.is_listed or each.facts.successor not in found
        }

    def is_left_over(self, path: str) -> bool:
        """Whether it is in a layout that its agent has moved on from, by the manifests."""
        if not (owners := set(layouts.owners(path))):
            return False
        listed = (pattern for agent in self.agents.values() if agent.is_listed for pattern in agent.patterns)
        in_use = [pattern for pattern in listed if owners.intersection(layouts.owners(pattern))]
        return bool(in_use) and layouts.pattern_of(path) not in in_use

    def generated(self, path: str) -> bytes | None:
        return as_generated(self) if path == HOOK_LIST else None

    def sources_of(self, path: str) -> list[str]:
        role = self.role(path)
        return self._sources.paths(role) if role else []

    def renderings(self, path: str, data: bytes, instead: Mapping[str, bytes | None]) -> list[Rendering]:
        role = self.role(path)
        sources = self._sources.of(role, instead) if role else ()
        return [Rendering(source.addon, source.path, source.base_of(data)) for source in sources]

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self)
