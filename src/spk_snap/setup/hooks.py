"""The agents' prompt hooks: finding, adding and taking out ours, in each agent's own format."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec

from spk_snap.merge.formats import add_to_settings
from spk_snap.merge.formats.data.json_edit import Editor
from spk_snap.setup.texts import packaged
from spk_snap.text import jsonc
from spk_snap.text import lines as text
from spk_snap.text.jsonc import Item, Node

_OUR_HOOK = re.compile(r"spk[-_]snap(\.exe)?\s+(-C.*\s)?hook(?![\w./-])")
_HARMLESS = re.compile(r"(;|\|\|)\s*(true|exit \d)\s*$|2>&1")
_COMMAND_KEYS = ("command", "args", "bash", "powershell")


class HookFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One item of `data/hooks.json`."""

    agent: str
    title: str
    file: str
    event: str
    #: What joins the event's list. Gemini CLI and Qwen Code block the prompt on any exit code above 1, such
    #: as a teammate's "command not found", so their commands end with an exit of their own.
    entry: dict[str, Any]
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
    note: str = ""

    @property
    def files(self) -> list[str]:
        return [self.local, self.file] if self.local else [self.file]

    def is_in(self, settings: bytes) -> bool:
        """Whether each prompt runs our hook, however the user spelled the command or tuned the entry."""
        document = _parsed(settings)
        entries = _member(document.root, "hooks", self.event)
        return any(_OUR_HOOK.search(_words(document, hook)) for hook in _hooks(entries))

    def added_to(self, current: bytes | None) -> bytes:
        """Raises ValueError if it cannot be added."""
        addition = (json.dumps(self.beside | {"hooks": {self.event: [self.entry]}}, indent=2) + "\n").encode()
        if current is None:
            return addition
        if self.is_in(current):
            return current
        merged = add_to_settings(current, addition)
        if not self.is_in(merged):
            raise ValueError(f'"hooks" must be an object, and "{self.event}" in it a list')
        return merged

    def hindrance(self, settings: dict[str, bytes], holder: str) -> str:
        """Why the hook in the file `holder` will not run, if it will not. `settings` has each of `files`."""
        if not self.comments and not _is_plain_json(settings[holder]):
            return (
                f"it will not run: {self.title} ignores all of {holder} until it is plain JSON in UTF-8, "
                "with no comment or trailing comma"
            )
        for key, value in self.off.items():
            said = ((path, _member(_parsed(settings[path]).root, *key.split("."))) for path in self.files)
            path, node = next(((path, node) for path, node in said if node), ("", None))
            if node and node.meaning == ("word", json.dumps(value)):
                return f"it will not run while {key} is {json.dumps(value)} in {path}"
        return ""

    def removed_from(self, current: bytes) -> bytes | None:
        """The file without our hooks, and without what only they filled. None if nothing else was in it."""
        found, document = text.read(current), _parsed(current)
        events = _member(document.root, "hooks")
        if not (found and document.root and events):
            return current
        editor = Editor(document, found.newline)
        if _prune(editor, document, events):
            rest = {key: item for key, item in document.root.members().items() if key != "hooks"}
            if rest.keys() <= self.beside.keys() and not document.comments:
                return None
            editor.update(document.root, [document.root.members()["hooks"]], [])
        source = editor.result()
        return current if source is None else text.encode(source, found.bom)


@cache
def formats() -> list[HookFormat]:
    return msgspec.json.decode(packaged("hooks.json"), type=list[HookFormat])


def mentions_hook(settings: bytes) -> bool:
    return _OUR_HOOK.search(text.decode(settings)) is not None


def _parsed(data: bytes) -> jsonc.Document:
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


def _member(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = item.value if node and (item := node.members().get(key)) else None
    return node


def _hooks(entries: Node | None) -> Iterator[Node]:
    """An entry is a hook, or a group of them."""
    for entry in entries.items if entries else ():
        group = _member(entry.value, "hooks")
        yield from (item.value for item in group.items) if group else [entry.value]


def _words(document: jsonc.Document, hook: Node) -> str:
    values = filter(None, (_member(hook, key) for key in _COMMAND_KEYS))
    # Quotes, brackets and commas only part the words.
    return re.sub(r"""\\"|["',\[\]]""", " ", " ".join(document.source[v.start : v.end] for v in values))


def _is_only_ours(document: jsonc.Document, hook: Node) -> bool:
    """A command that also runs something of the user's is theirs."""
    words = _words(document, hook)
    return bool(_OUR_HOOK.search(words)) and not re.search(r"[;&|]|\\n", _HARMLESS.sub("", words))


def _prune(editor: Editor, document: jsonc.Document, container: Node) -> bool:
    """Take our hooks out. If they are all that it holds, say so instead, for the caller to take it out."""

    def goes(item: Item) -> bool:
        inner = item.value if item.value.shape == "list" else _member(item.value, "hooks")
        return _prune(editor, document, inner) if inner else _is_only_ours(document, item.value)

    going = [item for item in container.items if goes(item)]
    if going and len(going) == len(container.items):
        return True
    editor.update(container, going, [])
    return False
