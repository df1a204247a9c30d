"""Releases after our fingerprints: copies of real Spec Kit 1.2.3 with a higher version and some changes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.sandbox import Sandbox, T, posix_only

from spk_snap.kits.kit import is_bookkeeping

pytestmark = posix_only

BASH = ".specify/scripts/bash"
PLANS = [".claude/skills/speckit-plan/SKILL.md", ".gemini/commands/speckit.plan.toml"]
GIT_README = "extensions/git/README.md"
RULE = "Every plan names its rollback."


@pytest.fixture
def publish(speckits, on_path, offline, tmp_path, monkeypatch):
    """Puts a new copy at hand, and gives its `core_pack`, in which to make the changes."""
    on_path("1.2.3", uv=False)
    (site,) = speckits.bin("1.2.3").parent.glob("tools/*/lib/*/site-packages")
    python = site.parents[2] / "bin/python"
    folder = Sandbox(tmp_path / "next")
    shutil.copytree(site / "specify_cli", folder / "specify_cli")
    main = f"import sys; sys.path.insert(0, {str(folder.root)!r}); import specify_cli; specify_cli.main()"
    folder.write("bin/specify", f"#!{python}\n{main}\n", 0o755)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def as_version(version):
        folder.write(
            "specify_cli.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: specify-cli\nVersion: {version}\n",
        )
        return Sandbox(folder / "specify_cli/core_pack")

    return as_version


def reword(core, old, new):
    for place in (*core.root.glob("commands/*.md"), *core.root.glob("templates/*.md"), core / GIT_README):
        place.write_text(place.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def outcome(box):
    notes = {note.path: note.action for note in box.api.upgrade(extensions=True).notes}
    return notes, {path: found for path, found in box.picture().items() if not is_bookkeeping(path)}


def test_a_shallow_clone_upgrades_as_the_first_checkout_does(empty, speckits, publish):
    first = speckits.install(empty, "1.2.3", "claude", "gemini")
    speckits.specify("1.2.3", first.root, "extension", "add", "git")
    for path in PLANS:
        first.replace(path, "## Outline\n", f"## Outline\n\n{RULE}\n")
    reword(publish("1.3.0"), "feature", "capability")
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        first.git(*step)
    subprocess.run(first.api.upgrade(extensions=True).commit_command, shell=True, cwd=first.root, check=True)
    for path in (T, f".specify/{GIT_README}"):
        first.append(path, RULE + "\n")
    first.git("commit", "-am", "Edit")
    first.git("clone", "--depth", "1", first.root.as_uri(), "../out/clone")
    reword(publish("1.4.0"), "capability", "slice")
    notes, files = outcome(first)
    assert notes == dict.fromkeys([*PLANS, T, f".specify/{GIT_README}"], "merged")
    assert outcome(Sandbox(first.out / "clone")) == (notes, files)


def test_edits_follow_renames_and_a_retired_command_is_named_with_its_successor(empty, speckits, publish):
    box, core = speckits.install(empty, "1.2.3"), publish("1.3.0")
    box.replace(f"{BASH}/setup-plan.sh", "set -e\n", "set -eo pipefail\n")
    box.append(".specify/templates/checklist-template.md", RULE + "\n")
    for folder, old, new in (
        ("scripts/bash", "setup-plan.sh", "prepare-plan.sh"),
        ("templates", "checklist-template.md", "review-template.md"),
    ):
        (core / folder / old).rename(core / folder / new)
        reword(core, Path(old).stem, Path(new).stem)
    (core / "commands/taskstoissues.md").unlink()
    result = box.api.upgrade()
    assert result.outcome == "committed", result.reason
    script, template = f"{BASH}/prepare-plan.sh", ".specify/templates/review-template.md"
    assert {note.path: note.code for note in result.notes} == {script: "moved", template: "moved"}
    assert "pipefail" in box.read(script) and RULE in box.read(template) and os.access(box / script, os.X_OK)
    assert "pipefail" not in box.read(f"{BASH}/setup-plan.sh"), "it stays, since the manifest still lists it"
    assert any("taskstoissues" in each and "specify extension add github" in each for each in result.warnings)


def test_a_renamed_script_keeps_its_edit_while_a_file_outside_the_kit_calls_it(empty, speckits, publish):
    box, core = speckits.install(empty, "1.2.3"), publish("1.3.0")
    box.replace(f"{BASH}/setup-plan.sh", "set -e\n", "set -eo pipefail\n")
    box.write("Makefile", f"plan:\n\t{BASH}/setup-plan.sh\n")
    box.git("init")
    (core / "scripts/bash/setup-plan.sh").rename(core / "scripts/bash/prepare-plan.sh")
    reword(core, "setup-plan", "prepare-plan")
    box.api.upgrade()
    assert all("pipefail" in box.read(f"{BASH}/{name}-plan.sh") for name in ("setup", "prepare"))
