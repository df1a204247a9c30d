"""The package as users get it, run away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M, Sandbox
from support.speckit import UV

CHECKOUT = Path(__file__).parents[2]


def data_files(package):
    return {each.relative_to(package) for each in (package / "kits/data").rglob("*")}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed(box, tmp_path, monkeypatch, source):
    copy = Sandbox.create(tmp_path, "checkout")
    shutil.copytree(CHECKOUT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy.root)

    def uv(*arguments):
        env = {**os.environ, "UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
        subprocess.run([UV, *arguments, "-q", "-p", sys.executable], env=env, check=True)

    if source == "wheel":
        uv("build", "--wheel", "-o", tmp_path / "dist", copy.root)
        (wheel,) = (tmp_path / "dist").glob("*.whl")
        has_module = any(name.endswith(".so") for name in zipfile.ZipFile(wheel).namelist())
        assert wheel.name.endswith("-py3-none-any.whl") != has_module
        uv("tool", "install", wheel)
    else:
        monkeypatch.setenv("CC", "no-such-compiler")
        for step in (["init"], ["add", "-A"], ["commit", "-m", "all"]):
            copy.git(*step)
        uv("tool", "install", f"git+{copy.root.as_uri()}")
    shutil.rmtree(copy.root)

    def installed(*arguments):
        command = [tmp_path / "bin/spk-snap", *arguments]
        return subprocess.run(command, cwd=box.root, check=True, capture_output=True, text=True).stdout

    installed("wrap", "--", *py(r"write(M, 'x\n'); write('.claude/commands/mine.md', 'x\n')"))
    assert box.read(M) == CONSTITUTION and "done" in installed("list")
    installed("rollback")
    assert box.read(".claude/commands/mine.md") == "My own command.\n"
    (package,) = {each.resolve().parent for each in (tmp_path / "tools").rglob("spk_snap/py.typed")}
    assert data_files(package) == data_files(CHECKOUT / "src/spk_snap")
    built = [list(each.rglob(f"_native{EXTENSION_SUFFIXES[0]}")) for each in (package, CHECKOUT / "src")]
    assert bool(built[0]) == (source == "wheel" and bool(built[1]))
    assert "created  .claude/settings.json" in installed("init", "--hooks")

    no_extra = subprocess.run(
        [tmp_path / "bin/spk-snap", "mcp"], cwd=box.root, capture_output=True, text=True
    )
    assert (no_extra.returncode, no_extra.stdout) == (1, "")
    assert "without its mcp extra" in no_extra.stderr and "'.[mcp]'" in no_extra.stderr
