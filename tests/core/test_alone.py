"""The core is a whole product: it needs no kit, agent or merge."""

import subprocess
import sys

from support.sandbox import CONSTITUTION, M, T

PRELUDE = f"""
import atexit, os, sys
from spk_snap.core.opening import opened
from spk_snap.core.reverse import rollback
from spk_snap.core.scope import current_cover
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace

@atexit.register
def name_the_packages():
    print(*sorted({{name.split(".")[1] for name in sys.modules if name.startswith("spk_snap.")}}))

def wrap(text, then=lambda: None):
    code = f"open({T!r}, 'w').write({{text!r}}); open({M!r}, 'w').write({{text!r}})"
    with opened(workspace, "install"):
        transaction = Transaction.start(workspace, "transaction", current_cover(workspace))
        with transaction, transaction.running() as programs:
            programs.execute([sys.executable, "-c", code])
            then()
            transaction.reconcile()

workspace = Workspace(os.getcwd())
"""


def test_checkpoint_wrap_crash_recovery_and_rollback(box):
    def run(code):
        done = subprocess.run([sys.executable, "-c", PRELUDE + code], cwd=box.root, capture_output=True)
        assert not done.stderr, done.stderr.decode()
        return done.stdout.decode().split()

    start = box.picture()
    checkpoint = """
with opened(workspace, "change"):
    with Transaction.start(workspace, "checkpoint", current_cover(workspace), name="first") as transaction:
        print(transaction.save().files)
"""
    assert run(checkpoint) == ["2", "core"]

    assert run("wrap('one')") == ["core"]
    assert (box.read(M), box.read(T)) == ("one", "one")

    assert run("wrap('two', then=lambda: os._exit(9))") == []
    assert box.read(M) == "two"
    outcomes = "with opened(workspace): print(*(each.outcome for each in workspace.history.records()))"
    assert run(outcomes) == ["recovered", "committed", "saved", "core"]
    assert (box.read(M), box.read(T)) == ("one", "one")

    back = """
with opened(workspace, "end"):
    committed = next(each for each in workspace.history.records() if each.outcome == "committed")
    print(len(rollback(workspace, committed.id).changes))
"""
    assert run(back) == ["2", "core"]
    assert box.read(M) == CONSTITUTION and box.picture() == start
