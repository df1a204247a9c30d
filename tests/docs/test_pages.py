"""The manual is true: its examples run, its references are current, and its links lead somewhere."""

import json
import os
import re
import runpy
import subprocess
import tomllib
from pathlib import Path

import msgspec
import pytest
from support.sandbox import BIN, T, posix_only

from spk_snap.core.worktree.config import Config

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def text(page):
    return (DOCS / page).read_text(encoding="utf-8")


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)
    assert found
    return found


def run_shell(page, box, env):
    script = "\n".join(examples(page, "sh"))
    done = subprocess.run(
        ["sh", "-exc", script],
        cwd=box.root,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0 and "internal error" not in done.stderr, done.stderr
    return done.stdout + done.stderr


@posix_only
def test_the_guide(empty, speckits):
    speckits.install(empty, "0.9.4")
    output = run_shell("guide.md", empty, speckits.env("1.2.3"))
    assert "no damage" in output and "Tests first." in empty.read(".specify/memory/constitution.md")


@posix_only
def test_the_upgrading_and_conflicts_pages(empty, speckits):
    speckits.install(empty, "0.9.4")
    empty.replace(T, "## Summary", "## Risks\n\n## Summary")
    assert f"merged    {T}" in run_shell("upgrading.md", empty, speckits.env("1.2.3"))
    empty.api.rollback()
    empty.replace(".specify/scripts/bash/common.sh", 'echo "main"', 'echo "trunk"')
    empty.run("upgrade", "--yes", env=speckits.env("1.2.3"), code=3)
    run_shell("conflicts.md", empty, speckits.env("1.2.3"))
    assert "## Risks" in empty.read(T) and not empty.api.conflicts()


@posix_only
def test_the_fleet_page(empty, speckits):
    before = speckits.install(empty, "0.9.4").picture()
    output = run_shell("fleet.md", empty, speckits.env("1.2.3"))
    assert "1 upgraded" in output and "1 rolled back" in output and empty.picture() == before


@posix_only
def test_the_scripting_page(box):
    run_shell("scripting.md", box, {"PATH": BIN + os.pathsep + os.environ["PATH"]})
    box.api.checkpoint("login")
    assert box.json("restore", "logn", code=1) == json.loads(examples("scripting.md", "json")[0])


def test_the_api_page(box, monkeypatch):
    monkeypatch.chdir(box.root)
    exec("\n".join(examples("api.md", "python")), {})
    assert box.api.snapshots()[0].kind == "rollback"


def test_the_config_example_has_every_key_and_is_accepted(box):
    (example,) = examples("configuration.md", "toml")
    table, defaults = tomllib.loads(example), msgspec.to_builtins(Config())
    assert table.keys() == defaults.keys() and table["limits"] == defaults["limits"]
    assert table["retention"].keys() == defaults["retention"].keys()
    box.write(".spk-snap.toml", example)
    box.write("docs/adr/1.md", "One")
    assert box.api.status().protected["docs/adr"] == "track"


@pytest.mark.parametrize("page", ["commands.md", "reference.md"])
def test_a_generated_page_is_current(page):
    assert text(page) == runpy.run_path(str(DOCS / "generate.py"))["PAGES"][page](), "run docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text("../README.md")] == []
