"""The texts that `init` writes, and how each joins a file that is there already."""

import os

from spk_snap.core.system.reading import read_file
from spk_snap.core.text import lines as text
from spk_snap.kits.speckit import layouts

DATA = os.path.join(os.path.dirname(__file__), "data")
MEMORY = ".specify/memory"
NOTES = f"{MEMORY}/notes.md"

_NOTES_MARK = "<!-- Started by spk-snap init"
_POINTER_MARK = "<!-- spk-snap notes: begin -->"
# Without this, the editor never shows an .mdc rule to its agent.
_RULE_HEADER = b"---\nalwaysApply: true\n---\n"


def packaged(path: str) -> bytes:
    # Some installers make a package's files links into their cache.
    return read_file(os.path.realpath(os.path.join(DATA, path)), 1 << 20)


def config(current: bytes | None) -> bytes:
    return packaged("starter/config.toml") if current is None else current


def notes(current: bytes | None) -> bytes:
    return packaged("starter/notes.md") if current is None else current


def is_our_notes(data: bytes) -> bool:
    found = text.read(data)
    return found is not None and _NOTES_MARK in found.source


def instruction_files(agents: list[str]) -> list[str]:
    return list(dict.fromkeys(layouts.agent(key).instructions for key in agents))


def with_pointer(path: str, current: bytes | None) -> bytes:
    """An instruction file that ends with the block about the notes. Raises ValueError if it is not text."""
    if current is None:
        current = _RULE_HEADER if path.endswith(".mdc") else b""
    found = text.read(current)
    if found is None:
        raise ValueError("it is not text")
    if _POINTER_MARK in found.source:
        return current
    gap = [""] if found.lines and found.lines[-1].strip() else []
    block = text.with_endings([*gap, *packaged("starter/pointer.md").decode().splitlines()], found.newline)
    return found.rewrite([*found.lines, *block], True)


def without_pointer(path: str, current: bytes) -> bytes | None:
    """The reverse of `with_pointer`, if the block is as it was written. None if the file held only that."""
    found, block = text.read(current), packaged("starter/pointer.md").decode().splitlines()
    lines = text.bare_lines(found.lines) if found else []
    start = lines.index(_POINTER_MARK) if _POINTER_MARK in lines else 0
    end = start + len(block)
    if found is None or lines[start:end] != block:
        return current
    start -= start > 0 and not lines[start - 1]
    rest = found.rewrite(found.lines[:start] + found.lines[end:], found.final)
    return None if text.same_text(rest, _RULE_HEADER if path.endswith(".mdc") else b"") else rest
