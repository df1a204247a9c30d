"""Finding and starting programs: the user's command, and those that we ask for facts, such as git."""

import errno
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from spk_snap.core.errors import ProgramError
from spk_snap.core.hints import Hint
from spk_snap.core.system.signals import HeldSignals

if TYPE_CHECKING:
    import subprocess


if sys.platform == "win32":
    from spk_snap.core.system.windows.commands import candidates, command_line, is_runnable
    from spk_snap.core.system.windows.commands import shell_command as shell_command
    from spk_snap.core.system.windows_job import Job

    _SHELL = 'cmd /c "..."'
    _NOT_RUNNABLE = "Name the program that runs it first, such as python, or powershell -File."
else:
    from spk_snap.core.system.posix import Command

    _SHELL = "sh -c '...'"
    _NOT_RUNNABLE = "Name a program, or make this one executable (chmod +x)."

    def candidates(name: str, cwd: str) -> list[str]:
        folders = [""] if "/" in name else os.get_exec_path()
        return [os.path.join(cwd, folder, name) for folder in folders]

    def is_runnable(path: str) -> bool:
        return os.access(path, os.X_OK)

    def command_line(words: Sequence[str]) -> Sequence[str]:
        return words

    def shell_command(script: str) -> list[str]:
        return ["/bin/sh", "-c", script]


#: By program: the variables that would have it work on another project, or do something else than we ask.
_MISLEADING = {
    # `git rev-parse --local-env-vars`, which git sets for its hooks, but for the GIT_CONFIG_* that carry
    # settings such as safe.directory. Then those that change how paths are read, or where output goes.
    "git": (
        "GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|(INTERNAL_SUPER_)?PREFIX|NAMESPACE|CONFIG"
        "|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|(GRAFT|SHALLOW)_FILE|REPLACE_REF_BASE"
        r"|NO_REPLACE_OBJECTS|\w+_PATHSPECS|REDIRECT_\w+)"
    ),
    "specify": r"SPECIFY_(INIT_DIR|FEATURE\w*|REPO_ROOT)|SPECKIT_INTEGRATION_DEFAULT",
    # An env file could bring any of the others back, and an override another release.
    "uv": "UV_(WORKING_DIR(ECTORY)?|PROJECT|ENV_FILE|OVERRIDE)",
    # npm leaves these for the scripts that it runs, and we may be one.
    "npm": (
        r"INIT_CWD|npm_(package|lifecycle)_\w+"
        "|npm_config_(call|package|global|location|(local_)?prefix|workspaces?|include_workspace_root)"
    ),
    "bash": "BASH_ENV|BASHOPTS|SHELLOPTS|BASH_COMPAT|POSIXLY_CORRECT|CDPATH|PWD",
}

#: cmd.exe would look for a program in the current folder first, which may be a stranger's project.
FROM_PATH_ALONE = {"NoDefaultCurrentDirectoryInExePath".upper(): "1"} if os.name == "nt" else {}


def own_environment() -> dict[str, str]:
    """The environment of the programs that we start ourselves. The user's command gets the user's, untouched.

    It is the same for all of them, since each may start the others.
    """
    misleading = re.compile("|".join(_MISLEADING.values()), re.IGNORECASE)
    kept = {name: value for name, value in os.environ.items() if not misleading.fullmatch(name)}
    return kept | FROM_PATH_ALONE


def find_program(name: str, cwd: str | None = None) -> str:
    """The file that a shell would run. Raises ProgramError if there is none."""
    exists = os.path.exists if os.path.dirname(name) else os.path.isfile
    present = list(filter(exists, candidates(name, cwd or ""))) if name else []
    for path in present:
        if os.path.isfile(path) and is_runnable(path):
            return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    if present:
        raise ProgramError(f"cannot run {present[0]}: it is not an executable file", _NOT_RUNNABLE, 126)
    hint = "Check the spelling, and that it is installed and on the PATH."
    if " " in name:
        hint = Hint("Give each word as its own argument, or use a shell: ", ["wrap", "--"], f" {_SHELL}")
    elif name == "specify":
        hint = "Install Spec Kit first: uv tool install specify-cli"
    raise ProgramError(f"command not found: {name}", hint, 127)


def have_program(name: str) -> bool:
    try:
        find_program(name)
    except ProgramError:
        return False
    return True


def _for_subprocess(argv: Sequence[str], cwd: str | None = None) -> Sequence[str]:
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
                self._running = Job(command_line([program, *argv[1:]]), cwd, env, output, answers)
            else:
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


def capture(
    argv: Sequence[str],
    *,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 120,
) -> "subprocess.CompletedProcess[bytes] | None":
    """Run a program quietly. None when it is missing or takes too long."""
    import subprocess  # Most wrapped commands ask nothing.

    try:
        command = _for_subprocess(argv, cwd)
        env = own_environment() if env is None else env
        return subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True, timeout=timeout)
    except (OSError, ProgramError, subprocess.TimeoutExpired):
        return None


def ask(
    argv: Sequence[str], *, cwd: str | None = None, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> bytes | None:
    """A program's output, or None unless it succeeded."""
    done = capture(argv, cwd=cwd, env=env, stdin=stdin)
    return done.stdout if done and done.returncode == 0 else None


def bash() -> str | None:
    if sys.platform == "win32":
        return _bash_on_windows(os.environ.get("PATH"))
    return "bash" if have_program("bash") else None


@cache
def _bash_on_windows(_path_variable: str | None) -> str | None:
    """The argument only keys the cache."""
    # Git for Windows puts only git on the PATH, and the bash there may be that of a WSL with no system.
    places = []
    if have_program("git"):
        places.append(os.path.join(os.path.dirname(os.path.dirname(find_program("git"))), "bin", "bash.exe"))
    return next((each for each in (*places, "bash") if ask([each, "-n"]) is not None), None)


def is_shell_script(path: str, data: bytes = b"") -> bool:
    return path.endswith((".sh", ".bash")) or bool(re.match(rb"#!.*\b(ba)?sh\b", data))


def shell_error(path: str, data: bytes) -> str | None:
    """Why a shell script does not parse. None if it does, is no shell script, or no bash can be asked."""
    if not is_shell_script(path, data) or not (program := bash()):
        return None
    done = capture([program, "-O", "extglob", "-n"], stdin=data.replace(b"\r\n", b"\n"), timeout=20)
    if done is None or done.returncode != 2:
        return None
    return done.stderr.decode(errors="replace").partition("\n")[0].partition(": ")[2] or "a syntax error"
