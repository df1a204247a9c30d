"""The agents' prompt hooks: adding and taking out ours, in each agent's own format."""

import json
import re

from spk_snap.core.text import lines as text
from spk_snap.kits.hooks import OUR_HOOK, HookFormat, member, parsed, words
from spk_snap.kits.text import jsonc
from spk_snap.kits.text.jsonc import Item, Node
from spk_snap.merge.content import add_to_settings, remove_from_settings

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
    document, going = parsed(current), list[Item]()
    events = member(document.root, "hooks")
    if not (document.root and events):
        return current
    if _prune(going, document, events):
        rest = {key: item for key, item in document.root.members().items() if key != "hooks"}
        if rest.keys() <= form.beside.keys() and not document.comments:
            return None
        going.append(document.root.members()["hooks"])
    return remove_from_settings(current, going)


def mentions_hook(settings: bytes) -> bool:
    return OUR_HOOK.search(text.decode(settings)) is not None


def _is_only_ours(document: jsonc.Document, hook: Node) -> bool:
    """A command that also runs something of the user's is theirs."""
    command = words(document, hook)
    return bool(OUR_HOOK.search(command)) and not re.search(r"[;&|]|\\n", _HARMLESS.sub("", command))


def _prune(going: list[Item], document: jsonc.Document, container: Node) -> bool:
    """Add our hooks to `going`. If they are all that it holds, say so instead, for the caller to add it."""

    def goes(item: Item) -> bool:
        inner = item.value if item.value.shape == "list" else member(item.value, "hooks")
        return _prune(going, document, inner) if inner else _is_only_ours(document, item.value)

    ours = [item for item in container.items if goes(item)]
    if ours and len(ours) == len(container.items):
        return True
    going += ours
    return False
