"""Seeded corpora: Markdown-like text that compresses about 3 to 1."""

import functools
import hashlib
import itertools
import math
import os
import random
from pathlib import Path

FILES_PER_FOLDER = 100
MEDIAN_SIZE = 3000


@functools.cache
def _lines() -> list[bytes]:
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbgk", k=rng.randint(2, 10))) for _ in range(1500)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    starts = ["", "", "", "- ", "- ", "## ", "1. ", "> "]
    return [
        (
            rng.choice(starts)
            + " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(4, 16)))
            + ".\n"
        ).encode()
        for _ in range(200_000)
    ]


def text(rng: random.Random, size: int) -> bytes:
    return b"".join(rng.choices(_lines(), k=max(1, size // 70)))


def make_notes(folder: Path, files: int) -> None:
    """Log-normal sizes, and 10% duplicates."""
    rng, recent = random.Random(files), []
    for number in range(files):
        if recent and rng.random() < 0.1:
            data = rng.choice(recent).read_bytes()
        else:
            data = text(rng, int(rng.lognormvariate(math.log(MEDIAN_SIZE), 0.85)))
        path = folder / name_of(number, files)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        recent.append(path)


def name_of(number: int, files: int) -> str:
    """There are ten areas, and 100 files to a folder."""
    topic, note = divmod(number, FILES_PER_FOLDER)
    return f"area-{10 * number // files}/topic-{topic:04}/note-{note:02}.md"


def make_log(path: Path, size: int) -> None:
    piece = text(random.Random(size), 8 << 20)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(piece.replace(b".\n", b" %d.\n" % file.tell())[: size - file.tell()])


def change(folder: Path, files: int, seed: int) -> None:
    """Add a few lines to 1% of the notes."""
    rng = random.Random(seed)
    for number in rng.sample(range(files), max(1, files // 100)):
        with (folder / name_of(number, files)).open("ab") as file:
            file.write(text(rng, 200))


def reword(file: Path, rng: random.Random) -> None:
    """Change three words, remove a line, and add one."""
    lines = file.read_bytes().split(b"\n")
    for _ in range(3):
        at = rng.randrange(len(lines))
        words = lines[at].split(b" ")
        words[rng.randrange(len(words))] = text(rng, 70).split()[-2]
        lines[at] = b" ".join(words)
    del lines[rng.randrange(len(lines))]
    lines.insert(rng.randrange(len(lines) + 1), text(rng, 70).rstrip())
    file.write_bytes(b"\n".join(lines))


def digest(folder: Path) -> bytes:
    """Of the names and contents of all files below it."""
    found = hashlib.sha1()
    for top, folders, names in os.walk(folder):
        folders.sort()
        for name in sorted(names):
            with open(f"{top}/{name}", "rb") as file:
                found.update(file.name.encode() + hashlib.file_digest(file, "sha1").digest())
    return found.digest()


def disk_use(*folders: Path) -> int:
    """Allocated bytes. A hard-linked file counts once."""
    below = (
        f"{top}/{name}"
        for each in folders
        for top, *names in os.walk(each)
        for name in itertools.chain(*names)
    )
    stats = map(os.lstat, itertools.chain(folders, below))
    return sum({info.st_ino: info.st_blocks * 512 for info in stats}.values())
