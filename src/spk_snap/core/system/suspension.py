"""Learning that this process was stopped for a while, as by Ctrl-Z."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress


def watch(resumed: Callable[[int | None], None]) -> Callable[[], None]:
    """Call `resumed` after each stop, with its start in nanoseconds, or None after a SIGSTOP.

    Returns the function that ends this. Off the main thread, and on Windows, nothing is watched.
    """
    if sys.platform == "win32":
        return lambda: None
    pid, stopped_at, taken = os.getpid(), list[int](), list[int]()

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
