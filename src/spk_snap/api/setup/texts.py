"""The texts that `init` writes, and how each joins a file that is there already."""

import os

from spk_snap.core.system.reading import read_file
from spk_snap.core.text import lines as text
from spk_snap.kits.instruction_files import POINTER_MARKS
from spk_snap.kits.speckit import layouts

DATA = os.path.join(os.path.dirname(__file__), "data")
MEMORY = ".specify/memory"
NOTES = f"{MEMORY}/notes.md"

_NOTES_MARK = "<!-- Started by spk-snap init"


def packaged(path: str) -> bytes:
    # Some installers make a package's files links into their cache.
    return read_file(os.path.realpath(os.path.join(DATA, path)), 1 << 20)


def config(current: bytes | None) -> bytes:
    return packaged("starter/config.toml") if current is None else current


def notes(current: bytes | None) -> bytes:
    return packaged("starter/notes.md") if current is None else current


def is_our_notes(data: bytes) -> bool:
    return _NOTES_MARK in text.decode(data)


def instruction_files(agents: list[str]) -> list[str]:
    return list(dict.fromkeys(layouts.agent(key).instructions for key in agents))


def with_pointer(path: str, current: bytes | None) -> bytes:
    """An instruction file that ends with the block about the notes. Raises ValueError if it is not text."""
    current = _blank(path) if current is None else current
    found = text.read(current)
    if found is None:
        raise ValueError("it is not text")
    if POINTER_MARKS[0] in found.source:
        return current
    gap = [""] if found.lines and found.lines[-1].strip() else []
    block = text.with_endings([*gap, *_pointer()], found.newline)
    return found.rewrite([*found.lines, *block], True)


def without_pointer(path: str, current: bytes) -> bytes | None:
    """The reverse of `with_pointer`, if the block is as it was written. None if the file held only that."""
    found, block = text.read(current), _pointer()
    lines = text.lines_of(current)
    if found is None or block[0] not in lines:
        return current
    start = lines.index(block[0])
    end = start + len(block)
    if lines[start:end] != block:
        return current
    if start and not lines[start - 1]:
        start -= 1
    rest = found.rewrite(found.lines[:start] + found.lines[end:], found.final)
    return None if text.same_text(rest, _blank(path)) else rest


def _pointer() -> list[str]:
    return text.lines_of(packaged("starter/pointer.md"))


def _blank(path: str) -> bytes:
    """Without this header, the editor never shows an .mdc rule to its agent."""
    return b"---\nalwaysApply: true\n---\n" if path.endswith(".mdc") else b""
