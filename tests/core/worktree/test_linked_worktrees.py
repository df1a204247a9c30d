"""An agent's linked git worktree is never saved, reverted or deleted, wherever it lies."""

import shutil
import time

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M

from spk_snap import NotFoundError

PLACES = [".gemini/worktrees/task", ".claude/elsewhere/deep/task", "specs/task"]


@pytest.fixture
def repository(box, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    box.git("init")
    box.git("commit", "--allow-empty", "-m", "Start")
    return box


def add_worktree(box, place):
    box.git("worktree", "add", "--detach", place)
    box.write(f"{place}/app.py", "first")


def is_saved(box, path):
    time.sleep(0.011)  # So that the stat cache takes part.
    try:
        box.api.read(box.api.checkpoint().id, path)
    except NotFoundError:
        return False
    return True


@pytest.mark.parametrize("place", PLACES)
def test_it_is_neither_saved_nor_reverted(repository, place):
    add_worktree(repository, place)
    assert not is_saved(repository, f"{place}/app.py")
    repository.api.autosave()
    repository.write(f"{place}/app.py", "second")
    repository.write(f"{place}/new.py", "new")
    repository.write(M, "spoilt")
    repository.api.restore("@prompt")
    repository.wrap(py(f"write('{place}/new.py', 'newer'); exit(1)"), code=1)
    assert repository.read(M) == CONSTITUTION
    assert (repository.read(f"{place}/app.py"), repository.read(f"{place}/new.py")) == ("second", "newer")


@pytest.mark.parametrize("place", PLACES)
def test_one_that_was_made_after_the_snapshot_stays(repository, place):
    repository.api.checkpoint("before")
    add_worktree(repository, place)
    repository.api.restore("before")
    assert repository.read(f"{place}/app.py") == "first" and (repository / place / ".git").is_file()


def test_one_that_a_failing_command_made_stays(repository):
    add = f"import subprocess; subprocess.run('git worktree add --detach {PLACES[0]}'.split())"
    repository.wrap(py(f"{add}; write('{PLACES[0]}/app.py', 'first'); remove('{M}'); exit(1)"), code=1)
    assert repository.read(f"{PLACES[0]}/app.py") == "first" and repository.read(M) == CONSTITUTION


@pytest.mark.parametrize("verb", ["restore", "rollback"])
def test_a_snapshot_that_has_its_files_leaves_it_alone(repository, verb):
    """Earlier releases saved a worktree as they did a plain folder."""
    place = PLACES[0]
    for name in ("app.py", "gone.py"):
        repository.write(f"{place}/{name}", "old")
    repository.api.run(py(f"write('{place}/app.py', 'less old'); remove('{place}/gone.py')"))
    old = repository.api.snapshots()[0]
    shutil.rmtree(repository / place)
    add_worktree(repository, place)
    if verb == "restore":
        repository.write(M, "spoilt")
    plan = getattr(repository.api, verb)(old.id)
    assert list(plan.skipped) == [place] and not any(place in change.path for change in plan.changes)
    assert repository.read(M) == CONSTITUTION and repository.read(f"{place}/app.py") == "first"
    assert not (repository / place / "gone.py").exists()


def test_a_rollback_leaves_one_alone_that_the_command_put_in_place_of_a_folder(repository):
    place = PLACES[0]
    repository.write(f"{place}/app.py", "old")
    add = f"import subprocess; subprocess.run('git worktree add --detach {place}'.split())"
    result = repository.wrap(
        py(f"remove('{place}'); {add}; write('{place}/app.py', 'first'); exit(1)"), code=1
    )
    assert repository.read(f"{place}/app.py") == "first" and "git worktree" in result.err


def test_a_saved_folder_that_becomes_one_is_left_out_and_returns_when_it_is_none(repository):
    place = PLACES[0]
    repository.write(f"{place}/app.py", "first")
    assert is_saved(repository, f"{place}/app.py")
    repository.write(f"{place}/.git", "gitdir: /moved/away/.git/worktrees/task\n")
    assert not is_saved(repository, f"{place}/app.py")
    (repository / place / ".git").unlink()
    assert is_saved(repository, f"{place}/app.py")


def test_a_skill_that_is_a_clone_or_a_submodule_stays_protected(repository):
    repository.git("clone", ".", ".claude/skills/cloned")
    repository.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "./", ".claude/worktrees-2/worktrees/module"
    )
    for folder in (".claude/skills/cloned", ".claude/worktrees-2/worktrees/module"):
        repository.write(f"{folder}/SKILL.md", "mine")
        assert is_saved(repository, f"{folder}/SKILL.md")


def test_one_that_the_user_names_is_protected_in_that_snapshot_alone(repository):
    place = PLACES[0]
    add_worktree(repository, place)
    for _ in range(2):
        assert not is_saved(repository, f"{place}/app.py")
        named = repository.api.checkpoint(paths=[place])
        assert repository.api.read(named.id, f"{place}/app.py") == b"first"
