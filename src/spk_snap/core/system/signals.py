"""Holding the signals that would end us, so that a transaction can finish first, and noticing Ctrl-Z."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from spk_snap.core.system.reading import open_fd

if sys.platform != "win32":
    import resource

_ENDING_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
ENDING = [getattr(signal, name) for name in _ENDING_NAMES if hasattr(signal, name)]
#: How long a command has to end once it is told to.
GRACE_SECONDS = 5.0
_FROM_KEYBOARD = (signal.SIGINT, getattr(signal, "SIGQUIT", None), getattr(signal, "SIGBREAK", None))
_SI_KERNEL = 0x80


class HeldSignals:
    """Notes ending signals instead of acting on them. Off the main thread it holds nothing.

    With `deliver`, the first one takes its usual effect when the block ends.
    """

    def __init__(self, *, deliver: bool = False) -> None:
        self.first: int | None = None
        self._deliver = deliver
        self._to_forward: list[int] = []
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "HeldSignals":
        with suppress(ValueError):
            for number in ENDING:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    self._previous[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._restore()
        if self._deliver and self.first and error_type is None:
            signal.raise_signal(self.first)

    def _restore(self) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _frame: object) -> None:
        # A handler is not told the sender. In a terminal's foreground, it was the keyboard.
        self._note(number, from_terminal=number in _FROM_KEYBOARD and _in_foreground())

    def _note(self, number: int, *, from_terminal: bool) -> None:
        self.first = self.first or number
        if not from_terminal:
            self._to_forward.append(number)

    def take_undelivered(self) -> list[int]:
        """The signals that reached us but not the command."""
        taken, self._to_forward = self._to_forward, []
        return taken

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Turn a held signal into KeyboardInterrupt for a while, as a prompt needs."""

        def interrupt(number: int, _frame: object) -> None:
            self.first = self.first or number
            raise KeyboardInterrupt

        for number in self._previous:
            signal.signal(number, interrupt)
        try:
            yield
        finally:
            for number in self._previous:
                signal.signal(number, self._handle)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Let `pause` learn who sent each signal. Enter it after a spawn: children inherit the mask."""
        if sys.platform != "linux":
            yield
            return
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [*self._previous, signal.SIGCHLD])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def pause(self) -> None:
        """Sleep briefly; on Linux, no longer than until a signal or the end of a child."""
        if sys.platform != "linux":
            time.sleep(0.005)
            return
        info = signal.sigtimedwait([*self._previous, signal.SIGCHLD], 0.05)
        if info and info.si_signo in self._previous:
            keyboard = info.si_signo in _FROM_KEYBOARD and info.si_code == _SI_KERNEL
            self._note(info.si_signo, from_terminal=keyboard)


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        fd = open_fd("/dev/tty", os.O_RDONLY | os.O_NOCTTY)
        try:
            return os.tcgetpgrp(fd) == os.getpgrp()
        finally:
            os.close(fd)
    except OSError:
        return False


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def die_of(number: int) -> None:
    """End as the signal would have ended us, so that a calling shell stops its script too."""
    if sys.platform != "win32":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError, ValueError):
            signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)


def watch(resumed: Callable[[int | None], None]) -> Callable[[], None]:
    """Call `resumed` after each stop, with its start in nanoseconds, or None after a SIGSTOP.

    Returns the function that ends this. Off the main thread, and on Windows, nothing is watched.
    """
    if sys.platform == "win32":
        return lambda: None
    pid = os.getpid()
    stopped_at: list[int] = []
    taken: list[int] = []

    def stop(number: int, _frame: object) -> None:
        stopped_at.append(time.time_ns())
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
        signal.signal(number, stop)  # By now `go_on` has run, unless the kernel declined to stop us.
        stopped_at.clear()

    def go_on(_number: int, _frame: object) -> None:
        if os.getpid() == pid:
            resumed(stopped_at[0] if stopped_at else None)

    def end() -> None:
        while taken:
            signal.signal(taken.pop(), signal.SIG_DFL)

    with suppress(ValueError):
        for number, handler in ((signal.SIGCONT, go_on), (signal.SIGTSTP, stop)):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, handler)
                taken.append(number)
    return end
