"""The names that Windows cannot give to a file."""

_FORBIDDEN = frozenset('<>:"\\|?*').union(map(chr, range(32)))
_DEVICES = frozenset(
    (
        "con",
        "prn",
        "aux",
        "nul",
        "conin$",
        "conout$",
        *(a + b for a in ("com", "lpt") for b in "123456789¹²³"),
    )
)


def is_one_name(name: bytes) -> bool:
    """False for what is not even safe to look up: Windows would take it for a path, or cannot decode it."""
    is_utf8 = name.isascii() or name.decode(errors="ignore").encode() == name
    return is_utf8 and b"\\" not in name and b":" not in name and bool(name.rstrip(b". "))


def objection(name: str) -> str | None:
    if forbidden := sorted(_FORBIDDEN.intersection(name)):
        return f"Windows allows no {forbidden[0]!r} in a name"
    if name.endswith((".", " ")):
        return "Windows drops a dot or a space from the end of a name"
    if (stem := name.partition(".")[0].rstrip(" ")).lower() in _DEVICES:
        return f"Windows takes {stem} for a device"
    return None
