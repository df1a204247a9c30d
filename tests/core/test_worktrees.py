"""A git worktree whose `.specify` is a link to the main one's, so that both use one store."""

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M, Sandbox

from spk_snap import BusyError, RefusedError


@pytest.fixture
def linked(box, tmp_path):
    box.git("init")
    box.git("add", "specs")
    box.git("commit", "-m", "Specs")
    box.git("worktree", "add", str(tmp_path / "feature"))
    tree = Sandbox(tmp_path / "feature")
    (tree / ".specify").symlink_to(box / ".specify")
    return tree


def test_neither_turns_the_link_into_a_folder_or_back(box, linked):
    box.api.checkpoint("main")
    linked.api.checkpoint("feature")
    box.write(M, "later")
    pictures = box.picture(), linked.picture()
    for where, ref, paths in ((linked, "main", []), (linked, "main", [M]), (box, "feature", [])):
        with pytest.raises(RefusedError, match="store is"):
            where.api.restore(ref, paths)
    assert (box.picture(), linked.picture()) == pictures


def test_its_own_checkpoint_goes_through_the_link_and_can_be_undone(box, linked):
    linked.api.checkpoint("feature")
    box.write(M, "later")
    linked.api.restore("feature")
    assert box.read(M) == CONSTITUTION and (linked / ".specify").is_symlink()
    linked.api.undo()
    assert box.read(M) == "later"


def test_only_one_of_them_writes_at_a_time(box, linked):
    for first, second in ((box, linked), (linked, box)):
        with first.api.transaction():
            assert second.api.status().transaction.state == "running"
            with pytest.raises(BusyError):
                second.api.recover("rollback")


def test_a_crash_in_one_is_not_rolled_back_onto_the_other(box, linked):
    box.crash(py("write(M, 'half')"))
    with pytest.raises(RefusedError, match="link"):
        linked.api.recover("rollback")
    box.api.recover()
    assert box.read(M) == CONSTITUTION and (linked / ".specify").is_symlink()
