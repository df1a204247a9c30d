"""Real formatters over a real project: they make no edit outside code, and hide none."""

import shutil
import subprocess
import sys

import pytest
from support.sandbox import T, posix_only

pytestmark = posix_only

PLAN, SCRIPT = ".claude/skills/speckit-plan/SKILL.md", ".specify/scripts/bash/setup-plan.sh"
#: prettier also formats the code in these, and a change of code is an edit.
WITH_YAML_FENCE = (
    ".claude/skills/speckit-git-commit/SKILL.md",
    ".specify/extensions/git/commands/speckit.git.commit.md",
)
NPX = ["npx", "--yes", "--ignore-scripts"]
#: Each one's command, the files that it takes, and one small edit to make after it.
FORMATTERS = {
    "prettier": (
        [*NPX, "prettier@3", "--write"],
        (".md", ".yml"),
        (PLAN, "ERROR on gate", "ERROR on _gate_"),
    ),
    "markdownlint": (
        [*NPX, "markdownlint-cli@0.45", "-q", "--fix"],
        (".md",),
        (T, "## Summary", "### Summary"),
    ),
    "mdformat": ([sys.executable, "-m", "mdformat"], (".md",), (PLAN, "## Key rules", "## Key rules?")),
    "shfmt": (["shfmt", "-w"], (".sh",), (SCRIPT, "set -e\n", "set +e\n")),
}


@pytest.mark.parametrize("name", FORMATTERS)
def test_it_causes_no_conflict_and_a_later_edit_is_kept(empty, speckits, on_path, offline, name):
    command, suffixes, (path, old, new) = FORMATTERS[name]
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    on_path("1.2.3", uv=False)
    start = speckits.install(empty, "0.9.4", "claude").picture()
    subprocess.run(
        [*command, *(each for each in start if each.endswith(suffixes))], cwd=empty.root, capture_output=True
    )
    assert sum(found != start[each] for each, found in empty.picture().items()) > 5
    empty.replace(path, old, new)
    edited = {path, *(WITH_YAML_FENCE if name == "prettier" else ())}
    assert {each.path for each in empty.api.edits() if each.state == "edited"} == edited
    notes = {note.path: note.action for note in empty.api.upgrade().notes if note.code != "nothing-new"}
    assert notes.items() <= dict.fromkeys(edited, "merged").items()
    assert new in empty.read(path)
