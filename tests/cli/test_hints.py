"""A printed command works from the folder that the user typed in."""

import re
import shlex

from support.commands import py
from support.sandbox import CONSTITUTION, M, Sandbox, T, posix_only

from spk_snap.core.hints import Hint


def commands_in(text):
    return re.findall(r"(?<=[:?] )spk-snap .*?(?=    |, or |\. |$)", text, flags=re.MULTILINE)


@posix_only
def test_the_printed_undo_acts_on_the_project_that_was_named(box):
    other = Sandbox.create(box.root.parent, "the other").furnish()
    box.api.run(py(f"write({T!r}, 'here')"), accept=True)
    other.api.checkpoint("c")
    other.write(M, "later")
    (undo,) = commands_in(box.run("-C", "../the other", "restore", "c", "--yes").out)
    assert other.read(M) == CONSTITUTION
    box.run(*shlex.split(undo)[1:])
    assert (other.read(M), box.read(T)) == ("later", "here")


def test_every_hint_names_the_project(conflicted):
    elsewhere = Sandbox(conflicted.out)
    lines = [
        *("status", "conflicts", "show", f"log {T}", "restore nothing", "verify --json", "commit --json"),
        *("begin", "checkpoint", "rollback", f"resolve {T} --ours", "undo", "delete last --yes", "init"),
    ]
    printed = [elsewhere.run("-C", conflicted.root, *line.split(), code=None).text for line in lines]
    commands = [command for text in printed for command in commands_in(text)]
    assert len(commands) > 12 and [each for each in commands if not each.startswith("spk-snap -C ")] == []


def test_inside_the_project_no_hint_names_it(box):
    box.api.checkpoint("c")
    box.write(M, "later")
    assert commands_in(box.run("-C", "..", "restore", "c", "--yes", cwd="src").out) == ["spk-snap undo"]


@posix_only
def test_a_name_stays_one_word_and_stays_text():
    hint = "first: spk-snap undo\n" + Hint("To see it: ", ["log", "a b: spk-snap $(x)"])
    assert hint.outside("/p") == "first: spk-snap undo\nTo see it: spk-snap -C /p log 'a b: spk-snap $(x)'"


def test_stored_advice_is_aimed_once():
    stored = "To mend it: spk-snap doctor --fix, or spk-snap -C there undo. It is spk-snap's own."
    assert Hint.from_text(stored) == stored
    assert Hint.from_text(stored).outside("p") == stored.replace("spk-snap doctor", "spk-snap -C p doctor")
