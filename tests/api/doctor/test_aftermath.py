"""What the summary says of an upgrade must be true of the project afterwards."""

import subprocess

import pytest
from support.commands import py
from support.sandbox import T, posix_only

PLAN = ".claude/skills/speckit-plan/SKILL.md"
FEATURE = ".specify/feature.json"
CONTEXT = ".specify/scripts/bash/update-agent-context.sh"


def test_the_branch_selected_the_feature_only_where_no_file_did(empty, speckits, on_path, offline):
    on_path("1.2.3", uv=False)
    speckits.install(empty, "0.9.4")
    assert "None is selected yet" in empty.run("upgrade", "--yes").out
    empty.api.undo()
    empty.write(FEATURE, '{"feature_directory": "specs/001-search"}')
    assert "selects the feature" not in empty.run("upgrade", "--yes").out


@pytest.mark.parametrize("is_called", [True, False])
def test_an_edit_in_a_retired_script_has_effect_while_it_is_called(empty, kit, is_called):
    plan = {PLAN: "Plan.\n", T: "# Plan\n"}
    kit.install("2.0.0", plan | {CONTEXT: "#!/bin/sh\necho one\necho two\n"})
    empty.append(CONTEXT, "echo mine\n")
    empty.write(".claude/commands/ours.md", f"Run {CONTEXT}\n" if is_called else "Ours.\n")
    kit.release("3.0.0", plan, after=py(f"os.remove({CONTEXT!r})"))
    said = empty.run("upgrade", "--yes").out
    assert (".claude/commands/ours.md uses it" in said, "no effect" in said) == (is_called, not is_called)


@posix_only
def test_the_commit_leaves_out_what_else_is_in_an_agents_folder(empty, kit):
    kit.install("2.0.0", {PLAN: "Plan.\n"})
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        empty.git(*step)
    empty.write(".claude/login.json", "{}")
    kit.release("3.0.0", {PLAN: "Plan well.\n"})
    subprocess.run(empty.api.upgrade().commit_command, shell=True, cwd=empty.root, check=True)
    assert empty.git("status", "--porcelain").strip() == "?? .claude/login.json"
