"""Leave out each sync that docs/format.md calls necessary, and see that a power cut then does harm.

This tests the harness as much as the product: one that cannot fail proves nothing.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest
from core.transaction.faults.trials import checkpoint_later
from core.transaction.faults.whole import NotWhole

PAGE = Path(__file__).parents[4] / "docs" / "format.md"


class Sync(NamedTuple):
    scenario: str
    place: str = "linked"
    #: Patterns for the syncs to leave out. The label is the name in the page, unless two rows share one.
    label: str = ""
    path: str = ".*"
    #: For a sync that makes up for a killed run: the step at which it dies, and what the user does next.
    killed_at: str = ""
    then: Callable = checkpoint_later


def delete_last(box):
    box.api.delete("last")


def collect(box):
    box.api.gc()


SYNCS = {
    "store folders": Sync("first-checkpoint", label="store folders|format file name"),
    "format file": Sync("first-checkpoint"),
    "pack": Sync("checkpoint"),
    "pack name": Sync("checkpoint", "no-spare"),
    "spare pack name": Sync("checkpoint"),
    "spare copy": Sync("checkpoint", "copied"),
    "journal": Sync("restore"),
    "journal name": Sync("restore", "no-spare"),
    "spare journal name": Sync("wrap-remove", label="journal name", path="spare/runtime"),
    "command's files": Sync("wrap-commit", path=r".*\.md"),
    "command's folders": Sync("wrap-commit", label="command's files", path="project/specs"),
    "staged files": Sync("restore"),
    "copied files": Sync("restore", "far-store"),
    "project folders": Sync("restore"),
    "voucher": Sync("wrap-shared"),
    "voucher name": Sync("wrap-shared"),
    "record": Sync("checkpoint"),
    "record name": Sync("checkpoint", "no-spare"),
    "spare record name": Sync("checkpoint"),
    "record removal": Sync("delete"),
    "pack removal": Sync("gc", path="spare/packs"),
    "found packs": Sync("checkpoint", "no-spare", killed_at=r"\(pack name\)"),
    "found store files": Sync("checkpoint", killed_at=r"\(pack name\)"),
    "found journal": Sync("restore", killed_at=r"spare/runtime \(journal name\)"),
    "found project folders": Sync("restore", killed_at=r"\(project folders\)"),
    "found record": Sync("restore", "no-spare", killed_at=r"\(record name\)"),
    "found record removal": Sync(
        "gc", "no-spare", label="found record", killed_at=r"\(record removal\)", then=collect
    ),
}


@pytest.mark.parametrize("name", SYNCS)
def test_without_this_sync_a_power_cut_does_harm(open_lab, name):
    sync = SYNCS[name]
    trials = open_lab(sync.place, counted=False).prepare(sync.scenario)
    if sync.killed_at:
        trials = trials.after_crash(trials.before(sync.killed_at), sync.then)
    with pytest.raises(NotWhole, match=r"^power cut") as harm:
        trials.power_cuts(
            lambda step: re.fullmatch(sync.label or name, step.label) and re.fullmatch(sync.path, step.path)
        )
    print(harm.value)
    if sync.killed_at or sync.place != "linked":  # test_every_step.py has the other controls.
        trials.power_cuts()


def test_the_page_lists_just_these_syncs():
    section = PAGE.read_text().partition("## The necessary syncs")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"(?m)^\| \*\*(.+?)\*\* \|", section)) == sorted(SYNCS)
