"""The user goes on working: after a crash, and while spk-snap writes. No edit may be lost."""

import stat
from contextlib import suppress

import pytest
from core.transaction.faults.scenarios import SCENARIOS
from core.transaction.faults.whole import contents, files, has_journal, layouts
from support.sandbox import M

from spk_snap import DecisionNeededError

WORK = b"An hour of work.\n"


def is_kept(box):
    """Live, or in a snapshot."""
    stored = [entry for snapshot in contents(layouts(box)[0]).values() for entry in snapshot.values()]
    return any(content == WORK for _, content in (*files(box).values(), *stored))


def places_to_edit(box):
    """Each file, and a new one in each folder."""
    for path, (mode, _) in box.picture().items():
        if not stat.S_ISLNK(mode):
            yield f"{path}/fresh.md" if stat.S_ISDIR(mode) else path


@pytest.mark.parametrize("choice", [None, "rollback", "accept"])
@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("wrap-merge", r"rename project/"),
        ("wrap-merge", r"\(project folders\)"),
        ("wrap-check-fails", r"\(project folders\)"),
        ("wrap-fail", r"\(command's files\)"),
        ("restore", r"mkdir project/specs/001"),
        ("undo", r"unlink project/"),
    ],
)
def test_an_edit_after_a_crash_survives_any_recovery(open_lab, name, step, choice):
    lab = open_lab("linked")
    box, image = lab.box, lab.prepare(name).before(step).image
    lab.disk.load(image, follow=False)
    for path in list(places_to_edit(box)):
        lab.disk.load(image, follow=False)
        box.write(path, WORK)
        with suppress(DecisionNeededError):
            box.api.recover(choice)
        assert not (choice and has_journal(box)), path
        assert is_kept(box), path
        lab.counts["edits after a crash"] += 1


@pytest.mark.parametrize(("name", "place"), [("restore", "linked"), ("restore", "far-store")])
def test_an_edit_at_any_step_survives(open_lab, name, place):
    lab, scenario = open_lab(place), SCENARIOS[name]
    scenario.prepare(lab.box)
    start, steps = lab.disk.image(), []
    with lab.steps.watched(steps.append):
        scenario.act(lab.box)
    for number, step in enumerate(steps):
        if (step.primitive, step.path) == ("rename", f"project/{M}"):
            continue  # No system call replaces a file only if it is unchanged.
        waiting = iter(range(number, -len(steps) * 9, -1))
        lab.disk.load(start, follow=False)
        with lab.steps.watched(lambda _, waiting=waiting: next(waiting) == 0 and lab.box.write(M, WORK)):
            scenario.act(lab.box)
        assert is_kept(lab.box), step
        lab.counts["edits during a write"] += 1
