"""Running a program to its end, and saying why a transaction is to be rolled back."""

import os
import re
from collections.abc import Callable, Mapping, Sequence

from spk_snap.core.errors import ProgramError
from spk_snap.core.heartbeat import Heartbeat
from spk_snap.core.system.programs import Child, own_environment
from spk_snap.core.system.signals import HeldSignals, signal_name

NEEDS_ATTENTION = 3
TIMED_OUT = 124
_LAST_LINES = 6


class Failure(Exception):
    """Why a transaction is to be rolled back."""

    def __init__(self, reason: str, exit_code: int = 1, signal: int | None = None) -> None:
        self.reason = reason
        self.exit_code = exit_code
        self.signal = signal


class Programs:
    """Each method raises Failure if its program fails, or a signal has arrived."""

    def __init__(
        self,
        signals: HeldSignals,
        heartbeat: Heartbeat | None = None,
        before_each: Callable[[], None] = lambda: None,
    ) -> None:
        self.signals = signals
        self._heartbeat = heartbeat
        self._before_each = before_each

    def stop_if_interrupted(self) -> None:
        if number := self.signals.first:
            raise Failure(f"it was interrupted by {signal_name(number)}", 128 + number, number)

    def execute(
        self,
        argv: Sequence[str],
        *,
        what: str = "the command",
        cwd: str | None = None,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
        output: int | None = None,
        answers: bytes = b"",
    ) -> None:
        self.stop_if_interrupted()
        heartbeat = self._heartbeat
        self._before_each()
        try:
            inherit = heartbeat.fd if heartbeat else None
            child = Child(
                argv,
                cwd=cwd,
                env=env,
                inherit=inherit,
                output=output,
                answers=answers,
                has_timeout=bool(timeout),
            )
        except ProgramError as error:
            raise Failure(f"{error.message}. {error.hint.removesuffix('.')}", error.exit_code) from error
        status = child.wait(self.signals, timeout, heartbeat.tick if heartbeat else lambda: None)
        if heartbeat and child.left_running:
            heartbeat.outlived = True
        self.stop_if_interrupted()
        if child.timed_out:
            raise Failure(f"{what} ran longer than {timeout:g} s", TIMED_OUT)
        if status < 0:
            raise Failure(f"{what} was killed by {signal_name(-status)}", 128 - status, -status)
        if status:
            raise Failure(f"{what} exited with {status}", status)

    def quietly(
        self,
        argv: Sequence[str],
        what: str,
        cwd: str,
        env: Mapping[str, str] | None = None,
        answers: bytes = b"",
    ) -> None:
        """For a program that we start ourselves. Only if it fails are its last words shown."""
        import tempfile  # Slow to load, and a plain wrap does without.

        env = own_environment() if env is None else env
        with tempfile.TemporaryFile() as output:
            try:
                self.execute(argv, what=what, cwd=cwd, env=env, output=output.fileno(), answers=answers)
            except Failure as failure:
                output.seek(max(0, output.seek(0, os.SEEK_END) - 4096))
                text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output.read().decode(errors="replace"))
                said = [line.rstrip() for line in text.splitlines() if line.strip() and not failure.signal]
                raise Failure(
                    "\n  ".join([failure.reason, *said[-_LAST_LINES:]]), 1, failure.signal
                ) from None

    def check(self, argv: Sequence[str], cwd: str | None) -> None:
        """The user's own test of a result."""
        try:
            self.execute(argv, what="the check", cwd=cwd)
        except Failure as failure:
            self.stop_if_interrupted()
            raise Failure(failure.reason, NEEDS_ATTENTION) from None
