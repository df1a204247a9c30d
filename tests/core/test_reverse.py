"""rollback and undo."""

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M, T, posix_only

from spk_snap import ConsentError, NotFoundError, RefusedError


def commit(box, **files):
    with box.api.transaction() as block:
        for name, text in files.items():
            box.write(f"specs/{name}", text)
    return block.report.snapshot


def test_rollback_touches_only_the_paths_that_the_transaction_changed(box):
    commit(box, **{"new/a": "a"})
    box.write(M, "later work")
    box.write("specs/new/mine", "later too")
    box.run("rollback")
    assert not (box / "specs/new/a").exists()
    assert (box.read(M), box.read("specs/new/mine")) == ("later work", "later too")


def test_rollback_asks_before_it_overwrites_a_later_edit(box):
    commit(box, a="a")
    box.write("specs/a", "edited")
    assert "edited since" in box.run("rollback", code=2).out
    assert box.json("rollback", code=2)["error"]["plan"]["overwrites"] == ["specs/a"]
    assert box.read("specs/a") == "edited"
    box.run("rollback", "--yes")
    assert not (box / "specs/a").exists()
    box.run("undo")
    assert box.read("specs/a") == "edited"


def test_rollback_passes_over_commits_that_changed_nothing_and_over_checkpoints(box):
    first = commit(box, a="a")
    idle = commit(box)
    box.api.checkpoint("later")
    assert box.api.rollback().target.id == first.id
    assert f"passing over {idle.short_id}" in box.notices


def test_undo_asks_before_it_passes_over_a_transaction_to_bring_back_a_failure(box):
    box.wrap(py(r"write(M, 'junk\n'); exit(1)"), code=1)
    box.wrap(py("pass"))
    assert "an earlier command that failed" in box.run("undo", code=2).err
    assert box.read(M) == CONSTITUTION
    box.run("undo", "--yes")
    assert box.read(M) == "junk\n"


def test_a_second_rollback_changes_nothing_and_names_the_one_before(box):
    first = commit(box, a="a")
    commit(box, b="b")
    box.run("rollback")
    result = box.run("rollback")
    assert "rolled back already" in result.out and (box / "specs/a").exists()
    assert f"spk-snap rollback {first.short_id}" in result.out
    box.run("rollback", first.short_id)
    assert not (box / "specs/a").exists()


def test_rollback_after_a_failure_changes_nothing(box):
    commit(box, a="a")
    with pytest.raises(ZeroDivisionError), box.api.transaction():
        box.write(T, str(1 / 0))
    assert not box.api.rollback().applied and (box / "specs/a").exists()


def test_a_failure_that_was_undone_can_be_rolled_back_again(box):
    with pytest.raises(KeyError), box.api.transaction():
        box.write(T, "half")
        raise KeyError
    box.api.undo()
    assert box.read(T) == "half"
    box.api.rollback()
    assert box.read(T) == "# Plan\n"


def test_rollback_refuses_after_a_restore_and_for_a_checkpoint(box):
    box.api.checkpoint("one")
    commit(box, a="a")
    box.api.restore("one")
    assert "spk-snap undo" in box.run("rollback", code=1).err
    assert "spk-snap restore" in box.run("rollback", "one", code=1).err
    box.api.undo()
    assert box.api.rollback().applied


def test_with_no_history_there_is_nothing_to_reverse(box):
    for attempt in (box.api.rollback, box.api.undo):
        with pytest.raises(NotFoundError):
            attempt()
    assert not box.store.exists()


def test_a_second_undo_returns(box):
    start = box.picture()
    commit(box, a="a")
    end = box.picture()
    for expected in (start, end, start):
        box.api.undo()
        assert box.picture() == expected


@pytest.mark.parametrize("edit", ["change", "delete"])
def test_undo_asks_before_it_overwrites_a_later_edit(box, edit):
    with box.api.transaction():
        box.write(M, "x")
    box.write(M, "y") if edit == "change" else (box / M).unlink()
    with pytest.raises(ConsentError):
        box.api.undo()
    box.api.undo(force=True)
    assert box.read(M) == CONSTITUTION


def test_a_plan_that_no_longer_holds_is_not_carried_out(box):
    box.api.checkpoint("one")
    box.write(M, "x")
    plan = box.api.restore("one", dry_run=True)
    box.write("specs/new", "made while the prompt was open")
    with pytest.raises(RefusedError):
        box.api.restore("one", expect=plan)
    assert box.read(M) == "x"


def test_a_file_saved_in_the_middle_of_an_apply_is_rescued(box, monkeypatch):
    from spk_snap.core.worktree.apply import Apply

    box.api.checkpoint("one")
    box.write(M, "x")
    run = Apply.run

    def save_then_run(self):
        monkeypatch.setattr(Apply, "run", run)
        box.write(M, "saved just now")
        run(self)

    monkeypatch.setattr(Apply, "run", save_then_run)
    box.api.restore("one")
    rescue = next(each for each in box.api.snapshots() if each.kind == "rescue")
    assert box.read(M) == CONSTITUTION and box.api.read(rescue.id, M) == b"saved just now"
    assert rescue.short_id in box.notices


@pytest.mark.parametrize("verb", ["undo", "rollback"])
def test_init_is_not_reversed_unasked_by_someone_who_has_lost_a_file_since(box, verb):
    box.api.init(hooks=True)
    box.write(M, "a day's work")
    box.api.autosave()
    box.write(M, "trashed")
    box.api.autosave()
    before = box.picture()
    with pytest.raises(ConsentError, match=f"not the later changes to {M}") as asked:
        getattr(box.api, verb)()
    assert box.picture() == before
    ref, path = asked.value.hint.partition("spk-snap restore ")[2].split()[:2]
    box.api.restore(ref, [path])
    assert box.read(M) == "a day's work"


def test_rollback_names_the_later_changes_that_it_leaves(box):
    commit(box, a="a")
    box.write(M, "later work")
    assert box.api.rollback().applied and f"not the later changes to {M}" in box.notices


def test_consent_to_end_an_open_transaction_holds_only_for_the_plan_shown(box):
    box.api.begin()
    box.write(T, "x")
    plan = box.api.rollback(dry_run=True)
    box.write(M, "written while the prompt was open")
    with pytest.raises(RefusedError):
        box.api.rollback(force=True, expect=plan)
    assert box.read(M) == "written while the prompt was open"


@posix_only
def test_the_mode_that_git_gives_to_bookkeeping_is_no_edit(box):
    registry, before = ".specify/workflows/workflow-registry.json", box.picture()
    with box.api.transaction():
        box.write(registry, "{}", 0o600)
    (box / registry).chmod(0o644)
    assert box.api.rollback().applied and box.picture() == before
