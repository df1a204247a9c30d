"""Naming a state by its time, and a file by the end of its path."""

import time
from datetime import datetime
from unittest.mock import patch

import pytest
from support.sandbox import M

from spk_snap import NotFoundError, UsageError


@pytest.fixture
def dated(box):
    for days in (9, 5, 1):
        with patch("time.time", return_value=time.time() - days * 86400), box.api.transaction():
            box.write(M, f"{days} days ago\n")
    return box


def test_a_time_names_the_last_state_up_to_it(dated):
    then = datetime.fromtimestamp(time.time() - 3 * 86400)
    for ref in (
        "@3d",
        "@72h",
        f"@{then:%Y-%m-%d}",
        f"@{then:%Y-%m-%dT%H:%M}",
        f"@{then:%Y-%m-%dT%H:%M}:after",
    ):
        assert dated.api.read(ref, M) == b"5 days ago\n"
    assert dated.api.read("@3d:before", M) == b"9 days ago\n"
    dated.api.restore("@1w")
    assert dated.read(M) == "9 days ago\n"
    with pytest.raises(NotFoundError, match="as old as @2w"):
        dated.api.restore("@2w")


def test_what_acts_on_one_snapshot_takes_no_time(dated):
    for act in (dated.api.rollback, dated.api.delete):
        with pytest.raises(UsageError, match="is a time"):
            act("@3d")


def test_since(dated):
    assert dated.api.listing(since="1w").total == len(dated.api.snapshots(since="1w")) == 2
    assert [(each.added, each.removed) for each in dated.api.log(M, since="2d")] == [(1, 1)]
    assert dated.api.log(M, since=datetime.now()) == []
    assert [dated.api.browse(since=since).snapshots for since in ("1w", "1h")] == [2, 0]
    for wrong in ("soon", "3", "2026-13-01", ""):
        with pytest.raises(UsageError, match="not a time"):
            dated.api.snapshots(since=wrong)


def test_the_end_of_a_path_will_do_where_it_is_unique(box):
    box.write("specs/002/spec.md", "# Second\n")
    box.write("AGENTS.md", "top\n")
    box.write("specs/AGENTS.md", "inner\n")
    box.api.checkpoint("old")
    for gone in (M, "AGENTS.md"):
        (box / gone).unlink()
    box.api.checkpoint()
    assert box.api.locate("AGENTS.md") == "AGENTS.md"
    assert box.api.locate("002/spec.md") == "specs/002/spec.md"
    assert box.api.locate("tution.md") == "tution.md"
    with pytest.raises(UsageError, match="fits 2 paths"):
        box.api.locate("spec.md")
    box.run("restore", "old", "constitution.md", "--yes", cwd="src")
    assert (box / M).exists()


def test_a_search_finds_text_that_a_rollback_took(box):
    box.api.begin()
    box.append(M, "Written meanwhile.\n")
    box.api.rollback()
    removed, added = box.api.log("", search="meanwhile")
    assert (removed.text, added.text) == ("removed", "added")
    assert b"meanwhile" in box.api.read(added.ref, M)
