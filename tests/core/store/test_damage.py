"""Each kind of damage to each kind of file: what a restore does, and what verify says."""

import errno
import os
import random

import pytest
from core.store.harm import (
    HARMS,
    NOTES,
    blocks_of,
    cut,
    every_harm,
    flip,
    make_history,
    restores,
    ruin,
    set_spare,
)
from support.sandbox import CONSTITUTION, M, T, posix_only

from spk_snap import DamagedError, DecisionNeededError, RefusedError
from spk_snap.core.store import pack, records
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.store import read_record
from spk_snap.core.store.verify import Tracer, damaged_packs

FILES = {
    "first pack": ("packs/*", 0),
    "bases' pack": ("packs/*", 1),
    "last pack": ("packs/*", -1),
    "checkpoint's record": ("records/*", 0),
    "transaction's record": ("records/*", 1),
}


def pick(folder, kind):
    pattern, number = FILES[kind]
    return sorted(folder.glob(pattern))[number]


@every_harm
@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("spare", ["linked", "copied", "none"])
def test_a_restore_is_right_or_changes_nothing(box, spare, kind, harm):
    pictures = make_history(box)
    set_spare(box, spare)
    HARMS[harm](pick(box.store, kind))

    # With no spare, nothing tells a lost record from a deleted one.
    assert box.api.verify().ok == (spare == "none" and harm == "missing" and "record" in kind)
    worked = [restores(box, ref, picture) for ref, picture in pictures.items()]
    has_copy = spare == "copied" or (spare == "linked" and harm == "missing")
    if has_copy or ("record" in kind and harm in ("flipped", "cut")):
        assert all(worked)
        assert box.api.verify(repair=True).ok and box.api.verify().ok
    elif kind == "last pack":
        assert worked == [True, True, False]
    elif "record" in kind:
        assert worked.count(False) == 1


@every_harm
@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("spare", ["linked", "none"])
def test_deleting_what_repair_cannot_mend_leaves_a_sound_store(box, spare, kind, harm):
    pictures = make_history(box)
    set_spare(box, spare)
    HARMS[harm](pick(box.store, kind))
    files = box.picture()

    if lost := [each.snapshot for each in box.api.verify(repair=True).damage]:
        box.api.delete(*lost)
        assert box.api.verify(repair=True).ok
    box.api.gc()
    assert box.api.verify().ok and box.picture() == files
    left = {each.id for each in box.api.snapshots()}
    assert all(restores(box, ref, picture) for ref, picture in pictures.items() if ref[:26] in left)
    with box.api.transaction(policies=True):
        box.write(T, "# Plan, third edition\n")


@every_harm
@pytest.mark.parametrize("kind", ["first pack", "checkpoint's record"])
def test_damage_to_the_spare_costs_nothing_and_is_mended(box, kind, harm):
    pictures = make_history(box)
    set_spare(box, "copied")
    HARMS[harm](place := pick(box.spare, kind))
    found = box.api.verify()
    assert not found.damage and found.problems == ([] if harm == "missing" else [f"{place} is damaged"])
    assert box.api.verify(repair=True).ok
    box.api.checkpoint()
    box.store.rename(box.out / "gone")
    box.api.recover()
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())


@every_harm
@pytest.mark.parametrize("name", ["derived/catalog", "derived/stats", ".gitignore"])
def test_damage_to_a_cache_or_the_ignore_file_costs_nothing(box, monkeypatch, name, harm):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    pictures = make_history(box)
    listed = box.api.snapshots()
    HARMS[harm](box.store / name)
    assert box.api.verify().ok and box.api.snapshots() == listed
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())


def test_verify_tells_when_git_can_see_the_store(box):
    box.api.checkpoint()
    flip(box.store / ".gitignore", 0)
    assert box.api.verify().ok and "git may see the snapshots" in box.notices


@every_harm
def test_a_damaged_format_file_is_written_again(box, harm):
    pictures = make_history(box)
    HARMS[harm](box.store / "format")
    assert box.api.verify().ok == (harm in ("cut", "missing"))
    assert box.api.verify(repair=True).ok
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())


@pytest.mark.parametrize("text", ["3\n", "1 encrypted\n"])
def test_a_later_format_is_never_guessed_at_or_repaired(box, text):
    box.api.checkpoint("one")
    (box.store / "format").write_text(text)
    for action in (box.api.snapshots, box.api.checkpoint, box.api.gc, lambda: box.api.verify(repair=True)):
        with pytest.raises(RefusedError, match="reads format 1") as refusal:
            action()
    assert (box.store / "format").read_text() == text
    assert "remove that format file" in refusal.value.hint
    (box.store / "format").unlink()
    assert box.api.read("one", M) == CONSTITUTION.encode()


@every_harm
@pytest.mark.parametrize("where", ["store", "spare", "both"])
def test_a_damaged_journal_gives_the_way_back_or_changes_nothing(box, where, harm):
    before = box.picture()
    box.api.begin()
    box.write(M, "half done")
    during = box.picture()
    for folder in {"store": [box.store], "spare": [box.spare], "both": [box.store, box.spare]}[where]:
        HARMS[harm](folder / "runtime/journal")
    if where != "both" or harm in ("flipped", "cut"):
        box.api.rollback(force=where == "spare")  # With the spare's copy goes what vouches for it.
        assert box.picture() == before
        return
    if harm == "emptied":
        assert "journal" in box.api.verify().problems[0]
        with pytest.raises(DamagedError, match="journal"):
            box.api.checkpoint()
        with pytest.raises(DecisionNeededError):
            box.api.recover("rollback")
        box.api.recover("accept")
    box.api.checkpoint()
    assert box.picture() == during and box.api.verify().ok


@pytest.mark.parametrize("step", ["apply.Apply.run", "scan.Scanner.run"], ids=["applying", "running"])
def test_a_crash_whose_packs_are_lost_too_can_still_be_ended(box, monkeypatch, step):
    class Crash(BaseException):
        pass

    def crash(*_, **__):
        raise Crash

    box.api.checkpoint("one")
    box.write(M, "later")
    with monkeypatch.context() as patch, pytest.raises(Crash):
        if step.startswith("apply"):
            patch.setattr(f"spk_snap.core.worktree.{step}", crash)
            box.api.restore("one")
        with box.api.transaction():
            box.write(M, "half done")
            patch.setattr(f"spk_snap.core.worktree.{step}", crash)
    files = box.picture()
    for place in box.store.glob("packs/*"):
        cut(place, 0)
    with pytest.raises(DamagedError):
        box.api.recover()
    assert box.api.recover("accept").applied
    box.api.checkpoint("two")
    assert box.picture() == files and box.api.read("two", M) == files[M][1]


@posix_only
@every_harm
def test_without_its_voucher_a_snapshot_restores_only_inside_the_project(box, harm):
    (box / ".specify/memory").rename(box.out / "memory")
    (box / ".specify/memory").symlink_to(box.out / "memory")
    box.api.checkpoint("one")
    box.write(M, "later")
    box.write(T, "later")
    HARMS[harm](next(box.spare.glob("*.voucher")))
    box.api.restore("one")
    assert box.read(T) == "# Plan\n"
    if harm in ("flipped", "cut"):
        assert box.read(M) == CONSTITUTION
    else:
        assert box.read(M) == "later" and "is left alone: .specify/memory" in box.notices


def lost_paths(layout, record):
    objects = Objects(layout)
    try:
        assert damaged_packs(objects.stored)
        damage = Tracer(objects).damage(record)
        return set(damage.paths if damage else ())
    finally:
        objects.close()


def test_a_flip_in_any_byte_of_a_pack_is_seen_and_costs_at_most_one_blocks_files(empty):
    files = {f"specs/{number // 4}/{number}.md": b"line %d\n" % number * 1250 for number in range(12)}
    for path, data in files.items():
        empty.write(path, data)
    layout = Layout(str(empty.store))
    record = read_record(layout, empty.api.checkpoint().id)
    (place,) = empty.store.glob("packs/*")
    shares = [
        {path for path, data in files.items() if data in [block[slot] for slot in range(len(block))]}
        for _, block in blocks_of(place)
    ]
    assert sorted(map(len, shares)) == [0, 0, 4, 4, 4]
    seen = []
    for offset in range(place.stat().st_size):
        flip(place, offset, offset % 8)
        seen.append(lost_paths(layout, record))
        flip(place, offset, offset % 8)
    assert set(map(frozenset, seen)) == set(map(frozenset, shares))


def test_a_record_survives_any_flipped_bit_and_the_loss_of_its_second_half(box):
    box.api.checkpoint("one", paths=M)
    data = next(box.store.glob("records/*")).read_bytes()
    record = records.decode(data)
    for offset in range(len(data)):
        for bit in range(8):
            changed = data[:offset] + bytes([data[offset] ^ 1 << bit]) + data[offset + 1 :]
            assert records.decode(changed) == record
        if offset >= len(data) // 2:
            assert records.decode(data[:offset]) == record
        else:
            with pytest.raises(ValueError):
                records.decode(data[:offset])


def test_a_pack_that_lost_its_index_loses_nothing(box):
    pictures = make_history(box)
    for place in box.store.glob("packs/*"):
        cut(place, place.stat().st_size - 40)
    found = box.api.verify()
    assert len(found.problems) == 4 and not found.damage
    assert all(restores(box, ref, picture) for ref, picture in pictures.items())
    assert box.api.verify(repair=True).repaired == ["rebuilt 4 packs from what could be read"]


def test_a_bad_sector_costs_one_block(box, monkeypatch):
    make_history(box)
    inode, read_at = pick(box.store, "first pack").stat().st_ino, pack.read_at

    def failing(fd, offset, size):
        if os.fstat(fd).st_ino == inode and offset <= 50_000 < offset + size:
            raise OSError(errno.EIO, "Input/output error")
        return read_at(fd, offset, size)

    monkeypatch.setattr(pack, "read_at", failing)
    assert {tuple(each.paths) for each in box.api.verify().damage} == {tuple(NOTES[8:16])}


def test_verify_names_each_snapshot_and_path_and_the_rest_stays_restorable(box):
    pictures = make_history(box)
    one, transaction, _ = pictures
    lost = ruin(box.store, holding=pictures[one][NOTES[10]][1])
    touched = [path for path in NOTES if pictures[one][path][1] in lost]

    found = box.json("verify", code=3)
    unnamed = box.api.snapshots()[1].id
    assert {each["snapshot"]: each["paths"] for each in found["damage"]} == dict.fromkeys(
        (one, transaction[:26], unnamed), touched
    )
    said = box.run("verify", "--repair", code=3).out
    assert f"{one[-8:]} (one)" in said and all(path in said for path in touched)

    files = box.picture()
    assert f"cannot bring back {touched[0]}" in box.run("restore", "one", "--yes", code=1).err
    assert box.picture() == files
    rest = [M, T, *(path for path in NOTES if path not in touched)]
    box.api.restore("one", rest)
    assert box.picture() == files | {path: pictures[one][path] for path in rest}


def test_a_lost_folder_does_not_stop_the_restore_of_another(box):
    box.api.checkpoint(paths="specs")  # Its folders now lie in a pack of their own.
    box.api.checkpoint("one")
    box.write(M, "later")
    box.write("specs/001/spec.md", "later")
    ruin(box.store, holding=b"spec.md")
    assert box.api.verify().damage[-1].paths == ["specs"]
    box.api.restore("one", M)
    assert (box.read(M), box.read("specs/001/spec.md")) == (CONSTITUTION, "later")


def test_lost_bases_do_not_stop_a_restore(box):
    pictures = make_history(box)
    ruin(box.store, holding=b'"bases"')
    assert restores(box, "one", next(iter(pictures.values())))
    assert "bases and conflicts" in box.notices


def test_a_flip_in_a_large_file_is_found_before_anything_is_written(box):
    data = random.Random(1).randbytes(1_500_000)
    box.write("specs/large", data)
    box.api.checkpoint("one")
    picture = box.picture()
    box.write("specs/large", "later")
    box.write(M, "later")
    ruin(box.store, holding=data[-100:])
    assert box.api.verify().damage[0].paths == ["specs/large"]
    assert not restores(box, "one", picture)


def test_gc_frees_nothing_while_a_record_is_unreadable(box):
    make_history(box)
    cut(pick(box.store, "checkpoint's record"), 10)
    packs = sorted(box.store.glob("packs/*"))
    with pytest.raises(DamagedError):
        box.api.gc()
    assert sorted(box.store.glob("packs/*")) == packs


def test_last_never_passes_over_an_unreadable_record(box):
    box.api.checkpoint("one")
    box.write(M, "later")
    newest = box.api.checkpoint("two")
    cut(box.store / f"records/{newest.id}.record", 10)
    with pytest.raises(DamagedError, match="it may be the last"):
        box.api.restore("last")


def test_files_that_are_not_ours_are_named_and_are_no_damage(box):
    box.api.checkpoint()
    for path in (".DS_Store", "packs/copy of a.pack", "records/notes.txt"):
        (box.store / path).write_text("x")
    found = box.api.verify()
    assert found.ok and found.foreign == [".DS_Store", "packs/copy of a.pack", "records/notes.txt"]


def test_a_record_too_long_to_read_back_is_never_written(box):
    with pytest.raises(RefusedError, match="too long"):
        box.api.checkpoint(message="x" * (33 << 20))
    assert box.api.verify().ok and not box.api.snapshots()
