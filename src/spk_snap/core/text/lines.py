"""Bytes to lines and back, with line endings, byte-order mark and final newline set apart."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec

_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Text(msgspec.Struct, frozen=True):
    """A text file. Every line has an ending, the last one too; `final` says if the file had it."""

    lines: list[str]
    bom: bytes
    newline: str  # the commonest ending
    final: bool

    @property
    def source(self) -> str:
        """The file's exact characters."""
        joined = "".join(self.lines)
        return joined if self.final else joined.removesuffix(self.newline)

    def rewrite(self, lines: Sequence[str], final: bool) -> bytes:
        """Other lines in this file's encoding."""
        if final == self.final and lines == self.lines:
            return encode(self.source, self.bom)
        joined = "".join(lines)
        # An empty last line exists only through its ending.
        if not final and lines and bare(lines[-1]):
            joined = joined.rstrip("\r\n")
        return encode(joined, self.bom)


def _decode(data: bytes) -> tuple[bytes, str] | None:
    if codec := _UTF16.get(data[:2]):
        try:
            bom, source = data[:2], data[2:].decode(codec)
        except UnicodeDecodeError:
            return None
        return None if "\0" in source else (bom, source)
    if b"\0" in data:
        return None
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return bom, data[len(bom) :].decode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    """The characters of a text file, without its byte-order mark. Binary data gives none."""
    decoded = _decode(data)
    return decoded[1] if decoded else ""


def encode(source: str, bom: bytes) -> bytes:
    if codec := _UTF16.get(bom):
        # Bytes of an unknown encoding have no UTF-16 form; UTF-8 carries them unchanged.
        with suppress(UnicodeEncodeError):
            return bom + source.encode(codec)
        bom = b""
    return bom + source.encode("utf-8", "surrogateescape")


def read(data: bytes, default_newline: str = "\n") -> Text | None:
    """Split `data` into lines; None if it is binary."""
    decoded = _decode(data)
    if decoded is None:
        return None
    bom, source = decoded
    newline = default_newline
    if breaks := source.count("\n"):
        newline = "\r\n" if 2 * source.count("\r\n") > breaks else "\n"
    final = not source or source.endswith("\n")
    return Text(split_lines(source if final else source + newline), bom, newline, final)


def split_lines(source: str) -> list[str]:
    """With their endings. Unlike `str.splitlines`, it does not break at form feeds and Unicode separators."""
    lines = source.splitlines(keepends=True)
    unended = 1 if source and not source.endswith("\n") else 0
    if len(lines) == source.count("\n") + unended:
        return lines  # This is the usual case, and three times as fast.
    return re.findall(r"[^\n]*\n|[^\n]+", source)


def bare(line: str) -> str:
    return line.rstrip("\r\n")


def bare_lines(lines: Iterable[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def comparable(*versions: list[str]) -> list[list[str]]:
    """Lines that are equal if they differ only in their endings. Where all end alike, none is copied."""
    sources = ["".join(each) for each in versions]
    returns = sum(source.count("\r") for source in sources)
    lines = sum(map(len, versions))
    is_alike = not returns or returns == lines == sum(source.count("\r\n") for source in sources)
    return list(versions) if is_alike else [bare_lines(each) for each in versions]


def lines_of(data: bytes | None) -> list[str]:
    """The lines without their endings. Binary data has none."""
    source = decode(data or b"")
    lines = source.removesuffix("\n").split("\n") if source else []
    return bare_lines(lines) if "\r" in source else lines


def joined(lines: Iterable[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode(errors="surrogateescape")


def with_endings(lines: Iterable[str], newline: str) -> list[str]:
    return [line + newline for line in bare_lines(lines)]


def displayed(source: str) -> str:
    """`source` as text that JSON can carry."""
    return source.replace("\r\n", "\n").encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def is_binary(data: bytes) -> bool:
    """Whether `data` holds a NUL. Well-formed UTF-16 with a byte-order mark is text."""
    return _decode(data) is None


def same_text(a: bytes, b: bytes) -> bool:
    """Whether two files are equal but for line endings, a byte-order mark and a final newline."""
    if a == b:
        return True
    first, second = _decode(a), _decode(b)
    return first is not None and second is not None and _plain(first[1]) == _plain(second[1])


def _plain(source: str) -> str:
    if source and not source.endswith("\n"):
        source += "\n"
    return re.sub("\r+\n", "\n", source) if "\r" in source else source


def restyle(data: bytes, like: bytes, base: bytes | None = None) -> bytes:
    """`data` with the line ending and byte-order mark of `like`, and its final newline if `base` differs."""
    text = read(data)
    if text is None or (model := read(like, text.newline)) is None:
        return data
    old = read(base) if base else None
    final = model.final if old and old.final != model.final else text.final
    return model.rewrite(with_endings(text.lines, model.newline), final)


def spellings(data: bytes) -> Iterator[bytes]:
    """`data`, then the other ways that a tool may have written the same text."""
    yield data
    text = read(data)
    if text is None:
        return
    seen = {data}
    for bom in (b"", codecs.BOM_UTF8):
        for newline in ("\n", "\r\n"):
            form = Text([], bom, newline, final=True)
            lines = with_endings(text.lines, newline)
            for final in (True, False):
                spelling = form.rewrite(lines, final)
                if spelling not in seen:
                    seen.add(spelling)
                    yield spelling
