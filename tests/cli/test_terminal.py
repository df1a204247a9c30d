"""Prompts, colour, paging and progress, on a real pseudo-terminal."""

import random
from itertools import count
from types import SimpleNamespace

import pytest
from support.sandbox import CONSTITUTION, M, T, posix_only

from spk_snap import Project
from spk_snap.cli.terminal import TerminalReporter

pytestmark = posix_only


@pytest.fixture
def edited(box):
    box.api.checkpoint("one")
    box.write(M, "A rash edit.\n")
    box.write("specs/new.md", "new\n")
    (box / T).unlink()
    return box


def test_restore_counts_warns_shows_the_diff_and_takes_a_yes(edited):
    with edited.terminal("restore", "one") as terminal:
        terminal.expect("Warning: this changes the constitution")
        terminal.expect("1 file to be removed, 1 to be brought back, 1 to be reverted")
        terminal.expect(r"\[v\]iew diff")
        terminal.sendline("v")
        terminal.expect("-A rash edit.")
        terminal.expect(r"\+Weeks of work.")
        terminal.sendline("what?")
        terminal.sendline("y")
        terminal.expect("Restored")
    assert edited.read(M) == CONSTITUTION


@pytest.mark.parametrize("keys", ["n\r", "\r", "\x04", "\x03"])
def test_anything_but_a_yes_changes_nothing(edited, keys):
    before = edited.picture()
    with edited.terminal("restore", "one") as terminal:
        terminal.expect("iew diff:")
        terminal.send(keys)
        assert "Traceback" not in terminal.read()
    assert terminal.exitstatus == (130 if keys == "\x03" else 1)
    assert edited.picture() == before


@pytest.mark.parametrize("verb", ["restore", "delete"])
def test_with_no_ref_a_list_is_offered(edited, verb):
    edited.api.checkpoint("two")
    assert "name the snapshot" in edited.run(verb, code=2).err
    with edited.terminal(verb) as terminal:
        terminal.expect("(?s)1 .*two.*2 .*one.*Which one")
        terminal.sendline("9")
        terminal.expect("from 1 to 2")
        terminal.sendline("2")
        terminal.expect(r"\[N\]o")
        terminal.sendline("yes")
        terminal.read()
    assert (edited.read(M) == CONSTITUTION) == (verb == "restore")
    assert ("one" in [each.name for each in edited.api.snapshots()]) == (verb == "restore")


def test_rollback_asks_about_a_later_edit(box):
    box.wrap("echo a > specs/a")
    box.write("specs/a", "edited")
    with box.terminal("rollback") as terminal:
        terminal.expect("would overwrite 1 file")
        terminal.sendline("y")
        terminal.expect("Rolled back")
    assert not (box / "specs/a").exists()


@pytest.mark.parametrize(
    ("keys", "code", "text"), [("y\r", 0, "v2\n"), ("n\r", 3, "# Plan\n"), ("\x03", None, "# Plan\n")]
)
def test_review_shows_the_diff_and_asks(box, keys, code, text):
    with box.terminal("wrap", "--review", "--", "sh", "-c", f"echo v2 > {T}") as terminal:
        terminal.expect(r"(?s)\+v2.*Keep these changes\?")
        terminal.send(keys)
        terminal.read()
    assert terminal.exitstatus == code and box.read(T) == text


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_diff_is_coloured_unless_no_color_is_set(edited, env, coloured):
    with edited.terminal("diff", env=env) as terminal:
        text = terminal.read()
    assert "+A rash edit." in text and ("\x1b[" in text) == coloured


def test_a_long_diff_is_paged_and_its_escapes_are_disarmed(edited):
    edited.write(M, "\x1b]0;title\x07\n" + "line\n" * 100)
    with edited.terminal("diff", env={"PAGER": "sed s/^/paged:/", "NO_COLOR": "1"}) as terminal:
        text = terminal.read()
    assert "paged:+\\x1b]0;title\\x07" in text and "\x1b" not in text


def test_slow_work_gets_a_progress_bar_on_a_terminal_only(box):
    with open(box / "specs/large", "wb") as file:
        file.write(random.Random(6).randbytes(1 << 20))
        file.truncate(15 * 10**9)
    with box.terminal("checkpoint") as terminal:
        terminal.expect(r"Reading \[[#.]+\] +\d+%")
        terminal.sendintr()
        terminal.expect("interrupted")
    (box / "specs/large").unlink()
    with box.terminal("checkpoint") as terminal:
        assert "Reading" not in terminal.read()
    assert box.run("checkpoint").err == ""


def test_the_list_reaches_every_snapshot(box):
    for number in range(8):
        box.write(M, f"version {number}")
        box.api.autosave()
    oldest = box.api.snapshots()[-1].short_id
    with box.terminal("restore", "--yes") as terminal:
        terminal.expect(r"\+ for more \(3\)")
        assert oldest not in terminal.before
        terminal.sendline("+")
        terminal.expect(f"(?s)  8 .*{oldest}.*Which one")
        terminal.sendline("8")
        terminal.read()
    assert box.read(M) == "version 0"


def test_restore_with_only_a_path_offers_its_versions(box):
    box.api.checkpoint("one")
    box.write(M, "second\n")
    box.api.checkpoint("two")
    (box / M).unlink()
    box.api.checkpoint("gone")
    box.write("specs/later.md", "stays")
    with box.terminal("restore", M) as terminal:
        terminal.expect(r"(?s)1 .*\+1.*-3.*two.*2 .*one.*Which one")
        terminal.sendline("2")
        terminal.expect(r"\[N\]o")
        terminal.sendline("y")
        terminal.read()
    assert (box.read(M), box.read("specs/later.md")) == (CONSTITUTION, "stays")


def test_the_picker_previews_with_the_changed_words_marked(box):
    box.api.checkpoint("one")
    box.replace(M, "Weeks", "Months")
    with box.terminal("restore") as terminal:
        terminal.expect("p NUMBER to preview")
        terminal.sendline("p 1")
        terminal.expect_exact("\x1b[30;41mMonths\x1b[0m\x1b[31m of work.")
        terminal.expect_exact("\x1b[30;42mWeeks\x1b[0m")
        terminal.sendline("")
        terminal.expect("Nothing was changed")
    assert "\n-Weeks of work.\n+Months of work.\n" in box.run("diff").out


def test_long_work_of_unknown_size_shows_a_line_that_output_replaces(box, monkeypatch, capsys):
    box.api.checkpoint()
    reporter = TerminalReporter()
    reporter.wants_progress = True
    project = Project.open(box.root, reporter=reporter)
    monkeypatch.setattr("spk_snap.cli.terminal.time", SimpleNamespace(monotonic=lambda: 1))
    project.log("", search="rule")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("spk_snap.cli.terminal.time", SimpleNamespace(monotonic=count(1).__next__))
    project.log("", search="rule")
    drawn = capsys.readouterr().err
    assert "\rWorking (1 s)" in drawn and drawn.endswith("\r\x1b[K")
