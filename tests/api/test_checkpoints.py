import shutil

import pytest
from support.sandbox import CONSTITUTION, M, T

from spk_snap import NotFoundError, RefusedError, UsageError


def edit(box):
    box.write(M, "edited")
    box.write(".specify/memory/new.md", "new")
    box.write("specs/002/spec.md", "new")
    shutil.rmtree(box / ".claude")


def test_checkpoint_edit_restore_and_undo_give_each_state_back(box):
    start = box.picture()
    box.run("checkpoint", "one")
    edit(box)
    edited = box.picture()
    box.run("restore", "one", "--yes")
    assert box.picture() == start
    box.run("undo")
    assert box.picture() == edited


def test_without_yes_and_a_terminal_the_plan_is_printed_and_nothing_changes(box):
    box.api.checkpoint("one")
    edit(box)
    edited, files = box.picture(), sorted(box.store.rglob("*"))
    lines = box.run("restore", "one", code=2, stdin=b"y\n").out.splitlines()
    assert lines[0] == f"Warning: this changes the constitution, {M}"
    assert lines[1].endswith("2 files to be removed, 1 to be brought back, 1 to be reverted")
    assert lines[2].split() == ["remove", ".specify/memory/new.md"]
    assert box.picture() == edited and sorted(box.store.rglob("*")) == files


def test_a_dry_run_is_the_real_plan(box):
    box.api.checkpoint("one")
    edit(box)
    assert box.api.restore("one", dry_run=True).changes == box.api.restore("one").changes


def test_restore_by_path(box):
    box.api.checkpoint("one")
    edit(box)
    box.run("restore", "one", "constitution.md", "../../.claude/", "--yes", cwd=".specify/memory")
    assert box.read(M) == CONSTITUTION and (box / ".claude/commands/mine.md").exists()
    assert (box / ".specify/memory/new.md").exists()
    with pytest.raises(NotFoundError):
        box.api.restore("one", "specs/typo.md")


def test_keep_new_leaves_what_was_added_since(box):
    box.api.checkpoint("one")
    edit(box)
    (box / T).unlink()
    box.write(f"{T}/inside", "new")
    plan = box.api.restore("one", keep_new=True)
    assert box.read(M) == CONSTITUTION and box.read("specs/002/spec.md") == box.read(f"{T}/inside") == "new"
    assert T in plan.skipped


def test_a_checkpoint_of_one_folder_restores_only_that(box):
    box.run("checkpoint", "memory", "--path", ".specify/memory")
    box.run("checkpoint", "code", "--path", "src")
    edit(box)
    box.run("restore", "memory", "--yes")
    assert box.read(M) == CONSTITUTION and not (box / ".specify/memory/new.md").exists()
    assert (box / T).exists() and (box / "specs/002").exists() and not (box / ".claude").exists()
    assert [each["name"] for each in box.json("list", "--path", "src")["snapshots"]] == ["code"]


def test_a_restore_touches_only_what_its_snapshot_covered(box):
    box.api.checkpoint("one")
    box.write(".spk-snap.toml", 'keep = ["src"]\n')
    box.write("src/app.py", "changed")
    box.api.restore("one")
    assert box.read("src/app.py") == "changed"


def test_restore_never_brings_back_an_upstream_file_but_rollback_does(box):
    box.write(".spk-snap.toml", 'upstream = [".specify/templates"]\n')
    box.api.checkpoint("one")
    with box.api.transaction(policies=True) as block:
        box.write(T, "v2")
    assert list(box.api.restore("one").skipped) == [T] and box.read(T) == "v2"
    box.api.rollback(block.id)
    assert box.read(T) == "# Plan\n"


@pytest.mark.parametrize(
    "name",
    ["", "two words", "a/b", "-x", "last", "ü", "a" * 51, "a:raw", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "a\n"],
)
def test_a_bad_name_is_refused_with_the_rule(box, name):
    with pytest.raises(UsageError) as caught:
        box.api.checkpoint(name)
    assert "1 to 50 ASCII letters" in caught.value.hint and not box.store.exists()


@pytest.mark.parametrize("name", ["a", "A_b-9", "x" * 50, "12345678", "abcdefghjkmnpqrstvwxyzabcd"])
def test_a_good_name_is_an_alias(box, name):
    assert box.api.checkpoint(name).id == box.api.report(name).snapshot.id


def test_a_taken_name_is_refused_and_a_deleted_one_is_free(box):
    first = box.api.checkpoint("one")
    for name in ("one", first.short_id):
        with pytest.raises(RefusedError, match="is taken"):
            box.api.checkpoint(name)
    box.api.delete("one")
    assert box.api.checkpoint("one").id != first.id


def test_message_and_metadata_are_kept(box):
    box.run("checkpoint", "one", "-m", "before the refactor", "--meta", "feature=a=b", "--meta", "empty=")
    [saved] = box.json("list")["snapshots"]
    assert (saved["message"], saved["metadata"]) == ("before the refactor", {"feature": "a=b", "empty": ""})
    assert "KEY=VALUE" in box.run("checkpoint", "--meta", "x", code=2).err


def test_every_form_of_ref_finds_the_snapshot_and_last_passes_over_the_hook(box):
    saved = box.api.checkpoint("one")
    box.write(M, "x")
    assert box.api.autosave().kind == "hook"
    for ref in ("one", "last", saved.id, saved.short_id, saved.short_id.lower(), "one:before"):
        assert box.api.report(ref).snapshot.id == saved.id
    with pytest.raises(NotFoundError, match="has no raw state"):
        box.api.restore("one:raw")


def test_an_unknown_name_lists_up_to_five_nearest_first(box):
    for name in ("alpha", "before-refactor", "beta", "gamma", "delta", "after-refactor", "zeta"):
        box.api.checkpoint(name)
    with pytest.raises(NotFoundError) as caught:
        box.api.restore("before-refacter")
    names = caught.value.hint.partition(": ")[2].partition(".")[0].split(", ")
    assert names[:2] == ["before-refactor", "after-refactor"] and len(names) == 5


def test_list_is_newest_first_and_an_empty_one_says_how_to_start(box):
    assert "spk-snap checkpoint" in box.run("list").out
    for name in ("one", "two", "three"):
        box.api.checkpoint(name)
    lines = box.run("list", "--limit", "2").out.splitlines()
    assert [line.split()[1] for line in lines[1:3]] == ["three", "two"]
    assert lines[3].startswith("2 of 3 snapshots")


def test_order_holds_when_the_clock_goes_back(box, monkeypatch):
    box.api.checkpoint("one")
    monkeypatch.setattr("time.time_ns", lambda: 10**18)
    box.api.checkpoint("two")
    assert [each.name for each in box.api.snapshots()] == ["two", "one"]


def test_a_read_only_project_reads_and_refuses_to_write(box):
    box.api.checkpoint("one")
    box.write(".spk-snap.toml", "read_only = true\n")
    api = box.api
    assert (
        api.snapshots() and api.diff().files and api.verify().ok and api.restore("one", dry_run=True).changes
    )
    for write in (
        api.checkpoint,
        api.gc,
        api.undo,
        api.begin,
        lambda: api.restore("one"),
        lambda: api.delete("one"),
    ):
        with pytest.raises(RefusedError, match="read-only"):
            write()
