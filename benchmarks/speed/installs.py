"""What is measured: this checkout, built and installed as a user's is, and real releases of Spec Kit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def _install(folder: Path, *wanted: str | Path) -> Path:
    """The environment has no start-up file, which would flatter each ratio to a bare Python start."""
    subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True)
    command = [sys.executable, "-m", "uv", "pip", "install", "-q", "--compile-bytecode", "-p", folder]
    subprocess.run([*command, *wanted], check=True)
    return folder / "bin"


def spk_snap(scratch: Path) -> Path:
    shutil.rmtree(dist := scratch / "dist", ignore_errors=True)
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", dist, CHECKOUT], check=True)
    return _install(scratch / "spk-snap", *dist.glob("*.whl")) / "spk-snap"


def has_c_module(program: Path) -> bool:
    return any(program.parents[1].rglob("spk_snap/core/worktree/_native.*.so"))


def specify(scratch: Path, version: str) -> Path:
    program = scratch / f"specify-{version}/bin/specify"
    if not os.path.exists(program):
        _install(program.parents[1], f"specify-cli=={version}")
    return program
