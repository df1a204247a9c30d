"""Running tasks a few at a time, each in a process of its own.

Threads would not do: only a main thread can hold a signal until its transaction has rolled back. Nor
would `multiprocessing`, which imports the caller's main module again.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from spk_snap.api.fleet.results import FleetEntry
from spk_snap.api.fleet.tasks import Task, failed, interrupted, perform
from spk_snap.core.hints import Hint
from spk_snap.core.store import codec
from spk_snap.core.system.signals import ENDING, HeldSignals, signal_name

_START = "import sys; sys.path[:] = sys.argv[1:]; from spk_snap.api.fleet.workers import serve; serve()"


def serve() -> None:
    """A worker's life: a task on stdin, and its entry on stdout."""
    with HeldSignals() as signals:
        task = codec.decode(sys.stdin.buffer.read(), Task)
        entry = interrupted(task.root) if signals.first else perform(task, lambda: bool(signals.first))
        sys.stdout.buffer.write(codec.encode(entry))
        sys.stdout.buffer.flush()


class _Worker:
    """It talks through files, so that it never waits for us, and finishes even if we are killed."""

    def __init__(self, task: Task) -> None:
        self.root = task.root
        self._answer, self._errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with tempfile.TemporaryFile() as question:
                question.write(codec.encode(task))
                question.seek(0)
                command = [sys.executable, "-c", _START, *map(str, sys.path)]
                self.process = subprocess.Popen(
                    command, stdin=question, stdout=self._answer, stderr=self._errors
                )
        except OSError:
            self._answer.close()
            self._errors.close()
            raise

    def finish(self, *, stopping: bool) -> FleetEntry:
        status = self.process.wait()
        with self._answer, self._errors:
            self._answer.seek(0)
            self._errors.seek(0)
            with suppress(ValueError):
                return codec.decode(self._answer.read(), FleetEntry)
            said = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        if stopping and (-status in ENDING or said == "KeyboardInterrupt"):
            return interrupted(self.root)  # It was still starting: later it holds these signals.
        how = f"was killed by {signal_name(-status)}" if status < 0 else f"ended early: {said or status}"
        hint = Hint("It may be half changed. To finish it: ", ["recover"])
        return failed(self.root, f"its worker {how}", hint)


def run_all(
    tasks: Sequence[Task], jobs: int, signals: HeldSignals, progress: Callable[[int, int], None]
) -> list[FleetEntry]:
    """After a signal no task starts, and those that run are seen to their end."""
    waiting, running, done = list(reversed(tasks)), list[_Worker](), list[FleetEntry]()
    try:
        while running or (waiting and not signals.first):
            progress(len(done), len(tasks))
            while waiting and len(running) < jobs and not signals.first:
                task = waiting.pop()
                try:
                    running.append(_Worker(task))
                except OSError as error:
                    done.append(failed(task.root, f"its worker could not start: {error.strerror}"))
            time.sleep(0.02)
            for number in signals.take_undelivered():
                for worker in running:
                    worker.process.send_signal(number)
            for worker in [each for each in running if each.process.poll() is not None]:
                running.remove(worker)
                done.append(worker.finish(stopping=bool(signals.first)))
    finally:
        for worker in running:
            worker.finish(stopping=True)
    if tasks:
        progress(len(tasks), len(tasks))
    return done + [interrupted(task.root) for task in waiting]
