"""Finding a program, starting it, and seeing it to its end."""

import errno
import os
import sys
from collections.abc import Callable, Mapping, Sequence

from spk_snap.core.errors import ProgramError
from spk_snap.core.system.signals import HeldSignals

if sys.platform == "win32":
    from spk_snap.core.system.windows.commands import candidates, command_line, is_runnable, shell_command

    _SHELL = 'cmd /c "..."'
    _NOT_RUNNABLE = "Name the program that runs it first, such as python, or powershell -File."
else:
    _SHELL = "sh -c '...'"
    _NOT_RUNNABLE = "Name a program, or make this one executable (chmod +x)."

    def candidates(name: str, cwd: str) -> list[str]:
        return [os.path.join(cwd, folder, name) for folder in ([""] if "/" in name else os.get_exec_path())]

    def is_runnable(path: str) -> bool:
        return os.access(path, os.X_OK)

    def command_line(words: Sequence[str]) -> Sequence[str]:
        return words

    def shell_command(script: str) -> list[str]:
        return ["/bin/sh", "-c", script]


def find_program(name: str, cwd: str | None = None) -> str:
    """The file that a shell would run, found before anything is changed on its behalf."""
    exists = os.path.exists if os.path.dirname(name) else os.path.isfile
    present = list(filter(exists, candidates(name, cwd or ""))) if name else []
    for path in present:
        if os.path.isfile(path) and is_runnable(path):
            return os.path.join(os.getcwd(), path) if not os.path.isabs(path) else path
    if present:
        raise ProgramError(f"cannot run {present[0]}: it is not an executable file", _NOT_RUNNABLE, 126)
    hint = "Check the spelling, and that it is installed and on the PATH."
    if " " in name:
        hint = f"Give each word as its own argument, or use a shell: spk-snap wrap -- {_SHELL}"
    elif name == "specify":
        hint = "Install Spec Kit first: uv tool install specify-cli"
    raise ProgramError(f"command not found: {name}", hint, 127)


def have_program(name: str) -> bool:
    try:
        find_program(name)
    except ProgramError:
        return False
    return True


def for_subprocess(argv: Sequence[str], cwd: str | None = None) -> Sequence[str]:
    """What to give `subprocess`, whose own search and quoting are not safe on Windows."""
    return command_line([find_program(argv[0], cwd), *argv[1:]])


class Child:
    """A command that shares our terminal, unless `output` takes what it prints.

    It then reads `answers` in place of the terminal.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        inherit: int | None = None,
        output: int | None = None,
        answers: bytes = b"",
        has_timeout: bool = False,
    ) -> None:
        program = find_program(argv[0], cwd)
        try:
            if sys.platform == "win32":
                from spk_snap.core.system.windows.jobs import Job

                self._running = Job(command_line([program, *argv[1:]]), cwd, env, output, answers)
            else:
                from spk_snap.core.system.posix import Command

                self._running = Command(program, argv, cwd, env, inherit, output, answers, has_timeout)
        except OSError as error:
            hint = "Check that it is a program for this system, or a script whose #! line names one."
            code = 127 if error.errno == errno.ENOENT else 126
            raise ProgramError(f"cannot run {argv[0]}: {error.strerror}", hint, code) from error

    @property
    def timed_out(self) -> bool:
        return self._running.timed_out

    @property
    def left_running(self) -> bool:
        """Whether something that it started is known to have outlived it."""
        return self._running.left_running

    def wait(self, signals: HeldSignals, timeout: float | None, tick: Callable[[], None]) -> int:
        """The exit code, or minus the signal that killed it. It is never abandoned while it runs."""
        return self._running.wait(signals, timeout, tick)
