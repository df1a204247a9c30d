"""begin and commit, and the Python block."""

import time

import pytest
from support.sandbox import CONSTITUTION, M, T

from spk_snap import BusyError, ConsentError


def test_an_open_transaction_is_no_crash_and_keeps_other_writers_out(box):
    box.run("begin", "-m", "my script")
    box.write(M, "x")
    box.write("specs/new", "new")
    assert box.json("status")["transaction"]["state"] == "open"
    assert "my script" in box.run("checkpoint", code=1).err
    box.run("begin", code=1)
    assert box.read(M) == "x"
    assert f"put back  {M}" in box.run("commit").err
    assert (box.read(M), box.read("specs/new")) == (CONSTITUTION, "new")
    assert "no transaction is open" in box.run("commit", code=1).err


def test_commit_accept_keeps_what_was_written(box):
    box.api.begin()
    box.write(M, "x")
    assert box.json("commit", "--accept")["changes"] == [{"path": M, "action": "modified", "type": "file"}]


def test_rollback_aborts_the_open_transaction_and_undo_returns_its_work(box):
    box.api.begin()
    box.write(T, "x")
    box.run("rollback", "--dry-run")
    assert box.read(T) == "x"
    box.run("rollback")
    assert box.read(T) == "# Plan\n"
    box.run("undo")
    assert box.read(T) == "x"


@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_after_an_hour_ending_it_needs_consent(box, monkeypatch, ending):
    now = time.time()
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: now - 3700)
        box.api.begin()
    box.write(M, "a day's work")
    with pytest.raises(ConsentError):
        getattr(box.api, ending)()
    assert M in box.run(ending, code=2).out
    assert box.read(M) == "a day's work"
    box.run(ending, "--yes")
    assert box.read(M) == CONSTITUTION


def test_a_block_commits_its_writes(box):
    with box.api.transaction(message="amend") as block:
        box.write(M, "amended")
        with pytest.raises(BusyError):
            box.api.checkpoint()
    assert box.read(M) == "amended"
    assert (block.report.snapshot.id, block.report.snapshot.outcome) == (block.id, "committed")


def test_a_block_with_policies_is_an_installer(box):
    with box.api.transaction(policies=True):
        box.write(M, "x")
    assert box.read(M) == CONSTITUTION


@pytest.mark.parametrize(
    "error", [ValueError("no"), FileNotFoundError(2, "gone"), KeyboardInterrupt(), SystemExit(0)]
)
def test_a_block_that_raises_is_rolled_back_and_raises_the_same(box, error):
    before = box.picture()
    with pytest.raises(type(error)) as caught, box.api.transaction():
        box.write(M, "x")
        raise error
    assert caught.value is error and box.picture() == before
