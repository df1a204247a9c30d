"""What retention drops is freed without a `gc`, and nothing else is."""

import random
import shutil
from contextlib import closing

import pytest
from core.store.harm import ruin
from support.sandbox import M

from spk_snap.core import retention
from spk_snap.core.store import repack
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.marks import Marks, saved_marks
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store


@pytest.fixture
def brief(box):
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 3\nkeep_days = 0\n")
    box.api.checkpoint("first")
    return box


def prompts(box, number):
    """The store's size after each."""
    rng, sizes = random.Random(number), []
    for _ in range(number):
        box.write(M, rng.randbytes(20_000))
        box.api.autosave()
        sizes.append(box.api.listing(limit=0).store_size)
    return sizes


def test_the_store_stays_within_twice_its_size_after_gc(brief):
    first = brief.api.read("first", M)
    sizes = prompts(brief, 25)
    assert not brief.api.verify().damage and brief.api.read("first", M) == first
    assert max(sizes) < 2 * brief.api.gc().store_size


@pytest.fixture
def hurried(monkeypatch):
    """Each call has time for only two records, and one object."""
    for name, value in (("SECONDS", -1), ("_LEAST_MARKED", 2), ("_LEAST_COPIED", 1)):
        monkeypatch.setattr(repack, name, value)


@pytest.fixture
def littered(box):
    """Six snapshots need three of the nine large files in one pack. Returns the store."""
    rng = random.Random(0)
    for number in range(9):
        box.write(f"specs/{number}.bin", rng.randbytes(40_000))
    first = box.api.checkpoint()
    for number in range(6):
        (box / f"specs/{number}.bin").unlink()
    for _ in range(6):
        box.api.checkpoint()
    box.api.delete(first.id)
    with closing(Store(Layout(str(box.store)), Spare(str(box.root)))) as store:
        yield store


def reclaim_to_the_end(store):
    """Returns the number of calls."""
    for calls in range(1, 30):
        assert repack.reclaim(store, [])
        store.close()
        if not repack.is_due(store):
            return calls
    raise AssertionError("it never finishes")


def test_it_goes_on_from_where_its_time_ran_out(box, littered, hurried):
    assert reclaim_to_the_end(littered) > 3
    assert littered.layout.size() < 4 * 40_000 and box.api.verify().ok


def test_a_snapshot_that_is_taken_meanwhile_keeps_its_files(box, littered, hurried):
    for _ in range(4):
        repack.reclaim(littered, [])
    littered.close()
    box.write("specs/back.bin", garbage := random.Random(0).randbytes(40_000))
    box.api.checkpoint("late")
    reclaim_to_the_end(littered)
    assert box.api.verify().ok and box.api.read("late", "specs/back.bin") == garbage


def test_a_copy_that_decays_between_two_calls_is_made_again(box, littered, hurried):
    packs = set(box.store.glob("packs/*"))
    while not (
        new := [each for each in set(box.store.glob("packs/*")) - packs if each.stat().st_size > 40_000]
    ):
        repack.reclaim(littered, [])
    littered.close()
    with new[0].open("r+b") as file:
        file.seek(new[0].stat().st_size // 2)
        file.write(b"decay")
    reclaim_to_the_end(littered)
    assert not box.api.verify().damage


def test_marks_that_came_from_elsewhere_are_not_believed(box, littered):
    elsewhere = Layout(str(box.out / "store"))
    elsewhere.create()
    marks = Marks(littered.objects, checked=False)
    marks.records = {entry.id for entry in littered.catalog.entries}
    marks.save(elsewhere)
    shutil.copy(saved_marks(elsewhere), saved_marks(littered.layout))
    reclaim_to_the_end(littered)
    assert box.api.verify().ok


def test_what_only_gc_has_the_time_for_is_named(brief, monkeypatch):
    monkeypatch.setattr(repack, "_LARGEST_IN_PASSING", 0)
    monkeypatch.setattr(retention, "_WORTH_TELLING", 0)
    sizes = prompts(brief, 8)
    assert sizes == sorted(sizes) and "spk-snap gc" in brief.notices and not brief.api.verify().damage


def test_nothing_is_freed_while_a_record_cannot_be_read(brief):
    for record in (*brief.store.glob("records/*"), *brief.spare.glob("records/*")):
        record.write_bytes(b"decayed")
    assert prompts(brief, 8)[-1] > 8 * 20_000


def test_a_damaged_pack_is_left_for_repair(brief):
    brief.write(M, lost := random.Random(0).randbytes(20_000))
    brief.api.autosave()
    packs = set(brief.store.glob("packs/*"))
    ruin(brief.store, holding=lost)
    prompts(brief, 8)
    assert packs <= set(brief.store.glob("packs/*"))


def test_a_long_backlog_is_dropped_oldest_first_and_a_little_at_a_time(box, monkeypatch):
    monkeypatch.setattr(retention, "_MOST_IN_PASSING", 2)
    saved = [box.api.checkpoint().id for _ in range(6)]
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 1\nkeep_days = 0\n")
    saved.append(box.api.checkpoint().id)
    assert [each.id for each in reversed(box.api.snapshots())] == saved[2:]
