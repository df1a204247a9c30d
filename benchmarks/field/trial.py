"""Upgrading one project in a scratch clone. No script of a project is ever run."""

import argparse
import json
import os
import subprocess
import tempfile
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from score import FAULTS, Counts, Files, Json, score

SUCCESSORS = {"windsurf": "devin"}
INIT = ["specify", "init", "--here", "--force", "--ignore-agent-tools"]


class NoCatalog(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """It stands in for Spec Kit's online catalogs, and refuses every request in silence."""


def run(folder: Path, env: Files, *command: str) -> tuple[int, str]:
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(command, cwd=folder, env=env, input=b"", capture_output=True, timeout=300)
        return done.returncode, done.stdout.decode(errors="replace")
    return 124, ""


def tree(root: Path) -> dict[str, tuple[int, bytes]]:
    """The mode and content of everything but git's and spk-snap's stores."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in (".git", ".snapshots")]
        for path in (Path(folder, name) for name in folders + names):
            data = (
                bytes(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else b""
            )
            found[path.relative_to(root).as_posix()] = (path.lstat().st_mode, data)
    return found


def texts(root: Path) -> Files:
    return {p: (root / p).read_bytes().decode(errors="replace") for p in tree(root) if (root / p).is_file()}


def clone(source: Path, commit: str, root: Path, env: Files) -> bool:
    """A sparse clone with history, no hooks, the targets of its links, and no link that leads out."""
    no_hooks = f"core.hooksPath={os.devnull}"
    steps = [["clone", "-q", "--shared", "--no-checkout", "-c", no_hooks, str(source), "."],
             ["sparse-checkout", "set", "--no-cone", "/.*", "!/.venv", "/*.md", "/specs/*/*.md"],
             ["checkout", "-q", "-B", "trial", commit]]  # fmt: skip
    if any(run(root, env, "git", *step)[0] for step in steps):
        return False
    targets = [
        os.path.relpath(os.path.realpath(root / p), root) for p in tree(root) if not (root / p).exists()
    ]
    run(root, env, "git", "sparse-checkout", "add", *(f"/{p}" for p in targets if not p.startswith("..")))
    for link in [root / p for p in tree(root) if not Path(os.path.realpath(root / p)).is_relative_to(root)]:
        link.unlink()
    return True


class Trial:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch, self.stock = options, scratch, cache(self._stock)
        server = HTTPServer(("127.0.0.1", 0), NoCatalog)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        dropped = ("SPECIFY_", "SPECKIT_", "SPK_SNAP_ST", "GIT_", "XDG_")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
        for kind in ("", "INTEGRATION_", "PRESET_", "WORKFLOW_", "STEP_"):
            self.env[f"SPECKIT_{kind}CATALOG_URL"] = f"http://127.0.0.1:{server.server_port}/catalog.json"
        self.env["PATH"] = f"{options.specify.resolve()}{os.pathsep}{os.environ['PATH']}"
        self.env = {"UV_CACHE_DIR": f"{scratch}/uv", "UV_PYTHON_DOWNLOADS": "never"} | self.env

    def room(self, folder: str) -> tuple[Path, Files]:
        root, home, state = (tempfile.mkdtemp(dir=folder) for _ in range(3))
        return Path(root), self.env | {"HOME": home, "SPK_SNAP_STATE_DIR": state}

    def _stock(self, agent: str, script: str) -> list[Files]:
        """What a fresh project gets, in each layout that Spec Kit has for the agent."""
        found, bundled = [], ["--extension", "git", "--extension", "agent-context"]
        key = SUCCESSORS.get(agent, agent)
        for extra in [[], ["--integration-options=--commands"]] if agent == "copilot" else [[]]:
            root, env = self.room(tempfile.mkdtemp(dir=self.scratch))
            if run(root, env, *INIT, *bundled, "--integration", key, "--script", script, *extra)[0] == 0:
                found.append(texts(root))
            elif agent == "none":
                raise SystemExit(f"field-trial: `specify init` from {self.options.specify} failed")
        return found

    def upgrade(self, project: Json, root: Path, env: Files) -> tuple[bool, Json]:
        """Whether the upgrade went through, and what the product said."""
        if self.options.bare:
            installed = [
                a for a in project["agents"] if (root / f".specify/integrations/{a}.manifest.json").exists()
            ]
            steps = [["specify", "integration", "upgrade", agent, "--force"] for agent in installed]
            fresh = [
                [*INIT, "--integration", a, "--script", project["script"]]
                for a in project["agents"] or ["none"]
            ]
            return 0 in [run(root, env, *step)[0] for step in steps or fresh], {}
        steps = ("edits", "upgrade --yes" + " --extensions" * self.options.extensions, "conflicts")
        commands = [[self.options.snap, *step.split(), "--json"] for step in steps]
        edits, upgrade, conflicts = (
            json.loads(run(root, env, *command)[1].strip() or "{}") for command in commands
        )
        return upgrade.get("outcome") == "committed", {
            "states": {each["path"]: each["state"] for each in edits.get("files", [])},
            "conflicts": {each["path"] for each in conflicts.get("conflicts", [])},
            "replaced": {each["path"] for each in upgrade.get("notes", []) if each["action"] == "replaced"},
        }

    def attempt(self, project: Json) -> Counts:
        place = self.options.repos.resolve() / project["repo"].replace("/", "+")
        source = place / "repo" if (place / "repo").is_dir() and not (place / ".git").exists() else place
        if not place.exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            address = self.options.remote + project["repo"]
            run(
                place.parent,
                self.env | {"GIT_TERMINAL_PROMPT": "0"},
                "git",
                "clone",
                "-q",
                "--bare",
                "--",
                address,
                place.name,
            )
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            root, env = self.room(folder)
            if not source.is_dir() or not clone(source, project["commit"], root, env):
                return [("missing_repos", "")]
            start, before = tree(root), texts(root)
            layouts = {agent: self.stock(agent, project["script"]) for agent in [*project["agents"], "none"]}
            upgraded, said = self.upgrade(project, root, env)
            found = score(project, layouts, before, texts(root), said) + [("not_upgraded", "")] * (
                not upgraded
            )
            if not self.options.bare and tree(root) != start:
                run(root, env, self.options.snap, "rollback", "--yes")
                found += [("inexact_rollbacks", "")] * (tree(root) != start)
        seen = {count for count, _ in found}
        flags = {"projects_with_edits": "edited_files" in seen, "faultless_projects": seen.isdisjoint(FAULTS)}
        return found + [("projects", "")] + [(name, "") for name, true in flags.items() if true]
