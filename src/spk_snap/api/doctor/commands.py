"""The commands that each agent has, and how they are called. All of it is read from the project's files."""

import re
from collections import Counter
from functools import cached_property

from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit import layouts, successors
from spk_snap.kits.speckit.installation import SpecKit

#: A call in a text, such as `/speckit.plan`, `$speckit-plan` or `/speckit.*`; not a part of a path.
CALL = re.compile(
    r"(?<![\w./~:*}>-])(?P<sign>/skill:|/prompts:|/|\$|Skill\()"
    r"(?P<name>speckit[.-](?:\*(?!\*)|[a-z](?:[a-z0-9_-]|\.(?=[a-z]))*+))(?![\w/<{\[])",
    re.ASCII,
)
_NAME_KEY = re.compile(r"^name: *[\"']?(speckit[.-][\w.-]+)", re.MULTILINE)


def role_of(name: str) -> str:
    """`speckit.git.commit` and `speckit-git-commit` are one command."""
    return name[len("speckit.") :].replace(".", "-")


class Agent:
    """One agent's commands. `paths` has the file of each role."""

    def __init__(self, spec_kit: SpecKit, key: str, paths: dict[str, str]) -> None:
        self._files = spec_kit.files
        # Forge spells an extension's commands with hyphens, and the core's with dots.
        hyphened = {layouts.pattern_of(path).replace("speckit.*", "speckit-*") for path in paths.values()}
        self.key, self.paths = key, successors.by_role(self._files, hyphened) | paths
        self.layout = layouts.agents().get(key, layouts.Agent())

    def _text(self, path: str) -> str:
        return self._files.text(self._files.resolved(self._files.cover.behind_links(path)))

    def _name(self, path: str) -> str:
        """That in its front matter, or else that of its file or folder."""
        if named := _NAME_KEY.search(self._text(path)[:2000]):
            return named[1]
        before, _, after = layouts.pattern_of(path).partition("*")
        return path[before.rfind("/") + 1 : len(path) - len(after)]

    @cached_property
    def names(self) -> dict[str, str]:
        """For each role."""
        return {role: self._name(path) for role, path in self.paths.items()}

    @cached_property
    def every_name(self) -> set[str]:
        """With those of the files in its other layouts, which it may well read too."""
        others = (
            path for each in self.layout.patterns for _, path in successors.commands_in(self._files, each)
        )
        return {
            *self.names.values(),
            *(self._name(path) for path in others if path not in self.paths.values()),
        }

    @cached_property
    def sign(self) -> str:
        """What comes before a name, as its commands write it when they call each other."""
        calls = (call for path in self.paths.values() for call in CALL.finditer(self._text(path)))
        signs = Counter(call["sign"] for call in calls if call["name"] in self.names.values())
        return signs.most_common(1)[0][0] if signs else "/"

    def reads(self, path: str) -> bool:
        """Whether this file is meant for it and no other agent."""
        folders = {top_folder(each) for each in (*self.paths.values(), *self.layout.patterns)} - {".github"}
        return path == self.layout.instructions != "AGENTS.md" or top_folder(path) in folders


class Commands:
    def __init__(self, spec_kit: SpecKit) -> None:
        found, default = spec_kit.commands(), spec_kit.bookkeeping.default
        #: Those that have commands here, the default one first.
        self.agents = [
            Agent(spec_kit, key, found[key])
            for key in sorted(found, key=lambda key: key != default)
            if found[key]
        ]
        self.roles = {role for agent in self.agents for role in agent.paths}

    def readers(self, path: str) -> list[Agent]:
        """The agents for which a file may be meant."""
        own = [agent for agent in self.agents if path in agent.paths.values()]
        return own or [agent for agent in self.agents if agent.reads(path)] or self.agents
