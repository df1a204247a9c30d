"""What is measured: this checkout, installed as a user's is, real Spec Kit, and the projects to work on."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import corpus
from tools import Tool

CHECKOUT = Path(__file__).parents[2]
OLD, NEW = "0.9.4", "1.2.3"
_INIT = "init --here --force --integration claude --script sh --ignore-agent-tools"


def _install(folder: Path, *wanted: str | Path) -> Path:
    """The environment has no start-up file, which would flatter each ratio to a bare Python start."""
    subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True)
    command = [sys.executable, "-m", "uv", "pip", "install", "-q", "--compile-bytecode", "-p", folder]
    subprocess.run([*command, *wanted], check=True)
    return folder / "bin"


def spk_snap(scratch: Path) -> Path:
    shutil.rmtree(dist := scratch / "dist", ignore_errors=True)
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", dist, CHECKOUT], check=True)
    [wheel] = dist.glob("*.whl")
    return _install(scratch / "spk-snap", f"{wheel}[mcp]") / "spk-snap"


def has_c_module(program: Path) -> bool:
    return any(program.parents[1].rglob("spk_snap/core/worktree/_native.*.so"))


def specify(scratch: Path, version: str) -> Path:
    program = scratch / f"specify-{version}/bin/specify"
    if not os.path.exists(program):
        _install(program.parents[1], f"specify-cli=={version}")
    return program


def kept(folder: Path, make: Callable[[Tool], None]) -> Path:
    """The files that `make` puts into an empty project. They are kept for the next run."""
    if not folder.exists():
        tool = Tool(folder.with_name(folder.name + "-draft"))
        tool.start_with()
        make(tool)
        tool.root.rename(folder)
        shutil.rmtree(tool.base)
    return folder


def project(scratch: Path, version: str = NEW) -> Path:
    return kept(scratch / f"project-{version}", lambda tool: tool.do(f"{specify(scratch, version)} {_INIT}"))


def notes(scratch: Path, files: int) -> Path:
    return kept(scratch / f"notes-{files}", lambda tool: corpus.make_notes(tool.notes, files))
