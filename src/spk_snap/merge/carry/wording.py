"""A file of the source's own as an agent here needs it: in its format, with its names for things."""

import json
import re
import tomllib
from collections.abc import Iterable
from typing import Any

from spk_snap.core.text import lines as text
from spk_snap.kits.files import first_text, parse_yaml
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.inventory import COMMAND_CALL, AgentInUse
from spk_snap.kits.text import front_matter
from spk_snap.merge.apply import DoesNotFit
from spk_snap.merge.carry.places import Prompt, is_prompt, place_for, prompt_at
from spk_snap.merge.content import commands, format_of

_RECIPE = """\
version: 1.0.0
title: {title}
description: ""
parameters:
- key: args
  input_type: string
  requirement: optional
  default: ""
  description: What the user typed after the command.
"""
#: `/deploy` may also be a route or a folder, so it counts only where a text plainly calls it.
_OWN_CALL = re.compile(r"(?P<lead>`|\b(?:[Rr]un|[Uu]se|[Cc]all|[Ii]nvoke) )[/$](?P<name>[\w-]++)(?!/|\.\w)")


class Wording:
    def __init__(self, agent: AgentInUse, shared: Iterable[str]) -> None:
        """`shared` has the source's names of all the files that come here, since they refer to each other."""
        self._agent = agent
        self._places = {name: place for name in shared if (place := place_for(agent, name))}
        self._prompts = {prompt.name for prompt in map(prompt_at, self._places) if prompt}
        self._moved = {name: place for name, place in self._places.items() if prompt_at(name)}
        for old, new in (map(prompt_at, pair) for pair in list(self._moved.items())):
            if old and new and old.folder and new.folder:
                self._moved[old.folder] = new.folder

    def of(self, name: str, target: str, data: bytes) -> tuple[bytes, list[str]]:
        """The text for `target`, and the settings that this has no place for. Raises DoesNotFit."""
        if (found := text.read(data)) is None:
            return data, []
        source = re.sub(r"(?<![\w.-])\.\w[\w./-]*\w", self._moved_path, found.source)
        if is_prompt(name) or format_of(name).is_prose:
            source = _OWN_CALL.sub(self._own_call, COMMAND_CALL.sub(self._kits_call, source))
        old, new = prompt_at(name), prompt_at(target)
        is_same_skill = old and new and old.folder and new.folder and old.name == new.name
        if new and is_prompt(name) and not (name == target or is_same_skill):
            return _converted(name, source, target, new)
        return text.encode(source, found.bom), []

    def _moved_path(self, path: re.Match[str]) -> str:
        for old in sorted(self._moved, key=len, reverse=True):
            if f"{path[0]}/".startswith(f"{old}/"):
                return self._moved[old] + path[0].removeprefix(old)
        return path[0]

    def _kits_call(self, call: re.Match[str]) -> str:
        name = self._agent.names.get(layouts.role_of(call["name"]))
        sign = call["sign"] if call["sign"] == "Skill(" else self._agent.sign
        return sign + name if name else call[0]

    def _own_call(self, call: re.Match[str]) -> str:
        is_command = call["name"] in self._prompts
        return call["lead"] + self._agent.sign + call["name"] if is_command else call[0]


def _converted(name: str, source: str, target: str, prompt: Prompt) -> tuple[bytes, list[str]]:
    """Only the description and the text mean the same to every agent."""
    settings, body = _read_command(name, source)
    first_line = next((line.strip("# ") for line in body if re.search(r"\w", line)), prompt.name)
    keys = {"name": prompt.name} if prompt.folder else {}
    keys["description"] = first_text(settings.get("description"), first_line)
    front = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
    frame = 'description = ""\n\nprompt = """\n"""\n'
    if commands.form_of(target) == ".yaml":
        frame = _RECIPE.format(title=json.dumps(prompt.name)) + "prompt: |2\n"
    data = commands.in_form(target, frame.encode(), text.joined(["---", *front, "---", *body]))
    return data, [str(key) for key in settings if key not in ("name", "description", "prompt")]


def _read_command(name: str, source: str) -> tuple[dict[str, Any], list[str]]:
    if commands.form_of(name) == ".md":
        front, body = front_matter.split(text.bare_lines(text.split_lines(source)))
        # Agents take front matter that is no valid YAML, such as `argument-hint: [a] [b]`.
        plain = dict(re.findall(r"(?m)^([\w-]+): *(.*)", "\n".join(front)))
        return parse_yaml("\n".join(front[1:-1])) or plain, body
    try:
        settings = tomllib.loads(source) if name.endswith(".toml") else parse_yaml(source)
    except tomllib.TOMLDecodeError as error:
        raise DoesNotFit(f"it is not valid TOML: {error}") from error
    if not (prompt := first_text(settings.get("prompt"))):
        raise DoesNotFit("it has no prompt")
    return settings, text.bare_lines(text.split_lines(prompt.replace("{{args}}", "$ARGUMENTS")))
