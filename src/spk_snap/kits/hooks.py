"""The agents' hooks: where each agent keeps them, whether ours are there, and whether they can run."""

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec

from spk_snap.core.text import lines as text
from spk_snap.kits.files import Files, table
from spk_snap.kits.text import jsonc
from spk_snap.kits.text.jsonc import Node

OUR_HOOK = re.compile(r"spk[-_]snap(\.exe)?\s+(-C.*\s)?hook(?![\w./-])")
_COMMAND_KEYS = ("command", "args", "bash", "powershell")


class Hindrance(msgspec.Struct, frozen=True):
    """Why a hook that is in place will not run, and the file to change."""

    path: str
    reason: str


class HookFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One item of `hooks.json`."""

    agent: str
    title: str
    file: str
    #: The moment that each of its events stands for. The first is the prompt.
    events: dict[str, str]
    #: The key of each part of its input. A dot stands for nesting.
    payload: dict[str, str]
    #: At which moments, and by what answer, it passes a message on to the user and to the model.
    user: dict[str, Any]
    model: dict[str, Any]
    #: What joins each event's list. Several agents block a tool on "command not found", which a teammate
    #: without spk-snap would get, so the command ends with an exit of its own.
    entry: dict[str, Any] = {}
    #: The tools that can change files, as its matcher takes them.
    tools: str = ""
    #: For an agent that runs no commands: the file in `api/setup/data` that becomes `file`.
    plugin: str = ""
    #: A key that only its input has.
    sign: str = ""
    #: Where it has no event for a failed tool: a pattern for that tool's result, or else for the transcript.
    failure: str = ""
    #: For keys of a prompt's input: the values, parted by |, which show that the user did not send it.
    not_the_users: dict[str, str] = {}
    #: What it expects to be answered at a moment, even with nothing to say.
    always_answers: dict[str, Any] = {}
    #: Whether it looks for `file` only at the top of a git repository.
    only_at_top: bool = False
    #: What the file must hold besides "hooks".
    beside: dict[str, Any] = {}
    #: Served even if Spec Kit was not installed for it.
    always: bool = False
    #: The user's own settings, which overrule `file`.
    local: str = ""
    #: Whether the agent reads a file that has comments.
    comments: bool = False
    #: The settings that turn all hooks off. A dot stands for nesting.
    off: dict[str, bool] = {}
    #: The setting that lists single hooks which are off, by name or by command.
    off_list: str = ""
    #: Other files that may hold these settings, the strongest first.
    settings: list[str] = []
    note: str = ""

    @property
    def files(self) -> list[str]:
        return [self.local, self.file] if self.local else [self.file]

    @property
    def event(self) -> str:
        """The prompt's."""
        return next(iter(self.events))

    def commands_in(self, settings: bytes, event: str = "") -> list[str]:
        """Those that run our hook at `event`, or else at a prompt, however the user spelled them."""
        document = parsed(settings)
        commands = (
            words(document, hook) for hook in _hooks(member(document.root, "hooks", event or self.event))
        )
        return list(filter(OUR_HOOK.search, commands))

    def is_in(self, settings: bytes) -> bool:
        return (
            OUR_HOOK.search(text.decode(settings)) is not None
            if self.plugin
            else bool(self.commands_in(settings))
        )

    def holder(self, files: Files) -> str | None:
        """The file that has our hook."""
        return next((path for path in self.files if self.is_in(files.read(path) or b"")), None)

    def hindrance(self, files: Files, holder: str) -> Hindrance | None:
        if self.plugin:
            return None
        if not self.comments and not _is_plain_json(files.read(holder) or b""):
            return Hindrance(
                holder,
                f"it will not run: {self.title} ignores all of {holder} until it is plain JSON in UTF-8, "
                "with no comment or trailing comma",
            )
        for key, off in self.off.items():
            said = ((path, _setting(files, path, key)) for path in (*self.settings, *self.files))
            path, value = next(((path, value) for path, value in said if value is not None), ("", None))
            if value is off:
                return Hindrance(path, f"it will not run while {key} is {json.dumps(off)} in {path}")
        listed = _setting(files, holder, self.off_list) if self.off_list else None
        if isinstance(listed, list) and any(name in listed for name in self._names(files, holder)):
            return Hindrance(holder, f"it will not run while {self.off_list} lists it in {holder}")
        return None

    def _names(self, files: Files, holder: str) -> Iterator[object]:
        yield "spk-snap"  # The name in `entry`, which `init` may be about to write.
        document = parsed(files.read(holder) or b"")
        for hook in _hooks(member(document.root, "hooks", self.event)):
            if OUR_HOOK.search(words(document, hook)):
                name = member(hook, "name") or member(hook, "command")
                yield name and name.meaning


@cache
def formats() -> list[HookFormat]:
    with open(os.path.join(os.path.dirname(__file__), "hooks.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=list[HookFormat])


def switched_off(files: Files) -> Iterator[tuple[HookFormat, Hindrance]]:
    """The agents that have our hook and will not run it."""
    for form in formats():
        if (holder := form.holder(files)) and (hindrance := form.hindrance(files, holder)):
            yield form, hindrance


def _setting(files: Files, path: str, key: str) -> object:
    if not (source := files.text(path)):
        return None
    import tomllib  # It is slow to load.

    try:
        found = tomllib.loads(source) if path.endswith(".toml") else jsonc.load(source)
    except (ValueError, RecursionError):
        return None
    for part in key.split("."):
        found = table(found).get(part)
    return found


def parsed(data: bytes) -> jsonc.Document:
    """A file that does not parse holds nothing."""
    try:
        return jsonc.parse(text.decode(data))
    except ValueError:
        return jsonc.Document("", None, [])


def _is_plain_json(data: bytes) -> bool:
    try:
        json.loads(data.decode("utf-8-sig", "replace").strip() or "{}")
    except ValueError:
        return False
    return True


def member(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = item.value if node and (item := node.members().get(key)) else None
    return node


def _hooks(entries: Node | None) -> Iterator[Node]:
    """An entry is a hook, or a group of them."""
    for entry in entries.items if entries else ():
        group = member(entry.value, "hooks")
        yield from (item.value for item in group.items) if group else [entry.value]


def words(document: jsonc.Document, hook: Node) -> str:
    values = filter(None, (member(hook, key) for key in _COMMAND_KEYS))
    # Quotes, brackets and commas only part the words.
    return re.sub(r"""\\"|["',\[\]]""", " ", " ".join(document.source[v.start : v.end] for v in values))
