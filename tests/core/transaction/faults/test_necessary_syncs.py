"""Leave out each sync that docs/crashes.md calls necessary, and see that a power cut then does harm.

This tests the harness as much as the product: one that cannot fail proves nothing.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest
from core.transaction.faults.trials import checkpoint_later
from core.transaction.faults.whole import NotWhole

PAGE = Path(__file__).parents[4] / "docs" / "crashes.md"


class Sync(NamedTuple):
    #: Matches the steps to leave out, after the word "sync".
    pattern: str
    scenario: str
    place: str = "linked"
    #: For a sync that makes up for a killed run: the step at which it dies, and what the user does next.
    killed_at: str = ""
    then: Callable = checkpoint_later


def delete_last(box):
    box.api.delete("last")


def collect(box):
    box.api.gc()


SYNCS = {
    "store folders": Sync(r"(?!.*TEMP).* in Layout.create", "first-checkpoint"),
    "format file": Sync(r".*TEMP in Layout.create", "first-checkpoint"),
    "pack": Sync(r".*TEMP in Packer.publish", "checkpoint"),
    "pack name": Sync(r"store/packs in Packer.publish", "checkpoint", "no-spare"),
    "spare pack name": Sync(r"spare/packs in Layout.copy_missing", "checkpoint"),
    "spare copy": Sync(r".*TEMP in Layout.copy_missing", "checkpoint", "copied"),
    "journal": Sync(r".*TEMP in journal.write", "restore"),
    "journal name": Sync(r"store/runtime in journal.write", "restore", "no-spare"),
    "spare journal name": Sync(r"spare/runtime in journal.write", "wrap-remove"),
    "command's files": Sync(r".*\.md in Transaction._scan", "wrap-commit"),
    "command's folders": Sync(r"project/specs in Transaction._scan", "wrap-commit"),
    "staged files": Sync(r".* in staging.", "restore"),
    "copied files": Sync(r".*TEMP in Staging.move", "restore", "far-store"),
    "project folders": Sync(r".* in Apply.run", "restore"),
    "voucher": Sync(r".*TEMP in Spare.vouch", "wrap-shared"),
    "voucher name": Sync(r"spare in Spare.vouch", "wrap-shared"),
    "record": Sync(r".*TEMP in Store.publish", "checkpoint"),
    "record name": Sync(r"store/records in Store.publish", "checkpoint", "no-spare"),
    "spare record name": Sync(r"spare/records in Layout.copy_missing", "checkpoint"),
    "record removal": Sync(r".*/records in Layout.remove", "delete"),
    "pack removal": Sync(r"spare/packs in Layout.remove", "gc"),
    "found packs": Sync(
        r".* in Store._sync_found_packs", "checkpoint", "no-spare", "sync store/packs in Packer.publish"
    ),
    "found store files": Sync(
        r".* in Store.bring_in_step", "checkpoint", killed_at="sync store/packs in Packer.publish"
    ),
    "found journal": Sync(
        r".*/runtime in recovery._settle", "restore", killed_at="sync spare/runtime in journal.write"
    ),
    "found project folders": Sync(
        r"project.* in recovery._settle", "restore", killed_at="sync .* in Apply.run"
    ),
    "found record": Sync(
        r".* in Store.sync_records", "restore", "no-spare", "sync store/records in Store.publish"
    ),
    "found record removal": Sync(
        r".* in Store.sync_records", "gc", "no-spare", "sync store/records in Layout.remove", collect
    ),
}


@pytest.mark.parametrize("name", SYNCS)
def test_without_this_sync_a_power_cut_does_harm(open_lab, name):
    sync = SYNCS[name]
    trials = open_lab(sync.place, counted=False).prepare(sync.scenario)
    if sync.killed_at:
        trials = trials.after_crash(trials.before(sync.killed_at), sync.then)
    with pytest.raises(NotWhole, match=r"^power cut") as harm:
        trials.power_cuts(lambda step: re.match(f"sync {sync.pattern}", str(step)))
    print(harm.value)
    if sync.killed_at or sync.place != "linked":  # test_every_step.py has the other controls.
        trials.power_cuts()


def test_the_page_lists_just_these_syncs():
    section = PAGE.read_text().partition("## The necessary syncs")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"(?m)^\| \*\*(.+?)\*\* \|", section)) == sorted(SYNCS)
