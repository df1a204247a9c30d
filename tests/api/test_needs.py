"""`status`, `doctor` and the hook say the same of what a project needs."""

import shutil

from support.conflicts import TWO_FILES, clash
from support.sandbox import Sandbox
from support.turns import Session


def test_a_conflict_that_comes_with_a_clone_is_told_by_all_three(box):
    clash(box, TWO_FILES)
    clone = Sandbox(box.out / "clone")
    shutil.copytree(box.root, clone.root, ignore=shutil.ignore_patterns(".snapshots"))
    session = Session(clone, "a")
    for _ in range(2):
        session.send("prompt")
    (told,) = session.told
    line = told.removeprefix("spk-snap: ")
    assert line.startswith("2 files have a conflict to decide")
    assert line in clone.run("status").out and line in clone.run("doctor", code=3).out


def test_an_open_transaction(box):
    box.api.begin()
    assert [each.code for each in box.api.doctor()] == ["open-transaction"]
    assert box.run("doctor", code=3).out.splitlines()[0] in box.run("status").out
