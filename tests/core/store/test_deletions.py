"""One store and two state folders, as on a host and in its container."""

import shutil

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M, T

from spk_snap import DecisionNeededError


@pytest.fixture
def side(box, tmp_path, monkeypatch):
    def use(name):
        monkeypatch.setenv("SPK_SNAP_STATE_DIR", str(tmp_path / name))
        return box.api

    return use


def names(api):
    return [each.name for each in api.snapshots() if each.name]


def packs(folder):
    return sorted(path.name for path in folder.glob("packs/*"))


def test_a_checkpoint_deleted_and_made_again_on_one_side_stays_so(box, side):
    side("host").checkpoint("cp")
    side("container").delete("cp")
    assert side("host").snapshots() == [] and box.api.recover().message == "nothing to recover"
    box.write(M, "second")
    side("container").checkpoint("cp")
    assert side("host").verify().ok
    box.api.checkpoint("other")
    assert names(box.api) == ["other", "cp"] and box.api.read("cp", M) == b"second"
    assert box.notices.lines == []


def test_what_gc_freed_on_one_side_leaves_the_other_spare_too(box, side):
    side("host").checkpoint("kept")
    box.write(M, "a token")
    box.api.checkpoint("secret")
    box.write(M, CONSTITUTION)
    side("container").delete("secret")
    box.api.gc()
    left = packs(box.store)
    side("host").checkpoint()
    assert packs(box.store) == packs(box.spare) == left
    shutil.rmtree(box.store)
    box.api.recover()
    assert names(box.api) == ["kept"] and box.api.verify().ok


@pytest.mark.parametrize("order", [("host", "container"), ("container", "host")])
def test_it_stays_deleted_when_the_store_is_rebuilt_from_both_spares(box, side, order):
    side("host").checkpoint("kept")
    box.api.checkpoint("gone")
    side("container").delete("gone")
    shutil.rmtree(box.store)
    for name in order:
        side(name).checkpoint()
    assert names(box.api) == ["kept"] and box.api.verify().ok


def test_a_record_lost_by_accident_returns_with_the_packs_that_gc_took_for_garbage(box, side):
    side("host").checkpoint("kept")
    box.write(M, "only here")
    lost = box.api.checkpoint("lost")
    box.write(M, CONSTITUTION)
    (box.store / f"records/{lost.id}.record").unlink()
    side("container").gc()
    side("host").checkpoint()
    assert box.api.read("lost", M) == b"only here"
    for pack in box.store.glob("packs/*"):  # Once back, they count as dropped no more.
        pack.unlink()
    box.api.checkpoint()
    assert box.api.read("lost", M) == b"only here" and box.api.verify().ok


def test_a_damaged_list_deletes_nothing(box, side):
    kept = side("host").checkpoint("kept")
    gone = box.api.checkpoint("gone")
    side("container").delete("gone")
    listed = box.store / "runtime/deleted"
    listed.write_text(listed.read_text().replace(gone.id, kept.id))
    side("host").checkpoint()
    assert "kept" in names(box.api)


def test_a_crash_that_the_other_side_has_settled_is_not_rolled_back_again(box, side):
    side("host")
    box.crash(py("write(T, 'half')"))
    side("container").delete(box.api.recover("accept").snapshot.id)
    side("host").checkpoint()
    assert box.read(T) == "half"


def test_the_other_sides_crash_is_found_behind_a_settled_one(box, side):
    side("host")
    box.crash(py("write(T, 'half')"))
    side("container").recover("accept")
    box.crash(py("write(M, 'half')"))
    with pytest.raises(DecisionNeededError):
        side("host").checkpoint()
    box.api.recover("rollback")
    assert (box.read(M), box.read(T)) == (CONSTITUTION, "half")


def test_work_by_a_side_that_could_not_see_the_crash_is_not_reverted_unasked(box, side):
    side("host")
    box.crash(py("remove('.specify')"))
    box.write(M, "started afresh")
    side("container").checkpoint()
    with pytest.raises(DecisionNeededError):
        side("host").recover()
    assert box.read(M) == "started afresh"
