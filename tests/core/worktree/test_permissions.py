"""Root passes every permission check, so these run as another user."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import unprivileged
from support.sandbox import CONSTITUTION, M, Result, Sandbox, T, posix_only

pytestmark = posix_only


class UserBox(Sandbox):
    def run(self, *arguments, code=0, env=None):
        base = self.root.parent
        for path in [base, *base.rglob("*")] if os.geteuid() == 0 else []:
            if path.lstat().st_uid == 0:
                os.chown(path, unprivileged.NOBODY, unprivileged.NOBODY, follow_symlinks=False)
        env = {
            **os.environ,
            "HOME": str(base / "home"),
            "SPK_SNAP_STATE_DIR": str(base / "state"),
            **(env or {}),
        }
        command = [sys.executable, "-P", unprivileged.__file__, *arguments]
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, stdin=subprocess.DEVNULL)
        result = Result(done.returncode, done.stdout, done.stderr.decode())
        assert result.code == code and "Traceback" not in result.err and "internal" not in result.err, (
            result.text
        )
        return result


@pytest.fixture
def user():
    # pytest's own temp folders are closed to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as base:
        yield UserBox.create(Path(base).resolve()).furnish()


def test_the_command_does_not_run_as_root(user):
    assert user.wrap("id -u").out.strip() != "0"


def test_a_read_only_file_in_a_read_only_folder_returns_with_its_modes(user):
    (user / M).chmod(0o444)
    (user / ".specify/memory").chmod(0o555)
    before = user.picture()
    unlock, relock = f"chmod u+w .specify/memory {M}", f"chmod a-w .specify/memory {M}"
    user.wrap(f"{unlock}; echo edited > {M}; echo new > .specify/memory/new; {relock}; exit 1", code=1)
    assert user.picture() == before


def test_an_unreadable_file_stops_the_command_and_no_older_snapshot_stands_in(user):
    user.run("checkpoint", "older")
    (user / T).chmod(0)
    result = user.wrap("touch ran", code=125)
    assert f"cannot read {T}" in result.err and "exclude" in result.err
    assert not (user / "ran").exists()
    assert [each["name"] for each in user.json("list")["snapshots"]] == ["older"]


def test_an_unreadable_folder_stops_the_command(user):
    (user / ".claude/commands").chmod(0)
    assert "cannot read .claude/commands" in user.wrap("touch ran", code=125).err
    assert not (user / "ran").exists()


@pytest.mark.parametrize("closed", [M, ".specify/memory", ".claude", ".specify", ".specify/.snapshots"])
def test_what_the_command_made_unreadable_is_rolled_back(user, closed):
    before = user.picture()
    user.wrap(f"echo lost > {M}; echo x > .claude/new; chmod 0 {closed}; exit 1", code=1)
    assert user.picture() == before


def test_an_unwritable_state_folder_reduces_protection_and_says_so(user):
    (user.out / "closed").mkdir(0o500)
    env = {"SPK_SNAP_STATE_DIR": str(user.out / "closed" / "state")}
    result = user.wrap("rm -rf .specify; exit 1", code=1, env=env)
    assert "protection is reduced" in result.err
    assert user.read(M) == CONSTITUTION


def test_a_store_that_cannot_be_written_can_still_be_read(user):
    user.run("checkpoint", "one")
    for folder in [user.store, *user.store.iterdir()]:
        folder.chmod(0o500)
    assert user.run("show", "one", M).out == CONSTITUTION
    assert "read-only" in user.run("checkpoint", "two", code=1).err


@pytest.fixture
def root(user):
    """Root, with a state folder of its own, in the user's project."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to be two users")
    user.run("status")
    return Sandbox(user.root)


def roots_files(box):
    return [path for path in box.root.rglob("*") if path.lstat().st_uid == 0]


@pytest.mark.parametrize(
    "script",
    [
        "mkdir specs/new; echo x > specs/new/spec.md",
        f"rm -r .specify specs; mkdir -p specs .specify/memory; echo x > {M}; exit 1",
    ],
)
def test_what_root_writes_belongs_to_the_projects_owner(user, root, script):
    root.api.checkpoint("by-root")
    root.api.run(["sh", "-c", script])
    assert roots_files(root) == [] and root.read(M) == CONSTITUTION
    user.run("restore", "by-root", "--yes")


def test_a_file_that_was_roots_stays_so(root):
    os.chown(root / T, 0, 0)
    root.api.run(["sh", "-c", f"echo x > {T}; exit 1"])
    assert roots_files(root) == [root / T]


def test_root_hands_over_what_an_earlier_release_left_in_the_store(root):
    root.api.checkpoint()
    for path in root.store.rglob("*"):
        os.chown(path, 0, 0)
    root.api.gc()
    assert roots_files(root) == []


def test_a_file_in_a_folder_that_is_closed_to_the_user_returns_in_place(user, root):
    os.chown(root / ".specify/memory", 1, 1)
    user.wrap(f"echo lost > {M}; exit 1", code=1)
    assert user.read(M) == CONSTITUTION


def test_a_second_user_is_told_how_to_share_the_store_and_then_both_can_use_it(user, root):
    subprocess.run(["chmod", "-R", "g+rwX", user.root.parent], check=True)
    colleague = {"TEST_UID": "4242", "SPK_SNAP_STATE_DIR": str(user.out / "state")}
    user.run("checkpoint", "mine")
    share = user.run("list", code=1, env=colleague).err.partition("its group: ")[2].splitlines()[0]
    subprocess.run(["sh", "-c", share], check=True)
    user.wrap("echo theirs > specs/new.md", env=colleague)
    assert user.run("show", "last:after", "specs/new.md").out == "theirs\n"
