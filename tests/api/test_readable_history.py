"""`@prompt`, what `list` says of each snapshot, and `log -S`."""

import pytest
from support.sandbox import CONSTITUTION, M, T

from spk_snap import ConsentError, NotFoundError, UsageError


def command(box, path, text):
    with box.api.transaction():
        box.write(path, text)


def test_prompt_names_the_start_of_the_last_turn_that_changed_anything(box):
    for text in ("one", "two", "three"):
        box.api.autosave()
        box.write(M, text)
    assert [box.api.read(ref, M) for ref in ("@prompt", "@prompt~1")] == [b"two", b"one"]
    box.api.autosave()  # The user asks what happened.
    box.run("restore", "@prompt", "--yes")
    assert box.read(M) == "two"


def test_prompt_does_not_reach_past_a_command_that_came_before_the_turn(box):
    box.api.autosave()
    command(box, T, "upgraded")
    assert box.api.autosave() is None
    box.write(M, "the agent's")
    box.api.checkpoint("by-the-agent")
    box.write("specs/new.md", "also the agent's")
    box.api.restore("@prompt")
    assert (box.read(T), box.read(M)) == ("upgraded", CONSTITUTION) and not (box / "specs/new.md").exists()


def test_a_prompt_that_is_not_there_is_explained(box):
    def hint(ref, kind=NotFoundError):
        with pytest.raises(kind) as caught:
            box.api.report(ref)
        return f"{caught.value.message} {caught.value.hint}"

    assert "init --hooks" in hint("@prompt")
    box.api.autosave()
    assert "as they were" in hint("@prompt")
    box.write(M, "edited")
    assert "oldest is @prompt~0" in hint("@prompt~1") and "number" in hint("@prompt~x", UsageError)


def test_undo_means_the_turn_when_the_agent_has_worked_since_a_command(box):
    command(box, T, "upgraded")
    box.api.autosave()
    box.write("specs/new.md", "the agent's")
    with pytest.raises(ConsentError) as asked:
        box.api.undo()
    assert [change.path for change in asked.value.plan.changes] == ["specs/new.md"]
    box.api.undo(force=True)
    assert box.read(T) == "upgraded" and not (box / "specs/new.md").exists()


def test_list_says_what_each_snapshot_changed(box):
    box.api.checkpoint()
    box.write(M, "edited")
    box.api.autosave()
    box.api.checkpoint(paths="specs")
    with box.api.transaction():
        for number in range(7):
            box.write(f"specs/{number}.md", "new")
    listing = box.api.listing()
    found = [listing.changed.get(each.id) for each in listing.snapshots]
    assert [each and (each.paths[:1], each.count) for each in found] == [
        (["specs/0.md"], 7),
        ([], 0),
        ([M], 1),
        None,
    ]
    rows = box.run("list").out.splitlines()
    assert rows[1].endswith("specs/0.md and 6 more") and "committed" not in rows[1]
    assert rows[3].endswith("memory/constitution.md")


def test_a_search_gives_one_row_for_each_time_that_the_text_came_or_went(box):
    box.api.checkpoint()
    box.append(M, "Tests first.\n")
    for _ in range(2):
        with box.api.transaction(policies=True):
            box.write(M, "[PRINCIPLE]\n")
    with box.api.transaction():
        (box / M).rename(box / ".specify/memory/rules.md")
    box.write(".specify/memory/rules.md", CONSTITUTION)
    box.api.autosave()
    rows = box.run("log", "-S", "Tests first").out.splitlines()
    assert [row.split()[3:] for row in rows[:-1:2]] == [
        [did, "by", "an", "edit"] for did in ("removed", "added")
    ]
    command(box, T, "Tests first.\n")
    assert [(each.text, each.by) for each in box.api.log("", search="Tests first")][:1] == [
        ("added", "command")
    ]


def turns(box, *texts):
    for text in texts:
        box.api.autosave()
        box.write(M, text)
    box.api.autosave()


@pytest.mark.parametrize("prompts_between", [False, True])
def test_each_restore_of_the_prompt_goes_further_back(box, prompts_between):
    turns(box, "one", "two", "stub")
    for text in ("two", "one", CONSTITUTION):
        box.api.restore("@prompt")
        assert box.read(M) == text
        if prompts_between:
            box.api.autosave()
    assert "spk-snap undo" in box.run("restore", "@prompt", "--yes", code=1).err
    box.api.undo()
    box.api.restore("@prompt")
    assert box.read(M) == CONSTITUTION


def test_the_turns_that_a_restore_took_back_stay_gone(box):
    turns(box, "one", "two", "stub")
    box.api.restore("@prompt~1")
    assert box.api.read("@prompt", M).decode() == CONSTITUTION
    box.write(T, "edited since")
    assert box.api.read("@prompt", M) == b"one"
    box.api.autosave()
    box.write(M, "a new turn")
    box.api.restore("@prompt")
    assert (box.read(M), box.read(T)) == ("one", "edited since")


def test_a_turn_can_be_taken_back_file_by_file(box):
    turns(box, "one")
    box.write(T, "stub")
    box.write(M, "stub")
    box.api.autosave()
    for path in (M, T):
        box.api.restore("@prompt", path)
    assert (box.read(M), box.read(T)) == ("one", "# Plan\n")


def test_a_missing_prompt_does_not_ask_for_a_hook_that_is_there(box):
    box.run("init", "--hooks")
    said = box.run("restore", "@prompt", code=1).err
    assert "hook is installed" in said and "init --hooks" not in said


@pytest.mark.parametrize(("word", "meant"), [("prompt", "@prompt?"), ("@promt~1", "@prompt~1?")])
def test_a_misspelt_prompt_gets_a_suggestion(box, word, meant):
    box.api.checkpoint("one")
    assert meant in box.run("restore", word, code=1).err
