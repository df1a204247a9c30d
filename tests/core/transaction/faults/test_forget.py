"""`forget` rewrites snapshots, so it has its own promise: each is whole, and a second run ends it."""

from api.test_forget import KEY, holds
from core.transaction.faults.trials import Trials
from core.transaction.faults.whole import Standing, contents, files, layouts, require


def forget(box):
    box.api.forget(text=KEY)


class Forgot:
    def __init__(self, live, before, after):
        self.before = self.after = live
        self._before, self._after = before, after

    def check(self, box, done, mirrored):
        require(files(box) == self.before.files, "a project file changed")
        for layout in layouts(box):
            now = contents(layout)
            require(now.keys() == self._before.keys(), "a snapshot is gone")
            require(all(now[k] in (self._before[k], self._after[k]) for k in now), "one is half rewritten")
        if not done:
            forget(box)
        require(not holds(box.store, box.spare), "the text is left")


def test_a_fault_at_any_step_of_forget_leaves_the_history_whole(open_lab):
    lab = open_lab("linked")
    box = lab.box
    box.write("specs/key.md", KEY)
    box.api.checkpoint("first", message=KEY)
    box.write("specs/key.md", "gone")
    box.api.checkpoint("second")
    start, before = lab.disk.image().settled(), contents(layouts(box)[0])
    forget(box)
    trials = Trials(lab, start, forget, Forgot(Standing.of(box), before, contents(layouts(box)[0])), None)
    trials.power_cuts()
    trials.crashes()
    trials.errors("ENOSPC")
