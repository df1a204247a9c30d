"""All that surrounds a project in a random history: its path, its owner, git, and the state folders."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from core.transaction.faults.model import START
from support.sandbox import Sandbox
from support.unprivileged import NOBODY

STATE_FOLDERS = ("state", "second-state")


class Setting:
    def __init__(self, box, scratch):
        self.box, self._base = box, box.root.parent
        # Outside the modelled disk, which a crash puts back.
        self._scratch = Path(tempfile.mkdtemp(dir=scratch))
        self.pipes = self._scratch / "waiting", self._scratch / "go-on"
        for pipe in self.pipes:
            os.mkfifo(pipe)
        self._commits, self._renames = [], 0
        self._base.chmod(0o755)
        #: Whether the project is another user's, which takes root and a folder that both can reach.
        self.has_owner = os.geteuid() == 0 and all(up.stat().st_mode & 1 for up in self._base.parents)
        (self._base / "owners-state").mkdir()
        self.set_owners()
        self.use_state(STATE_FOLDERS[0])

    def use_state(self, name):
        os.environ["SPK_SNAP_STATE_DIR"] = os.fspath(self._base / name)

    def set_owners(self):
        """The modelled disk keeps none."""
        self._give(self.box.root, *self.box.root.rglob("*"))
        self._give(self._base / "owners-state", *(self._base / "owners-state").rglob("*"))

    def _give(self, *paths):
        for path in paths if self.has_owner else ():
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)

    @contextmanager
    def as_owner(self):
        roots = os.environ["SPK_SNAP_STATE_DIR"]
        self.use_state("owners-state")
        os.setresuid(NOBODY, NOBODY, 0)
        try:
            yield
        finally:
            os.setresuid(0, 0, 0)
            os.environ["SPK_SNAP_STATE_DIR"] = roots

    def shell(self, script):
        subprocess.run(["sh", "-c", script], cwd=self.box.root, check=True)
        self._give_files()

    def _give_files(self):
        """What the user did by hand is theirs. The store is not touched: that is under test."""
        self._give(*(self.box / path for path in self.box.picture()))

    def rename(self):
        self._renames += 1
        self.box = Sandbox(self.box.root.rename(self._base / f"renamed-{self._renames}"))

    def check_out(self, which):
        """Commit the files as they are, and check out one of the commits so far."""
        env = {**os.environ, "GIT_DIR": f"{self._scratch}/git", "GIT_WORK_TREE": os.fspath(self.box.root)}

        def git(script):
            options = {"cwd": self.box.root, "env": env, "check": True, "capture_output": True, "text": True}
            return subprocess.run(["sh", "-ec", script], **options).stdout.strip()

        self._commits.append(
            git("git init -q; git add -A; git commit -q --allow-empty -m .; git rev-parse @")
        )
        git(f"git checkout -q {self._commits[which % len(self._commits)]}; mkdir -p {' '.join(START)}")
        self._give_files()
