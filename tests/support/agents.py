"""Real coding agents, each with a scratch home, a made-up key, and no network but its scripted model."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest

from support.sandbox import BIN

ADDRESS = "http://127.0.0.1:18080"
ALONE = ["unshare", "--map-root-user", "--net"]
CODEX_CONFIG = f"""
model = "scripted"
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "{ADDRESS}/v1"
wire_api = "responses"
"""
OPENCODE_CONFIG = {
    "model": "scripted/scripted",
    "provider": {
        "scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{ADDRESS}/v1", "apiKey": "made-up"},
            "models": {"scripted": {}},
        }
    },
}


class Recipe(NamedTuple):
    arguments: list[str]
    variables: dict[str, str] = {}  # noqa: RUF012
    home_files: dict[str, str] = {}  # noqa: RUF012


RECIPES = {
    "claude": Recipe(
        ["-p", "Go on.", "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"],
        {
            "ANTHROPIC_BASE_URL": ADDRESS,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
    ),
    "codex": Recipe(
        ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "Go on."],
        home_files={".codex/config.toml": CODEX_CONFIG},
    ),
    "gemini": Recipe(
        ["--yolo", "--model", "gemini-2.5-flash", "-p", "Go on."],
        {
            "GOOGLE_GEMINI_BASE_URL": ADDRESS,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        {
            ".gemini/settings.json": json.dumps(
                {
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": False},
                }
            )
        },
    ),
    "qwen": Recipe(
        ["--yolo", "--auth-type", "openai", "--output-format", "stream-json", "-p", "Go on."],
        {"OPENAI_BASE_URL": f"{ADDRESS}/v1", "OPENAI_API_KEY": "made-up", "OPENAI_MODEL": "scripted"},
        {".qwen/settings.json": json.dumps({"privacy": {"usageStatisticsEnabled": False}})},
    ),
    "opencode": Recipe(
        ["run", "Go on."],
        {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"},
        {".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG)},
    ),
}


class Turn(NamedTuple):
    #: All that the agent printed, and all that it sent to its model.
    shown: str
    sent: str


class Agent:
    """`SPK_SNAP_AGENTS` names the folder that has the agents' programs."""

    folder = os.environ.get("SPK_SNAP_AGENTS")

    def __init__(self, name, box):
        self.name, self._box, self._recipe = name, box, RECIPES[name]
        self._program = self.folder and shutil.which(name, path=self.folder)
        if (
            not self._program
            or sys.platform != "linux"
            or subprocess.getstatusoutput(f"{' '.join(ALONE)} true")[0]
        ):
            pytest.skip(f"needs {name} in SPK_SNAP_AGENTS, and unshare to keep it off the network")
        self._sessions = {}
        for path, text in self._recipe.home_files.items():
            (Path.home() / path).parent.mkdir(parents=True, exist_ok=True)
            (Path.home() / path).write_text(text)

    def turn(self, *commands, session=None, with_spk_snap=True):
        """One prompt. Only Claude Code goes on with a `session`; any other turn has a new one."""
        arguments = list(self._recipe.arguments)
        if self.name == "claude" and session:
            arguments.append("--resume" if session in self._sessions else "--session-id")
            arguments.append(self._sessions.setdefault(session, str(uuid.uuid4())))
        if self.name == "codex":  # Its user would trust the project, and each hook in /hooks.
            trust = f'projects={{{json.dumps(str(self._box.root))}={{trust_level="trusted"}}}}'
            arguments[1:1] = ["-c", trust, "--dangerously-bypass-hook-trust"]
        path = [
            each for each in (self.folder, *os.get_exec_path()) if not shutil.which("spk-snap", path=each)
        ]
        kept = ("HOME", "TMPDIR", "SPK_SNAP_", "SPECKIT_", "UV_")
        env = {name: value for name, value in os.environ.items() if name.startswith(kept)}
        env |= {"PATH": os.pathsep.join([BIN, *path] if with_spk_snap else path), **self._recipe.variables}
        log = self._box.out / f"requests-{uuid.uuid4()}"
        model = [sys.executable, Path(__file__).with_name("scripted_model.py"), log, json.dumps(commands)]
        done = subprocess.run(
            [*ALONE, *model, self._program, *arguments],
            cwd=self._box.root,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        return Turn(done.stdout, log.read_text())
