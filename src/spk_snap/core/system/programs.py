"""Asking other programs (git, specify, a shell) for facts."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from spk_snap.core.errors import ProgramError
from spk_snap.core.system.environment import own_environment
from spk_snap.core.system.process import find_program, for_subprocess, have_program

if TYPE_CHECKING:
    import subprocess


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
        command = for_subprocess(argv, cwd)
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
def _bash_on_windows(_for_path: str | None) -> str | None:
    # Git for Windows puts only git on the PATH, and the bash there may be that of a WSL with no system.
    places = []
    if have_program("git"):
        places.append(os.path.join(os.path.dirname(os.path.dirname(find_program("git"))), "bin", "bash.exe"))
    return next((each for each in (*places, "bash") if ask([each, "-n"]) is not None), None)


def is_shell_script(path: str, data: bytes = b"") -> bool:
    return path.endswith((".sh", ".bash")) or bool(re.match(rb"#!.*\b(ba)?sh\b", data))


def shell_error(path: str, data: bytes) -> str | None:
    """Why a shell script does not parse. None too when it is none, or there is no bash to ask."""
    if not is_shell_script(path, data) or not (program := bash()):
        return None
    done = capture([program, "-O", "extglob", "-n"], stdin=data.replace(b"\r\n", b"\n"), timeout=20)
    if done is None or done.returncode != 2:
        return None
    return done.stderr.decode(errors="replace").partition("\n")[0].partition(": ")[2] or "a syntax error"
