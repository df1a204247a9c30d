"""A project as commit 76e417c left it: a store with a split tree, and three conflict files."""

import shutil
import tarfile
from pathlib import Path

import pytest
from core.store.golden.make_conflicts import VERSIONS, WIDE
from support.conflicts import ship

TEMPLATE, SCRIPT, OPTIONS = VERSIONS


@pytest.fixture
def released(empty):
    with tarfile.open(Path(__file__).parent / "golden/conflicts-1.tar.gz") as tar:
        tar.extractall(empty.root, filter="data")
    return empty


def test_its_store_verifies_and_its_upgrade_rolls_back(released):
    assert (released.store / "format").read_text() == "1 split-trees\n"
    assert released.api.verify().ok
    assert len(released.api.diff("wide").files) > WIDE
    released.api.rollback()
    assert [released.read(path) for path in VERSIONS] == [ours for _, ours, _ in VERSIONS.values()]
    assert released.api.conflicts() == []


@pytest.mark.parametrize("has_store", [True, False], ids=["in its checkout", "in a clone"])
def test_its_conflicts_are_read_whole_and_resolved(released, has_store):
    if not has_store:
        shutil.rmtree(released.store)
    found = released.api.conflicts()
    assert {each.path: (each.base, each.ours, each.theirs) for each in found} == VERSIONS
    assert all(each.file and len(each.hunks) == 1 and not each.edited_since for each in found)
    released.api.resolve(TEMPLATE, content=b"agreed\n", hunks=[1], strict=True)
    released.api.resolve(SCRIPT, "ours")
    released.api.resolve(OPTIONS, "theirs")
    assert released.read(TEMPLATE) == "# Plan\n\nMy top\n\n## Rule\n\nagreed\n\n## End\n\nNew end\n"
    assert released.read(SCRIPT) == "a=2\n\n\nb=2\n\n\nc=3\n"
    assert released.read(OPTIONS) == '{\n  "a": 2,\n  "b": 3,\n  "c": 3\n}\n'
    assert released.api.conflicts() == []


def test_the_next_upgrade_merges_its_conflict_again(released):
    ship(released, {SCRIPT: "a=1\n\n\nb=1\n\n\nc=4\n"})
    assert released.read(SCRIPT) == "a=2\n\n\nb=2\n\n\nc=4\n"
    assert SCRIPT not in [each.path for each in released.api.conflicts()]
