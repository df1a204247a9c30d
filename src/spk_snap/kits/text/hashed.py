"""Lines that are known only by their hashes.

A three-way merge only compares the base's lines, so a base may hold a stand-in for a line whose text nobody
has. It equals no real line, and must never reach a merged file.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import chain, product
from typing import NamedTuple

_MARK = "\ue000"
_STAND_IN = re.compile(_MARK + r"([0-9a-f]{8})([0-9a-f]{8})(?:/((?:[0-9a-f]{2})+))?\r?\n?")
_LIST_MARKER = re.compile(r"^[\s>]*(\d+[.)]\s|[-*+]\s)?")
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")
_MEANINGFUL = "<>=!~+/·"
_ASCII_SIGNS = bytes(code for code in range(128) if not (chr(code).isalnum() or chr(code) in _MEANINGFUL))
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_MARGINS = [*(" " * count for count in range(17)), *("\t" * count for count in range(1, 5))]
_WIDEST_BLANK = 33
UNKNOWN_LINE = "(a line of the earlier release)"


class Hashes(NamedTuple):
    line: bytes
    gist: bytes
    #: The hash (4 bytes) and length (2) of its normal form, its indentation (1) and its list marker or
    #: fence. Empty where that is not known. `NormalForm.fingerprint` makes it.
    form: bytes = b""


def gist(line: str) -> str:
    """A line's letters and a few of its signs. It finds what is near, and never proves a line unedited."""
    line = _DECIMAL_POINT.sub("·", _LIST_MARKER.sub("", line))
    if line.isascii():
        return line.encode().translate(None, _ASCII_SIGNS).decode()
    return "".join(c for c in line if c.isalnum() or c in _MEANINGFUL or unicodedata.category(c) == "So")


def short_hash(text: str) -> bytes:
    """Of a line without its ending, or of a gist."""
    return sha256(text.encode("utf-8", "surrogateescape")).digest()[:4]


NO_GIST = short_hash("")


def stand_in(hashes: Hashes) -> str:
    return _MARK + hashes.line.hex() + hashes.gist.hex() + (f"/{hashes.form.hex()}" if hashes.form else "")


def is_stand_in(line: str) -> bool:
    return _STAND_IN.fullmatch(line) is not None


def has_stand_ins(lines: Sequence[str]) -> bool:
    return _MARK in "".join(lines) and any(map(is_stand_in, lines))


def hashes_of(line: str) -> Hashes:
    """For a stand-in, those of the line that it stands for."""
    if found := _STAND_IN.fullmatch(line):
        return Hashes(bytes.fromhex(found[1]), bytes.fromhex(found[2]), bytes.fromhex(found[3] or ""))
    return Hashes(short_hash(line.rstrip("\r\n")), short_hash(gist(line)))


def readable(text: str) -> str:
    """`text` for people, with a few words in place of each stand-in."""
    return re.sub(f"{_MARK}[0-9a-f]{{16}}(/[0-9a-f]+)?", UNKNOWN_LINE, text)


def with_known_text(base: list[str], lines: Iterable[str]) -> list[str]:
    """`base`, with text in place of each stand-in for one of `lines`, or for a line of blanks."""
    if not has_stand_ins(base):
        return base
    wanted = {hashes_of(line).line for line in base if is_stand_in(line)}
    ending = base[0][len(base[0].rstrip("\r\n")) :]
    lines = chain(lines, (" " * width + ending for width in range(_WIDEST_BLANK)))
    known = {hashed: line for line in lines if (hashed := short_hash(line.rstrip("\r\n"))) in wanted}
    return [known.get(hashes_of(line).line, line) if is_stand_in(line) else line for line in base]


def with_known_values(base: list[str], lines: Iterable[str]) -> list[str]:
    """The same for a data file, in which one of `lines` may also have gained quotes, a comma or a comment."""
    if not has_stand_ins(base):
        return base
    ending = base[0][len(base[0].rstrip("\r\n")) :]
    texts = {text for line in lines for text in (line.strip(), _COMMENT.sub("", line).strip().rstrip(","))}
    texts |= {re.sub("[\"']", mark, text) for text in texts for mark in ('"', "'", "")}
    forms = product(_MARGINS, texts, ("", ",", " "), [ending])
    return with_known_text(base, map("".join, forms))
