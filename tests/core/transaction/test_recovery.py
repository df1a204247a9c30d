import os
import re
import shutil
import signal
import subprocess
import time

import pytest
from support.commands import WINDOWS, py
from support.sandbox import (
    CONSTITUTION,
    SPK_SNAP,
    M,
    Sandbox,
    T,
    kill,
    not_on_wine,
    posix_only,
    wait_for,
    windows_only,
)


@pytest.mark.parametrize(
    "script",
    [
        "write(M, 'x'); write('specs/new')",
        "remove('.specify/memory')",
        "remove('.specify')",
        "remove('.specify', '.claude', 'specs')",
    ],
)
def test_the_next_command_restores_the_project(box, script):
    box.run("checkpoint", "first")
    before = box.picture()
    box.crash(py(script))
    result = box.run("list", cwd="src")
    assert box.picture() == before
    assert "was interrupted; rolled back" in result.err
    assert "first" in result.out and "recovered" in result.out
    assert box.api.verify().ok


def test_recovery_needs_no_config(box):
    box.write(".spk-snap.toml", 'store = "snapshots"\nkeep = ["src"]\n')
    box.crash(py("write('.spk-snap.toml', 'broken ['); remove('src', 'snapshots')"))
    box.run("status")
    assert box.read("src/app.py") and "keep" in box.read(".spk-snap.toml")


def test_a_recovery_that_is_killed_too_is_finished_by_the_next_command(box):
    for number in range(100 if WINDOWS else 1500):
        box.write(f".specify/memory/{number}", str(number))
    before = box.picture()
    box.crash(py("remove('.specify/memory')"))
    with subprocess.Popen([SPK_SNAP, "recover"], cwd=box.root) as recovery:
        while not (box / ".specify/memory").exists() and recovery.poll() is None:
            pass
        recovery.kill()
    box.run("list")
    assert box.picture() == before


def test_undo_straight_after_a_crash_does_not_bring_the_damage_back(box):
    box.crash(py(r"write(M, 'x\n')"))
    assert "has just rolled that back" in box.run("undo").out
    assert box.read(M) == CONSTITUTION
    box.run("undo")
    assert box.read(M) == "x\n"


def test_edits_well_after_a_crash_are_not_reverted_unasked(tmp_path):
    edited, removed, untouched, long = (Sandbox.create(tmp_path, name).furnish() for name in "abcd")
    for box in (edited, removed, untouched):
        box.crash(py(r"write(T, 'half\n')"))
    running = long.start(py("pass"), then=py("sleep(11); write(T, 'late'); write('../out/late'); sleep(60)"))
    wait_for((long.out / "late").exists)
    kill(running)
    edited.write(M, "a week of work")
    shutil.rmtree(removed / ".claude")
    untouched.write("src/app.py", "not protected")
    untouched.write("README.md", "nor this")

    assert f"files changed well after that: {M}" in edited.run("list").err
    assert edited.json("status")["transaction"]["state"] == "interrupted"
    assert "recover --rollback" in edited.run("checkpoint", code=3).err
    edited.run("recover", code=3)
    edited.wrap(py("pass"), code=125)
    assert edited.read(M) == "a week of work"
    edited.run("recover", "--rollback")
    assert edited.read(M) == CONSTITUTION
    assert edited.run("show", "last:raw", M).out == "a week of work"

    removed.run("recover", code=3)
    removed.run("recover", "--accept")
    assert removed.read(T) == "half\n" and not (removed / ".claude").exists()

    for box in (untouched, long):  # The heartbeat covers a command however long it runs.
        box.run("list")
        assert box.read(T) == "# Plan\n"


@posix_only
def test_recovery_waits_while_the_command_still_runs(box):
    process = box.start(py(r"write(T, 'x\n')"))
    process.kill()
    process.wait()
    try:
        assert "still runs" in box.run("recover", code=3).err
        assert box.read(T) == "x\n"
        box.run("recover", "--rollback")
        assert box.read(T) == "# Plan\n"
    finally:
        os.killpg(process.pid, signal.SIGKILL)


@windows_only
def test_the_command_and_its_children_end_with_the_wrapper(box):
    child = "write('../out/began'); sleep(90); write(M, 'late')"
    process = box.start(py(f"write(T, 'x'); spawn({child!r})"), stdout=subprocess.PIPE)
    wait_for((box.out / "began").exists)
    process.kill()
    process.communicate(timeout=30)  # Each of them holds the pipe.
    assert "rolled back" in box.run("list").err
    assert (box.read(T), box.read(M)) == ("# Plan\n", CONSTITUTION)


def test_a_dead_runs_lock_is_free_and_nothing_to_recover_is_no_error(box):
    box.crash(py("pass"))
    box.run("checkpoint")
    assert "Nothing to recover" in box.run("recover").out


def test_a_copied_project_does_not_replay_the_journal_unasked(box, tmp_path):
    box.crash(py(r"write(T, 'x\n')"))
    copy = Sandbox(shutil.copytree(box.root, tmp_path / "copy"))
    assert "nothing shows that you started it" in copy.run("list").err
    assert copy.read(T) == "x\n"
    copy.run("recover", "--rollback")
    assert copy.read(T) == "# Plan\n"


def test_a_deleted_store_is_mentioned_and_recover_brings_it_back(box):
    box.run("checkpoint", "first")
    shutil.rmtree(box / ".specify")
    assert "spk-snap recover" in box.run("list", cwd="src").err
    assert not (box / ".specify").exists()
    box.write("specs/later.md", "later")
    hint = box.run("recover").out.partition("spk-snap ")[2]
    box.run(*hint.split(), "--yes")
    assert (box.read(M), box.read("specs/later.md")) == (CONSTITUTION, "later")


@not_on_wine
def test_a_moved_project_finds_its_spare(box):
    box.run("checkpoint", "first")
    moved = Sandbox(box.root.rename(box.root.with_name("moved")))
    shutil.rmtree(moved / ".specify")
    assert "its earlier path" in moved.run("list").err
    moved.run("recover")
    moved.run("restore", "first", "--yes")
    assert moved.read(M) == CONSTITUTION


def test_a_crash_notice_quotes_the_command(box):
    box.crash(py("write(M)"))
    assert re.search(r"""verbs.py['"]? ['"]write\(M\)""", box.run("list").err)


@not_on_wine
def test_a_new_clone_at_an_old_path_inherits_nothing_unasked_and_erases_nothing(box):
    box.run("checkpoint", "first")
    box.crash(py(r"write(M, 'x\n')"))
    shutil.rmtree(box.root)
    time.sleep(0.05)
    box.write(M, "the clone's")
    result = box.run("list")
    assert "No snapshots" in result.out and "an earlier folder" in result.err
    box.run("recover", code=3)
    box.run("recover", "--accept")
    assert box.read(M) == "the clone's"
    assert box.run("show", "first", M).out == CONSTITUTION


def test_a_killed_scans_temp_files_are_swept(box):
    with open(box / "specs/large", "wb") as file:
        file.write(os.urandom(4 << 20))
        file.truncate(900 << 20)
    with subprocess.Popen([SPK_SNAP, "checkpoint"], cwd=box.root) as scan:
        wait_for(lambda: any(box.store.glob("runtime/.spk-snap-tmp-*")) and (box.store / "format").exists())
        time.sleep(0.1)
        scan.kill()
    assert any(box.store.glob("runtime/*"))
    (box / "specs/large").unlink()
    box.run("checkpoint")
    assert not any(box.store.glob("runtime/*"))


def test_the_spare_of_a_project_that_is_gone_is_deleted_only_with_consent(box, tmp_path):
    gone = Sandbox.create(tmp_path, "gone").furnish()
    gone.api.checkpoint()
    box.api.checkpoint()
    spare = gone.spare
    shutil.rmtree(gone.root)
    box.api.gc()
    box.run("gc", "--orphans", code=2)
    assert spare.exists()
    box.run("gc", "--orphans", "--yes")
    assert not spare.exists() and box.spare.exists()
