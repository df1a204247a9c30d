"""`verify --repair`: from the spare, from working files, and when neither helps."""

import errno
import os
import shutil

import pytest
from core.store.harm import NOTES, cut, flip, make_history, restores, ruin, set_spare, write_notes
from support.sandbox import CONSTITUTION, M, T, posix_only

from spk_snap import DamagedError, RefusedError
from spk_snap.core.store import codec, pack
from spk_snap.core.worktree.statcache import StatCache


def test_from_a_copied_spare(box):
    pictures = make_history(box)
    set_spare(box, "copied")
    for place in [*box.store.glob("packs/*"), *box.store.glob("records/*")]:
        cut(place, 50)
    assert len(box.json("verify", code=3)["damage"]) == 4
    assert "no damage" in box.run("verify", "--repair").out
    assert not list(box.store.glob("runtime/*"))
    set_spare(box, "none")
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())


def test_two_copies_damaged_in_different_places_make_a_whole_one(box):
    pictures = make_history(box)
    set_spare(box, "copied")
    flip(min(box.store.glob("packs/*")), 1000)
    flip(min(box.spare.glob("packs/*")), 100_000)
    assert box.api.verify(repair=True).ok
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())


@pytest.mark.parametrize("harm", [flip, cut, os.unlink])
def test_from_identical_working_files(box, monkeypatch, harm):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    write_notes(box, 1)
    box.api.checkpoint("one")
    picture = box.picture()
    set_spare(box, "none")
    harm(next(box.store.glob("packs/*")))
    assert box.api.verify().damage
    mended = box.api.verify(repair=True)
    assert mended.ok and "stored again what the project's own files still hold" in mended.repaired
    assert box.picture() == picture
    shutil.rmtree(box / "specs")
    assert restores(box, "one", picture)


def test_from_a_working_file_that_has_been_renamed(box):
    box.api.checkpoint("one")
    ruin(box.store, holding=CONSTITUTION.encode())
    (box / M).rename(box / "specs/moved.md")
    assert box.api.verify(repair=True).ok
    assert box.api.read("one", M) == CONSTITUTION.encode()


def test_from_a_file_that_only_the_damaged_snapshot_protected(box):
    box.api.checkpoint("one", paths="src")
    ruin(box.store, holding=b"not protected")
    assert box.api.verify(repair=True).ok


def test_what_cannot_be_mended_is_kept_until_a_copy_turns_up(box):
    write_notes(box, 1)
    box.api.checkpoint("one")
    lost = (box / NOTES[10]).read_bytes()
    ruin(box.store, holding=lost)
    damaged = next(box.store.glob("packs/*")).read_bytes()
    box.write(NOTES[10], "edited since")
    assert [each.paths for each in box.api.verify(repair=True).damage] == [[NOTES[10]]]
    box.api.checkpoint()
    with pytest.raises(DamagedError):
        box.api.gc()
    (kept,) = box.store.glob("runtime/*.damaged-pack")
    assert kept.read_bytes() == damaged and str(kept) in box.notices
    box.write("specs/from-a-backup", lost)
    assert box.api.verify(repair=True).ok and box.api.read("one", NOTES[10]) == lost
    box.api.gc()
    assert not kept.exists()


def test_a_checkpoint_stores_again_what_it_finds_damaged(box):
    box.api.checkpoint("one")
    ruin(box.store, holding=CONSTITUTION.encode())
    box.api.checkpoint("two")
    assert not box.api.verify().damage


@pytest.fixture
def decayed(box, monkeypatch):
    """The constitution's stored copy is gone, and no stat shows it: the cache still speaks for it."""
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    monkeypatch.setattr(StatCache, "_pack_hashes", lambda self: {})
    box.write(M, "older")
    box.api.checkpoint("older")
    box.write(M, CONSTITUTION)
    box.api.checkpoint()
    ruin(box.store, holding=CONSTITUTION.encode())
    return box


def test_unseen_decay_does_not_cost_a_rollback(decayed):
    with pytest.raises(KeyError), decayed.api.transaction():
        decayed.write(M, "ruined")
        raise KeyError
    assert decayed.read(M) == CONSTITUTION


def test_unseen_decay_does_not_cost_what_a_restore_replaces(decayed):
    decayed.api.restore("older")
    decayed.api.undo()
    assert decayed.read(M) == CONSTITUTION


def test_unseen_decay_is_not_handed_on_to_a_named_checkpoint(decayed):
    decayed.api.checkpoint("new")
    assert decayed.api.read("new", M) == CONSTITUTION.encode()


def test_unseen_decay_is_mended_from_the_working_file(decayed):
    assert decayed.api.verify(repair=True).ok


def ship(box, text, path=T):
    with box.api.transaction(policies=True):
        box.write(path, text)


def test_an_installer_is_rolled_back_while_the_ledger_is_lost_and_works_after_repair(box):
    ship(box, "first edition\n")
    box.write(T, "mine\n")
    ruin(box.store, holding=b'"bases"')
    with pytest.raises(DamagedError):
        ship(box, "second edition\n")
    assert box.read(T) == "mine\n"
    box.api.verify(repair=True)
    ship(box, "second edition\n")
    assert box.read(T) == "second edition\n" and box.api.read("last", T) == b"mine\n"


def test_an_edit_whose_base_is_lost_is_named_when_it_is_replaced(box):
    ship(box, "first edition\n")
    box.write(T, "mine\n")
    ruin(box.store, holding=b"first edition")
    ship(box, "second edition\n")
    assert [(note.action, note.path) for note in box.api.report().notes] == [("replaced", T)]
    assert box.api.read("last", T) == b"mine\n"


def test_a_disk_that_fails_only_during_a_repair_costs_nothing(box, monkeypatch):
    pictures = make_history(box)
    inode, read_at = min(box.store.glob("packs/*")).stat().st_ino, pack.read_at

    def failing(fd, offset, size):
        if os.fstat(fd).st_ino == inode:
            raise OSError(errno.EIO, "Input/output error")
        return read_at(fd, offset, size)

    with monkeypatch.context() as patch:
        patch.setattr(pack, "read_at", failing)
        assert not box.api.verify(repair=True).ok
    assert box.api.verify(repair=True).ok
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())


@pytest.mark.parametrize("name", ["packs", "records", "runtime", "derived", ""])
def test_a_missing_folder_comes_back(box, name):
    pictures = make_history(box)
    shutil.rmtree(box.store / name)
    assert box.api.verify(repair=True).ok
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())


def test_an_open_transactions_way_back_is_checked_and_mended(box):
    box.api.begin()
    ruin(box.store, holding=CONSTITUTION.encode())
    assert M in box.api.verify().damage[0].paths
    assert box.api.verify(repair=True).ok
    box.write(M, "ruined")
    box.api.rollback()
    assert box.read(M) == CONSTITUTION


def test_a_conflict_outlives_the_loss_of_its_base(box):
    path = ".claude/settings.local.json"  # It may hold a token, so its conflict stays in the store.
    first, mine, second = (f'{{"a": "{text}"}}\n' for text in ("first edition", "mine", "second edition"))
    ship(box, first, path)
    box.write(path, mine)
    ship(box, second, path)
    ruin(box.store, holding=b"first edition")
    box.api.verify(repair=True)
    assert f"is lost for {path}" in box.notices
    (conflict,) = box.api.conflicts()
    assert (conflict.base, conflict.ours, conflict.theirs) == (None, mine, second)


def test_a_mended_record_keeps_fields_that_a_later_release_added(box):
    box.api.checkpoint()
    (place,) = box.store.glob("records/*")
    data = codec.seal(codec.unseal(place.read_bytes())[:-1] + b',"later":1}')
    place.write_bytes(data)
    flip(place)
    assert box.api.verify(repair=True).ok and place.read_bytes() == data


@pytest.mark.parametrize("shelf", ["packs", "records"])
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(os.mkdir, id="folder"),
        pytest.param(lambda p: os.mkfifo(p), id="pipe", marks=posix_only),
        pytest.param(lambda p: p.symlink_to("nowhere"), id="link", marks=posix_only),
    ],
)
def test_something_else_under_a_files_name_is_moved_aside(box, shelf, make):
    box.api.checkpoint("one")
    (place,) = box.store.glob(f"{shelf}/*")
    place.unlink()
    make(place)
    assert not box.api.verify().ok
    assert box.api.verify(repair=True).ok
    set_spare(box, "none")
    assert box.api.read("one", M) == CONSTITUTION.encode()


def test_verify_alone_writes_nothing_and_a_read_only_project_is_not_repaired(box):
    def stored():
        return {path: path.read_bytes() for path in box.store.rglob("*") if path.is_file()}

    box.api.checkpoint()
    box.write(".spk-snap.toml", "read_only = true\n")
    ruin(box.store, holding=CONSTITUTION.encode())
    before = stored()
    assert not box.api.verify().ok
    with pytest.raises(RefusedError, match="read-only"):
        box.api.verify(repair=True)
    assert stored() == before
