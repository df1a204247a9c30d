"""Adding and taking out our hooks, in each agent's own format."""

import json
import re

from spk_snap.api.setup import texts
from spk_snap.core.text.lines import same_text
from spk_snap.kits.hooks import OUR_HOOK, HookFormat, formats, member, parsed, words
from spk_snap.kits.text import jsonc
from spk_snap.kits.text.jsonc import Item, Node
from spk_snap.merge.content import add_to_settings, remove_from_settings

#: How the user starts spk-snap, where that is more than its name, as in `uvx spk-snap`.
_PROGRAM = re.compile(r"^[\w./~ -]*?spk[-_]snap(?=\s+hook)")
#: Copilot's entry has the command twice, once for each shell.
_HARMLESS = re.compile(r"(;|\|\|)\s*(true|exit \d)\s*($|(?=spk-snap hook))|2>&1")


def added_to(form: HookFormat, current: bytes | None) -> bytes:
    """With a hook at each event that has none. Raises ValueError if they cannot be added."""
    if form.plugin:
        return current or texts.packaged(form.plugin)
    settings = with_todays_command(form.file, current or b"")
    prompts = form.commands_in(settings)
    found = _PROGRAM.search(prompts[0].strip()) if prompts else None
    program = found[0] if found else "spk-snap"
    missing = [event for event in form.events if not form.commands_in(settings, event)]
    hooks = {event: [_entry(form, event, program)] for event in missing}
    addition = (json.dumps(form.beside | {"hooks": hooks}, indent=2) + "\n").encode()
    if current is None:
        return addition
    if not missing:
        return settings
    merged = add_to_settings(settings, addition)
    for event in missing:
        if not form.commands_in(merged, event):
            raise ValueError(f'"hooks" must be an object, and "{event}" in it a list')
    return merged


def _entry(form: HookFormat, event: str, program: str) -> object:
    hook = json.dumps(f"{program} hook --agent {form.agent}")[1:-1]
    entry = json.loads(json.dumps(form.entry).replace("$event", event).replace("$hook", hook))
    is_for_tools = form.events[event] in ("before", "after", "failed")
    return {"matcher": form.tools, **entry} if is_for_tools else entry


def with_todays_command(path: str, current: bytes) -> bytes:
    """With today's command in place of the one that release 1.0 wrote for the prompt."""
    form = next((each for each in formats() if path in each.files and each.entry), None)
    if form is None:
        return current
    command = re.search(rb'"spk-snap hook [^"]*"', json.dumps(_entry(form, form.event, "spk-snap")).encode())
    assert command
    return re.sub(rb'"spk-snap hook(; exit 0| \|\| exit 1)?"', command[0], current)


def removed_from(form: HookFormat, current: bytes) -> bytes | None:
    """The file without our hooks, and without what only they filled. None if nothing else was in it."""
    if form.plugin:
        return None if same_text(current, texts.packaged(form.plugin)) else current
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
