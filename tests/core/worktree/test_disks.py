"""Real file systems that are full, read-only or apart from the state folder. Mounting needs root."""

import os
import random
import subprocess
from contextlib import suppress

import pytest
from support.sandbox import CONSTITUTION, M, Sandbox, linux_only

pytestmark = linux_only


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2m", "none", folder], capture_output=True
    ).returncode:
        pytest.skip("cannot mount here")
    yield Sandbox.create(folder).furnish()
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path):
    with suppress(OSError), open(path, "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_on_a_full_disk_the_command_does_not_start(disk):
    disk.run("checkpoint", "one")
    disk.write(M, "edited\n")
    fill(disk.out / "ballast")
    before = disk.picture()
    result = disk.wrap("rm -r .specify/memory", code=125)
    assert "No space left" in result.err and "Free some space" in result.err
    assert disk.picture() == before
    assert "one" in disk.run("list").out
    disk.run("gc")


def test_a_rollback_that_meets_a_full_disk_cuts_nothing_off_and_can_be_resumed(disk):
    big = random.Random(1).randbytes(200_000)
    disk.write(".specify/memory/big", big)
    before = disk.picture()
    result = disk.wrap(
        "rm .specify/memory/big; cat /dev/zero > ../out/ballast 2> /dev/null; exit 1", code=125
    )
    assert "not finished" in result.err and "as they were" not in result.err
    assert not (disk / ".specify/memory/big").exists()
    assert "recovery is not finished" in disk.run("list").err
    disk.run("gc")
    (disk.out / "ballast").unlink()
    disk.run("recover")
    assert disk.picture() == before
    assert disk.api.verify().ok


def test_a_store_on_a_read_only_file_system_can_be_read_and_refuses_writes(disk):
    disk.run("checkpoint", "one")
    subprocess.run(["mount", "-o", "remount,ro", disk.root.parent], check=True)
    for reading in (["list"], ["status"], ["diff"], ["verify"], ["log", M], ["restore", "one", "--dry-run"]):
        disk.run(*reading)
    assert disk.run("show", "one", M).out == CONSTITUTION
    for writing in (
        ["checkpoint"],
        ["gc"],
        ["delete", "one", "--yes"],
        ["restore", "one", "--yes"],
        ["begin"],
    ):
        assert "is read-only" in disk.run(*writing, code=1).err


def test_a_spare_on_another_file_system_brings_the_store_back(disk):
    disk.run("checkpoint", "one")
    disk.wrap("rm -rf .specify; exit 1", code=1)
    assert os.stat(disk.spare).st_dev != os.stat(disk.root).st_dev
    assert disk.read(M) == disk.run("show", "one", M).out == CONSTITUTION


def test_a_store_on_another_file_system_restores_files(disk, tmp_path, monkeypatch):
    monkeypatch.setenv("SPK_SNAP_STORE", str(tmp_path / "store"))
    (disk / ".claude/link").symlink_to("commands")
    before = disk.picture()
    disk.wrap("rm -rf .specify .claude; exit 1", code=1)
    assert disk.picture() == before
