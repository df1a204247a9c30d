"""The store gives away no secret that git was told to keep back."""

import subprocess
import sys
import tarfile

import pytest
from support.commands import py
from support.sandbox import Sandbox
from support.speckit import UV

LOCAL = ".claude/settings.local.json"
LINE = "**/.specify/.snapshots"
PYPROJECT = """
[project]
name = "shop"
version = "1"
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""


def ignore_steps(box):
    return {step.path: step.outcome for step in box.api.init().steps if step.part == "ignore"}


def test_a_real_sdist_holds_the_store_until_init_has_run(box):
    def packed():
        build = [UV, "build", "-q", "--sdist", "-p", sys.executable, "-o", box.out]
        subprocess.run(build, cwd=box.root, check=True)
        with tarfile.open(box.out / "shop-1.tar.gz") as archive:
            return [name for name in archive.getnames() if ".snapshots" in name or LOCAL in name]

    box.write("pyproject.toml", PYPROJECT)
    box.write(".gitignore", LOCAL)
    box.write(LOCAL, '{"env": {"TOKEN": "secret"}}')
    box.api.checkpoint()
    assert packed() and "the store is not in .gitignore" in box.notices
    box.api.init()
    assert not packed()


def test_init_adds_to_each_ignore_file_in_its_own_style_and_rollback_takes_that_back(box):
    files = {".gitignore": "dist\r\n", ".dockerignore": ".snapshots", "api.Dockerfile.dockerignore": ""}
    for path, text in (files | {".npmignore": ".specify/\n"}).items():
        box.write(path, text)
    before = box.picture()
    assert ignore_steps(box) == dict.fromkeys(files, "updated") | {".npmignore": "present"}
    assert box.read(".gitignore").startswith("dist\r\n#") and box.read(".gitignore").endswith(
        f"\r\n{LINE}\r\n"
    )
    assert box.read(".dockerignore").startswith(".snapshots\n#") and box.read(".dockerignore").endswith(LINE)
    assert set(ignore_steps(box).values()) == {"present"} and "the store is not in" not in box.notices
    box.api.rollback()
    assert box.picture() == before


def test_init_makes_no_ignore_file_and_names_one_above_the_project(empty):
    empty.write(".git/HEAD", "")
    empty.write(".gitignore", "*.local.json\n")
    web = Sandbox.create(empty / "apps", "web").furnish()
    assert ignore_steps(web) == {"../../.gitignore": "skipped"} and not (web / ".gitignore").exists()
    empty.append(".gitignore", LINE)
    assert ignore_steps(web) == {}


@pytest.mark.parametrize(
    ("path", "text", "warnings"),
    [(".dockerignore", ".env\n", 1), (".dockerignore", ".specify\n", 0), (".gitignore", ".env\n", 0)],
)
def test_without_init_there_is_one_warning_where_a_build_would_take_the_store(box, path, text, warnings):
    box.api.checkpoint()
    box.write(path, text)
    box.api.run(py("pass"))
    box.api.checkpoint()
    assert sum(f"the store is not in {path}" in line for line in box.notices.lines) == warnings
    assert box.api.verify().ok and box.read(path) == text


def test_an_export_names_the_files_that_git_ignores(box):
    box.git("init")
    box.write(".gitignore", "private.md\n")
    box.write("specs/private.md", "")
    saved = box.api.checkpoint()
    assert box.api.export_archive(saved.id, box.out / "a.tar.gz").sensitive == ["specs/private.md"]
