"""The optional C module gives what Python gives."""

import os
import random
import shutil
import sysconfig

import pytest
from support.sandbox import posix_only

from spk_snap.core.store.layout import Layout
from spk_snap.core.store.store import Store
from spk_snap.core.worktree import prints

CAN_BUILD = shutil.which("cc") and os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h"))
pytestmark = [posix_only, pytest.mark.skipif(not CAN_BUILD, reason="needs a compiler and Python's headers")]


@pytest.fixture
def folder(box):
    assert prints.native, "the C module is not built: install the checkout again"
    rng, place = random.Random(0), box / "specs/many"
    for number in range(140):
        size = rng.choice([0, 1, 2, 5000, 5000, 5000, 70_000])
        box.write(f"specs/many/{number}-ü.md", rng.randbytes(size), mode=rng.choice([0o644, 0o755, 0o400]))
    box.write("specs/many/below/one.md", "one")
    (place / "link").symlink_to("1-ü.md")
    os.mkfifo(place / "pipe")
    os.utime(place / "2-ü.md", ns=(0, -1))
    os.utime(place / "3-ü.md", ns=(0, 2**62))
    return place


def test_both_ways_store_the_same_tree(box, folder, monkeypatch):
    def tree():
        shutil.rmtree(box.store / "derived", ignore_errors=True)
        return Store(Layout(str(box.store)), None).record(box.api.checkpoint().id).before.tree

    with_c = tree()
    monkeypatch.setattr(prints, "native", None)
    assert with_c == tree() and with_c.files > 140


def test_both_ways_see_the_same_changes(folder, monkeypatch):
    place, names = os.fsencode(folder), os.listdir(os.fsencode(folder))
    then = prints.pack([prints.print_of(os.path.join(place, name)) for name in (b".", *names)])
    same = (place, b"/".join(names), then)
    folders = [
        *[same] * 20,
        (place, b"/".join([b"gone", *names[1:]]), then),
        (place, same[1], bytes(len(then))),
        (place + b"/gone", b"", bytes(8)),
        (place + b"/link", b"", bytes(8)),
        (place, b"a\0b", bytes(16)),
        (place, b"x" * 5000, bytes(16)),
    ]
    with_c = prints.changed(folders)
    assert prints.changed([(place, same[1], then[:-8]), (place, b"", then), (place, b"", b"")]).keys() == {
        0,
        1,
        2,
    }
    monkeypatch.setattr(prints, "native", None)
    assert with_c == prints.changed(folders) and list(with_c) == list(range(20, 26)) and with_c[21] == then


@pytest.mark.parametrize("text", ["old", "new", "longer", ""])
def test_a_file_that_is_not_as_its_stat_said_is_left_to_python(folder, text):
    (folder / "x").write_text("old")
    wanted = ((b"x", 3, prints.print_of(folder / "x")), (b"pipe", 3, 0), (b"link", 3, 0), (b"gone", 3, 0))
    if text != "old":
        (folder / "x").write_text(text)
        os.utime(folder / "x", (0, 0))
    first, *others = prints.native.read_files(os.fsencode(folder), wanted)
    assert first == (b"old" if text == "old" else None) and others == [None] * 3
