"""The agents' folders in the user's home, as one more project. It lists what to take, never what to leave."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from unicodedata import normalize

from msgspec.structs import replace

from spk_snap.api.agent_folders import AgentFolder
from spk_snap.api.roots import marked_root
from spk_snap.api.workspace import KitWorkspace
from spk_snap.core.found import losses_now
from spk_snap.core.losses import as_lost_text
from spk_snap.core.results import LostText, Policy
from spk_snap.core.store.records import Scope, is_safe_path
from spk_snap.core.store.trees import OUTSIDE, below, shown
from spk_snap.core.system.git_folders import checkout_top, main_checkout
from spk_snap.core.system.reading import read_file, within
from spk_snap.core.text.lines import decode
from spk_snap.core.worktree.config import configured
from spk_snap.core.worktree.coverage import Coverage, follow_named_links
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.withheld import Ban
from spk_snap.kits.keys import holds_key, is_key_in
from spk_snap.merge.conflicts.file_names import FOLDER as CONFLICTS

#: Only the home project's scope names it.
SKILL_LOCK = ".agents/.skill-lock.json"
_BESIDE_THE_AGENTS: dict[str, Policy] = {
    CONFIG_NAME: "keep",
    CONFLICTS: "merge",
    SKILL_LOCK: "track",
    "AGENTS.md": "merge",
    "CLAUDE.md": "merge",
}
#: Claude Code cuts a longer name here, and adds a hash.
_LONGEST_NAME = 200


class HomeWorkspace(KitWorkspace):
    #: The memory and instructions in the last scope, by the paths that the user sees.
    _texts: tuple[str, ...] | None = None

    def _folders(self) -> Iterator[tuple[AgentFolder, str, str]]:
        """Each agent's folder, with its place and its path in a tree. One in a project is that project's."""
        for agent, place in self.agent_homes():
            if not agent.take or (place not in agent.usual_places(self.root) and marked_root(place)[0]):
                continue
            if within(place, self.root):
                path = os.path.relpath(place, self.root).replace(os.sep, "/")
            else:
                path = re.sub(r"[\\/:]+", lambda _: OUTSIDE, "/" + place)
            if is_safe_path(shown(path)):
                yield agent, place, path

    def scope(self, command: Sequence[str] = ()) -> Scope:
        rules, outside, texts = dict(_BESIDE_THE_AGENTS), {}, ["AGENTS.md", "CLAUDE.md"]
        known, memories = self.discoveries, set()
        for agent, place, path in self._folders():
            if agent.also and not os.path.isdir(place):  # It may be another system's.
                continue
            if path.startswith(OUTSIDE):
                outside[path] = os.path.realpath(place)
            taken = (*agent.instructions, *agent.take, *agent.settings, *_links_out(agent, place, self.root))
            rules |= {f"{path}/{name}": "merge" for name in taken}
            memories |= {f"{path}/{name}" for pattern in agent.memory for name in _expanded(place, pattern)}
            memories |= {each for each in known.paths if below(each, path)}
            texts += [f"{path}/{name}" for name in agent.instructions]
        # Memory is only tracked: an agent may write it while a wrapped command runs, and that must stand.
        rules |= dict.fromkeys(sorted(memories), "track")
        scope = replace(configured(Scope(rules), self.config), outside=outside)
        cover = Coverage(self.root, scope)
        known.paths = sorted(
            each for each in memories if each in known.paths or os.path.exists(cover.place(each))
        )
        # Behind a link into a dotfiles folder, a file has that folder's path.
        targets = filter(
            None, (cover.tree_path(os.path.realpath(cover.place(each))) for each in (*texts, *known.paths))
        )
        self._texts = tuple(f"{shown(path)}/" for path in {*texts, *memories, *targets})
        return scope

    def arrivals(self, since: Scope) -> list[str]:
        """Every scope takes all the memory that its agents have at the time."""
        new = [path for path in self.discoveries.paths if path not in since.rules]
        tops = (path for _, _, path in self._folders()) if new else ()
        known = [top for top in tops if any(below(rule, top) for rule in since.rules)]
        return [path for path in new if any(below(path, top) for top in known)]

    def claimed_paths(self, cover: Coverage, command: Sequence[str] = ()) -> list[str]:
        return []

    def find_bans(self) -> list[Ban]:
        bans = [*super().find_bans(), Ban(self.root, [".claude.json*"])]
        # An earlier release may have saved a key that has since been taken out of the file.
        bans += [Ban(place, agent.settings, only_if=is_key_in) for agent, place, _ in self._folders()]
        for place, names in self.keyed_settings():
            bans.append(Ban(place, names))
            # It may be a link to a file that is taken for another reason.
            targets = (os.path.split(os.path.realpath(os.path.join(place, name))) for name in names)
            bans += [Ban(folder, [name]) for folder, name in targets if folder != place]
        return bans

    def scope_inputs(self) -> list[str]:
        places = super().scope_inputs()
        for agent, place, _ in self._folders():
            if not os.path.isdir(place):
                places.append(place)
                continue
            places += [os.path.realpath(os.path.join(place, name)) for name in agent.settings]
            listed = (pattern.partition("/*")[0] for pattern in agent.memory if "*" in pattern)
            places += [os.path.realpath(os.path.join(place, name)) for name in listed]
        return places

    def is_instructions(self, path: str) -> bool:
        if self._texts is None:
            self.scope()
        return f"{path}/".startswith(self._texts or ())

    def keyed_settings(self) -> list[tuple[str, list[str]]]:
        """Each agent's folder that has settings files with a login or key, and their names."""
        found = (
            (place, [name for name in agent.settings if holds_key(os.path.join(place, name))])
            for agent, place, _ in self._folders()
        )
        return [(place, names) for place, names in found if names]

    def left_out(self) -> list[str]:
        places = (os.path.join(place, name) for place, names in self.keyed_settings() for name in names)
        return [f"{place} is not saved, since it seems to hold a login or key" for place in places]

    def lost_memory_of(self, root: str) -> list[LostText]:
        """It looks only at the memory of the project at `root`, so a large home costs nothing."""
        folders, scope = self._memory_of(root), self.scope()
        rules = {path: policy for path, policy in scope.rules.items() if shown(path) in folders}
        if not (rules and self.has_store()):
            return []
        scan = self.look(follow_named_links(self.cover(replace(scope, rules=rules))))
        return [
            as_lost_text(self, loss, scan.tree)
            for loss in losses_now(self, scan.cover, scan.tree)
            if loss.kind == "text" and (scan.cover.covers(loss.path) or loss.path in scan.cover.on_the_way)
        ]

    def _memory_of(self, root: str) -> list[str]:
        """The folders in which the agents keep their automatic memory of the project at `root`."""
        return [
            shown(f"{path}/{pattern.replace('*', name)}")
            for agent, place, path in self._folders()
            for pattern in agent.memory
            if "*" in pattern and agent.project_name
            for name in _names_of(root, agent, os.path.join(place, pattern.partition("/*")[0]))
        ]


def _names_of(root: str, agent: AgentFolder, folder: str) -> Iterator[str]:
    """What the agent calls the project, in `folder`."""
    if agent.project_name in ("repository", "checkout"):
        top = checkout_top(root) or root
        path = normalize("NFC", main_checkout(top) if agent.project_name == "repository" else top)
        name = re.sub("[^a-zA-Z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", path)
        yield name
        if len(name) > _LONGEST_NAME:
            yield from (each for each in _folders_in(folder) if each.startswith(name[:_LONGEST_NAME]))
        return
    for name in _folders_in(folder):
        with suppress(OSError):
            named = decode(read_file(os.path.join(folder, name, agent.project_name), 1 << 16))
            if os.path.normcase(named.strip()) == os.path.normcase(root):
                yield name


def _expanded(place: str, pattern: str) -> list[str]:
    folder, star, _ = pattern.partition("/*")
    return (
        [pattern.replace("*", name) for name in _folders_in(os.path.join(place, folder))]
        if star
        else [pattern]
    )


def _folders_in(place: str) -> list[str]:
    with suppress(OSError), os.scandir(place) as entries:
        return [entry.name for entry in entries if entry.is_dir() and is_safe_path(entry.name)]
    return []


def _links_out(agent: AgentFolder, place: str, home: str) -> Iterator[str]:
    """Skills and the like that link out of the home folder. Such a link is followed if a rule names it."""
    for folder in agent.take:
        with suppress(OSError), os.scandir(os.path.join(place, folder)) as entries:
            for entry in entries:
                is_out = entry.is_symlink() and not within(os.path.realpath(entry.path), home)
                if is_out and is_safe_path(entry.name):
                    yield f"{folder}/{entry.name}"
