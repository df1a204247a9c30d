"""The agents' prompt hooks: adding and taking out ours, in each agent's own format."""

import json
import re

from spk_snap.core.text import lines as text
from spk_snap.kits.hooks import OUR_HOOK, HookFormat, member, parsed, words
from spk_snap.kits.text import jsonc
from spk_snap.kits.text.jsonc import Item, Node
from spk_snap.merge.content import add_to_settings
from spk_snap.merge.formats.data.json_edit import Editor

_HARMLESS = re.compile(r"(;|\|\|)\s*(true|exit \d)\s*$|2>&1")


def added_to(form: HookFormat, current: bytes | None) -> bytes:
    """Raises ValueError if it cannot be added."""
    addition = (json.dumps(form.beside | {"hooks": {form.event: [form.entry]}}, indent=2) + "\n").encode()
    if current is None:
        return addition
    if form.is_in(current):
        return current
    merged = add_to_settings(current, addition)
    if not form.is_in(merged):
        raise ValueError(f'"hooks" must be an object, and "{form.event}" in it a list')
    return merged


def removed_from(form: HookFormat, current: bytes) -> bytes | None:
    """The file without our hooks, and without what only they filled. None if nothing else was in it."""
    found, document = text.read(current), parsed(current)
    events = member(document.root, "hooks")
    if not (found and document.root and events):
        return current
    editor = Editor(document, found.newline)
    if _prune(editor, document, events):
        rest = {key: item for key, item in document.root.members().items() if key != "hooks"}
        if rest.keys() <= form.beside.keys() and not document.comments:
            return None
        editor.update(document.root, [document.root.members()["hooks"]], [])
    source = editor.result()
    return current if source is None else text.encode(source, found.bom)


def mentions_hook(settings: bytes) -> bool:
    return OUR_HOOK.search(text.decode(settings)) is not None


def _is_only_ours(document: jsonc.Document, hook: Node) -> bool:
    """A command that also runs something of the user's is theirs."""
    command = words(document, hook)
    return bool(OUR_HOOK.search(command)) and not re.search(r"[;&|]|\\n", _HARMLESS.sub("", command))


def _prune(editor: Editor, document: jsonc.Document, container: Node) -> bool:
    """Take our hooks out. If they are all that it holds, say so instead, for the caller to take it out."""

    def goes(item: Item) -> bool:
        inner = item.value if item.value.shape == "list" else member(item.value, "hooks")
        return _prune(editor, document, inner) if inner else _is_only_ours(document, item.value)

    going = [item for item in container.items if goes(item)]
    if going and len(going) == len(container.items):
        return True
    editor.update(container, going, [])
    return False
