"""Names that file systems treat differently: those that some take for one, and those that Windows lacks."""

import os
import sys
from contextlib import suppress
from typing import Literal

_FORBIDDEN = frozenset('<>:"\\|?*').union(map(chr, range(32)))
_PORTS = [kind + digit for kind in ("com", "lpt") for digit in "123456789¹²³"]
_DEVICES = frozenset(["con", "prn", "aux", "nul", "conin$", "conout$", *_PORTS])


def _normalized(form: Literal["NFC", "NFD"], text: str) -> str:
    from unicodedata import normalize  # Most names are ASCII, and every command loads this module.

    return normalize(form, text)


def folded(name: str) -> str:
    """Equal for the names that some file system takes for one."""
    if name.isascii():
        return name.lower()
    return _normalized("NFD", _normalized("NFD", name).casefold())


class Spellings:
    """How the names below a folder are written on the disk. Each folder is listed once."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._listings: dict[str, dict[str, list[str]]] = {}

    def _names(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = {}
            with suppress(OSError, ValueError):
                for name in os.listdir(os.path.join(self._root, folder)):
                    names.setdefault(folded(name), []).append(name)
        return self._listings[folder]

    def of(self, path: str) -> str:
        """A `/`-separated path as the disk spells it, as far as it exists."""
        found = ""
        for name in path.split("/"):
            alike = self._names(found).get(folded(name))
            if alike and name not in alike and os.path.lexists(os.path.join(self._root, found, name)):
                name = alike[0]
            found = f"{found}/{name}" if found else name
        return found


def other_forms(path: str) -> list[str]:
    """On macOS a typed accent is composed, and one in a file's name often is not."""
    if sys.platform != "darwin" or path.isascii():
        return []
    return [_normalized("NFC", path), _normalized("NFD", path)]


def are_one_name(folder: str, one: str, other: str) -> bool:
    """Whether the file system that holds `folder` would take these two names for the same."""
    if one == other or folded(one) != folded(other):
        return one == other
    if sys.platform == "darwin":  # No other system sees through the composing of accents.
        one, other = _normalized("NFD", one), _normalized("NFD", other)
    return one == other or (one.lower() == other.lower() and _ignores_case(folder))


def _ignores_case(folder: str) -> bool:
    """This tries a name that is there already, since a dry run may write nothing."""
    with suppress(OSError):
        names = set(os.listdir(folder))
        for name in names:
            if name.isascii() and name.swapcase() != name:
                return name.swapcase() not in names and os.path.lexists(os.path.join(folder, name.swapcase()))
    above = os.path.dirname(folder)
    return above != folder and _ignores_case(above)


def is_safe_on_windows(name: bytes) -> bool:
    """False for what is not even safe to look up: Windows would take it for a path, or cannot decode it."""
    is_utf8 = name.isascii() or name.decode(errors="ignore").encode() == name
    return is_utf8 and b"\\" not in name and b":" not in name and bool(name.rstrip(b". "))


def windows_objection(name: str) -> str | None:
    """Why Windows cannot give a file this name, if it cannot."""
    if forbidden := sorted(_FORBIDDEN.intersection(name)):
        return f"Windows allows no {forbidden[0]!r} in a name"
    if name.endswith((".", " ")):
        return "Windows drops a dot or a space from the end of a name"
    if (stem := name.partition(".")[0].rstrip(" ")).lower() in _DEVICES:
        return f"Windows takes {stem} for a device"
    return None
