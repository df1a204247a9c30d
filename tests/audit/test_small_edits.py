"""Small edits that once went without a word, in projects of real Spec Kit."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from support.sandbox import posix_only
from support.speckit import init

PLAN, IMPLEMENT, FEATURE = (
    f".claude/skills/speckit-{role}/SKILL.md" for role in ("plan", "implement", "git-feature")
)
WORKFLOW, SETUP = ".specify/workflows/speckit/workflow.yml", ".specify/scripts/bash/setup-plan.sh"
GATE = re.compile(r"  - id: review-plan\n(    .*\n)+")


@pytest.fixture
def old(empty, speckits, on_path, offline):
    on_path("1.2.3", uv=False)
    return speckits.install(empty, "0.9.4", "claude")


def comment_out_the_gate(box):
    box.write(WORKFLOW, GATE.sub(lambda gate: re.sub(r"(?m)^  ", "  # ", gate[0]), box.read(WORKFLOW)))


def test_they_stay_through_an_upgrade_of_a_project_without_manifests(old):
    shutil.rmtree(old / ".specify/integrations")
    comment_out_the_gate(old)
    old.replace(IMPLEMENT, "git rev-parse --git-dir", "# git rev-parse --git-dir")
    old.replace(IMPLEMENT, "`*.log`, `.env*`", "`*.log`, `.env`")
    source = ".specify/extensions/git/commands/speckit.git.feature.md"
    for path in (source, FEATURE):
        head, _, body = old.read(path).partition("\n---\n")
        old.write(path, f"{head}\n---\n" + re.sub(r"[A-Za-z]{3,}", "字", body))
    old.replace(FEATURE, "compatibility: Requires", "compatibility: 需要")
    assert {each.path for each in old.api.edits() if each.state == "edited"} == {
        WORKFLOW,
        IMPLEMENT,
        source,
        FEATURE,
    }
    done = old.api.upgrade(extensions=True)
    assert "  # - id: review-plan" in old.read(WORKFLOW) and "需要" in old.read(FEATURE)
    assert "# git rev-parse --git-dir" in old.read(IMPLEMENT) and "`*.log`, `.env`\n" in old.read(IMPLEMENT)
    assert {WORKFLOW, IMPLEMENT} <= {note.path for note in done.notes}


def test_they_are_carried_back_after_a_bare_upgrade(old, speckits):
    comment_out_the_gate(old)
    old.replace(PLAN, "## Key rules", "### Key rules")
    old.replace(PLAN, "ERROR on gate", "ERROR on **gate**")
    old.replace(SETUP, "set -e\n", "set -e\n            exit 1\n")
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Edit"]):
        old.git(*step)
    shutil.rmtree(old / ".specify/workflows")
    speckits.specify("1.2.3", old.root, *init()[1:])
    assert {note.path for note in old.api.carry("git:HEAD").notes} == {WORKFLOW, PLAN, SETUP}
    assert "### Key rules" in old.read(PLAN) and "**gate**" in old.read(PLAN)
    assert "set -e\n            exit 1\n" in old.read(SETUP) and "  # - id: review-plan" in old.read(WORKFLOW)


def test_uninstall_keeps_a_file_of_ours_in_which_a_line_is_commented_out(old):
    old.api.init(agents=True)
    path = ".specify/extensions/snap/extension.yml"
    old.replace(path, "\nhooks:", "\n# hooks:")
    old.api.uninstall()
    assert "# hooks:" in old.read(path)


@posix_only
@pytest.mark.parametrize(
    ("agent", "route", "other"),
    [
        ("claude", "upgrade", ""),
        ("claude", "carry to another project", "gemini"),
        ("copilot", "carry from git", ""),
    ],
)
def test_random_edits(empty, speckits, on_path, offline, tmp_path, monkeypatch, agent, route, other):
    """A quick part of `benchmarks/edits`."""
    on_path("1.2.3", uv=False)
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "benchmarks/edits"), *sys.path])
    from course import Course

    start = speckits.install(empty, "0.9.4", agent)
    elsewhere = speckits.install(type(empty)(tmp_path / "other"), "1.2.3", other).root if other else None
    verdicts = Course(start.root, agent, route, other, elsewhere, empty.out).trial(1)
    assert len(verdicts) > 25
    assert [each for each in verdicts if each.fate == "silent" or each.is_called_untouched] == []


def test_a_sign_spelled_in_ascii_is_merged_into_a_line_that_upstream_rewords(old):
    old.replace(PLAN, "`speckit.git.commit` \u2192", "`speckit.git.commit` ->")
    assert [each.path for each in old.api.edits() if each.state == "edited"] == [PLAN]
    assert {note.path: note.action for note in old.api.upgrade().notes} == {PLAN: "merged"}
    assert re.search("constructing command invocations.*`speckit.git.commit` ->", old.read(PLAN))


def test_a_common_line_above_the_text_of_an_extensions_command_is_an_edit(old):
    for line in ("  ```\n---\n", "---\n\n## User Input\n"):
        shipped = old.read(FEATURE)
        old.write(FEATURE, shipped.replace("\n---\n", f"\n{line}", 1))
        assert [each.path for each in old.api.edits() if each.state == "edited"] == [FEATURE]
        old.write(FEATURE, shipped)


def test_a_hunk_in_a_real_script_is_about_as_small_as_gits(empty, speckits, on_path, offline):
    create = ".specify/scripts/bash/create-new-feature.sh"
    speckits.install(empty, "0.12.18", "claude")
    empty.write(create, empty.read(create).replace("%03d", "%04d"))
    on_path("0.16.5", uv=False)
    empty.api.upgrade()
    (conflict,) = empty.api.conflicts()
    assert max(hunk.ours.count("\n") for hunk in conflict.hunks) <= 7


@pytest.mark.parametrize("comment", ["", "#"])
def test_a_hook_that_was_taken_out_stays_out(old, comment):
    hooks = ".specify/extensions.yml"
    hook = re.search(r"(?m)^  before_specify:\n(  [- ] .*\n)+", old.read(hooks))[0]
    old.replace(hooks, hook, comment and re.sub(r"(?m)^(?=.)", comment, hook))
    assert [each.path for each in old.api.edits() if each.state == "edited"] == [hooks]
    old.api.upgrade(extensions=True)
    assert not re.search(r"(?m)^  before_specify:", old.read(hooks))


def test_deleted_files_that_no_manifest_lists_are_named_when_they_come_back(old):
    gone = {FEATURE, ".specify/extensions/git/scripts/bash/auto-commit.sh", IMPLEMENT}
    shutil.rmtree(old / ".specify/integrations")
    for path in gone:
        (old / path).unlink()
    notes = old.api.upgrade(extensions=True).notes
    assert {note.path: note.action for note in notes} == dict.fromkeys(gone, "returned")


def test_rewrites_whose_release_nothing_tells_are_not_taken_for_current(empty, on_path, offline):
    on_path("1.2.3", uv=False)
    template = ".specify/templates/tasks-template.md"
    for path in (template, *(f".claude/commands/speckit.{role}.md" for role in ("plan", "tasks", "clarify"))):
        empty.write(path, "".join(f"Our own line {number}.\n" for number in range(20)))
    assert {each.release for each in empty.api.edits()} == {None}
    empty.api.upgrade()
    assert template in [each.path for each in empty.api.upstream()]
    empty.api.resolve(template, "ours")
    reviewed = empty.picture()
    empty.api.upgrade()
    assert empty.picture() == reviewed


def test_a_deleted_script_that_was_the_only_one_of_its_sort_is_named_when_it_comes_back(old):
    script = ".specify/extensions/agent-context/scripts/powershell/update-agent-context.ps1"
    (old / script).unlink()
    notes = old.api.upgrade(extensions=True).notes
    assert {note.path: note.action for note in notes} == {script: "returned"}
