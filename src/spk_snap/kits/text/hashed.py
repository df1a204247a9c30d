"""Lines in their stored form, for the code that does not take a `Line` yet."""

from collections.abc import Iterable, Sequence

from spk_snap.kits import line as lines
from spk_snap.kits.line import NO_GIST, UNKNOWN_LINE, Hashes, gist, readable, short_hash

__all__ = ["NO_GIST", "UNKNOWN_LINE", "Hashes", "gist", "readable", "short_hash"]


def stand_in(hashes: Hashes) -> str:
    return lines._stand_in(hashes)


def is_stand_in(line: str) -> bool:
    return line.startswith(lines._MARK) and isinstance(lines._parsed(line), Hashes)


def has_stand_ins(stored: Sequence[str]) -> bool:
    return lines._MARK in "".join(stored) and any(map(is_stand_in, stored))


def hashes_of(line: str) -> Hashes:
    return lines.hashes_of(lines._parsed(line))


def with_known_text(base: list[str], texts: Iterable[str]) -> list[str]:
    if not has_stand_ins(base):
        return base
    return _filled(base, lines.with_known_text(_parsed(base), texts))


def _parsed(base: list[str]) -> list[lines.Line]:
    return lines.parse_lines([base[0][len(base[0].rstrip("\r\n")) :], *base])


def _filled(base: list[str], found: list[lines.Line]) -> list[str]:
    return [new if isinstance(new, str) else old for old, new in zip(base, found[1:], strict=True)]
