"""A line of a base: its text where that is known, and else its hashes.

A three-way merge only compares the base's lines, so it can work with a line whose text nobody has. Stored
bases and conflict files spell such a line as a stand-in, which only this module reads and writes.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain, product
from typing import NamedTuple, TypeGuard, cast

from spk_snap.core.text.lines import bare, joined, lines_of

UNKNOWN_LINE = "(a line of the earlier release)"

_MARK = "\ue000"
_STAND_IN = re.compile(_MARK + r"([0-9a-f]{8})([0-9a-f]{8})(?:/((?:[0-9a-f]{2})+))?")
_LIST_MARKER = re.compile(r"^[\s>]*(\d+[.)]\s|[-*+]\s)?")
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")
_MEANINGFUL = "<>=!~+/·"
_ASCII_SIGNS = bytes(code for code in range(128) if not (chr(code).isalnum() or chr(code) in _MEANINGFUL))
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_MARGINS = [*(" " * count for count in range(17)), *("\t" * count for count in range(1, 5))]
_SIGNS = {"->": "\u2192", " - ": " \u2014 ", "--": "\u2014", "...": "\u2026"}
#: Editors strip trailing blanks, so a shipped line of up to this many blanks may now be empty.
_WIDEST_BLANK = 32


class Hashes(NamedTuple):
    line: bytes
    gist: bytes
    #: The hash (4 bytes) and length (2) of its normal form, its indentation (1) and its list marker or
    #: fence. Empty where that is not known. `NormalForm.fingerprint` makes it.
    form: bytes = b""


#: A known line is just its text, so a large file costs nothing extra. An unknown one equals no text.
Line = str | Hashes


def gist(text: str) -> str:
    """A line's letters and a few of its signs. It finds what is near, and never proves a line unedited."""
    text = _DECIMAL_POINT.sub("·", _LIST_MARKER.sub("", text))
    if text.isascii():
        return text.encode().translate(None, _ASCII_SIGNS).decode()
    return "".join(c for c in text if c.isalnum() or c in _MEANINGFUL or unicodedata.category(c) == "So")


def short_hash(text: str) -> bytes:
    """Of a line without its ending, or of a gist."""
    return sha256(text.encode("utf-8", "surrogateescape")).digest()[:4]


NO_GIST = short_hash("")


def hashes_of(line: Line) -> Hashes:
    return Hashes(short_hash(bare(line)), short_hash(gist(line))) if isinstance(line, str) else line


def text_of(line: Line) -> str:
    """The line for people to read."""
    return line if isinstance(line, str) else UNKNOWN_LINE


def all_known(lines: Sequence[Line]) -> TypeGuard[list[str]]:
    return Hashes not in map(type, lines)


def with_known_text(base: Sequence[Line], texts: Iterable[str]) -> list[Line]:
    """`base`, with the text of each unknown line that is one of `texts`, or that is only blanks."""
    if all_known(base):
        return list(base)
    wanted = {line.line for line in base if isinstance(line, Hashes)}
    ending = _ending_of(base)
    texts = chain(texts, (" " * width + ending for width in range(_WIDEST_BLANK + 1)))
    known = {hashed: text for text in texts if (hashed := short_hash(bare(text))) in wanted}
    return [line if isinstance(line, str) else known.get(line.line, line) for line in base]


def with_known_values(base: Sequence[Line], texts: Sequence[str]) -> list[Line]:
    """The same for a data file, in which one of `texts` may also have gained quotes, a comma or a comment."""
    if all_known(base):
        return list(base)
    cores = {core for text in texts for core in (text.strip(), _COMMENT.sub("", text).strip().rstrip(","))}
    cores |= {re.sub("[\"']", mark, core) for core in cores for mark in ('"', "'", "")}
    forms = product(_MARGINS, cores, ("", ",", " "), [_ending_of([*base, *texts[:1]])])
    return with_known_text(base, map("".join, forms))


def with_text_from(
    base: Sequence[Line], files: Iterable[bytes | None], hashed: Callable[[str], bytes] = short_hash
) -> list[Line]:
    """The same with the lines of whole files, of which only as many are read as it takes."""
    wanted, known = {line.line for line in base if isinstance(line, Hashes)}, {short_hash(""): ""}
    for data in files:
        texts = sorted(set(lines_of(data)))
        earlier = ((short_hash(each), each) for text in texts for each in _before_a_cleanup(text))
        for key, text in chain(zip(map(hashed, texts), texts, strict=True), earlier):
            if key in wanted:
                known.setdefault(key, text)
        if wanted <= known.keys():
            break
    return [line if isinstance(line, str) else known.get(line.line, line) for line in base]


def _before_a_cleanup(text: str) -> Iterator[str]:
    """Editors strip trailing blanks, of which Spec Kit has had many, and spell its signs in ASCII."""
    yield from (text + " " * more for more in range(1, 4 if text else _WIDEST_BLANK + 1))
    yield from (text.replace(plain, sign) for plain, sign in _SIGNS.items() if plain in text)


def _ending_of(lines: Sequence[Line]) -> str:
    first = next((line for line in lines if isinstance(line, str)), "")
    return first[len(bare(first)) :]


def read_lines(data: bytes | None) -> list[Line]:
    """The lines of a stored base, without their endings. Binary data has none."""
    return parse_lines(lines_of(data))


def parse_lines(stored: list[str]) -> list[Line]:
    """The same for lines that are split already. A known line keeps its ending."""
    if _MARK not in "".join(stored):
        return cast(list[Line], stored)
    return list(map(_parsed, stored))


def _parsed(text: str) -> Line:
    found = _STAND_IN.fullmatch(bare(text))
    return Hashes(*map(bytes.fromhex, found.groups(""))) if found else text


def stored_lines(lines: Iterable[Line]) -> bytes:
    """The stored form of lines that have no endings."""
    return joined(line if isinstance(line, str) else _stand_in(line) for line in lines)


def _stand_in(hashes: Hashes) -> str:
    return _MARK + hashes.line.hex() + hashes.gist.hex() + (f"/{hashes.form.hex()}" if hashes.form else "")


def readable(stored: str) -> str:
    """A stored text for people, with a few words in place of each stand-in."""
    return _STAND_IN.sub(UNKNOWN_LINE, stored)
