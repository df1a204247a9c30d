"""`uninstall` ends with no store, so it has its own promise: no file is lost, and a second run ends it."""

import os

from core.transaction.faults.scenarios import saved
from core.transaction.faults.trials import Trials
from core.transaction.faults.whole import Standing, contents, files, layouts, require

SETTINGS = ".claude/settings.json"


def uninstall(box):
    box.api.uninstall()


class Uninstalled:
    def __init__(self, before, after, snapshots):
        self.before, self.after, self._snapshots = before, after, snapshots

    def check(self, box, done, mirrored):
        now = files(box)
        if now == self.before.files:
            require(not done, "it said that it was done")
            require(self._snapshots.items() <= contents(layouts(box)[0]).items(), "a snapshot went first")
        else:
            require(now == self.after.files, "it is half changed")
        for layout in layouts(box):
            contents(layout)  # Raises if a snapshot that is left cannot be read.
        uninstall(box)
        require(files(box) == self.after.files, "a second run did not end it")
        require(not any(os.path.exists(each.path) for each in layouts(box)), "a store is left")


def test_a_fault_at_any_step_of_uninstall_loses_no_file(open_lab):
    lab = open_lab("linked")
    box = lab.box
    saved(box)
    box.write(SETTINGS, '{"model": "opus"}')
    box.write(".gitignore", "dist\n")
    box.api.init(hooks=True)
    start, before, snapshots = lab.disk.image().settled(), Standing.of(box), contents(layouts(box)[0])
    uninstall(box)
    trials = Trials(lab, start, uninstall, Uninstalled(before, Standing.of(box), snapshots), None)
    trials.power_cuts()
    trials.crashes()
