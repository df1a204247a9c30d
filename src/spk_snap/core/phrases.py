"""Looking for a text in the project's files by a sample of its phrases, whatever its wrapping and markup."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode
from spk_snap.core.worktree.coverage import Coverage, is_left_out

MAX_TEXT = 8 << 20
_WORDS_IN_A_PHRASE = 4
_SAMPLE = 100
_SIGNS_TO_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_PROSE = (".md", ".mdc", ".mdx", ".txt", ".rst", ".adoc")
# A search that stops here can only warn needlessly, and a prompt is waiting for it.
_MOST_NAMES, _MOST_BYTES = 20_000, 16 << 20


def _every_phrase(data: bytes) -> Iterator[bytes]:
    """One starts at each word. Binary data has none."""
    words = decode(data).encode(errors="replace").translate(_SIGNS_TO_SPACES).split()
    return map(b" ".join, zip(*(words[at:] for at in range(_WORDS_IN_A_PHRASE)), strict=False))


def spread(phrases: list[bytes], most: int) -> list[bytes]:
    taken = min(len(phrases), most)
    return [phrases[at * len(phrases) // taken] for at in range(taken)]


def sample(data: bytes) -> list[bytes]:
    """Phrases from all over a text. One that it repeats counts once."""
    return spread(list(dict.fromkeys(_every_phrase(data))), _SAMPLE)


def read(place: str) -> bytes:
    try:
        return read_file(os.path.realpath(place), MAX_TEXT)
    except OSError:
        return b""


def missing_from(text: bytes, phrases: Iterable[bytes]) -> set[bytes]:
    return set(phrases).difference(_every_phrase(text))


def find(places: Iterable[str], phrases: Iterable[bytes]) -> dict[bytes, str]:
    """For each phrase that is somewhere, the first of these files that has it."""
    missing, found, budget = set(phrases), dict[bytes, str](), _MOST_BYTES
    for place in places:
        here = missing.intersection(_every_phrase(text := read(place)))
        found |= dict.fromkeys(here, place)
        missing -= here
        budget -= len(text)
        if not missing or budget < 0:
            break
    return found


def size(place: str) -> int:
    try:
        return os.path.getsize(place)
    except OSError:
        return 0


def prose_files(cover: Coverage, changed_since: float = 0) -> Iterator[str]:
    """Those of the whole project, protected or not, with the most recently changed first."""
    found, folders, names = [], [cover.root], 0
    while folders and names < _MOST_NAMES:
        folder = folders.pop(0)
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                names += 1
                if entry.is_dir(follow_symlinks=False):
                    if _is_part_of_project(cover, entry):
                        folders.append(entry.path)
                elif entry.name.lower().endswith(_PROSE):
                    found.append((entry.stat(follow_symlinks=False).st_mtime, entry.path))
    yield from (place for time, place in sorted(found, reverse=True) if time >= changed_since)


def _is_part_of_project(cover: Coverage, folder: os.DirEntry[str]) -> bool:
    """Another checkout has a copy of every file, and may be removed at any time."""
    return not (
        is_left_out(os.fsencode(folder.name))
        or cover.is_skipped(cover.tree_path(folder.path) or "")
        or os.path.lexists(os.path.join(folder.path, ".git"))
    )
