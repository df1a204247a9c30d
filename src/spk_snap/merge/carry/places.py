"""Where an agent reads a skill, a command or instructions that were written for another."""

import posixpath
import re
from functools import cache
from typing import NamedTuple

from spk_snap.kits.kit import is_instructions, matches
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.inventory import AgentInUse

SKILL = "SKILL.md"
_IN_SKILL = re.compile(r"(?P<folder>\.(?!specify/)[^/]+(?:/agent)?/skills/(?P<name>[^/]+))/(?P<inner>.+)")


class Prompt(NamedTuple):
    """A command, or one file of a skill."""

    name: str
    #: A skill's folder, and the file's path in that. A command has no folder.
    folder: str = ""
    inner: str = SKILL


def prompt_at(path: str) -> Prompt | None:
    if found := _IN_SKILL.fullmatch(path):
        return Prompt(found["name"], found["folder"], found["inner"])
    for pattern in _command_layouts():
        if matches(path, [pattern]) and not is_instructions(path):
            start, _, end = pattern.partition("*")
            return Prompt(path.removeprefix(start).removesuffix(end))
    return None


def is_prompt(path: str) -> bool:
    """Whether it is the text of a command or a skill, and not a file that comes with one."""
    prompt = prompt_at(path)
    return prompt is not None and prompt.inner == SKILL


def is_counterpart(path: str, other: str) -> bool:
    """Whether two agents keep the same skill, command or instructions at these paths."""
    if is_instructions(path):
        return is_instructions(other) and posixpath.dirname(path) == posixpath.dirname(other)
    first, second = prompt_at(path), prompt_at(other)
    return bool(first and second and (first.name, first.inner) == (second.name, second.inner))


@cache
def _command_layouts() -> list[str]:
    """The longest first, so that `.prompt.md` is not taken for `.md`."""
    return sorted(set(map(_for_any_name, layouts.all_patterns())), key=lambda each: (-len(each), each))


def _for_any_name(pattern: str) -> str:
    return re.sub(r"speckit[.-]\*", "*", pattern)


def place_for(agent: AgentInUse, path: str) -> str:
    """Empty if the agent has no place for such a file. One that is no agent's in particular stays put."""
    if is_instructions(path):
        return _instructions_for(agent, path)
    if not (prompt := prompt_at(path)):
        return path
    # Copilot had two files for a command, of which people call the prompt.
    in_use = sorted(agent.patterns, key=lambda pattern: (pattern.endswith(".agent.md"), pattern))
    if prompt.name.startswith("speckit") and (role := layouts.command_name(path)):
        return in_use[0].replace("*", role)
    if prompt.folder:
        known = (*in_use, *agent.facts.globs, *agent.facts.optional)
        if folder := next((each.partition("/speckit")[0] for each in known if each.endswith(SKILL)), ""):
            return f"{folder}/{prompt.name}/{prompt.inner}"
    elif matches(path, map(_for_any_name, agent.facts.patterns)):
        return path
    name = re.sub("[/.]", "-", prompt.name) if in_use[0].endswith(SKILL) else prompt.name
    return _for_any_name(in_use[0]).replace("*", name) if prompt.inner == SKILL else ""


def _instructions_for(agent: AgentInUse, path: str) -> str:
    """A rule in an `.mdc` file needs front matter, and the editors that read those read AGENTS.md too."""
    own = agent.facts.instructions
    folder = "" if path.startswith(".") else posixpath.dirname(path)
    if own.endswith(".mdc") or (folder and "/" in own):
        own = "AGENTS.md"
    return posixpath.join(folder, own)
