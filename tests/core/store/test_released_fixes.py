"""A project as commit 64fb9c4 left it: a store with a `doctor --fix`, and a lock."""

import shutil
import tarfile
from pathlib import Path

import pytest
from core.store.golden.make_fixes import EDITED, MEMORY, SHIPPED, TEMPLATE, install


@pytest.fixture
def released(empty):
    with tarfile.open(Path(__file__).parent / "golden/fixes-1.tar.gz") as tar:
        tar.extractall(empty.root, filter="data")
    return empty


def test_its_store_verifies_and_its_fix_is_undone(released):
    assert (released.store / "format").read_text() == "1 fixes\n"
    assert released.api.verify().ok
    assert [each.kind for each in released.api.snapshots()] == ["fix", "transaction"]
    released.api.undo()
    assert released.read(MEMORY) == "Run /speckit.plan first.\n"


def test_its_lock_alone_gives_the_next_upgrade_its_base(released, offline):
    shutil.rmtree(released.store)
    install(released.api, "9.2.0", SHIPPED.replace("The end.", "A new end."))
    assert released.read(TEMPLATE) == EDITED.replace("The end.", "A new end.")
    assert released.api.conflicts() == []
