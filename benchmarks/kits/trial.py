"""A project with a home of its own, in which a real kit runs with no network."""

import os
import subprocess
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

BIN = sysconfig.get_path("scripts")
QUIET = {
    **dict.fromkeys(("CI", "DO_NOT_TRACK", "DISABLE_TELEMETRY"), "1"),
    "OPENSPEC_TELEMETRY": "0",
    "OPENSPEC_NO_UPDATE_CHECK": "1",
}


@cache
def _npm() -> dict[str, str]:
    """What lets npx find, offline, the packages that `fetch_with_npx` got."""
    found = {
        f"npm_config_{key}": subprocess.getoutput(f"npm config get {key}") for key in ("cache", "registry")
    }
    return found | {"npm_config_offline": "true", "npm_config_ignore_scripts": "true"}


@cache
def fetch_with_npx(package: str) -> bool:
    npx = ["npx", "--yes", "--silent", "--prefer-offline", "--ignore-scripts", "--no-audit"]
    return not subprocess.call([*npx, "--package", package, "--call", "true"], cwd=tempfile.gettempdir())


class Trial:
    def __init__(self, folder: Path) -> None:
        self.root, home = folder / "project", folder / "home"
        self.root.mkdir(parents=True)
        home.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.env = {
            **QUIET,
            **_npm(),
            "PATH": BIN + os.pathsep + os.environ["PATH"],
            "HOME": str(home),
            "SPK_SNAP_STATE_DIR": str(folder / "state"),
        }
        self.run("git", "init", "-q")

    def call(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["unshare", "--map-root-user", "--net", *command],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def run(self, *command: str | Path, codes: tuple[int, ...] = (0,)) -> str:
        done = self.call(*command)
        assert done.returncode in codes, f"{command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
        return done.stdout

    def files(self) -> dict[str, bytes]:
        names = (path.relative_to(self.root).as_posix() for path in self.root.rglob("*") if path.is_file())
        kept = (name for name in names if not name.startswith((".git/", ".specify/.snapshots/")))
        return {name: (self.root / name).read_bytes() for name in kept}
