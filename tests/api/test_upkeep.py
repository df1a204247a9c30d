"""Retention, delete and gc."""

import random
import time

import pytest
from support.sandbox import CONSTITUTION, M, T


@pytest.fixture
def days_ago(monkeypatch):
    now = time.time

    def travel(days):
        monkeypatch.setattr(time, "time", lambda: now() - days * 86400)

    return travel


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_gc_frees_what_a_deleted_checkpoint_alone_held_in_store_and_spare(box):
    box.write(".specify/memory/big", random.Random(3).randbytes(3_000_000))
    box.run("checkpoint", "big")
    (box / ".specify/memory/big").unlink()
    box.run("checkpoint", "small")
    assert "big" in box.run("delete", "big", code=2).out
    box.run("delete", "big", "--yes")
    assert box.json("gc", "--dry-run")["freed"] > 2_900_000
    assert size_of(box.store) > 3_000_000 and size_of(box.spare) > 3_000_000
    assert box.json("gc")["freed"] > 2_900_000
    assert size_of(box.store) < 50_000 and size_of(box.spare) < 50_000
    box.run("verify")
    assert box.run("show", "small", M).out == CONSTITUTION


def test_an_expendable_snapshot_goes_only_when_beyond_both_limits(box, days_ago):
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 2\nkeep_days = 30\n")
    days_ago(40)
    old = [box.api.checkpoint() for _ in range(3)]
    box.api.checkpoint("named")
    days_ago(0)
    box.api.checkpoint()
    assert f"retention dropped 2 old snapshots: {old[1].short_id}, {old[0].short_id}" in box.notices
    for _ in range(3):
        box.api.checkpoint()
    assert [each.name for each in box.api.snapshots()] == [None] * 4 + ["named"]


def test_each_kind_is_counted_apart_and_only_copies_stay(box, days_ago):
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 1\nkeep_days = 0\n")
    days_ago(1)
    with box.api.transaction(policies=True) as replaced_my_file:
        box.write(T, "v2")
    for number in range(3):
        box.api.checkpoint()
        with box.api.transaction(policies=True):
            box.write(f"specs/new-{number}", "added")
        box.write(M, str(number))
        box.api.autosave()
    kept = box.api.snapshots()
    assert [each.kind for each in kept] == ["hook", "transaction", "checkpoint", "transaction"]
    assert kept[-1].id == replaced_my_file.id


def test_named_checkpoints_go_only_when_a_maximum_is_set(box, days_ago):
    days_ago(100)
    box.api.checkpoint("ancient")
    days_ago(0)
    for name in "abc":
        box.api.checkpoint(name)
    box.write(".spk-snap.toml", "[retention]\nmax_checkpoint_days = 50\n")
    assert [each.name for each in box.api.gc().dropped] == ["ancient"]
    box.write(".spk-snap.toml", "[retention]\nmax_checkpoints = 2\n")
    box.api.checkpoint("d")
    assert [each.name for each in box.api.snapshots()] == ["d", "c"]


def test_retention_spares_the_target_of_undo(box):
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 0\nkeep_days = 0\n")
    with box.api.transaction(policies=True):
        box.write("specs/new", "added")
    box.api.checkpoint()
    box.api.gc()
    box.api.undo()
    assert not (box / "specs/new").exists()


def test_delete_by_age(box, days_ago):
    days_ago(10)
    box.api.checkpoint("old")
    days_ago(0)
    box.api.checkpoint("new")
    assert [each["name"] for each in box.json("delete", "--older-than", "7", "--yes")["snapshots"]] == ["old"]
    box.run("delete", "new", "--older-than", "7", code=2)
    box.run("delete", "new", "typo", "--yes", code=1)
    assert [each.name for each in box.api.snapshots()] == ["new"]


def test_small_packs_are_merged_as_they_pile_up(box):
    for number in range(40):
        box.write(M, f"version {number}")
        box.api.checkpoint(f"v{number}")
    assert len(list(box.store.glob("packs/*"))) <= 13
    assert all(box.api.read(f"v{number}", M) == b"version %d" % number for number in range(40))
    assert box.api.gc().packs == 1 and box.api.verify().ok


def test_upkeep_without_a_store_makes_none(box):
    assert box.api.gc().freed == 0 and box.api.verify(repair=True).ok
    assert not box.store.exists()
