"""Spec Kit in one state of a project: its agents' layouts, and what it renders from add-ons."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from spk_snap.core.store.trees import below
from spk_snap.core.text.lines import joined, lines_of
from spk_snap.core.worktree.coverage import ShownPath
from spk_snap.kits.files import first_text
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.installation import Addon, Installation, Rendering
from spk_snap.kits.manifests import Listed, listed_files
from spk_snap.kits.replay import Recipe
from spk_snap.kits.speckit import layouts, successors
from spk_snap.kits.speckit.bookkeeping import Bookkeeping
from spk_snap.kits.speckit.recipes import recipe_for

if TYPE_CHECKING:
    from spk_snap.kits.speckit.rendered import Source, Sources

#: Where the agent "generic" had its commands when the fingerprints were taken.
_GENERIC = ".speckit/commands/"
_HOOK_LIST = ".specify/extensions.yml"


class AgentInUse(Struct, frozen=True):
    #: Its layouts. In each, `*` stands for a command's name.
    patterns: set[str]
    #: The path of each role.
    commands: dict[str, str]


class SpecKit(Installation):
    @cached_property
    def bookkeeping(self) -> Bookkeeping:
        return Bookkeeping(self.files)

    def _listed(self) -> dict[str, Listed]:
        """Spec Kit writes through links, so its hash of a link is that of the shipped text."""
        return listed_files(self.files, self.kit)

    def ships(self, path: ShownPath) -> bool:
        return ("speckit" in path and bool(layouts.command_name(path))) or super().ships(path)

    @cached_property
    def _release_of_agent(self) -> dict[str, str]:
        return {key: each.release for path, each in self.listed.items() for key in layouts.owners(path)}

    def release(self, path: ShownPath) -> str:
        owners = () if path in self.listed else layouts.owners(path)
        return first_text(*map(self._release_of_agent.get, owners)) or super().release(path)

    def version(self, release: str) -> str:
        return release

    def addon(self, path: ShownPath) -> Addon | None:
        for each in () if path in self.listed else self.addons:
            if below(path, each.folder) or f"/speckit-{each.key}-" in path or f"/speckit.{each.key}." in path:
                return each
        return None

    def recipe(self, release: str, arguments: tuple[str, ...] = ()) -> Recipe | None:
        return recipe_for(self.bookkeeping, release)

    def role(self, path: str) -> str | None:
        return layouts.command_name(path)

    def agents_at(self, path: str) -> list[str]:
        return layouts.owners(path)

    @cached_property
    def _layouts(self) -> dict[str, set[str]]:
        """Each agent's layouts. A project without manifests shows them by its files."""
        found = {key: each for key, each in successors.layouts_in_use(self.bookkeeping).items() if each}
        for key, agent in layouts.agents().items():
            taken = set().union(*found.values())
            present = {
                each
                for each in agent.globs + agent.legacy
                if each not in taken and any(successors.commands_in(self.files, each))
            }
            if present and key not in found and agent.successor not in found:
                found[key] = present
        return found

    @cached_property
    def agents(self) -> dict[str, AgentInUse]:
        return {
            key: AgentInUse(patterns, successors.by_role(self.files, patterns))
            for key, patterns in self._layouts.items()
        }

    def commands(self) -> dict[str, dict[str, str]]:
        return {key: successors.by_role(self.files, patterns) for key, patterns in self._layouts.items()}

    def agent_of(self, path: str) -> str | None:
        pattern = layouts.pattern_of(path)
        return next((key for key, patterns in self._layouts.items() if pattern in patterns), None)

    def is_left_over(self, path: str) -> bool:
        """In a project that was never upgraded, no manifest names another layout."""
        in_use = {each for key in layouts.owners(path) for each in self._listed_layouts.get(key, ())}
        return bool(in_use) and layouts.pattern_of(path) not in in_use

    @cached_property
    def _listed_layouts(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path in self.listed:
            for key in layouts.owners(path):
                found.setdefault(key, set()).add(layouts.pattern_of(path))
        return found

    def usual_path(self, path: str) -> str | None:
        return _GENERIC + path[path.rfind("/speckit") + 1 :] if layouts.command_name(path) else None

    def blank_form(self, path: str) -> str:
        return path.replace("/memory/", "/templates/").replace(".md", "-template.md")

    def generated(self, path: str) -> bytes | None:
        if path != _HOOK_LIST:
            return None
        from spk_snap.kits.speckit.hook_list import as_generated  # It needs YAML, which is slow to load.

        return as_generated(self, path)

    def sources_of(self, path: str) -> list[str]:
        return [source.path for source in self._sources(path, {})]

    def renderings(self, path: str, data: bytes, instead: Mapping[str, bytes | None]) -> list[Rendering]:
        return [
            Rendering(source.addon, source.path, joined(source.base_of(lines_of(data))))
            for source in self._sources(path, instead)
        ]

    def _sources(self, path: str, instead: Mapping[str, bytes | None]) -> "Iterable[Source]":
        return self._addon_sources.of(path, instead) if self.addons and self.role(path) else ()

    @cached_property
    def _addon_sources(self) -> "Sources":
        from spk_snap.kits.speckit.rendered import Sources  # It needs YAML too.

        table = fingerprints(self.kit)
        assert table
        return Sources(self, table)
