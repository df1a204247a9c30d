"""Real releases of Spec Kit, installed once for a test run, and projects made by them."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from spk_snap.core.system.locks import try_lock
from support.commands import WINDOWS
from support.sandbox import BIN, wait_for

UV = shutil.which("uv", path=BIN)
UNATTENDED = ("--script", "sh", "--ignore-agent-tools")


def init(agent="claude", flag="--integration"):
    return ("specify", "init", "--here", "--force", flag, agent, *UNATTENDED)


class SpecKits:
    def __init__(self, folder):
        self._folder = folder
        folder.mkdir(exist_ok=True)

    @contextmanager
    def _once(self, name):
        """Yields the folder to make, or None when another worker has made it."""
        held = []
        path = self._folder / f"{name}.lock"
        wait_for(
            lambda: held.append(try_lock(os.open(path, os.O_RDWR | os.O_CREAT))) or held[-1], seconds=300
        )
        try:
            done = self._folder / f"{name}.done"
            yield None if done.exists() else self._folder / name
            done.touch()
        finally:
            held[-1].release()

    def bin(self, version):
        """A folder that holds this release's `specify`, and nothing else."""
        with self._once(version) as folder:
            if folder:
                env = {
                    **os.environ,
                    "UV_TOOL_DIR": str(folder / "tools"),
                    "UV_TOOL_BIN_DIR": str(folder / "bin"),
                }
                install = [UV, "tool", "install", "-q", "-p", sys.executable]
                install += (
                    [] if WINDOWS else ["--compile-bytecode"]
                )  # Under Wine it costs more than it saves.
                subprocess.run([*install, f"specify-cli=={version}"], env=env, check=True)
        return self._folder / version / "bin"

    def env(self, version, *, uv=True):
        """An environment with this release on the PATH, and with or without uv."""
        others = [
            each
            for each in os.get_exec_path()
            if not shutil.which("uv", path=each) and not shutil.which("specify", path=each)
        ]
        path = [str(self.bin(version)), *([BIN] if uv else []), *others]
        return {"PATH": os.pathsep.join(path), "UV_PYTHON": sys.executable}

    def specify(self, version, folder, *arguments):
        """Run it plainly, without spk-snap."""
        command = [shutil.which("specify", path=self.bin(version)), *arguments]
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, box, version, *agents):
        """Fill `box` as this release's `init` does for these agents, with no git repository."""
        first, *others = agents or ("claude",)
        with self._once("-".join([version, first, *others])) as folder:
            if folder:
                folder.mkdir()
                self.specify(version, folder, *init(first)[1:])
                for agent in others:
                    self.specify(version, folder, "integration", "install", agent, "--force")
        source = self._folder / "-".join([version, first, *others])
        shutil.copytree(
            source, box.root, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git")
        )
        return box
