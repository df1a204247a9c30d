"""Running one operation again and again, with a fault at each of its steps in turn."""

import gc
import os
import random
import re
import time
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from functools import cache, cached_property, partial
from itertools import count
from typing import NamedTuple
from unittest.mock import patch

from core.transaction.faults.disk import Disk, Image
from core.transaction.faults.plain_disk import PlainDisk
from core.transaction.faults.scenarios import SCENARIOS
from core.transaction.faults.steps import CRASHED, Fault, Step, Steps
from core.transaction.faults.whole import (
    NotWhole,
    Promise,
    Standing,
    come_back,
    contents,
    files,
    has_journal,
    layouts,
    require,
)
from support.commands import WINDOWS
from support.sandbox import Sandbox

from spk_snap import SpkSnapError
from spk_snap.core import recovery
from spk_snap.core.store import records

#: Where the spare and store are: the spare linked, the spare on another file system, no spare, and the
#: store on another file system than the project.
PLACES = ("linked", "copied", "no-spare", "far-store")
#: Every scenario in every place, and a second fault after every first one. It takes too long for CI.
EXHAUSTIVE = os.environ.get("FAULTS") == "all"


def checkpoint_later(box):
    box.api.checkpoint("later")


class Lab:
    """A project and a state folder, on a disk that can be put back to any moment."""

    def __init__(self, base, monkeypatch, place):
        self.box = Sandbox.create(base)
        self.has_spare = place != "no-spare"
        if not self.has_spare:
            (base / "state").write_text("A file, so that no folder can be made here.\n")
        monkeypatch.setenv("SPK_SNAP_STATE_DIR", os.fspath(base / "state"))
        if place == "far-store":
            monkeypatch.setenv("SPK_SNAP_STORE", os.fspath(base / "store"))
            self.box.store = base / "store"
        # Loading an image stamps its files afresh, which must not pass for work done after the crash.
        monkeypatch.setattr(recovery, "_GRACE_NANOSECONDS", 10**15)
        # On a slow machine, a heartbeat would add steps to some runs and not to others.
        monkeypatch.setattr("spk_snap.core.heartbeat._EVERY_SECONDS", 10**6)
        monkeypatch.setattr(records, "is_safe_path", cache(records.is_safe_path))  # Only for speed.
        self.disk = (PlainDisk if WINDOWS else Disk)(base)
        self.steps = Steps(base, self.disk, {"copied": ["state"], "far-store": ["store"]}.get(place, []))
        self.steps.install(monkeypatch)
        #: How many faults of each kind ended whole.
        self.counts = Counter()
        self.seeds = count()

    def prepare(self, name):
        scenario, box = SCENARIOS[name], self.box
        scenario.prepare(box)
        start = self.disk.image().settled()
        if scenario.mends:
            scenario.act(box)
        before, held, first = Standing.of(box), contents(layouts(box)[0]), None
        if held:
            box.api.restore("first")
            first = files(box)
        self.disk.load(start)
        scenario.act(box)
        earlier = {ulid: held[ulid] for ulid in layouts(box)[0].ids("records") if ulid in held}
        promise = Promise(before, Standing.of(box), earlier, first)
        return Trials(self, start, scenario.act, promise, scenario.act if scenario.mends else None)


class Moment(NamedTuple):
    #: The step that comes next. None once the operation has returned.
    step: Step | None
    image: Image


class Trials:
    """The clock and the random bytes are the same in every run, so many faults leave the very same disk.
    Recovery from it is checked once."""

    def __init__(self, lab, start, act, promise, mend, checked=None):
        self._lab, self._box, self._disk = lab, lab.box, lab.disk
        self._start, self._act, self._promise, self._mend = start, act, promise, mend
        self._now, self._seed = time.time_ns(), next(lab.seeds)
        self._checked = set() if checked is None else checked
        self._done, self._quiet = None, False

    def _run(self, watcher):
        self._box.notices.lines.clear()
        with (
            patch.object(os, "urandom", random.Random(self._seed).randbytes),
            patch.object(time, "time_ns", lambda: self._now),
            patch.object(time, "time", lambda: self._now / 1e9),
            self._lab.steps.watched(watcher),
        ):
            self._act(self._box)

    def trace(self, left_out=lambda step: False):
        """One run without a fault, and the disk before each step. `left_out` picks syncs to skip."""
        moments = []

        def note(step):
            moments.append(Moment(step, self._disk.image()))
            return step.primitive == "sync" and left_out(step)

        self._disk.load(self._start)
        self._run(note)
        moments.append(Moment(None, self._disk.image()))
        self._quiet = not self._box.notices.lines
        self._done = Standing.of(self._box)
        return moments

    @cached_property
    def moments(self):
        return self.trace()

    def _come_back(self, *, unasked):
        (self._mend or partial(come_back, unasked=unasked))(self._box)

    def _check(self, image, *, done=False, quiet=False):
        """`done`: the operation reported success. `quiet`: and gave no notice of anything left undone."""
        if (key := (image.key(), done, done and quiet)) in self._checked:
            return
        self._checked.add(key)
        self._disk.load(image, follow=False)
        if not done:
            self._come_back(unasked=self._lab.has_spare)
        self._promise.check(self._box, self._done if done else None, mirrored=done and quiet)
        self._lab.counts["distinct disks"] += 1

    @contextmanager
    def _trial(self, kind, where):
        try:
            yield
        except (NotWhole, SpkSnapError) as error:
            raise NotWhole(f"{kind} {where}: {error}") from error
        self._lab.counts[kind] += 1

    def crashes(self):
        """A kill runs no handler and no cleanup, so it leaves the disk as it was before the next step."""
        for number, (step, image) in enumerate(self.moments[:-1]):
            with self._trial("crash", f"at step {number}, {step}"):
                self._check(image)

    def really_killed(self, number):
        """The disk after a process has died at that step."""
        self._disk.load(self._start)
        require(self._in_child(Fault("crash", number)) == CRASHED, "it never came to that step")
        self._disk.close()
        return self._disk.image()

    def _in_child(self, fault):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # xdist has a thread.
            child = os.fork()
        if child == 0:
            try:
                gc.disable()
                self._run(fault)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def errors(self, kind):
        """ENOSPC or EIO at each step. If the operation then claims anything, the power fails too."""
        for number, (step, _) in enumerate(self.moments[:-1]):
            with self._trial(kind, f"at step {number}, {step}"):
                self._disk.load(self._start)
                fault, error, open_before = Fault(kind, number), None, self._open_files()
                try:
                    self._run(fault)
                except SpkSnapError as raised:
                    error = raised
                require(fault.struck == step, f"that step was {fault.struck} this time")
                require(self._open_files() <= open_before, "a file or a lock is left open")
                image, notices = self._disk.image(), self._box.notices
                rolled_back, quiet = "rolled back: " in notices, not notices.lines
                if error:
                    self._check_words(error, rolled_back)
                self._check(image, done=not error, quiet=quiet)
                if rolled_back or not error:
                    _, cut = next(image.power_cuts())
                    self._check(cut, done=not error, quiet=quiet)

    def interrupts(self):
        """A real SIGINT at each step. Unlike a kill, it must leave nothing to recover."""
        for number, (step, _) in enumerate(self.moments[:-1]):
            with self._trial("SIGINT", f"at step {number}, {step}"):
                self._disk.load(self._start)
                try:
                    self._run(Fault("SIGINT", number))
                except KeyboardInterrupt:
                    now = files(self._box)
                else:
                    raise NotWhole("the signal was lost")
                require(now in (self._promise.before.files, self._promise.after.files), "it is half changed")
                require(not has_journal(self._box), "it left a journal")
                self._check(self._disk.image())

    def _open_files(self):
        if WINDOWS:
            return sum(map(os.path.exists, range(100)))
        return len(os.listdir("/dev/fd")) - self._disk.open_files

    def _check_words(self, error, rolled_back):
        """Each message must be true before any recovery."""
        now, promise = files(self._box), self._promise
        require(error.hint, f"no next step is given for: {error}")
        require(os.fspath(self._box.root.parent) in error.message, f"no place is named by: {error}")
        require(not rolled_back or now == promise.before.files, "it says rolled back, and is not")
        if now not in (promise.before.files, promise.after.files):
            told = "spk-snap recover" in error.hint or "spk-snap rollback" in error.hint
            require(told, f"the project is half changed, and the error hides it: {error} {error.hint}")

    def power_cuts(self, left_out=None):
        """Before each step and after the last, in each way that `Image.power_cuts` gives."""
        moments, seen = self.trace(left_out) if left_out else self.moments, set()
        for number, (step, image) in reversed(list(enumerate(moments))):
            for way, cut in image.power_cuts():
                if (key := cut.key()) not in seen:
                    seen.add(key)
                    with self._trial("power cut", f"at step {number}, {step or 'the end'}; {way}"):
                        self._check(cut, done=step is None, quiet=self._quiet)

    def every_fault(self):
        self.power_cuts()
        self.crashes()
        self.errors("ENOSPC")
        self.errors("EIO")

    def distinct_crashes(self):
        """One moment for each different state that a kill can leave, counting what is synced."""
        found = {}
        for moment in self.moments[:-1]:
            found.setdefault((moment.image.key(), next(moment.image.power_cuts())[1].key()), moment)
        return list(found.values())

    def before(self, pattern, which=0):
        """The moment before a step that matches the regular expression."""
        return [moment for moment in self.moments if re.search(pattern, str(moment.step))][which]

    def after_crash(self, moment, then=checkpoint_later, choice=None):
        """Trials of what follows a kill: recovery, and one more write. What was unsynced still is."""

        def go_on(box):
            if choice:
                box.api.recover(choice)
            self._come_back(unasked=False)
            then(box)

        return Trials(self._lab, moment.image, go_on, self._promise, self._mend, self._checked)
