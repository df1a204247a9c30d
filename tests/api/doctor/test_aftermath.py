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
    private = [".claude/login.json", ".claude/skills/mine/.env", ".specify/memory/draft.md"]
    for path in private:
        empty.write(path, "secret")
    kit.release("3.0.0", {PLAN: "Plan well.\n"})
    subprocess.run(empty.api.upgrade().commit_command, shell=True, cwd=empty.root, check=True)
    assert empty.git("status", "--porcelain", "-uall").splitlines() == [f"?? {path}" for path in private]


@posix_only
def test_the_commit_obeys_a_rule_that_ignores_the_commands(empty, kit):
    old = {f".claude/commands/speckit.{name}.md": f"{name}\n" for name in ("plan", "tasks", "specify", "x")}
    kit.install("2.0.0", old)
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        empty.git(*step)
    empty.write(".gitignore", "speckit-*\n")
    kit.release("3.0.0", {PLAN: "Plan well.\n", ".claude/skills/speckit-new/SKILL.md": "New.\n"})
    result = empty.api.upgrade()
    subprocess.run(result.commit_command, shell=True, cwd=empty.root, check=True)
    assert "skills" not in empty.git("ls-files") and result.findings == []
    assert "ignored-files" in [each.code for each in result.differences]


def test_a_function_that_the_upgrade_took_needs_the_user(empty, kit):
    common, script = ".specify/scripts/bash/common.sh", ".specify/scripts/bash/mine.sh"
    kit.install("2.0.0", {PLAN: "Plan.\n", common: "old_helper() {\n  :\n}\n"})
    empty.write(script, "source common.sh\nold_helper x\n")
    empty.write(".claude/commands/ours.md", f"Run {script}\n")
    kit.release("3.0.0", {PLAN: "Plan.\n", common: ": new\n"})
    assert f"These need you:\n  {script}:2: it calls old_helper" in empty.run("upgrade", "--yes").out
    assert [each.code for each in empty.api.doctor()] == ["missing-function"]


def test_a_summary_stays_short_however_much_there_is_to_tell(empty, kit):
    skills = {f".claude/skills/speckit-s{at}/SKILL.md": f"One {at}.\n\nTwo.\n\nThree.\n" for at in range(40)}
    scripts = {f".specify/scripts/bash/s{at}.sh": "echo one\necho two\n" for at in range(40)}
    kit.install("2.0.0", skills | scripts)
    for path in (*skills, *scripts):
        empty.append(path, "\necho mine\n")
    removal = f"[os.remove(path) for path in {list(scripts)!r}]"
    kit.release(
        "3.0.0", {path: text.replace("One", "First") for path, text in skills.items()}, after=py(removal)
    )
    lines = empty.run("upgrade", "--yes").out.splitlines()
    assert len(lines) <= 25 and sum("and 38 more" in line for line in lines) == 2
