"""The user is told of lost text, and its last full copy stays."""

import json
import shutil
import time

import pytest
from support.commands import py
from support.sandbox import M
from support.turns import Session, rules

from spk_snap import RefusedError

NOTES = ".specify/memory/notes.md"


@pytest.fixture
def turn(box, monkeypatch):
    """A day passes, the agent writes, and the next prompt is saved."""
    now, days = time.time, iter(range(-200, 0))
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 2\n")

    def write(text=None, path=NOTES):
        day = next(days)
        monkeypatch.setattr(time, "time", lambda: now() + day * 86400)
        box.write("specs/001/spec.md", f"day {day}")
        if text is not None:
            box.write(path, text)
        return box.api.autosave()

    return write


def lost(box):
    return {each.path: box.api.read(each.ref, each.path).decode() for each in box.api.status().lost_text}


def told(box):
    return [line for line in box.notices.lines if "lost most" in line]


def test_a_cut_is_told_once_and_the_copy_outlasts_retention_until_it_is_restored(box, turn):
    turn(rules(200))
    full = turn()
    turn("# Notes\n")
    for day in range(35):
        turn("# Notes\n" + rules(1000 + 5 * day, 1000))  # It grows again, with other text.
    box.api.gc()
    assert lost(box) == {NOTES: rules(200)} and len(told(box)) == 1 and "retention dropped" in box.notices
    command = f"spk-snap restore {full.short_id} {NOTES}"
    assert command in told(box)[0] and command in box.run("status").out
    box.api.restore(full.short_id, NOTES)
    turn()
    assert not lost(box) and full not in box.api.snapshots()


def test_a_file_that_wastes_away_for_longer_than_retention_keeps_its_full_copy(box, turn):
    for left in [*range(200, 0, -3), 1]:
        turn(rules(left))
    assert lost(box) == {NOTES: rules(200)} and len(told(box)) == 1


def test_as_much_new_text_does_not_hide_a_loss(box, turn):
    turn(rules(200))
    turn(rules(500, 300))
    assert lost(box) == {NOTES: rules(200)} and [each.code for each in box.api.doctor()] == ["lost-text"]


def test_a_loss_that_release_1_0_recorded_no_verdict_on_keeps_its_copy(box, turn, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr("spk_snap.core.transaction.Transaction.find_changes", lambda _: None)
        full = turn(rules(200))
        turn("stub")
    for _ in range(35):
        turn()
    assert "retention dropped" in box.notices and box.api.read(full.id, NOTES).decode() == rules(200)


def test_the_newest_full_copy_is_named(box, turn):
    turn(rules(200))
    turn(newer := rules(197) + "Mine.\n")
    turn("")
    assert lost(box) == {NOTES: newer}


def test_a_second_loss_does_not_hide_the_first(box, turn):
    for text in (rules(200), "stub", rules(400, 300), "stub"):
        turn(text)
    assert [each.lines for each in box.api.status().lost_text] == [200, 100] and len(told(box)) == 2


def test_a_loss_that_was_made_good_does_not_return_with_the_next(box, turn):
    for text in (rules(200), "", rules(200), newer := rules(201), ""):
        turn(text)
    assert [box.api.read(each.ref, NOTES).decode() for each in box.api.status().lost_text] == [newer]
    turn(newer)
    (box / NOTES).rename(box / ".specify/memory/renamed.md")
    turn()
    assert not lost(box)


@pytest.mark.parametrize("place", ["docs/memory", "../shared"])
def test_memory_that_is_moved_and_linked_back_is_no_loss_and_keeps_its_link(box, turn, place):
    old = turn(rules(200))
    (box / "docs").mkdir(exist_ok=True)
    (box / ".specify/memory").rename(box / place)
    (box / ".specify/memory").symlink_to(f"../{place}")
    assert not lost(box)
    turn()
    assert not lost(box) and not told(box)
    with pytest.raises(RefusedError, match="is now a link"):
        box.api.restore(old.id, NOTES)
    turn("")
    assert set(lost(box).values()) == {rules(200)}


def test_deleting_the_copy_ends_the_warning(box, turn):
    turn(rules(200))
    full = turn()
    turn("stub")
    box.api.delete(full.id)
    turn()
    assert not lost(box)


@pytest.mark.parametrize("path", [M, "CLAUDE.md", ".github/copilot-instructions.md"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_status_needs_no_hook_and_no_note(box, path, encoding):
    box.write(path, rules(40).replace("\n", "\r\n").encode(encoding))
    box.api.checkpoint()
    (box / path).unlink()
    (found,) = box.api.status().lost_text
    assert (found.path, found.lines, found.lines_now) == (path, 40, 0)
    box.api.checkpoint()
    assert box.api.status().lost_text == [found]


@pytest.mark.parametrize("place", ["AGENTS.md", ".specify/memory/rules/all.md", "docs/rules.md"])
def test_text_that_moved_is_no_loss_however_it_is_wrapped(box, turn, place):
    turn(rules(200))
    box.write(place, rules(200).replace("- ", "* ").replace(" never", "\n  never"))
    turn(f"See {place}\n")
    assert not lost(box) and not told(box)


def test_a_copy_in_another_checkout_does_not_count(box, turn):
    box.write(".claude/worktrees/x/notes.md", rules(200))
    box.write("vendor/x/notes.md", rules(200))
    box.write("vendor/x/.git", "gitdir: elsewhere")
    turn(rules(200))
    turn("stub")
    assert list(lost(box)) == [NOTES]


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (NOTES, rules(200), rules(120)),
        (NOTES, rules(2), ""),
        (NOTES, b"\0" * 900, b""),
        ("specs/001/plan.md", rules(200), ""),
    ],
    ids=["trimmed", "tiny", "binary", "not memory"],
)
def test_these_are_no_loss(box, turn, path, before, after):
    turn(before, path)
    turn(after, path)
    assert not lost(box) and not told(box)


def test_a_restore_is_meant_but_an_accepted_command_is_watched(box):
    box.api.checkpoint("short")
    box.write(M, rules(200))
    box.api.restore("short")
    assert not lost(box)
    box.api.undo()
    box.api.run(py(f"open({M!r}, 'w')"), accept=True)
    assert lost(box) == {M: rules(200)}


@pytest.mark.parametrize(
    ("fields", "keys"),
    [
        ({"hook_event_name": "UserPromptSubmit"}, ["systemMessage"]),
        ({"hook_event_name": "BeforeAgent"}, ["systemMessage"]),
        ({"hook_event_name": "beforeSubmitPrompt", "workspace_roots": []}, ["continue"]),
        ({"timestamp": 1}, []),
    ],
)
def test_the_hook_uses_the_agents_channel_and_never_blocks(box, fields, keys):
    box.write(M, rules(200))
    box.api.autosave()
    box.write(M, "stub")
    result = box.run("hook", stdin=b"\xef\xbb\xbf" * 2 + json.dumps(fields).encode())
    answer = json.loads(result.out or "{}")
    assert list(answer) == keys and "spk-snap restore" in answer.get("systemMessage", result.err)


@pytest.mark.parametrize("place", ["docs/rules.md", "specs/rules.md"])
@pytest.mark.parametrize("moved", [200, 140])
def test_text_that_moved_keeps_its_last_full_copy(box, turn, place, moved):
    full = turn(rules(200))
    box.write(place, rules(moved))
    turn(f"See {place}\n")
    (box / place).unlink()
    for day in range(35):
        turn(rules(1000 + 8 * day, 1000))
    assert not told(box) and box.api.read(full.id, NOTES).decode() == rules(200)


def test_text_that_moved_and_came_back_holds_no_snapshot(box, turn):
    full = turn(rules(200))
    box.write("docs/rules.md", rules(200))
    turn("See docs/rules.md")
    turn(rules(200))
    (box / "docs/rules.md").unlink()
    for _ in range(35):
        turn()
    assert not told(box) and full not in box.api.snapshots()


@pytest.mark.parametrize("hook", [False, True])
def test_status_and_delete_say_what_goes_with_the_copy(box, hook):
    box.write(M, rules(200))
    other, full = box.api.checkpoint(), box.api.checkpoint("initial")
    box.write(M, "stub")
    if hook:
        box.api.autosave()
    assert f"{full.short_id} is your checkpoint initial" in box.run("status").out
    assert "last full copy" not in box.run("delete", other.id, "--yes").text
    assert f"last full copy of {M}" in box.run("delete", "initial", code=2).err
    assert f"last full copy of {M}" in box.run("delete", "initial", "--yes").err


@pytest.mark.parametrize("text", ["Ask first.\n" * 50, "規則" * 100])
def test_a_deleted_text_is_lost_however_few_words_it_had(box, turn, text):
    turn(text)
    (box / NOTES).unlink()
    turn()
    assert lost(box) == {NOTES: text}


@pytest.mark.parametrize("has_template", [True, False])
def test_to_fill_in_the_empty_form_is_no_loss(empty, speckits, has_template):
    box, session = speckits.install(empty, "1.2.3"), Session(empty, "a")
    if not has_template:
        (box / ".specify/templates/constitution-template.md").unlink()
    with session.turn():
        box.write(M, rules(30))
    assert session.told == [] and box.api.status().lost_text == []


def test_a_lost_folder_is_one_loss_and_is_counted_in_files(box, turn):
    folder = ".specify/memory/notes"
    for number in range(60):
        box.write(f"{folder}/{number % 3}/{number}.md", rules(20 * number + 20, 20 * number))
    full = turn()
    shutil.rmtree(box / folder)
    turn()
    assert len(told(box)) == 1 and "it had 60 files, and has 0" in told(box)[0]
    box.api.restore(full.id, f"{folder}/0")
    [loss] = box.api.status().lost_text
    assert (loss.path, loss.files, loss.files_now) == (folder, 60, 20)
    box.api.restore(loss.ref, loss.path)
    assert not box.api.status().lost_text


def test_a_hook_that_goes_with_a_lost_folder_is_told_too(box):
    for number in range(30):
        box.write(f".claude/agent-memory/{number}.md", rules(20 * number + 20, 20 * number))
    box.write(".claude/settings.json", '{"command": "spk-snap hook"}')
    box.api.checkpoint()
    shutil.rmtree(box / ".claude")
    now = box.api.status()
    assert [loss.path for loss in now.lost_text] == [".claude"]
    assert now.lost_hooks == [".claude/settings.json"]


def test_a_snapshot_alone_is_that_of_its_report(box):
    made = box.api.run(py(f"open({M!r}, 'w').write('new')"), accept=True).report.snapshot
    box.api.rollback()
    assert box.api.snapshot(made.id) == box.api.report(made.id).snapshot
    assert box.api.snapshot(made.id).reversed_by == box.api.snapshot().id
