"""A turn is one row of the history, and is taken back alone."""

import shutil
import time

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M, T, needs_git
from support.turns import Session, rules

from spk_snap import ConsentError

SPEC, OTHER = "specs/001/spec.md", "specs/002/spec.md"


@pytest.fixture
def a(box):
    return Session(box, "a")


@pytest.fixture
def b(box):
    return Session(box, "b")


def changed(box, snapshot):
    return [change.path for change in box.api.report(snapshot.id).changes]


def test_a_turn_is_one_row_and_each_of_its_steps_can_be_found(box, a):
    box.git("init", "-q")
    box.git("commit", "-q", "--allow-empty", "-m", "first")
    a.send("prompt")
    for text in ("a draft that goes", "the final text"):
        with a.tool():
            box.write(SPEC, text)
    a.send("stop")
    turn, start = box.api.snapshots()
    assert (turn.kind, turn.agent, turn.session, turn.branch, start.kind) == (
        "turn",
        "claude",
        "a",
        "main",
        "hook",
    )
    assert turn.commit == box.git("rev-parse", "HEAD").strip() and box.api.listing().total == 2
    assert b"-# Spec" in box.api.patch(turn.id).patch and b"draft" not in box.api.patch(turn.id).patch
    gone, came = box.api.log("", search="draft that goes")
    assert (gone.text, box.api.read(came.ref, SPEC)) == ("removed", b"a draft that goes")
    assert a.told == []


def test_what_is_changed_between_turns_and_between_tools_is_the_users(box, a):
    a.send("prompt")
    with a.tool():
        box.write(SPEC, "one")
    box.write(M, "the user's")
    with a.tool():
        box.write(OTHER, "two")
    a.send("stop")
    box.write(T, "the user's too")
    assert changed(box, a.last_turn) == [SPEC, OTHER]
    box.api.undo(force=True)
    assert (box.read(SPEC), box.read(M), box.read(T)) == ("# Spec\n", "the user's", "the user's too")
    assert not (box / "specs/002").exists()


def test_two_sessions_and_the_user_in_one_file(box, a, b):
    box.write(M, rules(9))
    with a.turn():
        box.replace(M, "Rule 1:", "Rule one:")
        box.append(M, "- From a.\n")
    box.replace(M, "Rule 4:", "Rule four:")
    with b.turn():
        box.append(M, "- From b.\n")
        box.write(OTHER, "b's")
    whole = box.picture()
    plan = box.api.rollback(a.last_turn.id)
    assert (
        box.read(M) == rules(9).replace("Rule 4:", "Rule four:") + "- From b.\n" and box.read(OTHER) == "b's"
    )
    assert [note.path for note in plan.notes] == [M] and not plan.warnings
    assert "already" in box.api.rollback(a.last_turn.id).message
    box.api.undo()
    assert box.picture() == whole


def test_turns_that_interleave_in_one_file_stay_apart(box, a, b):
    box.write(M, rules(9))
    a.send("prompt")
    b.send("prompt")
    for session, number in ((a, 1), (b, 4), (a, 7)):
        with session.tool():
            box.replace(M, f"Rule {number}:", f"Rule {session.name}:")
    box.api.rollback(a.last_turn.id)
    assert box.read(M) == rules(9).replace("Rule 4:", "Rule b:")


def test_a_later_change_to_the_same_words_is_left_and_named(box, a):
    with a.turn():
        box.write(SPEC, "# The agent's\n")
        box.write(OTHER, "new")
        box.write("specs/003/spec.md", "new")
    box.write(SPEC, "# The user's\n")
    box.write("specs/002/mine.md", "mine")
    plan = box.api.rollback(a.last_turn.id)
    assert (box.read(SPEC), box.read("specs/002/mine.md")) == ("# The user's\n", "mine")
    assert list(plan.skipped) == [SPEC] and not (box / OTHER).exists() and not (box / "specs/003").exists()


def test_where_tools_overlap_the_plan_says_so(box, a, b):
    a.send("prompt")
    b.send("prompt")
    with a.tool(), b.tool():
        box.write(SPEC, "whose?")
    with pytest.raises(ConsentError) as asked:
        box.api.rollback(b.last_turn.id)
    assert SPEC in asked.value.plan.warnings[0] and box.read(SPEC) == "whose?"


def test_undo_shows_its_plan_first_and_last_and_rollback_pass_over_turns(box, a):
    wrapped = box.api.run(py(f"write({T!r}, 'x')"), accept=True).report.snapshot
    with a.turn():
        box.write(SPEC, "spoilt")
    assert box.api.report("last").snapshot.id == wrapped.id == box.api.rollback(dry_run=True).target.id
    assert SPEC in box.run("undo", code=2).out and box.read(SPEC) == "spoilt"
    box.run("undo", "--yes")
    assert (box.read(SPEC), box.read(T)) == ("# Spec\n", "x")
    box.run("undo")
    assert box.read(SPEC) == "spoilt"


@pytest.mark.parametrize("hooks", ["all", "prompt alone"])
def test_a_turn_that_no_hook_has_ended_is_taken_back_too(box, a, hooks):
    box.api.init(hooks=True)
    if hooks == "all":
        a.send("prompt")
        a.send("before", call="1")
    else:
        box.api.autosave()
    before = box.picture()
    box.write(M, "spoilt")
    assert [change.path for change in box.api.undo(dry_run=True).changes] == [M] and not box.api.turns()
    assert box.api.undo(force=True).warnings and box.picture() == before


def test_the_next_prompt_ends_an_interrupted_turn(box, a):
    box.write(M, rules(30))
    a.send("prompt")
    a.send("before", call="1")
    box.write(M, "stub")
    a.send("prompt")
    assert changed(box, a.last_turn) == [M] and len(a.told) == 1


def test_hooks_that_run_twice_give_one_turn_and_one_message(box, a):
    box.write(M, rules(30))
    for moment in ("prompt", "before", "after", "stop"):
        if moment == "after":
            box.write(M, "stub")
        a.send(moment, call="1")
        a.send(moment, call="1")
    assert len(box.api.turns()) == len(a.told) == 1


def test_a_restore_says_whose_work_it_touches(box, a, b):
    with a.turn():
        box.write(SPEC, "spoilt")
    with b.turn():
        box.write(OTHER, "b's")
    assert "session b" in box.run("restore", "@prompt", code=2).out
    box.api.rollback(a.last_turn.id)
    assert (box.read(SPEC), box.read(OTHER)) == ("# Spec\n", "b's")


def test_the_last_prompt_is_known_after_the_store_is_removed_and_the_hook_goes_on(box):
    box.api.autosave()
    box.write(M, "edited")
    box.api.checkpoint()
    box.api.autosave()
    shutil.rmtree(box / ".specify")
    assert box.api.autosave().kind == "hook"
    box.api.restore("@prompt")
    assert box.read(M) == "edited"


def test_steps_expire_before_turns(box, a, monkeypatch):
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 0\n")
    a.send("prompt")
    for text in ("first draft", "final"):
        with a.tool():
            box.write(SPEC, text)
    a.send("stop")
    box.api.run(py(f"write({T!r}, 'x')"), accept=True)
    turn, now = a.last_turn, time.time()
    monkeypatch.setattr(time, "time", lambda: now + 10 * 86400)
    box.api.gc()
    assert box.api.log("", search="first draft") == [] and box.api.turns() == [turn]
    assert box.api.rollback(turn.id, dry_run=True).changes[0].path == SPEC
    monkeypatch.setattr(time, "time", lambda: now + 40 * 86400)
    box.api.gc()
    assert box.api.turns() == []


def test_deleting_a_turn_deletes_its_steps(box, a):
    a.send("prompt")
    for text in ("first draft", "final"):
        with a.tool():
            box.write(SPEC, text)
    box.api.delete(a.last_turn.id)
    assert box.api.turns() == []


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda box: box.write("CLAUDE.md", rules(130, 100)), "most of the text of CLAUDE.md"),
        (lambda box: shutil.rmtree(box / ".specify"), f"deleted {M}"),
        (lambda box: (box / ".claude/commands/mine.md").unlink(), "deleted .claude/commands/mine.md"),
        (lambda box: shutil.rmtree(box / "specs"), "deleted specs."),
        (lambda box: box.write(".claude/settings.json", "{}"), "hook from .claude/settings.json"),
    ],
)
def test_the_end_of_a_turn_tells_its_cost_once_and_the_command_mends_it(box, a, damage, words):
    box.write("CLAUDE.md", rules(30))
    for number in range(30):
        box.write(f"specs/many/{number}.md", rules(number + 300, number + 299))
    box.api.init(hooks=True)
    before = box.picture()
    a.send("prompt")
    with a.tool():
        damage(box)
    assert a.told == []
    a.send("stop")
    with a.turn():
        pass
    (line,) = a.told
    assert words in line
    box.run(*line.rpartition("spk-snap ")[2].split())
    assert box.picture() == before and box.run("doctor").code == 0


def test_what_a_turn_moves_or_mends_itself_is_not_told(box, a):
    box.write("CLAUDE.md", rules(30))
    box.write(M, rules(130, 100))
    a.send("prompt")
    with a.tool():
        box.write("CLAUDE.md", "")
        box.write(M, "")
        box.write("specs/scratch.md", "for now")
    with a.tool():
        box.write("AGENTS.md", rules(30).replace("- ", "* "))
        box.write(M, rules(130, 100))
        (box / "specs/scratch.md").unlink()
        (box / "specs/001").rename(box / "specs/001-login")
    a.send("stop")
    assert a.told == []


@needs_git
class TestGitsOwnWork:
    @pytest.fixture(autouse=True)
    def two_branches(self, box):
        box.git("init", "-q")
        box.git("add", "-A")
        box.git("commit", "-qm", "first")
        box.git("switch", "-qc", "feature")
        box.write(M, rules(30))
        box.write(OTHER, "on the branch")
        box.git("add", "-A")
        box.git("commit", "-qm", "second")

    def test_a_switch_between_prompts_is_no_loss_and_a_restore_across_it_says_so(self, box):
        box.api.autosave()
        box.git("switch", "-q", "main")
        assert box.api.status().lost_text == []
        box.api.autosave()
        assert box.notices.lines == [] and box.api.doctor() == []
        assert "saved on the branch feature, and you are on main" in box.run("restore", "@prompt", code=2).out

    @pytest.mark.parametrize("command", ["switch -q main", "reset -q --hard main", "stash -q -u"])
    def test_it_is_no_part_of_a_turn(self, box, a, command):
        if "stash" in command:
            box.write("CLAUDE.md", rules(130, 100))
            box.append(M, rules(400, 300))
        with a.turn():
            box.git(*command.split())
            box.write(T, "the agent's")
        assert changed(box, a.last_turn) == [T] and a.told == []
        if "stash" in command:
            with a.turn():
                box.git("stash", "pop", "-q")
            assert len(box.api.turns()) == 1

    @pytest.mark.parametrize("command", ["checkout -q .", "reset -q --hard main"])
    def test_uncommitted_text_that_git_destroys_is_a_loss(self, box, a, command):
        box.write(M, rules(400, 300))
        with a.turn():
            box.git(*command.split())
        assert M in a.told[0]

    @pytest.mark.parametrize("then", [[], ["switch -q main", "merge -q feature"]])
    def test_to_commit_a_loss_does_not_hide_it(self, box, a, then):
        with a.turn():
            time.sleep(1.1 if then else 0)  # Git's log has only whole seconds.
            box.write(M, "Tidied.\n" if then else CONSTITUTION)
            for command in ("commit -qam tidy", *then):
                box.git(*command.split())
        assert M in a.told[0]


def test_a_deleted_file_that_a_kit_ships_is_no_cost_of_the_turn(box, a):
    box.write(skill := ".claude/skills/bmad-help/SKILL.md", rules(30))
    box.api.init(hooks=True)
    with a.turn():
        (box / skill).unlink()
    assert a.told == []


def test_a_turn_whose_changes_are_back_is_taken_back_again_with_consent(box, a):
    with a.turn():
        box.write(SPEC, "first")
    first = a.last_turn
    with a.turn():
        box.write(M, "spoilt")
    spoilt = a.last_turn.short_id
    box.api.rollback(spoilt)
    assert f"the one before it: spk-snap rollback {first.short_id}" in box.run("rollback", spoilt).out
    box.write(M, "spoilt")
    with pytest.raises(ConsentError):
        box.api.rollback(spoilt)
    box.api.rollback(spoilt, force=True)
    assert box.read(M) == CONSTITUTION


def test_a_turn_that_is_taken_back_in_part_exits_3_and_names_the_rest_each_time(box, a):
    with a.turn():
        box.write(M, "spoilt")
        box.write(SPEC, "spoilt")
    box.write(M, "edited")
    hint = f"restore {a.last_turn.short_id} {M}"
    assert f"rollback {a.last_turn.short_id}" in box.run("rollback", code=1).err
    assert hint in box.run("rollback", a.last_turn.short_id, code=3).out
    assert hint in box.run("rollback", a.last_turn.short_id).out


def test_a_users_edit_after_a_refused_tool_is_in_doubt(box, a):
    a.send("prompt")
    a.send("before", call="refused")
    box.append(M, "Mine.\n")
    with a.tool():
        box.append(T, "The agent's.\n")
    assert M in box.api.undo(dry_run=True).warnings[0]


def test_taking_a_turn_back_names_what_it_removes_and_what_it_would(box, a):
    with a.turn():
        box.write("specs/kept.md", "New.\n")
        box.write("specs/gone.md", "Newer.\n")
    box.append("specs/kept.md", "Mine.\n")
    said = box.run("undo", "--yes", code=3).out
    assert "removed     specs/gone.md" in said and "To remove it all the same" in said
