"""Edits of every kind outlive a real upgrade: a move, a deletion, a mode, a translation, a decision."""

import json
import shutil
import subprocess

import pytest
from support import twelve
from support.sandbox import Sandbox, T, needs_bash, posix_only
from support.twelve import GEMINI_PLAN, PLAN_SKILL, SETUP_PLAN

PREREQUISITES = ".specify/scripts/bash/check-prerequisites.sh"
SETTINGS = ".vscode/settings.json"


@pytest.fixture(autouse=True)
def at_hand(on_path, offline):
    on_path("1.2.3", uv=False)


@needs_bash
def test_a_moved_call_of_a_function_that_went_is_the_conflict_and_the_live_script_runs(empty, speckits):
    box = speckits.install(empty, "0.9.4")
    call, below = 'check_feature_branch "$CURRENT_BRANCH" "$HAS_GIT" || exit 1\n', "# Check for tasks.md if"
    box.replace(PREREQUISITES, call, "")
    box.replace(PREREQUISITES, below, f"{call}\n{below}")
    box.write("specs/001-search/plan.md", "# Plan\n")
    box.run("upgrade", "--yes", code=3)
    (conflict,) = box.api.conflicts()
    assert conflict.path == PREREQUISITES
    assert conflict.hunks and all(call in hunk.ours + hunk.base for hunk in conflict.hunks)
    box.write(".specify/feature.json", '{"feature_directory": "specs/001-search"}')
    done = subprocess.run(["bash", PREREQUISITES, "--json"], cwd=box.root, capture_output=True, check=True)
    assert json.loads(done.stdout)["FEATURE_DIR"].endswith("001-search")


def test_a_deleted_setting_stays_out_of_every_upgrade(empty, speckits):
    box = speckits.install(empty, "0.9.4", "copilot")
    settings = json.loads(box.read(SETTINGS))
    del settings["chat.tools.terminal.autoApprove"]
    box.write(SETTINGS, json.dumps(settings, indent=4) + "\n")
    for _ in range(2):
        box.run("upgrade", "--yes")
        assert json.loads(box.read(SETTINGS)) == settings


@posix_only
def test_a_cleared_execute_bit_stays_and_deleted_files_are_named(empty, speckits):
    box = speckits.install(empty, "0.9.4", "copilot")
    deleted = [
        ".github/agents/speckit.git.commit.agent.md",
        ".specify/workflows/speckit/workflow.yml",
        SETTINGS,
    ]
    for path in deleted:
        (box / path).unlink()
    (box / SETUP_PLAN).chmod(0o644)
    notes = {note.path: note for note in box.api.upgrade(extensions=True).report.notes}
    assert {path: note.action for path, note in notes.items()} == {
        **dict.fromkeys(deleted, "returned"),
        SETUP_PLAN: "merged",
    }
    assert (box / SETUP_PLAN).stat().st_mode & 0o777 == 0o644 and "644" in notes[SETUP_PLAN].detail


@posix_only
def test_scripts_that_all_lost_their_execute_bit_get_it_back_and_are_named(empty, speckits):
    box = speckits.install(empty, "0.9.4")
    for script in (box / SETUP_PLAN).parent.iterdir():
        script.chmod(0o644)
    assert "made these files executable" in box.run("upgrade", "--yes").text
    assert (box / SETUP_PLAN).stat().st_mode & 0o111


def test_a_translation_of_an_earlier_layout_does_not_replace_the_skill_beside_it(empty, speckits):
    box = speckits.install(empty, "0.9.4")
    stock = twelve.copy_of(box, "stock")
    stock.run("upgrade", "--yes")
    command = ".claude/commands/speckit.plan.md"
    mine = "---\ndescription: 计划\n---\n\n" + "".join(
        f"第{number}步: 写下计划。\n\n" for number in range(40)
    )
    box.write(command, mine)
    summary = box.run("upgrade", "--yes").text
    assert box.read(PLAN_SKILL) == stock.read(PLAN_SKILL) and box.read(command) == mine
    assert command in summary


def test_a_conflict_that_another_project_has_decided_is_decided_here_by_a_carry(empty, speckits):
    box = speckits.install(empty, "0.9.4")
    step = next(line for line in box.read(PLAN_SKILL).splitlines() if line.startswith("1. **Setup**"))
    box.replace(PLAN_SKILL, step, "1. **Setup**: Ask the lead.")
    box.run("upgrade", "--yes", code=3)
    by_hand = box.read(PLAN_SKILL).replace("Ask the lead.", "Run the script, and tell the team.").encode()
    for number, decision in enumerate([{"side": "ours"}, {"side": "theirs"}, {"content": by_hand}]):
        source, here = twelve.copy_of(box, f"source-{number}"), twelve.copy_of(box, f"here-{number}")
        source.api.resolve(PLAN_SKILL, **decision)
        untouched = source.picture()
        assert [note.code for note in here.api.carry(f"dir:{source.root}").notes] == ["decided"]
        assert here.read(PLAN_SKILL) == source.read(PLAN_SKILL) and here.api.conflicts() == []
        assert source.picture() == untouched
    # Without its snapshots, the source's text could be an edit of its own, made in ignorance of ours.
    shutil.rmtree(source.store)
    assert list(box.api.carry(f"dir:{source.root}").skipped) == [PLAN_SKILL]
    shutil.rmtree(box.out / "source-0" / source.store.relative_to(source.root))
    assert [note.code for note in box.api.carry("dir:../out/source-0").notes] == ["decided"]


@posix_only
def test_a_carry_names_the_deletions_and_modes_that_it_does_not_take(empty, speckits):
    source = speckits.install(Sandbox.create(empty.out), "0.9.4")
    box = speckits.install(empty, "1.2.3", "gemini")
    assert box.api.carry(f"dir:{source.root}").skipped == {}
    for path in (PLAN_SKILL, T):
        (source / path).unlink()
    (source / SETUP_PLAN).chmod(0o644)
    assert box.api.carry(f"dir:{source.root}").skipped.keys() == {GEMINI_PLAN, T, SETUP_PLAN}
    # In a clone, git may have dropped an agent's whole folder, and every execute bit.
    shutil.rmtree(source / ".claude")
    for script in (source / SETUP_PLAN).parent.iterdir():
        script.chmod(0o644)
    assert box.api.carry(f"dir:{source.root}").skipped.keys() == {T}


@posix_only
def test_a_switch_of_agent_keeps_a_private_mode_and_names_a_deleted_command(empty, speckits):
    box = speckits.install(empty, "1.2.3")
    box.append(PLAN_SKILL, "\nName the rollback.\n")
    for role in ("plan", "tasks"):
        (box / PLAN_SKILL.replace("plan", role)).chmod(0o600)
    (box / PLAN_SKILL.replace("plan", "clarify")).unlink()
    notes = box.api.run(["specify", "integration", "switch", "gemini"]).report.notes
    returned = GEMINI_PLAN.replace("plan", "clarify")
    assert {note.path: note.action for note in notes} == {GEMINI_PLAN: "merged", returned: "returned"}
    for role in ("plan", "tasks"):
        assert (box / GEMINI_PLAN.replace("plan", role)).stat().st_mode & 0o777 == 0o600
