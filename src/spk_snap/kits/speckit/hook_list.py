"""`.specify/extensions.yml`, the list of hooks, which Spec Kit makes from the extensions' manifests."""

from typing import Any

from msgspec import Struct

from spk_snap.kits.files import dump_yaml, parse_yaml, table
from spk_snap.kits.installation import Installation
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST

_KEYS = ["extension", "command", "enabled", "optional", "prompt", "description", "condition"]


class Hook(Struct, frozen=True):
    #: Such as "before_specify".
    event: str
    extension: str
    command: str
    enabled: bool
    #: Whether the agent runs it every time, without asking.
    is_forced: bool

    @property
    def when(self) -> str:
        return self.event.replace("_", " each ", 1)


def hooks_in(text: str) -> list[Hook]:
    return [
        Hook(
            str(event),
            str(entry.get("extension")),
            str(entry.get("command")),
            enabled := entry.get("enabled") is not False,
            enabled and entry.get("optional") is False and not entry.get("condition"),
        )
        for event, listed in table(parse_yaml(text).get("hooks")).items()
        for entry in map(table, listed if isinstance(listed, list) else ())
    ]


def _declared(installation: Installation) -> dict[tuple[str, str, str], dict[str, Any]]:
    """By event, extension and command: the values that an entry starts with."""
    found = {}
    for addon in installation.addons:
        for event, hooks in table(parse_yaml(installation.files.text(addon.manifest)).get("hooks")).items():
            for hook in map(table, hooks if isinstance(hooks, list) else [hooks]):
                command = str(hook.get("command"))
                usual = {
                    "optional": True,
                    "priority": 10,
                    "prompt": f"Execute {command}?",
                    "description": "",
                    "condition": None,
                }
                found[event, addon.key, command] = (
                    usual | hook | {"extension": addon.key, "enabled": addon.enabled}
                )
    return found


def as_generated(installation: Installation) -> bytes | None:
    """The file without the user's comments, entries and values, and with the hooks that they deleted."""
    mine, declared = parse_yaml(installation.files.text(HOOK_LIST)), _declared(installation)
    if not isinstance(mine.get("hooks"), dict):
        return None

    def entries(event: str, listed: object) -> list[dict[str, Any]]:
        return [
            {key: values[key] for key in entry if key in values}
            for entry in map(table, listed if isinstance(listed, list) else ())
            if (values := declared.get((event, str(entry.get("extension")), str(entry.get("command")))))
        ]

    hooks = {event: made for event, listed in mine["hooks"].items() if (made := entries(event, listed))}
    present = {(each.event, each.extension, each.command) for each in hooks_in(dump_yaml({"hooks": hooks}))}
    keys = next((list(made[0]) for made in hooks.values()), _KEYS)
    for (event, *_), values in ((name, each) for name, each in declared.items() if name not in present):
        hooks.setdefault(event, []).append({key: values[key] for key in keys if key in values})
    whole = {"installed": mine.get("installed"), "settings": {"auto_execute_hooks": True}, "hooks": hooks}
    ordered = {key: whole[key] for key in mine if key in whole}
    return dump_yaml(ordered).encode()
