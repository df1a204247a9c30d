"""spk-snap and a shadow git repository, each at work on its own copy of a project."""

import json
import os
import pty
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_METER = [sys.executable, "-S", str(Path(__file__).with_name("meter.py"))]
#: The exit code of a command that has worked, and has something to report.
_NEEDS_ATTENTION = 3


class Cost(NamedTuple):
    seconds: float
    #: In bytes.
    peak: int
    #: The longest time for which nothing was drawn on the terminal.
    silence: float


def typical(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


class Tool:
    """It has its own home, and so its own state folder."""

    #: The command that a line of arguments is for.
    program: tuple[str, ...] = ()
    #: Whether CPU time stands in for the time on the clock, as it must on a busy machine.
    counts_cpu = False

    def __init__(self, base: Path) -> None:
        self.base, self.root = base, base / "project"
        self.notes = self.root / ".specify/memory/notes"
        #: How many notes the project has, and how often some have been changed.
        self.files = self.changes = 0
        #: The digest of the notes in the snapshot `good`.
        self.good = b""
        self.env = {"PATH": os.environ["PATH"], "HOME": str(base / "home"), "LANG": "C.UTF-8"}
        for kind in ("", "INTEGRATION_", "PRESET_", "WORKFLOW_", "STEP_"):
            self.env[f"SPECKIT_{kind}CATALOG_URL"] = "http://127.0.0.1:9/catalog.json"

    def start_with(self, *folders: Path) -> None:
        """A new project, with copies of what these folders hold."""
        shutil.rmtree(self.base, ignore_errors=True)
        for folder in (self.root, self.base / "home"):
            folder.mkdir(parents=True)
        for folder in folders:
            subprocess.run(["cp", "-a", f"{folder}/.", self.root], check=True)

    def forget_history(self) -> None:
        raise NotImplementedError

    def save(self, name: str = "") -> None:
        raise NotImplementedError

    def commands(self, line: str) -> list[list[str]]:
        return [[*self.program, *shlex.split(each)] for each in line.split(" && ")]

    def do(self, line: str, event: str = "", status: int = 0) -> None:
        """`event` is the one that a hook is called for."""
        for command in self.commands(line):
            payload = self._payload(event).encode()
            done = subprocess.run(command, cwd=self.root, env=self.env, input=payload, capture_output=True)
            if done.returncode not in (status, _NEEDS_ATTENTION):
                raise SystemExit(f"{command} exited with {done.returncode}: {done.stderr.decode()[-2000:]}")

    def _payload(self, event: str) -> str:
        fields = {"cwd": str(self.root), "hook_event_name": event, "session_id": "one", "tool_use_id": "a"}
        return json.dumps(fields)

    def time(self, line: str, event: str = "", status: int = 0) -> Cost:
        self.settle()
        return self.measure(self.commands(line), event, status)

    def settle(self) -> None:
        """Nobody pays for what another left unsynced, or runs within a clock tick of the last write."""
        if not self.counts_cpu:
            os.sync()
        time.sleep(0.06)

    def measure(self, commands: list[list[str]], event: str = "", status: int = 0) -> Cost:
        """Their standard error is a terminal, so they show their progress as they would to a person."""
        argv, (ours, theirs) = [*_METER, json.dumps([commands, self._payload(event)])], pty.openpty()
        with subprocess.Popen(
            argv, cwd=self.root, env=self.env, stdout=subprocess.PIPE, stderr=theirs
        ) as meter:
            os.close(theirs)
            drawn, silence = _watch(ours)
            found, seconds, cpu, peak = json.loads(meter.communicate()[0])
        if found not in (status, _NEEDS_ATTENTION):
            raise SystemExit(f"{commands} exited with {found} in {self.root}: {drawn.decode()[-2000:]}")
        return Cost(cpu, peak, silence * cpu / seconds) if self.counts_cpu else Cost(seconds, peak, silence)


def _watch(terminal: int) -> tuple[bytes, float]:
    """All that is drawn until the terminal is closed, and the longest pause in it."""
    drawn, last, silence = b"", time.perf_counter(), 0.0
    with suppress(OSError):  # Linux reports the end as an error.
        while more := os.read(terminal, 1 << 16):
            drawn += more
            silence, last = max(silence, time.perf_counter() - last), time.perf_counter()
    os.close(terminal)
    return drawn, max(silence, time.perf_counter() - last)


class SpkSnap(Tool):
    def __init__(self, base: Path, program: Path) -> None:
        super().__init__(base)
        self.program, self.python = (str(program),), str(program.with_name("python"))
        self.store = self.root / ".specify/.snapshots"

    def forget_history(self) -> None:
        for folder in (self.store, self.base / "home"):
            shutil.rmtree(folder, ignore_errors=True)
        (self.base / "home").mkdir()

    def save(self, name: str = "") -> None:
        self.do(f"checkpoint {name}")

    def bare_start(self) -> Cost:
        return self.measure([[self.python, "-c", "pass"]])


class Git(Tool):
    """Its automatic gc is off, since that would run behind the other timings."""

    SAVE = "add -A && commit -q --allow-empty -m saved"
    program = ("git", "-c", "gc.auto=0", "-c", "user.name=b", "-c", "user.email=b@example.invalid")

    def __init__(self, base: Path) -> None:
        super().__init__(base)
        self.store = base / "repository"
        self.env |= {"GIT_DIR": str(self.store), "GIT_WORK_TREE": str(self.root)}

    def forget_history(self) -> None:
        shutil.rmtree(self.store, ignore_errors=True)
        self.do("init -q")

    def save(self, name: str = "") -> None:
        self.do(self.SAVE + (f" && tag {name}" if name else ""))
