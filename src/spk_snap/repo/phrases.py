"""Looking for a text in the project's files by a sample of its phrases, whatever its wrapping and markup."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from spk_snap.platform.reading import read_file
from spk_snap.text.lines import decode
from spk_snap.worktree.coverage import Coverage, is_left_out

MAX_TEXT = 8 << 20
_WORDS_IN_A_PHRASE = 5
_SAMPLE = 100
_SIGNS_TO_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_PROSE = (".md", ".mdc", ".mdx", ".txt", ".rst", ".adoc")
# A search that stops here can only warn needlessly, and a prompt is waiting for it.
_MOST_NAMES, _MOST_BYTES = 20_000, 16 << 20


def words(data: bytes) -> bytes:
    """The words, with one space around each. Binary data has none."""
    plain = decode(data).encode(errors="replace").translate(_SIGNS_TO_SPACES)
    return b" %s " % b" ".join(plain.split())


def sample(data: bytes) -> list[bytes]:
    """Phrases from all over a text. One that it repeats counts once."""
    every = words(data).split()
    starts = range(0, len(every), _WORDS_IN_A_PHRASE)
    found = list(dict.fromkeys(b" %s " % b" ".join(every[at : at + _WORDS_IN_A_PHRASE]) for at in starts))
    size = min(len(found), _SAMPLE)
    return [found[at * len(found) // size] for at in range(size)]


def read(place: str) -> bytes:
    try:
        return read_file(os.path.realpath(place), MAX_TEXT)
    except OSError:
        return b""


def missing_from(places: Iterable[str], phrases: Iterable[bytes]) -> set[bytes]:
    missing, budget = set(phrases), _MOST_BYTES
    for place in places:
        text = words(read(place))
        missing = {phrase for phrase in missing if phrase not in text}
        budget -= len(text)
        if not missing or budget < 0:
            break
    return missing


def prose_files(cover: Coverage) -> Iterator[str]:
    """Those of the whole project, protected or not, with the most recently changed first."""
    found, folders, names = [], [cover.root], 0
    while folders and names < _MOST_NAMES:
        folder = folders.pop(0)
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                names += 1
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] * _is_part_of_project(cover, entry)
                elif entry.name.lower().endswith(_PROSE):
                    found.append((entry.stat(follow_symlinks=False).st_mtime, entry.path))
    yield from (place for _, place in sorted(found, reverse=True))


def _is_part_of_project(cover: Coverage, folder: os.DirEntry[str]) -> bool:
    """Another checkout has a copy of every file, and may be removed at any time."""
    return not (
        is_left_out(os.fsencode(folder.name))
        or cover.is_skipped(cover.tree_path(folder.path) or "")
        or os.path.lexists(os.path.join(folder.path, ".git"))
    )
