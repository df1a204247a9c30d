"""The lock in a team's hands. Releases 9.x are newer than any fingerprints, and no replay can be had."""

import os
import shutil
from base64 import b64encode
from hashlib import sha256

import pytest
from msgspec.structs import replace
from support.commands import py
from support.sandbox import Sandbox, T, needs_git
from support.standin import text

from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.merge.bases.lock import Entry

SKILL = ".claude/skills/speckit-plan/SKILL.md"
V1, V2, V3 = text(), text(l50=": second"), text(l50=": third", l30=": new")
MINE = {"l5": ": mine"}


def forget(box):
    """What a fresh clone lacks."""
    for folder in (box.store, os.environ["SPK_SNAP_STATE_DIR"]):
        shutil.rmtree(folder)


def lock_of(*entries):
    lines = (f"{e.kind} {e.path} {e.label or '-'} {e.digest} {e.hashes}" for e in entries)
    return "spk-snap-lock 1\n" + "".join(f"{s} {sha256(s.encode()).hexdigest()[:8]}\n" for s in lines)


@pytest.fixture
def clone(empty, kit, offline):
    """A project that was upgraded to 9.2 elsewhere, and edited since."""
    kit.install("9.1.0", {T: V1, SKILL: V1})
    assert kit.wrap("9.2.0", {T: V2, SKILL: V1}) == {}
    forget(empty)
    empty.replace(T, ": line 5\n", ": mine\n")
    empty.notices.lines.clear()
    return empty


@pytest.mark.parametrize("saved", [str, lambda data: "\ufeff" + data.replace("\n", "\r\n").rstrip()])
def test_a_clone_merges_as_the_first_checkout_does(clone, kit, saved):
    clone.write(LOCK_NAME, saved(clone.read(LOCK_NAME)))
    kit.release("9.3.0", {T: V3, SKILL: V1})
    assert {edit.path: edit.state for edit in clone.api.edits()} == {T: "edited", SKILL: "untouched"}
    assert [(note.path, note.action, note.code) for note in clone.api.upgrade().notes] == [(T, "merged", "")]
    assert clone.read(T) == text(l50=": third", l30=": new", **MINE) and not clone.notices.lines


def test_a_formatters_work_on_a_later_release_is_no_edit(empty, kit, offline):
    kit.wrap("9.1.0", {T: "# Plan\n\n- **One** step.\n- Another.\n"})
    forget(empty)
    empty.write(T, "# Plan\n\n* __One__ step.\n* Another.\n")
    kit.release("9.2.0", {T: "# Plan\n\n- **One** step.\n- A better one.\n"})
    assert [edit.state for edit in empty.api.edits()] == ["untouched"]
    assert [note.code for note in empty.api.upgrade().notes] == ["unconfirmed"], "a line's text is nowhere"
    assert "A better one." in empty.read(T)


def test_a_release_that_the_fingerprints_have_needs_none(empty, kit):
    kit.wrap("1.0.1", {T: V1})
    assert not (empty / LOCK_NAME).exists()


def test_it_can_be_turned_off(empty, kit):
    empty.write(".spk-snap.toml", "lock = false\n")
    kit.wrap("9.1.0", {T: V1})
    assert not (empty / LOCK_NAME).exists()


def test_only_the_lines_of_changed_files_change(clone, kit):
    before = set(clone.read(LOCK_NAME).splitlines())
    kit.wrap("9.3.0", {T: V3, SKILL: V1})
    assert [line.split()[1] for line in set(clone.read(LOCK_NAME).splitlines()) - before] == [T]


def test_a_rollback_takes_it_back_with_the_files(clone, kit):
    before = clone.read(LOCK_NAME)
    kit.wrap("9.3.0", {T: V3, SKILL: V1})
    clone.api.rollback()
    assert clone.read(LOCK_NAME) == before
    forget(clone)
    assert kit.wrap("9.3.0", {T: V3, SKILL: V1}) == {T: "merged"}


def test_once_deleted_it_costs_no_edit_and_comes_back(clone, kit):
    (clone / LOCK_NAME).unlink()
    assert kit.wrap("9.3.0", {T: V3, SKILL: V1}) == {T: "conflict"}
    assert ": mine\n" in clone.read(T) and T in clone.read(LOCK_NAME)


def test_after_a_bare_upgrade_it_is_named_and_the_same_release_mends_it(clone, kit):
    kit.install("9.3.0", {T: V3, SKILL: V1})
    assert not clone.api.upgrade().already_current
    assert f"{LOCK_NAME} is passed over for {T}" in clone.notices
    forget(clone)
    clone.replace(T, ": line 5\n", ": mine\n")
    assert kit.wrap("9.4.0", {T: V1, SKILL: V1}) == {T: "merged"}
    assert clone.read(T) == text(**MINE)


@needs_git
def test_two_branches_that_both_changed_it_can_keep_both_sides(clone, kit):
    def commit():
        clone.git("add", "-A")
        clone.git("commit", "-m", "Work")

    clone.git("init")
    commit()
    for branch, version, files in (("one", "9.3.0", {T: V3}), ("two", "9.4.0", {T: text(l40=": fourth")})):
        clone.git("checkout", "-b", branch, "main")
        kit.wrap(version, {SKILL: V1} | files)
        commit()
    clone.write(".git/info/attributes", f"* merge=ours\n{LOCK_NAME} merge=text\n")
    clone.api.run(py("import subprocess; subprocess.call('git -c merge.ours.driver=true merge one'.split())"))
    assert "<<<<<<<" in clone.read(LOCK_NAME)
    forget(clone)
    assert kit.wrap("9.5.0", {T: V1, SKILL: V1}) == {T: "merged"}
    assert clone.read(T) == text(**MINE) and "<<<<<<<" not in clone.read(LOCK_NAME)


def crafted(data):
    """An entry that has the manifest's hash, and other lines."""
    return Entry(
        T, "shipped", "", sha256(V2.encode()).hexdigest(), Entry.of("shipped", T, "", data.encode()).hashes
    )


def test_a_crafted_one_cannot_pass_an_edit_off_as_shipped(clone, kit):
    clone.write(LOCK_NAME, lock_of(crafted(clone.read(T))))
    assert kit.wrap("9.3.0", {T: V3, SKILL: V1}) == {T: "conflict"}
    assert ": mine\n" in clone.read(T) and f"{LOCK_NAME} is wrong about {T}" in clone.notices


@pytest.mark.parametrize("later", [{T: V3}, {}], ids=["replaced", "removed"])
def test_where_it_cannot_be_checked_the_file_is_named(clone, kit, later):
    clone.write(LOCK_NAME, lock_of(crafted(clone.read(T) + "A line that nobody has.\n")))
    kit.release("9.3.0", {SKILL: V1} | later, before=py("remove(T)"))
    (note,) = clone.api.upgrade().notes
    assert note.path == T and note.code in ("unconfirmed", "retired")
    assert b": mine\n" in clone.api.read("last", T)


@pytest.mark.parametrize("form", [b"x", b"12345", b"\xff" * 12])
def test_nonsense_in_place_of_a_normal_form_does_no_harm(clone, kit, form):
    odd = b64encode(b"12345678" + form).decode().rstrip("=") + ","
    entry = crafted(V2)
    clone.write(LOCK_NAME, lock_of(replace(entry, hashes=odd + entry.hashes + odd)))
    assert list(kit.wrap("9.3.0", {T: V3, SKILL: V1})) == [T] and ": mine\n" in clone.read(T)


def test_its_paths_lead_nowhere(clone, kit):
    paths = ["../out/x", "/x", ".git/config", "src/app.py", "%00x", ".specify/../../out/x"]
    kinds = [(kind, path) for kind in ("shipped", "rewrite") for path in paths]
    clone.append(LOCK_NAME, lock_of(*(Entry.of(kind, path, "9.2.0", b"x\n") for kind, path in kinds)))
    assert kit.wrap("9.3.0", {T: V3, SKILL: V1}) == {T: "merged"}
    assert {change.path for change in clone.api.report().changes if ".json" not in change.path} == {
        T,
        LOCK_NAME,
    }
    assert not (clone.out / "x").exists() and "out/x" not in clone.read(LOCK_NAME)


def test_a_link_in_its_place_is_named_and_not_followed(clone, kit):
    (clone / LOCK_NAME).rename(clone.out / "lock")
    (clone / LOCK_NAME).symlink_to("../out/lock")
    before = Sandbox(clone.out).read("lock")
    kit.wrap("9.3.0", {T: V3, SKILL: V1})
    assert Sandbox(clone.out).read("lock") == before and "it is not a regular file" in clone.notices


def test_a_rewrite_keeps_the_release_that_it_was_made_from(clone, kit):
    def rewrites():
        return [
            line.split()[1:3] for line in clone.read(LOCK_NAME).splitlines() if line.startswith("rewrite")
        ]

    clone.write(T, "".join(f"Ligne {number}.\n" for number in range(40)))
    for version, shipped, wanted in (
        ("9.3.0", V2, []),
        ("9.4.0", V3, [[T, "9.3.0"]]),
        ("9.5.0", V1, [[T, "9.3.0"]]),
    ):
        assert kit.wrap(version, {T: shipped, SKILL: V1}) == {T: "kept"}
        assert rewrites() == wanted
    clone.write(T, V1)
    kit.wrap("9.6.0", {T: V2, SKILL: V1})
    assert rewrites() == []


def test_it_knows_a_teammates_update_of_an_extension_that_kept_its_version(empty, kit):
    registry, script = ".specify/extensions/.registry", ".specify/extensions/x/commands/speckit.x.run.md"

    def wrap(version, data):
        files = {T: V1, script: data, registry: '{"extensions": {"x": {"version": "1.0.0"}}}'}
        return kit.wrap(version, files, unlisted=(script, registry))

    wrap("9.1.0", V1)
    mine = shutil.copytree(empty.store, empty.out / "my-store")
    wrap("9.1.0", V2)
    # As after `git pull`: the files and the lock are the teammate's, and the ledger has the older base.
    forget(empty)
    shutil.copytree(mine, empty.store)
    empty.replace(script, ": line 5\n", ": mine\n")
    assert wrap("9.2.0", V3) == {script: "merged"}
    assert empty.read(script) == text(l50=": third", l30=": new", **MINE)
    assert "replaying" not in empty.notices
