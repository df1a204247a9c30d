"""Where each agent keeps Spec Kit's commands, today and in earlier layouts."""

import os
import re
from functools import cache

import msgspec

from spk_snap.kits.kit import DATA, matches
from spk_snap.kits.manifests import top_folder, version_key

TEMPLATES, OVERRIDES = ".specify/templates/", ".specify/templates/overrides/"
#: Where the agent "generic" had its commands when the fingerprints were taken.
_GENERIC = ".speckit/commands/"
_ENDING = r"(?:(?:\.agent)?/SKILL\.md|\.agent\.md|\.prompt\.md|\.mdc?|\.toml|\.yaml)"
#: Those in `.specify` are sources, but for the ones to which `extension add --dev` links.
_PREFIXED = re.compile(rf"(?!\.specify/(?!.*/\.specify-dev/)).+/speckit[.-]([^/]+?){_ENDING}")
_UNPREFIXED = re.compile(rf".+/([a-z]+){_ENDING}")


class Agent(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """In its patterns, `*` stands for a command's name."""

    globs: list[str] = []
    legacy: list[str] = []
    #: The earliest layouts, whose names do not start with "speckit" and so match the user's files too.
    unprefixed: list[str] = []
    #: Copies that an option once made beside the commands. They do not show that the agent is in use.
    optional: list[str] = []
    #: Paths that tell it from the other agents which share its folder.
    signs: list[str] = []
    #: The first release without it, and the agent that took its place.
    retired: str = ""
    successor: str = ""
    #: The file that the agent reads at every prompt.
    instructions: str = "AGENTS.md"

    def is_retired_in(self, version: str) -> bool:
        return bool(self.retired) and version_key(version) >= version_key(self.retired)

    @property
    def patterns(self) -> list[str]:
        return [*self.globs, *self.legacy, *self.unprefixed, *self.optional]


@cache
def agents() -> dict[str, Agent]:
    with open(os.path.join(DATA, "layouts/spec-kit.json"), "rb") as file:
        found = msgspec.json.decode(file.read(), type=dict[str, Agent])
    for each in found.values():
        # Some teams and forks name a skill's folder as the command is called, with dots.
        each.legacy.extend(glob.replace("speckit-*/", "speckit.*/") for glob in each.globs if "*/" in glob)
    return found


def agent(key: str) -> Agent:
    """One from a catalog has no known layout."""
    return agents().get(key, Agent())


@cache
def owners(path: str) -> list[str]:
    """The agents that could have a command file at this path."""
    if "speckit" not in path:
        return []
    nearby = _by_top_folder().get(top_folder(path), {})
    return [key for key, patterns in nearby.items() if matches(path, patterns)]


@cache
def _by_top_folder() -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for key, each in agents().items():
        for pattern in each.globs + each.legacy + each.optional:
            found.setdefault(top_folder(pattern), {}).setdefault(key, []).append(pattern)
    return found


@cache
def command_name(path: str) -> str | None:
    """The role of a command's file. An extension's is `git.commit` as a file, and `git-commit` as a skill."""
    found = _PREFIXED.fullmatch(path)
    if not found and matches(path, _unprefixed()):
        found = _UNPREFIXED.fullmatch(path)
    return found[1].replace(".", "-") if found else None


@cache
def _unprefixed() -> tuple[str, ...]:
    return tuple(pattern for each in agents().values() for pattern in each.unprefixed)


@cache
def pattern_of(path: str) -> str:
    """The layout of a command's file."""
    found = _PREFIXED.fullmatch(path) or _UNPREFIXED.fullmatch(path)
    return f"{path[: found.start(1)]}*{path[found.end(1) :]}" if found else path


def role_of(name: str) -> str:
    """`speckit.git.commit` and `speckit-git-commit` are one command."""
    return name[len("speckit.") :].replace(".", "-")


def usual_path(path: str) -> str:
    """Where the fingerprints have a command that the user may put in any folder. Empty for other files."""
    if skill := re.fullmatch(r"(.+/speckit)\.[^/]+/SKILL\.md", path):
        return f"{skill[1]}-{command_name(path)}/SKILL.md"
    return _GENERIC + path[path.rfind("/speckit") + 1 :] if command_name(path) else ""


def patterns_before(key: str) -> list[str]:
    """Every layout that this agent has had, and those of the agents that it took over from."""
    related = [each for name, each in agents().items() if key in (name, each.successor)]
    return list(dict.fromkeys(pattern for each in related for pattern in each.patterns))


def all_patterns() -> set[str]:
    return {pattern for each in agents().values() for pattern in each.patterns}
