"""A second fault, at each step of the recovery from a first. What the first left unsynced still is."""

import pytest
from core.transaction.faults.scenarios import SCENARIOS
from core.transaction.faults.trials import EXHAUSTIVE

#: One first crash for each kind of work that recovery has, by the step that it comes before.
FIRST_CRASHES = {
    "half-made store": ("first-checkpoint", r"mkdir store/records"),
    "command has run": ("wrap-fail", r"\(command's files\)"),
    "store is gone": ("wrap-remove", r"mkdir project/.specify$"),
    "journal is unsynced": ("restore", r"sync spare/runtime \(journal name\)"),
    "half applied": ("restore", r"mkdir project/specs/001"),
    "record is unsynced": ("wrap-merge", r"sync store/records"),
    "half collected": ("gc", r"unlink store/packs"),
}


@pytest.mark.parametrize("first", FIRST_CRASHES)
def test_any_fault_during_recovery_ends_whole(open_lab, first):
    name, step = FIRST_CRASHES[first]
    trials = open_lab("linked").prepare(name)
    trials.after_crash(trials.before(step)).every_fault()


@pytest.mark.parametrize("choice", ["rollback", "accept"])
def test_any_fault_during_a_chosen_recovery_ends_whole(open_lab, choice):
    name, step = FIRST_CRASHES["half applied"]
    trials = open_lab("linked").prepare(name)
    trials.after_crash(trials.before(step), choice=choice).every_fault()


@pytest.mark.parametrize("name", SCENARIOS if EXHAUSTIVE else ["checkpoint", "resolve", "delete"])
def test_any_second_crash_after_any_first_ends_whole(open_lab, name):
    trials = open_lab("linked").prepare(name)
    for moment in trials.distinct_crashes():
        second = trials.after_crash(moment)
        second.power_cuts()
        second.crashes()
