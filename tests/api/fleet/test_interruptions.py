"""A fleet upgrade that is cut short leaves every project whole."""

import os
import shutil
import signal
import subprocess

import pytest
from support.sandbox import SPK_SNAP, M, posix_only, wait_for

pytestmark = posix_only  # Each sends a signal.

UPGRADE = ("fleet", "upgrade", ".", "--yes", "--jobs", "1")
# In the project "a" it does harm, and then waits until it is let go.
STALLING = """#!/bin/sh
case "$1:$PWD" in
    --version:*) echo 1.2.3 ;;
    *:*/a) echo harm > {memory}; echo $PPID > {out}/pid; mv {out}/pid {out}/worker
           while [ -e {out}/worker ]; do sleep 0.05; done; exit 1 ;;
    *) exec {specify} "$@" ;;
esac
"""


@pytest.fixture
def worker(empty, real, monkeypatch):
    """Waits until the upgrade of "a" is under way, and gives the pid of its worker."""
    real("a"), real("b")
    script = STALLING.format(memory=M, out=empty.out, specify=shutil.which("specify"))
    empty.write("../out/specify", script, 0o755)
    monkeypatch.setenv("PATH", f"{empty.out}{os.pathsep}{os.environ['PATH']}")
    note = empty.out / "worker"
    yield lambda: wait_for(note.exists, 60) or int(note.read_text())
    note.unlink(missing_ok=True)


def start(box):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([SPK_SNAP, *UPGRADE], cwd=box.root, text=True, start_new_session=True, **pipes)


def test_ctrl_c_rolls_back_what_runs_and_starts_no_more(empty, worker):
    before = empty.picture()
    with empty.terminal(*UPGRADE) as terminal:
        worker()
        terminal.expect(r"Upgrading \[")
        terminal.sendintr()
        text = terminal.read()
    assert terminal.signalstatus == signal.SIGINT and "2 skipped" in text and "Traceback" not in text
    assert empty.picture() == before


def test_a_term_for_the_fleet_reaches_its_workers(empty, worker):
    before = empty.picture()
    process = start(empty)
    worker()
    process.terminate()
    out, _ = process.communicate(timeout=60)
    assert process.returncode == -signal.SIGTERM and "2 skipped" in out
    assert empty.picture() == before


def test_a_killed_worker_is_reported_and_stops_no_other(empty, worker):
    before = empty.read(f"a/{M}")
    process = start(empty)
    os.kill(worker(), signal.SIGKILL)
    (empty.out / "worker").unlink()
    out, _ = process.communicate(timeout=120)
    assert process.returncode == 1 and "killed by SIGKILL" in out and "1 upgraded" in out
    assert f"spk-snap -C {empty / 'a'} recover" in out
    empty.run("-C", "a", "recover")
    assert empty.read(f"a/{M}") == before
