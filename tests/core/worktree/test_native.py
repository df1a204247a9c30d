"""The optional C module gives what Python gives."""

import os
import random
import shutil
import sysconfig

import pytest
from support.sandbox import posix_only

from spk_snap.core.worktree import stat_hashes

CAN_BUILD = shutil.which("cc") and os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h"))
pytestmark = [posix_only, pytest.mark.skipif(not CAN_BUILD, reason="needs a compiler and Python's headers")]


@pytest.fixture
def folder(box):
    assert stat_hashes._changed_in_c, "the C module is not built: install the checkout again"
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


def test_both_ways_see_the_same_changes(folder, monkeypatch):
    place, names = os.fsencode(folder), os.listdir(os.fsencode(folder))
    then = stat_hashes.pack([stat_hashes.stat_hash_at(os.path.join(place, name)) for name in (b".", *names)])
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
    with_c = stat_hashes.changed(folders)
    assert stat_hashes.changed(
        [(place, same[1], then[:-8]), (place, b"", then), (place, b"", b"")]
    ).keys() == {
        0,
        1,
        2,
    }
    monkeypatch.setattr(stat_hashes, "_changed_in_c", None)
    assert (
        with_c == stat_hashes.changed(folders) and list(with_c) == list(range(20, 26)) and with_c[21] == then
    )
