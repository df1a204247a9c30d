"""A crash, a full disk, an I/O error and a power cut at each step of each operation."""

import pytest
from core.transaction.faults.scenarios import SCENARIOS
from core.transaction.faults.trials import EXHAUSTIVE, PLACES

_ELSEWHERE = [
    ("checkpoint", "copied"),
    ("gc", "copied"),
    ("restore", "no-spare"),
    ("wrap-commit", "no-spare"),
    ("wrap-check-fails", "far-store"),
]
#: Long, and mostly the steps of another scenario. CI gives them no errors.
_VARIATIONS = ("merge-packs", "wrap-check", "wrap-check-fails", "wrap-delete", "begin-rollback", "rollback")
_VARIATIONS += ("lock", "hook", "free-space")
# With no spare, a store that is deleted is gone, and nothing vouches for a path outside the project.
_NEED_A_SPARE = ("wrap-remove", "wrap-shared", "rebuild")
CASES = [
    (name, place)
    for place in PLACES
    for name in SCENARIOS
    if (EXHAUSTIVE or place == "linked" or (name, place) in _ELSEWHERE)
    and not (place == "no-spare" and name in _NEED_A_SPARE)
]


@pytest.mark.parametrize(("name", "place"), CASES)
def test_a_fault_at_any_step_ends_whole(open_lab, name, place):
    trials = open_lab(place).prepare(name)
    if EXHAUSTIVE or name not in _VARIATIONS:
        trials.every_fault()
    else:
        trials.power_cuts()
        trials.crashes()


@pytest.mark.parametrize("name", ["wrap-merge", "wrap-fail", "restore", "gc"])
def test_an_interrupt_at_any_step_ends_whole_with_no_recovery(open_lab, name):
    open_lab("linked").prepare(name).interrupts()


def test_a_real_death_leaves_the_disk_that_the_harness_takes_for_it(open_lab):
    trials = open_lab("linked").prepare("restore")
    for number, (step, image) in enumerate(trials.moments[:-1]):
        assert trials.really_killed(number).key() == image.key(), step


def test_the_lock_is_among_what_its_scenario_writes(box):
    SCENARIOS["lock"].prepare(box)
    assert ".spk-snap.lock" in [each.path for each in SCENARIOS["lock"].act(box).report.changes]


def test_freeing_space_stops_midway_in_its_scenario(open_lab):
    steps = [str(moment.step) for moment in open_lab("linked", counted=False).prepare("free-space").moments]
    assert steps.count("rename store/packs/ID.pack") == 2 and "rename store/derived/marks" in steps
