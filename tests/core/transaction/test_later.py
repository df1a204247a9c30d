"""What the user does while a wrap is suspended is not reverted unasked."""

import os
import signal
import subprocess
import time

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, SPK_SNAP, M, T, kill, linux_only, wait_for

from spk_snap import DecisionNeededError

pytestmark = linux_only


def state(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2].split()[0]


def suspend(group):
    wait_for(lambda: state(group) == "T")
    time.sleep(0.3)


@pytest.fixture
def stopped(box):
    """Starts a wrap that has written T, and stops it. Once it goes on, it ends with `status`."""
    started = []

    def start(status, number=signal.SIGTSTP):
        wait = "while not os.path.exists('../out/go'): sleep(0.01)"
        command = py(f"write(T, 'half'); print(flush=True)\n{wait}\nexit({status})")
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [SPK_SNAP, "wrap", "--", *command], cwd=box.root, process_group=0, stdout=pipe, stderr=pipe
        )
        started.append(process)
        process.stdout.readline()
        os.killpg(process.pid, number)
        suspend(process.pid)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            kill(process)


def finish(box, process):
    (box.out / "go").touch()
    os.killpg(process.pid, signal.SIGCONT)
    return process.communicate()[1].decode()


def test_closing_the_terminal_of_a_suspended_wrap_leaves_later_work_and_recovery_asks(box):
    with box.terminal("--norc", "-i", program="bash", env={"PS1": "shell> "}) as shell:
        shell.expect("shell> ")
        shell.sendline(f"{SPK_SNAP} wrap -- sh -c 'echo half > {T}; echo pid=$PPID.; exec sleep 60'")
        shell.expect(r"pid=(\d+)\.")
        pid = int(shell.match[1])
        shell.sendcontrol("z")
        suspend(pid)
        box.write(M, "an afternoon's work")
        shell.ptyproc.fileobj.close()
        wait_for(lambda: box.api.status().transaction.state != "running")
    assert "while it was suspended" in box.run("recover", code=3).err
    assert (box.read(M), box.read(T)) == ("an afternoon's work", "half\n")
    box.api.recover("rollback")
    assert box.read(M) == CONSTITUTION and box.api.read("last:raw", M) == b"an afternoon's work"


@pytest.mark.parametrize(("status", "work"), [(1, "edit"), (0, "edit"), (1, "delete")])
def test_neither_a_failure_nor_a_policy_reverts_it(box, stopped, status, work):
    process = stopped(status)
    box.write(M, "later") if work == "edit" else (box / M).unlink()
    left = box.picture()
    said = finish(box, process)
    assert f"while it was suspended: {M}" in said and "rolled back" not in said
    box.api.recover("accept")
    assert box.picture() == left


def test_a_stop_that_gives_no_warning_is_noticed_too(box, stopped):
    process = stopped(1, signal.SIGSTOP)
    time.sleep(2.4)
    box.write(M, "later")
    assert "while it was suspended" in finish(box, process) and box.read(M) == "later"


def test_with_no_work_meanwhile_a_failure_is_rolled_back(box, stopped):
    assert "as they were before" in finish(box, stopped(1)) and box.read(T) == "# Plan\n"


def test_work_that_the_commit_leaves_alone_raises_no_question(box, stopped):
    process = stopped(0)
    box.write("specs/001/spec.md", "later")
    assert "spk-snap: done" in finish(box, process) and box.read("specs/001/spec.md") == "later"


def test_a_review_that_is_interrupted_leaves_the_work_done_while_it_waited(box):
    def review(report, diff):
        time.sleep(0.05)
        box.write(M, "later")
        raise KeyboardInterrupt

    with pytest.raises(DecisionNeededError):
        box.api.run(py("write(T, 'new')"), review=review)
    assert box.read(M) == "later"
