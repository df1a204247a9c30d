"""spk-snap and its peers, each as the commands that do one job."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

Commands = list[list[str]]


class Tool:
    """Works on its own copy of the corpus, in `notes`, with its own home."""

    name = program = ""
    #: Takes seconds where the others take a fraction, so it is run less often.
    slow = False

    def __init__(self, base: Path) -> None:
        self.base = base
        self.notes = base / "project/.specify/memory"
        self.cwd = self.notes
        self.repository = base / "repository"
        self.snapshots = 0
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(base / "home"),
            "LANG": "C.UTF-8",
            "SPK_SNAP_STATE_DIR": str(base / "state"),
            "RESTIC_REPOSITORY": str(self.repository),
            "RESTIC_PASSWORD": "benchmark",
            "BORG_REPO": str(self.repository),
        }

    def run(self, commands: Commands) -> float:
        """Seconds, for whole processes. What others left unsynced is flushed beforehand."""
        prompt = json.dumps({"cwd": str(self.cwd), "prompt": "Plan the next feature."}).encode()
        os.sync()
        start = time.perf_counter()
        for command in commands:
            done = subprocess.run(command, cwd=self.cwd, env=self.env, input=prompt, capture_output=True)
            if done.returncode:
                raise SystemExit(f"{' '.join(command)} failed: {(done.stdout + done.stderr).decode()}")
        return time.perf_counter() - start

    def warm(self) -> None:
        """Read all its files: some machines drop the page cache while the other tools have their turns."""
        read = ["find", self.notes, "-type", "f", "-exec", "cat", "{}", "+"]
        subprocess.run(read, stdout=subprocess.DEVNULL, check=True)

    def folders(self) -> list[Path]:
        return [self.repository]

    def reset(self) -> None:
        for folder in (*self.folders(), self.base / "home"):
            shutil.rmtree(folder, ignore_errors=True)
        (self.base / "home").mkdir()
        self.snapshots = 0
        self.run(self.create())

    def create(self) -> Commands:
        return []

    def snapshot(self) -> Commands:
        self.snapshots += 1
        return self.save(f"s{self.snapshots}")

    def save(self, name: str) -> Commands:
        raise NotImplementedError

    def hook(self) -> Commands:
        return self.snapshot()

    def wrap(self) -> Commands:
        return self.snapshot() + self.snapshot()

    def restore(self, changed: list[str]) -> Commands:
        """Go back to the newest snapshot."""
        raise NotImplementedError


class SpkSnap(Tool):
    name, program = "spk-snap", "spk-snap"

    def __init__(self, base: Path) -> None:
        super().__init__(base)
        self.cwd = base / "project"

    def folders(self) -> list[Path]:
        return [self.cwd / ".specify/.snapshots", self.base / "state"]

    def save(self, name: str) -> Commands:
        return [[self.program, "checkpoint", name]]

    def hook(self) -> Commands:
        return [[self.program, "hook"]]

    def wrap(self) -> Commands:
        return [[self.program, "wrap", "--", "true"]]

    def restore(self, changed: list[str]) -> Commands:
        return [[self.program, "restore", f"s{self.snapshots}", "--yes"]]


class Earlier(SpkSnap):
    """Another release of spk-snap, which this one must not be slower than."""

    name = "earlier"


class Git(Tool):
    """A shadow repository. Its automatic gc is off: it would run behind the other tools' timings."""

    name = program = "git"

    def _git(self, *arguments: str) -> list[str]:
        settings = ["-c", "gc.auto=0", "-c", "user.name=b", "-c", "user.email=b@example.invalid"]
        return ["git", f"--git-dir={self.repository}", "--work-tree=.", *settings, *arguments]

    def create(self) -> Commands:
        return [self._git("init", "-q")]

    def save(self, name: str) -> Commands:
        return [self._git("add", "-A"), self._git("commit", "-q", "--allow-empty", "-m", name)]

    def restore(self, changed: list[str]) -> Commands:
        return [self._git("reset", "-q", "--hard"), self._git("clean", "-fdq")]


class Jj(Tool):
    name = program = "jj"

    def folders(self) -> list[Path]:
        return [self.notes / ".jj"]

    def create(self) -> Commands:
        # Any later command would take the first snapshot; this one does not.
        return [["jj", "git", "init", "--no-colocate", "--config", "snapshot.auto-track=none()"]]

    def save(self, name: str) -> Commands:
        return [["jj", "--quiet", "commit", "-m", name]]

    def restore(self, changed: list[str]) -> Commands:
        return [["jj", "--quiet", "restore"]]


class Restic(Tool):
    """0.17 or later, which can restore in place."""

    name = program = "restic"
    slow = True

    def create(self) -> Commands:
        return [["restic", "init"]]

    def save(self, name: str) -> Commands:
        return [["restic", "backup", "-q", "."]]

    def restore(self, changed: list[str]) -> Commands:
        return [
            ["restic", "restore", "-q", "latest", "--target", ".", "--delete", "--overwrite", "if-changed"]
        ]


class Borg(Tool):
    """It cannot find what changed, so its restore is told."""

    name = program = "borg"
    slow = True

    def create(self) -> Commands:
        return [["borg", "init", "--encryption=none"]]

    def save(self, name: str) -> Commands:
        return [["borg", "create", f"::{name}", "."]]

    def restore(self, changed: list[str]) -> Commands:
        new = [name for name in changed if name.endswith(".new")]
        return [["rm", "-f", *new], ["borg", "extract", f"::s{self.snapshots}", *(set(changed) - set(new))]]


class Copy(Tool):
    name, program = "cp -a", "cp"
    slow = True

    def create(self) -> Commands:
        return [["mkdir", str(self.repository)]]

    def save(self, name: str) -> Commands:
        return [["cp", "-a", ".", str(self.repository / name)], ["sync"]]

    def restore(self, changed: list[str]) -> Commands:
        newest = self.repository / f"s{self.snapshots}"
        return [["find", ".", "-mindepth", "1", "-delete"], ["cp", "-a", f"{newest}/.", "."], ["sync"]]


OTHERS = (Jj, Restic, Borg, Copy)
