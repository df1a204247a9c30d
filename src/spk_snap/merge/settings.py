"""Which entries of a settings file are an installer's, so that what it retires can go."""

import json
from difflib import SequenceMatcher
from typing import Any

from msgspec import Struct

from spk_snap.core.text.lines import decode
from spk_snap.kits import thresholds
from spk_snap.kits.kit import all_kits, listed_kind
from spk_snap.kits.text import jsonc
from spk_snap.merge.content import TOML, format_of, toml_value

Table = dict[str, Any]


def load(path: str, data: bytes | None) -> Table | None:
    """None if it does not parse."""
    try:
        if format_of(path) is TOML:
            return toml_value(decode(data or b""))
        source = decode(data or b"")
        found = {} if jsonc.is_empty(source) else jsonc.load(source)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def dump(path: str, table: Table) -> bytes:
    if format_of(path) is TOML:
        import tomlkit

        return tomlkit.dumps(table).encode(errors="surrogateescape")
    return json.dumps(table, indent=2).encode()


def _is_marked(value: object) -> bool:
    """An entry is marked itself, or is a group of marked ones."""
    if not isinstance(value, dict):
        return False
    inner = value.get("hooks")
    return any(value.get(mark) is True for kit in all_kits() for mark in kit.entry_marks) or (
        isinstance(inner, list) and bool(inner) and all(map(_is_marked, inner))
    )


def marked(table: Table) -> Table:
    found = {
        key: marked(value) if isinstance(value, dict) else [each for each in value if _is_marked(each)]
        for key, value in table.items()
        if isinstance(value, dict | list)
    }
    return {key: value for key, value in found.items() if value}


def without(table: Table, other: Table) -> Table:
    """The keys, values and list elements that only `table` has."""
    found = {}
    for key, value in table.items():
        if key in other and isinstance(value, dict) and isinstance(other[key], dict):
            value = without(value, other[key])
        elif key in other and isinstance(value, list) and isinstance(other[key], list):
            value = [each for each in value if each not in other[key]]
        if key not in other or (value != other[key] and value not in ({}, [])):
            found[key] = value
    return found


def united(table: Table, other: Table) -> Table:
    """Where both have a plain value, that of `other`."""
    found = dict(table)
    for key, value in other.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            value = united(table[key], value)
        elif isinstance(value, list) and isinstance(table.get(key), list):
            value = table[key] + [each for each in value if each not in table[key]]
        found[key] = value
    return found


def replaced(gone: Table, come: Table) -> Table:
    """The hook entries in `gone` that have a close successor in `come`, in the same list."""
    found: Table = {}
    for key, value in gone.items():
        if isinstance(value, dict) and isinstance(come.get(key), dict):
            found[key] = replaced(value, come[key])
        elif isinstance(value, list) and isinstance(come.get(key), list):
            found[key] = [
                old
                for old in value
                if isinstance(old, dict) and any(_is_alike(old, new) for new in come[key])
            ]
    return {key: value for key, value in found.items() if value}


def _commands(value: object) -> str:
    if isinstance(value, dict):
        return str(value.get("command", "")) + _commands(value.get("hooks"))
    return " ".join(map(_commands, value)) if isinstance(value, list) else ""


def _is_alike(old: object, new: object) -> bool:
    first, second = _commands(old)[:500], _commands(new)[:500]
    return bool(first) and SequenceMatcher(None, first, second).ratio() >= thresholds.SAME_HOOK_RATIO


def overridden(ours: Table, theirs: Table) -> Table:
    """The plain values of `theirs` for which the user has one too."""
    found = {
        key: overridden(ours[key], value)
        if isinstance(value, dict) and isinstance(ours[key], dict)
        else value
        for key, value in theirs.items()
        if key in ours and value != ours[key] and not isinstance(value, list)
    }
    return {key: value for key, value in found.items() if value != {}}


def is_all_installers(path: str, data: bytes | None) -> bool:
    """Whether it is a settings file that has nothing but entries with an installer's mark."""
    table = (load(path, data) if listed_kind(path) == "settings" else None) or {}
    return bool(owned := marked(table)) and not without(table, owned).keys() - {"version"}


class Ownership(Struct, frozen=True):
    #: The installer's entries before the command, to merge from, and after it, to record.
    base: bytes
    later: bytes
    #: Whether an entry counts as the installer's only because one like it took its place.
    is_guess: bool


def ownership(
    path: str,
    recorded: bytes | None,
    ours: bytes | None,
    theirs: bytes | None,
    *,
    in_place: bool,
    is_partial: bool,
) -> Ownership | None:
    """`is_partial`: `recorded` has only what commands added. None where a plain merge will do."""
    known, mine, new = (load(path, data) for data in (recorded, ours, theirs))
    if known is None or mine is None or new is None or not (in_place or is_partial or marked(mine)):
        return None
    gone, come, overrides = without(mine, new), without(new, mine), overridden(mine, new)
    if is_partial and not in_place:
        # A wrapped `jq` may have added these entries. A shipped file that lacks them does not retire them.
        known = without(known, without(known, new))
    guessed = replaced(without(gone, marked(mine)), come) if in_place and recorded is None else {}
    owned = united(united(known, marked(mine)), guessed)
    later = united(without(owned, gone), without(come, overrides))
    return Ownership(dump(path, united(overrides, owned)), dump(path, later), bool(guessed))
