"""What macOS's manuals say, imitated: no Mac runs these."""

import errno
import os
import types

import pytest
from support.commands import py
from support.sandbox import M, linux_only

from spk_snap.core.system import fs, spelling

COMPOSED, DECOMPOSED = "specs/caf\u00e9.md", "specs/cafe\u0301.md"
DARWIN = types.SimpleNamespace(platform="darwin")


@pytest.fixture
def calls(monkeypatch):
    """The syncs and renames, in order."""
    from spk_snap.core.system import macos

    made, replace = [], os.replace
    monkeypatch.setattr(fs, "sys", DARWIN)
    monkeypatch.setattr(fs, "macos", macos, raising=False)
    monkeypatch.setattr(macos, "fcntl", types.SimpleNamespace(fcntl=lambda *_: made.append("full")))
    monkeypatch.setattr(os, "fsync", lambda _: made.append("plain"))
    monkeypatch.setattr(os, "replace", lambda *paths: made.append("rename") or replace(*paths))
    return made


@linux_only
def test_full_syncs_do_not_grow_with_the_files_and_none_is_owed_at_a_rename(box, calls):
    def restore(number):
        for each in range(number):
            box.write(f"specs/{each}/spec.md", "mine")
        box.api.checkpoint(name := f"with-{number}")
        box.api.run(py("remove('specs')"))
        calls.clear()
        box.api.restore(name)
        assert "plain rename" not in " ".join(calls) and calls[-1] != "plain"
        return calls.count("full"), calls.count("plain")

    (few, _), (many, plain) = restore(2), restore(200)
    assert plain >= 400 and many <= few < 20


@linux_only
def test_a_share_without_the_full_sync_gets_a_plain_one(tmp_path, calls, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOTSUP, "Not supported")

    monkeypatch.setattr(fs.macos.fcntl, "fcntl", refuse)
    fs.write_file(str(tmp_path / "file"), b"")
    assert calls == ["plain", "rename", "plain"]


def test_a_typed_accent_finds_the_decomposed_name(box, monkeypatch):
    monkeypatch.setattr(spelling, "sys", DARWIN)
    box.write(DECOMPOSED, "mine")
    box.api.checkpoint("one")
    (box / DECOMPOSED).unlink()
    assert box.api.read("one", COMPOSED) == b"mine"
    assert [change.path for change in box.api.restore("one", [COMPOSED]).changes] == [DECOMPOSED]


def test_what_finder_leaves_is_no_change_and_keeps_no_folder(box):
    box.api.checkpoint()
    box.write(".specify/memory/.DS_Store", "icons")
    assert not box.api.status().changes
    before = box.picture()
    box.api.run(py("write('specs/new/a.md'); write('specs/new/.DS_Store'); exit(1)"))
    assert box.picture() == before and not box.notices.lines


def test_an_older_snapshot_that_holds_it_still_restores(box, monkeypatch):
    box.write("specs/.DS_Store", "icons")
    with monkeypatch.context() as older:
        older.setattr("spk_snap.core.worktree.coverage._NEVER", frozenset())
        assert box.api.checkpoint("one").files == 5
    box.write("specs/.DS_Store", "other icons")
    box.write(M, "edited")
    assert [change.path for change in box.api.restore("one").changes] == [M]
