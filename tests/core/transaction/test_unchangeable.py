"""A rollback always ends, whatever the file system refuses and whatever the command left."""

import errno
import os
import sys

import pytest
from support.commands import py
from support.mounts import Mounts
from support.sandbox import CONSTITUTION, M, Sandbox, T, posix_only

from spk_snap import DecisionNeededError, StorageError
from spk_snap.core.system import fs
from spk_snap.core.worktree import reader


@pytest.fixture
def mounts():
    with Mounts() as made:
        yield made


def python(box, code, **options):
    return box.api.run([sys.executable, "-c", f"import os, pathlib\n{code}"], **options)


def fail_after_writing(box, *paths):
    return python(box, f"for p in {paths!r}: pathlib.Path(p).write_text('lost')\nexit(1)")


@pytest.fixture
def held(box, monkeypatch):
    """The paths in this set cannot be replaced, written or removed, as while Windows has them open."""
    paths = set()

    def guarded(real):
        def call(*arguments):
            if any(os.fspath(box / path) in arguments for path in paths):
                raise PermissionError(errno.EACCES, "In use")
            return real(*arguments)

        return call

    for name in ("rename", "unlink", "overwrite", "rmdir"):
        monkeypatch.setattr(fs, name, guarded(getattr(fs, name)))
    return paths


def test_a_held_file_stops_nothing_else_and_the_next_command_finishes(box, held):
    before = box.picture()
    held.add(".claude/commands/mine.md")
    with pytest.raises(StorageError, match=r"all else is done.*mine\.md \(In use\)") as raised:
        fail_after_writing(box, ".claude/commands/mine.md", M, "specs/new")
    assert "recover --accept" in raised.value.hint and "as they were" not in box.notices
    assert box.read(M) == CONSTITUTION and not (box / "specs/new").exists()
    assert box.api.status().transaction.state == "interrupted"
    held.clear()
    box.api.checkpoint()
    assert box.picture() == before


def test_accepting_leads_out_and_the_record_says_how_the_files_are(box, held):
    held.add(T)
    with pytest.raises(StorageError):
        fail_after_writing(box, T, M)
    with pytest.raises(StorageError):
        box.api.recover("rollback")
    assert f"rolled back but for {T}" in box.api.recover("accept").message
    assert (box.api.read("last:after", T), box.api.read("last:before", T)) == (b"lost", b"# Plan\n")
    assert list(box.api.report().skipped) == [T] and f"but for {T}" in box.api.rollback().message
    assert box.api.status().changes == [] and box.api.verify().ok


def test_a_restore_keeps_the_folder_of_a_held_file_and_empties_the_rest(box, held):
    box.api.checkpoint("one")
    before = box.picture()
    for name in "abc":
        box.write(f"specs/new/{name}", name)
    held.add("specs/new/b")
    with pytest.raises(StorageError, match="specs/new/b"):
        box.api.restore("one")
    assert os.listdir(box / "specs/new") == ["b"]
    held.clear()
    box.api.recover()
    assert box.picture() == before


def test_what_the_holder_saves_meanwhile_is_not_reverted_unasked(box, held):
    held.add(T)
    with pytest.raises(StorageError):
        fail_after_writing(box, T)
    held.clear()
    box.write(T, "saved on closing")
    with pytest.raises(DecisionNeededError):
        box.api.recover()
    assert box.read(T) == "saved on closing"


def test_a_held_file_that_cannot_even_be_read_stops_nothing_else(box, held, monkeypatch):
    real = reader.open_quietly

    def closed(place):
        if held and os.fsdecode(place) == os.fspath(box / T):
            raise PermissionError(errno.EACCES, "In use")
        return real(place)

    monkeypatch.setattr(reader, "open_quietly", closed)
    with pytest.raises(StorageError, match=r"all else is done.*plan-template"), box.api.transaction():
        box.write(M, "lost")
        box.write(T, "lost")
        held.add(T)
        raise KeyError
    assert box.read(M) == CONSTITUTION
    with pytest.raises(StorageError, match="all else is done"):
        box.api.recover()
    held.clear()
    box.api.recover("rollback")
    assert box.read(T) == "# Plan\n"


@posix_only
def test_where_links_cannot_be_made_that_is_said_first_and_the_rest_returns(box, monkeypatch):
    def refuse(text, path, *_):
        raise PermissionError(errno.EPERM, "No privilege")

    (box / ".claude/link").symlink_to("commands")
    monkeypatch.setattr(fs, "symlink", refuse)
    with pytest.raises(StorageError, match=r"\.claude/link"), box.api.transaction():
        assert "would not return: .claude/link" in box.notices
        (box / ".claude/link").unlink()
        box.write(M, "lost")
        raise KeyError
    assert box.read(M) == CONSTITUTION
    box.api.recover("accept")
    box.api.checkpoint()


def test_a_bind_mounted_file_is_written_in_place(box, mounts):
    (box.out / "host.md").write_text("The host's instructions.\n")
    box.write("CLAUDE.md", "")
    mounts.bind(box.out / "host.md", box / "CLAUDE.md")
    before = box.picture()
    script = f"seq 100 > CLAUDE.md; echo x > {M}; exit 1"
    assert "as they were before" in box.wrap(script, code=1).err
    assert box.picture() == before and (box.out / "host.md").read_text() == "The host's instructions.\n"
    box.api.undo()
    assert box.read("CLAUDE.md").endswith("100\n")


def test_a_read_only_mount_is_named_and_accepting_leads_out(box, mounts):
    box.api.checkpoint("one")
    box.write(M, "later")
    box.write("specs/001/spec.md", "later")
    mounts.bind(box / ".specify/memory", box / ".specify/memory", read_only=True)
    assert f"{M} (Read-only file system)" in box.run("restore", "one", "--yes", code=1).err
    assert box.read("specs/001/spec.md") == "# Spec\n"
    assert "left as it is" in box.run("recover", "--accept").err
    box.api.checkpoint()


@pytest.mark.parametrize("modes", ["fixed at creation", "all alike"])
def test_where_chmod_is_refused_all_contents_return(box, mounts, modes):
    box.write(".specify/scripts/run.sh", "true\n", 0o755)
    mounts.without_chmod(box.root, box.out, *["--perms=0777"] * (modes == "all alike"))
    drive = Sandbox(box.out)
    before = drive.picture()
    run = drive.api.run(py(r"write(M, 'x\n'); remove('specs', '.specify/scripts'); exit(1)"))
    assert run.exit_code == 1 and drive.picture() == before
    assert ("refuses chmod" in drive.notices) == (modes == "fixed at creation")


def test_a_mode_that_cannot_return_is_not_said_to_be_as_before(box, mounts):
    (box / "specs/001").chmod(0o777)
    mounts.without_chmod(box.root, box.out)
    result = Sandbox(box.out).wrap("rm -r specs/001; exit 1", code=1, umask=0o022)
    assert "as they were before, but for specs/001" in result.err


def test_too_little_space_for_a_rollback_is_said_first(tmp_path, mounts):
    mounts.memory(tmp_path, "2m")
    box = Sandbox.create(tmp_path).furnish()
    box.write("specs/large", bytes(1_500_000))
    box.api.run(py("pass"))
    assert "a rollback may have to write 1.5 MB" in box.notices


@pytest.mark.parametrize(
    ("name", "depth", "status"),
    [("d", 300, 1), ("d", 300, 0), pytest.param("n" * 200, 30, 1, marks=posix_only)],
)
def test_folders_nested_too_deep_are_moved_aside(box, name, depth, status):
    before = box.picture()
    code = f"""
pathlib.Path({M!r}).write_text('lost')
at = pathlib.Path('specs')
for _ in range({depth}):
    (at := at / {name!r}).mkdir()
    if os.name == 'posix': os.chdir(at); at = pathlib.Path()  # Or the path gets too long.
(at / 'bottom').write_text('x')
exit({status})
"""
    result = box.run("wrap", "--", sys.executable, "-c", f"import os, pathlib\n{code}", code=status or 125)
    [aside] = box.root.glob("*.spk-snap-aside-*")
    assert aside.name in result.err
    aside.rename(box.out / "aside")
    assert box.picture() == before
    assert box.api.status().transaction is None and box.api.checkpoint()
