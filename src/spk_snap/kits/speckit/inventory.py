"""The agents that a project has, with their commands. Spec Kit's records and the files both count."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from spk_snap.kits import thresholds
from spk_snap.kits.files import Files
from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import SHARED, Bookkeeping

#: A call of a command, such as `/speckit.plan`, `$speckit-plan` or `/speckit.*`; not a part of a path.
COMMAND_CALL = re.compile(
    r"(?<![\w./~:*}>-])(?P<sign>/skill:|/prompts:|/|\$|Skill\()"
    r"(?P<name>speckit[.-](?:\*(?!\*)|[a-z](?:[a-z0-9_-]|\.(?=[a-z]))*+))(?![\w/<{\[])",
    re.ASCII,
)
_NAME_KEY = re.compile(r"^name: *[\"']?(speckit[.-][\w.-]+)", re.MULTILINE)
_FIRST_COMMANDS = {"specify", "plan", "tasks"}


class AgentInUse:
    def __init__(self, files: Files, key: str) -> None:
        self._files = files
        self.key = key
        self.facts = layouts.agent(key)
        #: The layouts that it uses. In each, `*` stands for a command's name.
        self.patterns: set[str] = set()
        #: Whether a manifest names those layouts.
        self.is_listed = False
        #: Uninstalling an agent leaves its edited files. An agent that has only those is not installed.
        self.is_installed = True
        #: Whether its folder could as well be another agent's.
        self.is_guess = False

    @cached_property
    def commands(self) -> dict[str, str]:
        """The path of each role."""
        # Forge spells an extension's commands with hyphens, and the core's with dots.
        hyphened = {each.replace("speckit.*", "speckit-*") for each in self.patterns}
        return self._by_role(hyphened - self.patterns) | self._by_role(self.patterns)

    def _by_role(self, patterns: set[str]) -> dict[str, str]:
        """Where a command is two files, the larger holds its text and the other points to it."""
        found = [each for pattern in sorted(patterns) for each in commands_in(self._files, pattern).items()]
        return dict(sorted(found, key=lambda each: self._files.size(each[1]) or 0))

    def _text(self, path: str) -> str:
        return self._files.text(self._files.resolved(path))

    def _name(self, path: str) -> str:
        """That in its front matter, or else that of its file or folder."""
        if named := _NAME_KEY.search(self._text(path)[:2000]):
            return named[1]
        before, _, after = layouts.pattern_of(path).partition("*")
        return path[before.rfind("/") + 1 : len(path) - len(after)]

    def name_of(self, role: str) -> str:
        """The name by which the user calls this command."""
        return self._name(self.commands[role])

    @cached_property
    def names(self) -> dict[str, str]:
        return {role: self.name_of(role) for role in self.commands}

    @cached_property
    def every_name(self) -> set[str]:
        """With those of the files in its other layouts, which it may well read too."""
        paths = {path for each in self.facts.patterns for path in commands_in(self._files, each).values()}
        return {*self.names.values(), *map(self._name, paths - set(self.commands.values()))}

    @cached_property
    def sign(self) -> str:
        """What comes before a name, as its commands write it when they call each other."""
        calls = (call for path in self.commands.values() for call in COMMAND_CALL.finditer(self._text(path)))
        names = set(self.names.values())
        signs = Counter(call["sign"] for call in calls if call["name"] in names)
        return signs.most_common(1)[0][0] if signs else "/"

    def reads(self, path: str) -> bool:
        """Whether this file is meant for it and no other agent."""
        folders = set(map(top_folder, (*self.patterns, *self.facts.patterns))) - {".github"}
        return path == self.facts.instructions != "AGENTS.md" or top_folder(path) in folders


def commands_in(files: Files, pattern: str) -> dict[str, str]:
    """The path of each role in one layout, also behind links."""
    start, _, end = pattern.partition("*")
    folder, inner = start.rpartition("/")[0], "".join(end.partition("/")[1:])
    paths = (f"{folder}/{name}{inner}" for name in files.names(files.resolved(folder)))
    return {
        role: path
        for path in paths
        if (role := layouts.command_name(path))
        and layouts.pattern_of(path) == pattern
        and files.size(path) is not None
    }


def inventory(files: Files, bookkeeping: Bookkeeping, named: Iterable[str] = ()) -> dict[str, AgentInUse]:
    """`named` are agents that the user says are there."""
    known = filter(None, (*bookkeeping.agents, bookkeeping.default, *named))
    found = {key: AgentInUse(files, key) for key in known}
    for key, manifest in bookkeeping.manifests.items():
        if key != SHARED:
            found[key].patterns = set(map(layouts.pattern_of, filter(layouts.command_name, manifest.files)))
            found[key].is_listed = bool(found[key].patterns)
    listed = {pattern for agent in found.values() for pattern in agent.patterns}
    for pattern, keys, is_installed in _present(files, bookkeeping, listed):
        agent = next((found[key] for key in keys if key in found), None)
        if agent is None:
            agent = _likeliest(files, keys)
            agent.is_installed = is_installed
            found[agent.key] = agent
        # Names without a prefix match the user's own commands too.
        if not agent.is_listed and pattern not in agent.facts.unprefixed:
            agent.patterns.add(pattern)
    return found


def _present(files: Files, bookkeeping: Bookkeeping, listed: set[str]) -> list[tuple[str, list[str], bool]]:
    """The other layouts that have files, the most telling first.

    Each comes with the agents that it could belong to, and with whether it has files enough for an agent.
    """
    sharing: dict[str, list[str]] = {}
    for key, facts in layouts.agents().items():
        for pattern in (*facts.globs, *facts.legacy, *facts.unprefixed):
            sharing.setdefault(pattern, []).append(key)
    enough = thresholds.FILES_OF_A_KIT if bookkeeping.registered else 1
    found = []
    for pattern, keys in sharing.items():
        roles = () if pattern in listed else commands_in(files, pattern)
        if roles and ("speckit" in pattern or _FIRST_COMMANDS.issubset(roles)):
            found.append((pattern, keys, len(roles) >= enough))
    return sorted(found, key=lambda each: (not each[2], len(each[1])))


def _likeliest(files: Files, keys: list[str]) -> AgentInUse:
    """Of the agents that share a folder. Where no sign tells, codex is by far the commonest."""
    keys = [key for key in keys if not layouts.agent(key).retired] or keys
    signed = [key for key in keys if any(map(files.glob, layouts.agent(key).signs))]
    agent = AgentInUse(files, min(signed or keys, key=lambda key: key != "codex"))
    agent.is_guess = len(keys) > 1 and len(signed) != 1
    return agent
