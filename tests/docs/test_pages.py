"""The manual is true: its scripts run, its reference is current, and what it names is there."""

import os
import re
import runpy
import subprocess
import tomllib
from pathlib import Path

import msgspec
import pytest
from support.sandbox import BIN, T, posix_only

from spk_snap.api.doctor.causes import _CAUSES
from spk_snap.core.worktree.config import Config

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", *sorted(DOCS.glob("*.md"))]
GENERATE = runpy.run_path(str(DOCS / "generate.py"))

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def text(page):
    return (DOCS / page).read_text(encoding="utf-8")


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)
    assert found
    return found


@posix_only
def test_the_script(box):
    (script,) = examples("configuration.md", "sh")
    env = {**os.environ, "PATH": BIN + os.pathsep + os.environ["PATH"]}
    subprocess.run(["sh", "-ec", script], cwd=box.root, env=env, check=True)
    assert "## Risks" in box.read(T) and box.api.snapshots()[0].outcome == "committed"


def test_the_python_examples(box, monkeypatch):
    monkeypatch.chdir(box.root)
    exec("\n".join(examples("configuration.md", "python")), {})
    assert box.api.snapshots()[0].outcome == "rolled-back"


def test_the_config_example_has_every_key_and_is_accepted(box):
    (example,) = examples("configuration.md", "toml")
    table, defaults = tomllib.loads(example), msgspec.to_builtins(Config())
    assert table.keys() == defaults.keys() and table["limits"] == defaults["limits"]
    assert table["retention"].keys() == defaults["retention"].keys()
    box.write(".spk-snap.toml", example)
    box.write("docs/adr/1.md", "One")
    assert box.api.status().protected["docs/adr"] == "track"


def test_each_code_of_doctor_is_explained():
    assert [code for code in _CAUSES if f"`{code}`" not in text("configuration.md")] == []


def test_the_reference_is_current():
    assert text("reference.md") == GENERATE["page"](), "run docs/generate.py"


@each_page
def test_the_commands_and_options_that_it_names_exist(page):
    options = {
        name: {flag for each in command.params for flag in each.opts}
        for name, command in GENERATE["commands"]()
    }
    for line in re.findall(r"(?m)(?:`|^\$ |^(?=spk-snap \w+ .*-))spk-snap ([^`|#\n]*)", text(page)):
        words = line.partition(" -- ")[0].removeprefix("--home ").split()
        if words[0] not in ("COMMAND", "conflict,"):  # A conflict file starts with the second.
            name = " ".join(["spk-snap", *words[: 2 if words[0] == "fleet" else 1]])
            assert {word for word in words if re.match(r"--?\w", word)} <= options[name], line


def test_the_files_that_design_names_exist():
    paths = re.findall(r"`(\w+/[\w./-]*)`", text("design.md"))
    missing = [
        path for path in paths if not any((top / path).exists() for top in (ROOT, ROOT / "src/spk_snap"))
    ]
    assert paths and missing == []


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", text(page), flags=re.MULTILINE | re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_readme_lists_every_page():
    links = re.findall(r"\]\(([^)#]*)", text("../README.md"))
    assert [page for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in links] == []
