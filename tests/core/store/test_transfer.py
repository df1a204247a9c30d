"""`export` and `import`, with honest archives."""

import os
import random
import subprocess
import sys

import pytest
from core.store.harm import cut, flip, ruin
from support.sandbox import CONSTITUTION, M, Sandbox, linux_only, picture, posix_only

from spk_snap import DamagedError, NotFoundError, RefusedError, UsageError


@pytest.fixture
def other(tmp_path):
    return Sandbox.create(tmp_path.resolve(), "other")


@pytest.fixture
def archive(box):
    return box.out / "one.tar.gz"


def protected(found):
    return {path: each for path, each in found.items() if not path.startswith("src")}


def vary(box):
    box.write("specs/large", random.Random(1).randbytes(1_200_000))
    box.write("specs/run.sh", "#!/bin/sh\r\n", 0o750)
    box.write("specs/empty", "", 0o400)
    (box / "specs/nothing here").mkdir(0o700)
    box.write("specs/é 日本", "é 日本")
    if sys.platform != "linux":
        return
    for name in (
        os.fsdecode(b"caf\xe9"),
        "new\nline",
        "back\\slash",
        "x" * 255,
        " ",
        "é" * 60 + "/a",
    ):
        box.write(f"specs/{name}", name.encode(errors="replace"))
    (box / "specs/link").symlink_to("001/spec.md")
    (box / "specs/dangling").symlink_to(os.fsdecode(b"../\xff" + b"y" * 200 + b"/"))


@pytest.fixture
def exported(box, archive):
    vary(box)
    box.run("checkpoint", "one", "-m", "before the refactor", "--meta", "ticket=42")
    box.run("export", "one", archive)


@linux_only
def test_tar_unpacks_it(box, archive, exported):
    listed = subprocess.run(["tar", "-tzf", archive], capture_output=True, check=True).stdout.splitlines()
    assert listed[0] == b".spk-snap-export.json" and M.encode() in listed
    (box.out / "unpacked").mkdir()
    subprocess.run(["tar", "-xpzf", archive, "-C", box.out / "unpacked"], capture_output=True, check=True)
    (box.out / "unpacked/.spk-snap-export.json").unlink()
    assert picture(box.out / "unpacked") == protected(box.picture())


def test_another_project_restores_it_exactly(box, other, archive, exported):
    other.write(M, "the other project's")
    other.write("specs/theirs.md", "goes")
    theirs = other.picture()
    added = other.json("import", archive)
    assert other.picture() == theirs
    assert (added["name"], added["message"]) == ("one", "before the refactor")
    assert added["metadata"] == {"ticket": "42"}
    other.run("restore", "one", "--yes")
    assert other.picture() == protected(box.picture())
    other.api.undo()
    assert other.picture() == theirs and other.api.verify().ok


def test_a_checkpoint_of_one_folder_restores_only_that_folder(box, other, archive):
    box.api.checkpoint("one", paths=".specify/memory")
    box.api.export_archive("one", archive)
    other.write("specs/theirs.md", "stays")
    assert other.api.import_archive(archive).paths == [".specify/memory"]
    other.api.restore("one")
    assert (other.read(M), other.read("specs/theirs.md")) == (CONSTITUTION, "stays")


def test_import_names_the_paths_that_only_the_archive_protects(box, other, archive):
    box.write(".spk-snap.toml", 'track = ["src"]\n')
    box.api.checkpoint("one")
    box.api.export_archive("one", archive)
    other.api.import_archive(archive)
    assert other.notices.lines == ["restoring it would also change what this project does not protect: src"]


def test_any_state_of_a_transaction_can_be_exported(box, other, archive):
    with box.api.transaction(policies=True):
        box.write(M, "what the command wrote")
    box.api.export_archive("last:raw", archive)
    assert other.api.read(other.api.import_archive(archive).id, M) == b"what the command wrote"


def test_a_file_that_packs_like_a_bomb_still_travels(box, other, archive):
    box.write("specs/zeros", bytes(34 << 20))
    box.api.checkpoint("one")
    box.api.export_archive("one", archive)
    assert other.api.import_archive(archive).size > 34 << 20
    assert sorted(os.listdir(box.out)) == [archive.name]


def test_export_names_files_that_often_hold_tokens(box, archive):
    box.write(".mcp.json", "{}")
    box.write(".claude/settings.local.json", "{}")
    box.api.checkpoint("one")
    said = box.run("export", "one", archive).err
    assert ".mcp.json" in said and ".claude/settings.local.json" in said and M not in said


@posix_only
def test_export_leaves_out_what_lies_outside_the_project(box, other, archive):
    (box / ".specify/memory").rename(box.out / "memory")
    (box / ".specify/memory").symlink_to("../../out/memory")
    box.api.checkpoint("one")
    assert box.api.export_archive("one", archive).left_out == [".specify/memory"]
    other.api.import_archive(archive)
    box.write(M, "later")
    other.api.restore("one")
    assert (other / ".specify/memory").is_symlink() and box.read(M) == "later"


def test_export_overwrites_nothing_and_leaves_no_half_archive(box, archive):
    box.api.checkpoint("one")
    archive.write_text("precious")
    with pytest.raises(RefusedError, match="exists already"):
        box.api.export_archive("one", archive)
    with pytest.raises(NotFoundError, match="no folder"):
        box.api.export_archive("one", box.out / "absent/one.tar.gz")
    ruin(box.store, holding=CONSTITUTION.encode())
    with pytest.raises(DamagedError):
        box.api.export_archive("one", box.out / "two.tar.gz")
    assert os.listdir(box.out) == [archive.name] and archive.read_text() == "precious"


def test_a_taken_or_bad_name_is_refused_and_another_can_be_given(box, archive):
    box.api.checkpoint("one")
    box.api.export_archive("one", archive)
    assert "--name" in box.run("import", archive, code=None).err
    with pytest.raises(UsageError):
        box.api.import_archive(archive, name="not valid")
    box.run("import", archive, "--name", "again")
    assert [each.name for each in box.api.snapshots()] == ["again", "one"]


def test_an_archive_damaged_anywhere_is_refused_or_whole(box, other, archive):
    box.api.checkpoint("one")
    box.api.export_archive("one", archive)
    data, refused = archive.read_bytes(), 0
    for offset in range(0, len(data), 13):
        for harm in (flip, cut):
            archive.write_bytes(data)
            harm(archive, offset)
            try:
                other.api.import_archive(archive)
            except RefusedError:
                refused += 1
                assert not other.api.snapshots()
            else:  # Some bits of a gzip file mean nothing.
                assert other.api.read("one", M) == CONSTITUTION.encode()
                other.api.delete("one")
    assert refused > len(data) // 7


def test_an_archive_over_the_limits_is_refused(box, other, archive):
    box.api.checkpoint("one")
    box.api.export_archive("one", archive)
    other.write(".spk-snap.toml", "[limits]\nmax_files = 3\n")
    with pytest.raises(RefusedError, match="over the limits"):
        other.api.import_archive(archive)
