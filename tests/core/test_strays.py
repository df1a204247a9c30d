"""An unfinished transaction is found whatever became of the project's folder."""

import shutil

import pytest
from support.commands import py
from support.mounts import Mounts
from support.sandbox import CONSTITUTION, M, Sandbox, not_on_wine, posix_only

from spk_snap import ConfigError, ConsentError, DecisionNeededError, Project
from spk_snap.core.store import spare

WIPE = "remove('.specify', 'specs')"


def renamed(box, monkeypatch):
    return Sandbox(box.root.rename(box.root.with_name("renamed")))


def made_anew(box, monkeypatch):
    old = box.root.rename(box.root.with_name("old"))
    shutil.copytree(old, box.root)
    return box


def born_again(box, monkeypatch):
    """As on file systems of macOS that move a folder's birth time."""
    real = spare.folder_identity
    monkeypatch.setattr(spare, "folder_identity", lambda path: real(path) + "1")
    return box


@pytest.mark.parametrize("change", [pytest.param(renamed, marks=not_on_wine), made_anew, born_again])
def test_it_is_found_without_the_store_and_asks(box, monkeypatch, change):
    box.api.checkpoint("first")
    before = box.picture()
    box.crash(py(WIPE))
    box = change(box, monkeypatch)
    assert box.api.status().transaction.state == "interrupted"
    for attempt in (box.api.recover, box.api.checkpoint):
        with pytest.raises(DecisionNeededError):
            attempt()
    assert not (box / ".specify").exists()
    box.api.recover("rollback")
    assert box.picture() == before and box.api.read("first", M) == CONSTITUTION.encode()
    assert box.api.recover().message == "nothing to recover" and box.api.verify().ok


def test_it_is_found_in_the_lower_layer_of_an_overlay(tmp_path):
    Sandbox.create(tmp_path / "image").furnish()
    for name in ("layers", "container"):
        (tmp_path / name).mkdir()
    with Mounts() as mounts:
        mounts.overlay(tmp_path / "image", tmp_path / "layers", tmp_path / "container")
        merged = Sandbox(tmp_path / "container/project")
        before = merged.picture()
        merged.wrap("rm -r .specify specs; kill -9 $PPID", code=-9)
        assert "recover --rollback" in merged.run("recover", code=3).err
        merged.run("recover", "--rollback")
        assert merged.picture() == before


@not_on_wine
def test_a_new_folder_at_the_old_path_does_not_take_it_from_the_renamed_one(box):
    before = box.picture()
    box.crash(py(WIPE))
    moved = renamed(box, None)
    box.write(M, "another project")
    assert "the files stay as they are" in box.api.recover("accept").message
    assert box.read(M) == "another project" and box.api.checkpoint()
    moved.api.recover("rollback")
    assert moved.picture() == before


def test_it_is_found_from_a_subfolder(box):
    box.crash(py(WIPE))
    made_anew(box, None)
    assert Project.open(box / "src").status().transaction.state == "interrupted"


@not_on_wine
def test_an_open_transaction_is_found_and_asks(box):
    box.api.begin()
    shutil.rmtree(box / ".specify")
    box = renamed(box, None)
    assert M in [change.path for change in box.api.rollback(dry_run=True).changes]
    with pytest.raises(ConsentError):
        box.api.rollback()
    box.api.rollback(force=True)
    assert box.read(M) == CONSTITUTION


@not_on_wine
def test_its_spare_outlasts_a_gc_elsewhere(box, tmp_path):
    other = Sandbox.create(tmp_path, "other").furnish()
    other.api.checkpoint()
    box.api.checkpoint()
    box.crash(py(WIPE))
    box = renamed(box, None)
    other.api.gc()
    box.api.recover("rollback")
    assert box.read(M) == CONSTITUTION


@posix_only
def test_a_user_with_no_home_gets_a_warning_and_no_folder_in_the_project(box, monkeypatch):
    monkeypatch.delenv("HOME")
    monkeypatch.delenv("SPK_SNAP_STATE_DIR")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.chdir(box.root)
    before = box.picture()
    assert Project.open(reporter=box.notices).run(py(f"{WIPE}; exit(1)")).exit_code == 1
    assert box.picture() == before and "no home folder" in box.notices
    assert box.api.status().spare is None
    monkeypatch.setenv("SPK_SNAP_STORE", "~/store")
    with pytest.raises(ConfigError, match="home folder"):
        box.api.checkpoint()
    assert box.picture() == before
