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
        "For example, `speckit.a.b` becomes /speckit-a-b",
        "  ps: .specify/scripts/powershell/gone.ps1 -Json",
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


def test_addresses_and_routes_are_no_commands(project):
    text = (
        "See https://docs.example.com/#/speckit.plan, or [it](/speckit.plan).\n\n"
        '<a href="/speckit.plan">It</a>\n\n[it]: /speckit.plan\n\n'
        "GET /specify\nPOST /tasks\n\n| `GET` | `/specify` |\n\nThe routes are /specify and /tasks.\n"
    )
    project.write("README.md", text)
    assert found(project) == [] and not project.api.fix().applied


def test_a_path_in_sample_output_is_not_missed(project):
    gone = f"{SCRIPTS}/gone.sh"
    blocks = [f"```\nWarning: {gone} is unused\n```", f"```text\n{gone}: not listed\n```"]
    blocks += [f"```\n{gone} --json\n```", f"```bash\ncd x && {gone}\n```"]
    project.write("CLAUDE.md", "\n".join(blocks))
    assert [line for _, _, line in found(project)] == [8, 11]


def test_the_hint_for_a_missing_script_names_the_cores(hooked):
    hooked.write("CLAUDE.md", "Run .specify/extensions/notes/scripts/bash/create-new-feature.sh\n")
    (finding,) = hooked.api.doctor()
    assert finding.hint.startswith(f"There is {CREATE},")


def test_skills_in_folders_with_dots_are_the_agents_commands(project, on_path, offline):
    for folder in project.root.glob(".claude/skills/speckit-*"):
        text = (folder / "SKILL.md").read_bytes()
        (folder / "SKILL.md").write_bytes(text.replace(b"speckit-", b"speckit."))
        folder.rename(folder.with_name(folder.name.replace("-", ".")))
    shutil.rmtree(project / ".specify/integrations")
    for name in ("integration.json", "init-options.json"):
        (project / ".specify" / name).unlink()
    project.append(".claude/skills/speckit.plan/SKILL.md", "\nName the rollback.\n")
    project.write("CLAUDE.md", "Run /speckit.plan\n")
    assert found(project, "CLAUDE.md") == []
    on_path("1.2.3", uv=False)
    assert project.api.upgrade().agents == ["claude"]
    assert "Name the rollback." in project.read(PLAN)


def test_a_function_that_is_gone(project):
    script = f"{SCRIPTS}/setup-plan.sh"
    project.append(script, "\npg_dump_all x\nif type has_git; then has_git; fi\n")
    assert found(project) == []
    project.append(script, 'check_feature_branch "$CURRENT_BRANCH" || exit 1\n')
    assert found(project) == [("missing-function", script, project.read(script).count("\n"))]
    project.append(f"{SCRIPTS}/common.sh", "\ncheck_feature_branch() {\n  :\n}\n")
    assert found(project) == []


def test_one_cause_is_one_line_and_a_path_lists_each_place(project):
    project.write("CLAUDE.md", "Run /speckit.plan\n" * 20 + f"Run {SCRIPTS}/gone.sh\n")
    gravest, names, total = project.run("doctor", code=3).out.splitlines()
    assert "gone.sh" in gravest and names.startswith("20 lines") and names.endswith("doctor --fix")
    assert total == "21 findings. To see each place: spk-snap doctor ."
    assert project.run("doctor", ".", code=3).out.count("CLAUDE.md:") == 21


def test_a_very_long_line_is_read_to_its_end(project):
    pieces = ["a", "$a", "./a/", "A_B ", "/specify ", "/speckit.plan ", "setup-plan.sh --json ", "<a "]
    lines = [piece * (100_000 // len(piece)) + " /speckit.tasks" for piece in pieces]
    assert list(lines_found(project, "CLAUDE.md", lines).values()) == ["renamed-command"] * len(pieces)


def test_an_agent_does_not_lack_the_wrapping_of_another(hooked):
    hooked.replace(PLAN, "(`optional: true`)", "(\n    `optional: true`)")
    hooked.append(".claude/skills/speckit-git-commit/SKILL.md", "\nA line of another release.\n")
    assert found(hooked) == []
    hooked.append(PLAN, "\nName the rollback.\n")
    assert found(hooked) == [("out-of-step", ".gemini/commands/speckit.plan.toml", None)]


def test_an_agent_is_not_out_of_step_while_carry_must_wait_for_a_conflict(hooked, on_path, offline):
    on_path("1.2.3", uv=False)
    hooked.replace(PLAN, "skip hook checking silently and continue normally", "stop and call the team")
    assert [code for code, _, _ in found(hooked)] == ["out-of-step"]
    hooked.run("upgrade", "--yes", code=3)
    assert found(hooked) == [("conflict", PLAN, None)] and hooked.api.status().findings == hooked.api.doctor()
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
    assert empty.api.status().findings == empty.api.doctor()
    assert "disableAllHooks" in empty.run("status").out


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
    assert found(project) == [("ignored-by-git", PLAN, None)]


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
    assert len(project.json("doctor", "--fix", "--dry-run", code=3)["findings"]) == 2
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
