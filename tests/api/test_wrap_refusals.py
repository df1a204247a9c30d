"""Each refusal names its cause and a next step, and changes nothing."""

import pytest
from support.commands import WINDOWS, py
from support.sandbox import SPK_SNAP, Sandbox, kill, posix_only

RUIN = py("remove(M)")


def refused(box, *arguments, code, saying):
    before, had_store = box.picture(), box.store.exists()
    result = box.run(*arguments, code=code)
    assert saying in result.err and "hint: " in result.err
    assert box.picture() == before and box.store.exists() == had_store
    return result


def test_a_broken_config(box):
    box.write(".spk-snap.toml", 'keeep = ["docs"]\n')
    assert "Did you mean keep?" in refused(box, "wrap", "--", *RUIN, code=125, saying="unknown key keeep").err
    refused(box, "list", code=1, saying="unknown key keeep")


def test_a_missing_program(box):
    refused(box, "wrap", "--", "no-such-program", code=127, saying="command not found: no-such-program")


def test_a_program_that_is_not_executable(box):
    refused(box, "wrap", "--", "./src/app.py", code=126, saying="not an executable file")


def test_a_file_that_is_no_program(box):
    box.write("tool.exe" if WINDOWS else "tool", b"\0\0\0\0", 0o755)
    assert "cannot run ./tool" in box.run("wrap", "--", "./tool", code=126).err


def test_a_locked_project(box):
    box.write(".spk-snap.toml", "locked = true\n")
    refused(box, "wrap", "--", *RUIN, code=125, saying="this project is locked")
    refused(box, "begin", code=1, saying="this project is locked")
    box.run("checkpoint")


@pytest.mark.parametrize(
    "flags", [["--keep", "../out"], ["--track", ".git"], ["--timeout", "0"], ["--review"]]
)
def test_a_bad_flag(box, flags):
    refused(box, "wrap", *flags, "--", *RUIN, code=2, saying="error")


def test_no_command(box):
    refused(box, "wrap", "--", code=2, saying="Missing argument")


def test_a_second_writer_is_told_who_holds_the_project_and_readers_go_on(box):
    first = box.start(py("pass # the first"))
    try:
        refused(box, "wrap", "--", *RUIN, code=125, saying="# the first")
        refused(box, "gc", code=1, saying="another spk-snap")
        assert box.json("status")["transaction"]["state"] == "running"
        box.run("list")
    finally:
        kill(first)
    box.run("checkpoint")


def test_a_writer_inside_a_wrap_is_refused_at_once(box):
    assert "another spk-snap is changing" in box.wrap([SPK_SNAP, "checkpoint"], code=1).err


def test_the_home_folder_is_no_project(isolated):
    home = Sandbox(isolated / "home")
    home.write(".specify/auth.json", "{}")
    refused(home, "wrap", "--", *RUIN, code=2, saying="is not a project")
    home.run("-C", ".", "checkpoint")


@posix_only
def test_a_huge_sparse_file_is_refused_before_anything_is_copied(box):
    with open(box / "specs/huge", "wb") as file:
        file.truncate(100 * 10**9)
    result = box.wrap(py("write('ran')"), code=125)
    assert "specs/huge (100 GB)" in result.err and "max_bytes" in result.err
    assert not (box / "ran").exists() and box.api.listing().store_size == 0


def test_too_many_files_are_refused_naming_the_fullest_folder(box):
    box.write(".spk-snap.toml", "[limits]\nmax_files = 10\n")
    for number in range(12):
        box.write(f"specs/many/{number}", "x")
    assert "specs/many (12)" in box.wrap(py("write('ran')"), code=125).err
    assert not (box / "ran").exists()


@posix_only
def test_a_store_that_is_a_link(box):
    box.store.symlink_to(box.out)
    refused(box, "wrap", "--", *RUIN, code=125, saying="is a link")
    assert list(box.out.iterdir()) == []


def test_a_store_that_belongs_to_another_project(box, tmp_path, monkeypatch):
    monkeypatch.setenv("SPK_SNAP_STORE", str(tmp_path / "store"))
    box.run("checkpoint")
    assert not box.store.exists()
    refused(Sandbox.create(tmp_path, "other").furnish(), "checkpoint", code=1, saying="another project")
