"""Each check on a real project: what it must find, and what only looks like that."""

import shutil

import pytest
from support.sandbox import M, T, posix_only

from spk_snap import NotFoundError, RefusedError

PLAN = ".claude/skills/speckit-plan/SKILL.md"
SCRIPTS = ".specify/scripts/bash"
CREATE = f"{SCRIPTS}/create-new-feature.sh"


@pytest.fixture
def project(empty, speckits):
    return speckits.install(empty, "1.2.3")


@pytest.fixture
def hooked(empty, speckits):
    """It has the git and agent-context extensions. Gemini's commands have dots, and Claude's hyphens."""
    return speckits.install(empty, "0.9.4", "claude", "gemini")


def found(box, *paths):
    return [(each.code, each.path, each.line) for each in box.api.doctor(paths)]


def lines_found(box, path, lines):
    """The code of each line that has a finding, once they are all in that file."""
    box.write(path, "\n\n".join(lines) + "\n")
    return {lines[each.line // 2]: each.code for each in box.api.doctor(path)}


def commit(box):
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        box.git(*step)


def test_a_fresh_project_has_no_finding_and_is_only_read(hooked):
    before = hooked.picture()
    assert hooked.json("doctor") == {"findings": []}
    assert hooked.picture() == before and not hooked.store.exists()


def test_names_of_what_is_not_there(project):
    wanted = {
        "Run /speckit.plan.": "renamed-command",
        "Use the `/speckit.*` commands": "renamed-command",
        "次に/speckit.tasksを実行": "renamed-command",
        "/specify, then /plan": "renamed-command",
        "Then /speckit.deploy": "missing-command",
        "Read .claude/commands/speckit.plan.md": "moved-file",
        "Run ./.specify/scripts/setup-plan.sh": "moved-file",
        f'Run "$ROOT/{SCRIPTS}/update-agent-context.sh" claude': "missing-file",
        "Start from .specify/templates/agent-file-template.md": "missing-file",
        f'Run `{CREATE} --json --short-name "x" --no-branch`': "missing-option",
        "Run setup-plan.sh --quiet": "missing-option",
    }
    harmless = [
        "Run /speckit-plan, or /speckit-<name>, or /speckit.xxx",
        "/speckit.clarify is now /speckit-clarify",
        "See https://example.com/speckit.plan and commands/speckit.plan.md",
        "The hook's id is speckit.plan",
        "GET /tasks lists them, and /plan is the agent's own",
        f"Run {SCRIPTS}/old.sh if it exists",
        f"<!-- checked: {SCRIPTS}/old.sh -->",
        f"Another project has apps/web/{SCRIPTS}/old.sh",
        f"Run {SCRIPTS}/setup-plan.sh --json, or .specify/scripts/powershell/setup-plan.ps1 -Json",
        f'Run {CREATE} --json "Add a --verbose flag" | jq --raw-output',
    ]
    assert lines_found(project, "CLAUDE.md", [*wanted, *harmless]) == wanted


def test_a_name_counts_for_the_agents_that_read_the_file(hooked):
    for path in ("CLAUDE.md", "GEMINI.md", "AGENTS.md", "specs/001/plan.md", ".claude/plans/old.md"):
        hooked.write(path, "Run /speckit.plan\nRun /speckit-tasks\n")
    assert found(hooked) == [("renamed-command", "CLAUDE.md", 1), ("renamed-command", "GEMINI.md", 2)]


def test_a_deleted_script_and_the_command_of_a_hook_are_missed(hooked):
    (hooked / SCRIPTS / "setup-plan.sh").unlink()
    shutil.rmtree(hooked / ".claude/skills/speckit-git-initialize")
    assert {(code, path) for code, path, _ in found(hooked)} == {
        ("missing-file", PLAN),
        ("missing-file", ".gemini/commands/speckit.plan.toml"),
        ("missing-command", ".specify/extensions.yml"),
    }


def test_an_edit_is_dead_only_if_nothing_uses_it(project):
    for path in (CREATE, f"{SCRIPTS}/common.sh", T):
        project.append(path, "\n# Mine\nMINE=1\n")
    project.write(".claude/settings.json", f'{{"permissions": {{"allow": [\n"Bash({CREATE})"\n]}}}}')
    assert found(project) == [("dead-edit", CREATE, None)]
    project.write(".claude/commands/new.md", f"Run {CREATE}\n")
    assert found(project) == []
    (project / ".claude/commands/new.md").unlink()
    project.write("tools/new.sh", f"{CREATE} x\n")
    project.git("init")
    assert found(project) == []
    project.write(".specify/templates/overrides/plan-template.md", "# Ours\n")
    assert found(project) == [("dead-edit", T, None)]


def test_a_rule_against_branching_beside_a_hook_that_branches(hooked):
    rules = [
        "Never create a feature branch.",
        "- **NO FEATURE BRANCHES** - we use main",
        "Ask before branching",
    ]
    harmless = [
        "No feature branch may merge without tests.",
        "Agents MUST NOT create branches that break this workflow.",
        "Do not create new branches unless the user asks, or Spec Kit needs one.",
    ]
    assert lines_found(hooked, M, rules + harmless) == dict.fromkeys(rules, "contradiction")
    hooked.replace(
        ".specify/extensions.yml", "git.feature\n    enabled: true", "git.feature\n    enabled: false"
    )
    assert found(hooked) == []


def test_an_agent_does_not_lack_the_wrapping_of_another(hooked):
    hooked.replace(PLAN, "(`optional: true`)", "(\n    `optional: true`)")
    assert found(hooked) == []
    hooked.append(PLAN, "\nName the rollback.\n")
    assert found(hooked) == [("out-of-step", ".gemini/commands/speckit.plan.toml", None)]


def test_an_agent_is_not_out_of_step_while_carry_must_wait_for_a_conflict(hooked, on_path, offline):
    on_path("1.2.3", uv=False)
    hooked.replace(PLAN, "skip hook checking silently and continue normally", "stop and call the team")
    assert [code for code, _, _ in found(hooked)] == ["out-of-step"]
    hooked.run("upgrade", "--yes", code=3)
    assert found(hooked) == []
    hooked.api.resolve(PLAN, "ours")
    assert [code for code, _, _ in found(hooked)] == ["out-of-step"]


def test_a_context_file_that_nothing_updates(hooked):
    hooked.write(
        "GEMINI.md", "# Ours\n" + hooked.read("CLAUDE.md").replace("plan", "plan at specs/001/plan.md")
    )
    assert found(hooked) == [("context-not-updated", "GEMINI.md", 2)]


def test_a_prompt_hook_that_is_off_and_memory_that_lost_its_text(empty, speckits):
    speckits.install(empty, "1.2.3").api.init(hooks=True)
    empty.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    empty.write(M, "".join(f"Rule {number} of ours says a thing of its own.\n" for number in range(200)))
    empty.api.checkpoint()
    empty.write(M, "# Nothing\n")
    assert [code for code, _, _ in found(empty)] == ["lost-text", "hook-off"]


def test_commands_that_an_upgrades_commit_dropped_from_git(project):
    project.write(".gitignore", ".claude/skills/\n")
    commit(project)
    assert found(project) == []
    project.write(".claude/commands/speckit.plan.md", "Plan.\n")
    project.git("add", "-A")
    project.git("commit", "-m", "The earlier layout")
    (project / ".claude/commands/speckit.plan.md").unlink()
    project.append(".specify/integrations/claude.manifest.json", "\n")
    project.git("commit", "-am", "Upgrade")
    assert found(project) == [("ignored-by-git", ".claude/skills", None)]


def test_files_that_were_taken_out_of_git_on_purpose_are_not_missed(project):
    commit(project)
    project.write(".gitignore", ".claude/\n.specify/integrations/\n")
    project.git("rm", "-r", "--cached", ".claude", ".specify/integrations")
    project.git("commit", "-m", "Keep these out")
    assert found(project) == []


@posix_only
def test_a_fix_changes_only_the_names_and_undo_is_exact(project):
    project.write(
        "CLAUDE.md", b"\xef\xbb\xbfRun /speckit.plan, /speckit.tasks\r\n\xe9 and /speckit.nothing", 0o600
    )
    project.write("web/AGENTS.md", "Run /speckit.plan\n")
    project.write("CHANGELOG.md", "Added /speckit.plan\n")
    commit(project)
    project.write("docs/how.md", "Run /speckit.plan\n")
    before = project.picture()
    assert "CLAUDE.md:1: /speckit.plan is now /speckit-plan" in project.run("doctor", "--fix", code=2).out
    assert len(project.json("doctor", "--fix", "--dry-run", code=3)["findings"]) == 3
    assert project.picture() == before and not project.store.exists()
    assert "no command /speckit.nothing" in project.run("doctor", "--fix", "--yes", code=3).out
    mended = b"\xef\xbb\xbfRun /speckit-plan, /speckit-tasks\r\n\xe9 and /speckit.nothing"
    changed = {path: now for path, now in project.picture().items() if now != before[path]}
    assert changed == {
        "CLAUDE.md": (0o100600, mended),
        "web/AGENTS.md": (before[M][0], b"Run /speckit-plan\n"),
    }
    assert (project.store / "format").read_text() == "1 fixes\n"  # An earlier release would see damage.
    project.api.undo()
    assert project.picture() == before
    assert [change.path for change in project.api.fix("docs").changes] == ["docs/how.md"]


def test_a_fix_holds_only_for_the_plan_that_was_shown(project):
    project.write("CLAUDE.md", "Run /speckit.plan\n")
    plan = project.api.fix(dry_run=True)
    project.append("CLAUDE.md", "Run /speckit.tasks\n")
    with pytest.raises(RefusedError, match="changed after the plan"):
        project.api.fix(expect=plan)
    with pytest.raises(NotFoundError, match="nothing at typo"):
        project.api.doctor("typo")


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_fix_lasts_when_a_conflict_is_decided(empty, kit, side):
    kit.install("2.0.0", {T: "# Plan\n\nOld rule.\n", ".claude/commands/speckit.plan.md": "Plan.\n"})
    empty.write(T, "# Plan\n\nMy rule: run /speckit.plan first.\n")
    (empty / ".claude/commands/speckit.plan.md").unlink()
    assert kit.wrap("3.0.0", {T: "# Plan\n\nNothing alike.\n", PLAN: "Plan.\n"})[T] == "conflict"
    empty.api.fix()
    empty.api.resolve(T, side)
    assert empty.read(T).endswith("/speckit-plan first.\n" if side == "ours" else "Nothing alike.\n")


def test_a_pattern_stays_while_commands_of_the_users_own_match_it(project):
    project.write("CLAUDE.md", "Use the /speckit.* commands.\n")
    assert found(project) == [("renamed-command", "CLAUDE.md", 1)]
    project.write(".claude/commands/speckit.ours.md", "Ours.\n")
    assert found(project) == []
