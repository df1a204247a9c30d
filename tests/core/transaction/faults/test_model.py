"""Random histories of edits, wraps, crashes, checkpoints, restores, deletes and gc, against `model.py`.

Between them the project is renamed, git checks out other files, and other users and state folders take turns.
"""

import shutil
import stat
import threading

from core.transaction.faults.model import START, Model, Snapshot, edited, edits, with_policies
from core.transaction.faults.scenarios import sh
from core.transaction.faults.setting import STATE_FOLDERS, Setting
from core.transaction.faults.trials import EXHAUSTIVE
from core.transaction.faults.whole import come_back, contents, layouts
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from spk_snap.core.worktree import statcache

picks = st.integers(0, 1000)
#: No crash, or the step to die at and the way to lose power there, if any.
crashes = st.none() | st.tuples(picks, st.none() | picks)


def pick(items, number):
    items = list(items)
    return items[number % len(items)]


class History(RuleBasedStateMachine):
    def __init__(self, lab, empty, scratch):
        super().__init__()
        self.lab, self.model = lab, Model()
        lab.disk.load(empty)
        self.setting = Setting(lab.box, scratch)
        #: Snapshots whose deletion crashed. Another spare may bring them back.
        self.in_doubt = {}
        self.disturbed = False
        lab.counts["histories"] += 1

    @property
    def box(self):
        return self.setting.box

    def run(self, act, crash, *, renamed=False):
        """Returns whether it ran to its end."""
        disk, images = self.lab.disk, []
        self.lab.counts["operations"] += 1
        disk.let_the_clock_tick()
        disk.settle()
        with self.lab.steps.watched(lambda step: images.append(disk.image()) if crash else None):
            act(self.box.api)
        if images:
            step, cut = crash
            image = pick(images, step)
            disk.load(image if cut is None else pick(image.power_cuts(), cut)[1])
            self.setting.set_owners()
            if renamed:
                self.setting.rename()
                self.box.api.recover("rollback")
            come_back(self.box, unasked=True)
            self.disturbed = True
            self.lab.counts["crashes in histories"] += 1
        disk.let_the_clock_tick()
        return not images

    def change(self, act, crash, after, *, replaced=None, renamed=False):
        """An operation that adds one snapshot. After a crash it has happened wholly, or not at all."""
        model, before = self.model, self.model.files
        ended = self.run(act, crash, renamed=renamed)
        self.readmit()
        new = [each for each in self.box.api.snapshots() if each.id not in model.snapshots]
        # With nothing to vouch for a journal, the files that its rollback replaces are saved once more.
        rescued = [new.pop(0)] if renamed and new and new[0].kind == "rescue" else []
        assert len(new) == 1 or (not ended and not new)
        for each in new:
            if each.outcome == "recovered":
                assert not ended
                # How far the command came is not the model's to say.
                after, replaced = before, self.stored(each.id, "raw")
            model.files = after
            model.snapshots[each.id] = Snapshot(before, after, replaced or before)
        for each in rescued:
            model.snapshots[each.id] = Snapshot(*[self.stored(each.id, "before")] * 3)
        self.compare()

    def readmit(self):
        listed = {each.id for each in self.box.api.snapshots()}
        back = {ulid: self.in_doubt.pop(ulid) for ulid in listed & self.in_doubt.keys()}
        self.model.snapshots = dict(sorted((self.model.snapshots | back).items()))

    def arrive(self):
        """After a crash or a lost store, a spare that was not there may hold more. A writer takes it in."""
        if self.disturbed:
            self.box.api.gc()
            self.readmit()
        assert self.box.api.verify().ok
        self.compare()

    def stored(self, ulid, state):
        return files_in(contents(layouts(self.box)[0])[ulid], state)

    def compare(self):
        assert self.box.picture() == self.model.files
        assert [each.id for each in self.box.api.snapshots()] == list(reversed(self.model.snapshots))

    @initialize(changes=edits)
    def start(self, changes):
        self.edit(changes)
        self.checkpoint(None)

    @rule(changes=edits)
    def edit(self, changes):
        self.model.files, script = edited(self.model.files, changes)
        self.setting.shell(script)

    @rule(which=picks)
    def check_out(self, which):
        self.setting.check_out(which)
        self.model.files = self.box.picture()
        self.lab.counts["git checkouts"] += 1

    @rule()
    def rename(self):
        self.setting.rename()
        self.lab.counts["renames"] += 1
        self.arrive()

    @rule(name=st.sampled_from(STATE_FOLDERS))
    def use_state_folder(self, name):
        self.setting.use_state(name)
        self.lab.counts["changes of state folder"] += 1
        self.arrive()

    @precondition(lambda self: self.setting.has_owner and self.model.snapshots)
    @rule(which=picks)
    def act_as_the_owner(self, which):
        """All else is done by root, in this user's project."""
        with self.setting.as_owner():
            self.arrive()
            ulid = pick(self.model.snapshots, which)
            files, wanted = self.model.files, self.model.snapshots[ulid].before
            saved = self.box.api.checkpoint()
            self.model.snapshots[saved.id] = Snapshot(files, files, files)
            if wanted != files:
                self.model.snapshots[self.box.api.restore(ulid).snapshot.id] = Snapshot(files, wanted, files)
                self.model.files = wanted
        self.lab.counts["turns of another user"] += 1
        self.box.api.gc()  # Root's spare catches up.
        self.compare()

    @rule(first=edits, mine=edits, then=edits, fails=st.booleans())
    def edit_while_a_command_runs(self, first, mine, then, fails):
        files, start = edited(self.model.files, first)
        files, meanwhile = edited(files, mine)
        raw, rest = edited(files, then)
        waiting, go_on = self.setting.pipes

        def editor():
            waiting.read_bytes()
            try:
                self.setting.shell(meanwhile)
            finally:
                go_on.write_text("\n")

        def act(api):
            thread = threading.Thread(target=editor, daemon=True)
            thread.start()
            sh(self.box, f"{start}; : > {waiting}; read line < {go_on}; {rest}; exit {int(fails)}")
            thread.join()

        after = self.model.files if fails else with_policies(self.model.files, raw)
        self.change(act, None, after, replaced=raw if fails else None)
        assert self.stored(list(self.model.snapshots)[-1], "raw") == raw
        self.lab.counts["edits during a command"] += 1

    @rule(crash=crashes)
    def checkpoint(self, crash):
        self.change(lambda api: api.checkpoint(), crash, self.model.files)

    @rule(changes=edits, accept=st.booleans(), crash=crashes)
    def wrap(self, changes, accept, crash):
        raw, script = edited(self.model.files, changes)
        after = raw if accept else with_policies(self.model.files, raw)
        self.change(lambda api: sh(self.box, script, accept=accept), crash, after)

    @rule(changes=edits, remove_store=st.booleans(), crash=crashes, renamed=st.booleans())
    def wrap_a_failure(self, changes, remove_store, crash, renamed):
        raw, script = edited(self.model.files, changes)
        if remove_store:
            raw = {path: entry for path, entry in raw.items() if not path.startswith(".specify/")}
            script += "; rm -rf .specify"
            self.disturbed = True
        script += "; exit 1"
        self.change(lambda api: sh(self.box, script), crash, self.model.files, replaced=raw, renamed=renamed)

    @precondition(lambda self: self.model.snapshots)
    @rule(which=picks, crash=crashes)
    def restore(self, which, crash):
        ulid = pick(self.model.snapshots, which)
        self.move(lambda api: api.restore(ulid), crash, self.model.snapshots[ulid].before)

    def move(self, act, crash, after):
        # With the same files, a change of bases alone may or may not need a record.
        if after != self.model.files:
            self.change(act, crash, after)

    @precondition(lambda self: (change := self.model.newest_change()) and change.after == self.model.files)
    @rule(crash=crashes)
    def undo(self, crash):
        change = self.model.newest_change()
        may_ask = change is not list(self.model.snapshots.values())[-1]
        if START.keys() <= change.replaced.keys():
            self.move(lambda api: api.undo(force=may_ask), crash, change.replaced)

    @precondition(lambda self: self.model.snapshots)
    @rule(which=picks, crash=crashes)
    def delete(self, which, crash):
        ulid = pick(self.model.snapshots, which)
        ended = self.run(lambda api: api.delete(ulid), crash)
        if ended or ulid not in [each.id for each in self.box.api.snapshots()]:
            snapshot = self.model.snapshots.pop(ulid)
            if not ended:
                self.in_doubt[ulid] = snapshot
        self.compare()

    @rule(crash=crashes)
    def gc(self, crash):
        self.run(lambda api: api.gc(), crash)
        self.compare()
        self.check_snapshots()

    @rule()
    def lose_the_store(self):
        self.box.api.gc()  # Any writer brings the spare in step, which a crash may have left behind.
        shutil.rmtree(self.box.store, ignore_errors=True)
        self.box.api.recover()
        self.disturbed = True
        self.readmit()
        self.compare()

    def check_snapshots(self):
        assert self.box.api.verify().ok
        held = contents(layouts(self.box)[0])
        for ulid, snapshot in self.model.snapshots.items():
            assert files_in(held[ulid], "before") == snapshot.before
            assert (files_in(held[ulid], "after") or snapshot.before) == snapshot.after

    def teardown(self):
        self.check_snapshots()


def files_in(content, state):
    """One state of a stored snapshot, in the model's form."""
    return {
        path: (mode | 0o777, data.decode()) if stat.S_ISLNK(mode) else (mode, data)
        for (name, path), (mode, data) in content.items()
        if name == state and path
    }


def test_random_histories_follow_the_model(open_lab, monkeypatch, tmp_path):
    # The clock ticks between operations, so the stat cache can be trusted, and put to the test, at once.
    monkeypatch.setattr(statcache, "SETTLE_NANOSECONDS", 0)
    lab = open_lab("linked")
    for folder in START:
        (lab.box / folder).mkdir()
        (lab.box / folder).chmod(0o755)
    empty = lab.disk.image().settled()
    options = settings(max_examples=300 if EXHAUSTIVE else 25, stateful_step_count=25, phases=["generate"])
    run_state_machine_as_test(lambda: History(lab, empty, tmp_path), settings=options)
