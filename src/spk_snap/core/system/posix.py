"""A command on Linux or macOS. It shares our process group, so its family is found by parentage."""

import os
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from spk_snap.core.system.signals import GRACE_SECONDS, HeldSignals

assert sys.platform != "win32"

_PS = "/bin/ps"


class Command:
    timed_out = False
    #: Always False here, where the lock that it inherits shows whether something of it still runs.
    left_running = False

    def __init__(
        self,
        program: str,
        argv: Sequence[str],
        cwd: str | None,
        env: Mapping[str, str] | None,
        inherit: int | None,
        output: int | None,
        answers: bytes,
        has_timeout: bool,
    ) -> None:
        # A group of its own would cut it off from the terminal, so that is only the last resort.
        self._has_group = has_timeout and not os.isatty(0) and not _parents()
        self._poll: Callable[[], int | None]
        try:
            if inherit is not None:
                os.set_inheritable(inherit, True)
            if cwd is None and output is None and not self._has_group:
                # The usual case is spared the import of subprocess. Python ignores these two signals.
                defaults = (signal.SIGPIPE, signal.SIGXFSZ)
                self.pid = os.posix_spawn(program, list(argv), env or os.environ, setsigdef=defaults)
                self._poll = self._reap
            else:
                import subprocess

                process = subprocess.Popen(
                    [program, *argv[1:]],
                    cwd=cwd,
                    env=env,
                    stdin=None if output is None else subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    pass_fds=() if inherit is None else (inherit,),
                    process_group=0 if self._has_group else None,
                )
                self.pid, self._poll = process.pid, process.poll
                if process.stdin:
                    with suppress(BrokenPipeError), process.stdin:
                        process.stdin.write(answers)
        finally:
            if inherit is not None:
                os.set_inheritable(inherit, False)

    def _reap(self) -> int | None:
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if pid else None

    def _family(self) -> set[int]:
        """The processes that it has started. As for `kill`, a negative number is a whole group."""
        return {-self.pid} if self._has_group else _descendants(self.pid)

    def wait(self, signals: HeldSignals, timeout: float | None, tick: Callable[[], None]) -> int:
        deadline = None if timeout is None else time.monotonic() + timeout
        family: set[int] = set()
        with signals.watching():
            while (status := self._poll()) is None:
                for number in signals.take_undelivered():
                    family |= self._family()
                    _send({self.pid}, number)
                if deadline is not None and time.monotonic() >= deadline:
                    family |= self._family()
                    _send({self.pid, *family}, signal.SIGKILL if self.timed_out else signal.SIGTERM)
                    self.timed_out, deadline = True, time.monotonic() + GRACE_SECONDS
                tick()
                signals.pause()
        _stop(family, tick)
        return status


def _send(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _stop(pids: set[int], tick: Callable[[], None]) -> None:
    """End what a stopped command left running, or it would write on after the rollback."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        deadline = time.monotonic() + GRACE_SECONDS
        if pids:
            pids = _living(pids)
            _send(pids, number)
        while pids and time.monotonic() < deadline:
            time.sleep(0.02)
            tick()
            pids = _living(pids)


def _living(pids: set[int]) -> set[int]:
    found = pids & _parents().keys()
    for group in (pid for pid in pids if pid < 0):
        with suppress(OSError):
            os.kill(group, 0)
            found.add(group)
    return found


def _descendants(pid: int) -> set[int]:
    parents, found, newest = _parents(), set[int](), {pid}
    while newest := {child for child, parent in parents.items() if parent in newest} - found:
        found |= newest
    return found


def _parents() -> dict[int, int]:
    """The parent of each live process. Empty where they cannot be listed, as in a sandbox on macOS."""
    parents: dict[int, int] = {}
    if sys.platform == "linux":
        for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else []):
            with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
                state, parent = file.read().rpartition(b")")[2].split()[:2]
                if state != b"Z":
                    parents[int(name)] = int(parent)
    else:
        import subprocess

        with suppress(OSError, ValueError):
            listed = subprocess.run([_PS, "-A", "-o", "pid=,ppid="], capture_output=True).stdout
            parents = {int(child): int(parent) for child, parent in map(bytes.split, listed.splitlines())}
    return parents
