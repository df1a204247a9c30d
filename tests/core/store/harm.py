"""A project with a short history, and ways to damage the files of its store."""

import random
import shutil

import pytest
from support.sandbox import M, T

from spk_snap import SpkSnapError
from spk_snap.core.store.blocks import TARGET_SIZE
from spk_snap.core.store.pack import Pack

NOTES = [f"specs/notes/{number:02}.md" for number in range(24)]


def flip(path, offset=None, bit=0):
    """In place, as a disk does it: a hard link to the file suffers too."""
    with open(path, "r+b") as file:
        offset = path.stat().st_size // 3 if offset is None else offset
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))


def cut(path, size=None):
    with open(path, "r+b") as file:
        file.truncate(path.stat().st_size * 2 // 3 if size is None else size)


HARMS = {"flipped": flip, "cut": cut, "emptied": lambda path: cut(path, 0), "missing": lambda p: p.unlink()}


def blocks_of(path):
    pack = Pack(str(path), "")
    try:
        return list(pack.blocks())
    finally:
        pack.close()


def ruin(store, *, holding):
    """Flip a bit in every block that has an object with these bytes in it. Returns those blocks' objects."""
    lost = set()
    for path in store.glob("packs/*.pack"):
        for offset, block in blocks_of(path):
            objects = [block[slot] for slot in range(len(block))]
            if any(holding in each for each in objects):
                flip(path, offset + 30)
                lost.update(objects)
    assert lost
    return lost


def set_spare(box, kind):
    """A spare is hard links on one file system, copies across two, and absent in a clone."""
    spare = box.spare
    if kind == "none":
        shutil.rmtree(spare)
    elif kind == "copied":
        for path in [*spare.glob("packs/*"), *spare.glob("records/*")]:
            data = path.read_bytes()
            path.unlink()
            path.write_bytes(data)


def write_notes(box, seed):
    """Three blocks' worth."""
    for path in NOTES:
        box.write(path, random.Random(f"{seed}{path}").randbytes(TARGET_SIZE // 8))


def make_history(box):
    """Two checkpoints with a transaction between, then later edits. Returns each ref's picture."""
    write_notes(box, 1)
    pictures = {box.api.checkpoint("one").id: box.picture()}
    with box.api.transaction(policies=True) as block:
        box.write(T, "# Plan, second edition\n")
    pictures[f"{block.id}:after"] = box.picture()
    box.api.checkpoint()
    box.write(M, "amended\n")
    write_notes(box, 2)
    pictures[box.api.checkpoint("two").id] = box.picture()
    box.write(M, "not saved yet\n")
    write_notes(box, 3)
    return pictures


def restores(box, ref, picture):
    """Whether a restore worked. Either it gives the right files, or it changes nothing."""
    before = box.picture()
    try:
        box.api.restore(ref)
    except SpkSnapError as error:
        assert error.hint and box.picture() == before
        return False
    assert box.picture() == picture
    return True


every_harm = pytest.mark.parametrize("harm", HARMS)
