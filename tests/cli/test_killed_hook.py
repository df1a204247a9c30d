"""A hook that is killed at any write leaves the store whole, and the next hook goes on."""

import os
from functools import partial
from itertools import count

import pytest
from core.transaction.faults.steps import PRIMITIVES
from support.commands import py
from support.sandbox import CONSTITUTION, M, Sandbox, T, posix_only
from support.turns import Session

from spk_snap.core.system import fs

pytestmark = [posix_only, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


def is_killed_at(number, act):
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, 9)
        return status == 9
    steps = count()

    def step(real, *arguments, **options):
        if next(steps) == number:
            os._exit(9)
        return real(*arguments, **options)

    # A kill before a sync or a write leaves the same names as one at the next step.
    for name in set(PRIMITIVES) - {"sync", "write"}:
        setattr(fs, name, partial(step, getattr(fs, name)))
    os.replace = partial(step, os.replace)
    try:
        act()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.parametrize("command", ["", "specify init --here --force"])
def test_at_each_write(tmp_path, offline, command):
    Sandbox.create(tmp_path, "loads the merge").furnish().api.run(py(f"write({T!r}, 'x')"))
    for number in count():
        box = Sandbox.create(tmp_path.resolve(), str(number)).furnish()
        session = Session(box, "a")
        session.send("prompt")
        session.send("before", call="1")
        box.write(M, "spoilt")
        was_killed = is_killed_at(number, partial(session.send, "after", call="1", command=command))
        session.send("stop")
        with session.turn():
            box.write("specs/next.md", "next")
        assert box.api.verify().ok and box.api.status().transaction is None and not box.api.status().changes
        assert not [line for line in session.told if "nothing is saved" in line]
        for turn in box.api.turns():
            box.api.rollback(turn.id, force=True)
        assert box.read(M) == CONSTITUTION and not (box / "specs/next.md").exists()
        if not was_killed:
            break
    assert number > 10
