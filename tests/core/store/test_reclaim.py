"""What retention drops is freed without a `gc`, and nothing else is."""

import random

import pytest
from core.store.harm import ruin
from support.sandbox import M

from spk_snap.core.repo import retention
from spk_snap.core.store import repack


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


def test_it_gives_up_when_its_time_is_over_and_names_gc(brief, monkeypatch):
    monkeypatch.setattr(repack, "SECONDS", -1)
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
