"""After an upgrade the project works, git has it, and its owner has been told what is different."""

import json
import shutil
import subprocess

import pytest
import yaml
from support.sandbox import Sandbox, T, needs_bash, posix_only
from support.speckit import init
from support.standin import text
from support.twelve import PLAN_SKILL

from spk_snap import RefusedError
from spk_snap.kits.speckit.bookkeeping import Bookkeeping
from spk_snap.kits.speckit.upgrade_steps import Health, script_type

RULE = "\nEvery plan names its rollback.\n"
OLD_PLAN = ".claude/commands/speckit.plan.md"
SCRIPTS = ".specify/scripts/bash"
CREATE = f"{SCRIPTS}/create-new-feature.sh"
OPTIONS = ".specify/init-options.json"


def commit(box, *paths):
    for step in (["init"], ["add", "-f", *(paths or ["."])], ["commit", "-m", "Start"]):
        box.git(*step)


def run_printed_commit(said, folder):
    command = said.splitlines()[-1].removeprefix("Commit: ")
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


def set_options(box, **options):
    box.write(OPTIONS, json.dumps(json.loads(box.read(OPTIONS)) | options))


def extension(box, command):
    """The folder of a third party's, which has one command, a script and a `docs` folder."""
    notes = Sandbox.create(box.out, "notes")
    about = {"id": "notes", "name": "Notes", "version": "1.0.0", "description": "Notes"}
    provides = {"commands": [{"name": "speckit.notes.take", "file": "commands/take.md"}]}
    manifest = {"schema_version": "1.0", "extension": about, "requires": {"speckit_version": ">=0.1"}}
    notes.write("extension.yml", json.dumps(manifest | {"provides": provides}))
    notes.write("commands/take.md", command)
    notes.write("docs/usage.md", "How to use it.\n")
    notes.write("scripts/bash/own.sh", "true\n")
    return notes.root


@posix_only
def test_an_old_project_with_habits_of_its_own(old, speckits):
    gemini = speckits.install(Sandbox.create(old.out, "other"), "0.9.4", "claude", "gemini")
    shutil.copytree(gemini / ".gemini", old / ".gemini")
    old.write(f"{SCRIPTS}/update-agent-context.sh", "#!/bin/sh\n")
    old.append(OLD_PLAN, "\nAlso write SPECS_DIR/notes.md.\n")
    old.append(".claude/commands/speckit.specify.md", "\nAsk the user before creating a branch.\n")
    old.replace(CREATE, "set -e\n", "set -e\numask 027\n")
    old.write("CLAUDE.md", "Start with /speckit.plan.\n")
    old.write(".claude/settings.local.json", "{}")
    old.write(".gitignore", ".claude/\n")
    commit(old, ".claude/commands", ".gemini", ".gitignore", ".specify", "CLAUDE.md", "QWEN.md")

    said = old.run("upgrade", "--yes", cwd=".specify").out

    assert {(each.code, each.path) for each in old.api.doctor() if each.code != "ignored-by-git"} == {
        ("missing-key", PLAN_SKILL),
        ("renamed-command", "CLAUDE.md"),
        ("out-of-step", ".gemini/commands/speckit.plan.toml"),
        ("out-of-step", ".gemini/commands/speckit.specify.toml"),
    }
    told = [
        "no longer prints SPECS_DIR",
        "doctor --fix",
        "The commit below takes care of that.",
        "What is different now:",
        "/speckit.plan is now /speckit-plan in claude",
        "SPECIFY_FEATURE_DIRECTORY",
        "/speckit.git.feature before each specify. To turn one off, set enabled: false",
        "Git ignores",
    ]
    assert sorted(told, key=said.index) == told and "specify init" not in said
    page = old.api.markdown()
    headings = ["### What else needs you", "### What is different now"]
    assert sorted(headings, key=page.index) == headings and "`specify extension add git`" in page
    config = yaml.safe_load(old.read(".specify/extensions/agent-context/agent-context-config.yml"))
    assert config["context_files"] == ["CLAUDE.md", "GEMINI.md"]
    run_printed_commit(said, old / ".specify")
    assert old.git("status", "--porcelain") == "" and "settings.local" not in old.git("ls-files")
    old.git("clone", ".", old.out / "clone")
    assert "SPECS_DIR/notes.md" in Sandbox(old.out / "clone").read(PLAN_SKILL)
    old.run("doctor", "--fix", "--yes", code=None)
    fixed = old.run("show", "--markdown").out
    assert fixed.splitlines()[0] == page.splitlines()[0] and "doctor --fix" not in fixed
    assert [each for each in headings if each in fixed] == headings


def test_an_extensions_command_keeps_the_paths_that_work(empty, speckits, on_path, offline):
    speckits.install(empty, "0.9.4")
    body = "Run `scripts/bash/check-prerequisites.sh`.\n\nRead `docs/rules.md` and `docs/usage.md`.\n"
    notes = extension(empty, "---\ndescription: Take notes\n---\n\n" + body)
    speckits.specify("0.9.4", empty.root, "extension", "add", "--dev", notes)
    empty.write("docs/rules.md", "Ours.\n")
    empty.append(take := ".claude/skills/speckit-notes-take/SKILL.md", RULE)
    on_path("1.2.3", uv=False)
    working = [f"`{SCRIPTS}/check-prerequisites.sh`", "`docs/rules.md`", "notes/docs/usage.md`"]

    assert empty.api.upgrade().findings == []

    assert all(each in empty.read(take) for each in (*working, RULE))
    (edit,) = empty.api.edits(paths=take, patch=True)
    assert (edit.diff.added, edit.diff.removed) == (1, 0)
    assert empty.api.upgrade().already_current
    # Without spk-snap they go astray again, and `doctor` knows where they should lead.
    speckits.specify("1.2.3", empty.root, "integration", "upgrade", "claude", "--force")
    assert {each.code for each in empty.api.fix(take).findings} == {"redirected-path"}
    assert all(each in empty.read(take) for each in working)


def test_a_project_that_lacks_its_common_script_keeps_its_kind_of_script(empty):
    empty.write(".claude/commands/speckit.plan.md", "Run `.specify/scripts/powershell/setup-plan.ps1`.\n")
    root = str(empty.root)
    assert script_type(root, Bookkeeping.of_folder(root), "claude") == "ps"


@needs_bash
@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        ("echo\n", "if\n", True),
        (None, "if\n", True),
        ("if\n", "if\n", False),
        ("if\n", "while\n", False),
        ("echo\n", "true\n", False),
    ],
)
def test_only_a_script_that_the_upgrade_broke_is_its_fault(empty, before, after, is_new):
    if before:
        empty.write(CREATE, before)
    earlier = Health(str(empty.root), [])
    empty.write(CREATE, after)
    fault = Health(str(empty.root), []).new_fault(earlier, "1.2.3", [])
    assert fault.startswith(f"{CREATE} does not parse") if is_new else fault is None


def test_an_extensions_command_runs_powershell_in_a_project_without_records(
    empty, speckits, on_path, offline
):
    speckits.specify("0.9.4", empty.root, *init()[1:], "--script", "ps", "--no-git")
    scripts = "scripts:\n  sh: scripts/bash/setup-plan.sh\n  ps: scripts/powershell/setup-plan.ps1\n"
    notes = extension(empty, f"---\ndescription: Take notes\n{scripts}---\n\nRun `{{SCRIPT}}`.\n")
    speckits.specify("0.9.4", empty.root, "extension", "add", "--dev", notes)
    shutil.rmtree(empty / ".specify/integrations")
    for path in (OPTIONS, ".specify/integration.json"):
        (empty / path).unlink()
    on_path("1.2.3", uv=False)
    assert empty.api.upgrade().findings == []
    assert "`.specify/scripts/powershell/setup-plan.ps1`" in empty.read(
        ".claude/skills/speckit-notes-take/SKILL.md"
    )


def test_a_command_follows_a_file_that_moved_but_memory_waits_for_consent(old):
    line = f"Follow `{OLD_PLAN}`.\n"
    for path in (".claude/agents/planner.md", ".specify/memory/notes.md"):
        old.write(path, line)
    result = old.api.upgrade()
    assert old.read(".claude/agents/planner.md") == f"Follow `{PLAN_SKILL}`.\n"
    assert [(each.code, each.path) for each in result.notes] == [("mended", ".claude/agents/planner.md")]
    assert [(each.code, each.path) for each in result.findings] == [
        ("moved-file", ".specify/memory/notes.md")
    ]
    old.api.undo()
    assert old.read(".claude/agents/planner.md") == line


def test_a_default_agent_whose_folder_was_deleted_stays_gone(empty, speckits, on_path, offline):
    speckits.install(empty, "0.9.4", "gemini", "claude")
    speckits.specify("0.9.4", empty.root, "extension", "remove", "agent-context", "--force")
    set_options(empty, context_file="GEMINI.md")
    shutil.rmtree(empty / ".gemini")
    (empty / "GEMINI.md").unlink()
    on_path("1.2.3", uv=False)
    said = empty.run("upgrade", "--yes").out
    assert "default agent is now claude" in said and "integration use" not in said
    config = yaml.safe_load(empty.read(".specify/extensions/agent-context/agent-context-config.yml"))
    assert "GEMINI.md" not in str(config) and not (empty / "GEMINI.md").exists()


def test_a_dead_edit_counts_for_strict(empty, kit):
    plan = {PLAN_SKILL: f"Run {CREATE}\n", CREATE: text()}
    kit.install("2.0.0", plan)
    empty.write(CREATE, text(l5=": mine"))
    kit.release("3.0.0", plan | {PLAN_SKILL: "Make the folder yourself.\n"})
    for dry_run in (True, False):
        result = empty.api.upgrade(strict=True, dry_run=dry_run)
        assert (result.exit_code, result.reason) == (
            3,
            "there would be 1 edit without effect, and --strict is set",
        )
    assert f"These need you:\n  no effect {CREATE}" in empty.run("upgrade", "--yes").out


@posix_only
def test_the_printed_commands_run_after_minus_c_and_commit_the_lock(empty, kit):
    kit.install("2.0.0", {T: text()})
    empty.write(".gitignore", "*.lock\n")
    commit(empty)
    kit.release("3.0.0", {T: text(l5="new")})
    said = empty.run("-C", empty.root, "upgrade", "--yes", cwd="../out").out
    assert f"spk-snap -C {empty.root} undo" in said and ".spk-snap.lock: git ignores it" in said
    run_printed_commit(said, empty.out)
    assert empty.git("status", "--porcelain") == "" and ".spk-snap.lock" in empty.git("ls-files")


@posix_only
def test_an_agents_folder_that_is_a_submodule(empty, kit):
    kit.install("2.0.0", {T: text(), PLAN_SKILL: text()})
    empty.write(PLAN_SKILL, text(l5="mine"))
    commit(module := Sandbox(empty / ".claude"))
    commit(empty)
    kit.release("3.0.0", {T: text(), PLAN_SKILL: text(l50="new")})
    empty.git("clone", ".", empty.out / "clone")
    with pytest.raises(RefusedError, match="submodule that is not checked out") as refusal:
        Sandbox(empty.out / "clone").api.upgrade()
    assert "submodule update --init" in refusal.value.hint
    result = empty.run("upgrade", "--yes")
    assert ".claude is a git submodule" in result.err
    run_printed_commit(result.out, empty.root)
    assert empty.git("status", "--porcelain") == ""
    assert module.git("show", "HEAD:skills/speckit-plan/SKILL.md") == text(l5="mine", l50="new")


def test_an_agents_folder_outside_a_sparse_checkout(empty, kit):
    kit.install("2.0.0", {T: text(), PLAN_SKILL: text()})
    commit(empty)
    empty.git("sparse-checkout", "set", "--cone", ".specify")
    with pytest.raises(RefusedError, match=r"sparse checkout leaves out .* \.claude") as refusal:
        empty.api.upgrade()
    assert refusal.value.hint.endswith("sparse-checkout add .claude")


def test_a_retired_agent_keeps_its_numbering_and_the_scripts_that_its_commands_call(empty, speckits, on_path):
    speckits.install(empty, "0.9.4", "windsurf")
    set_options(empty, speckit_version="0.11.10", script="ps", feature_numbering="timestamp")
    empty.replace(".specify/integration.json", '"sh"', '"ps"')
    on_path("1.2.3", uv=False)
    result = empty.api.upgrade()
    options = json.loads(empty.read(OPTIONS))
    assert (options["script"], options["feature_numbering"]) == ("sh", "timestamp")
    assert f"{SCRIPTS}/setup-plan.sh" in empty.read(".devin/skills/speckit-plan/SKILL.md")
    assert result.notes == [] and not (empty / ".specify/scripts/powershell").exists()


def test_the_scripts_follow_the_files_when_an_agent_is_upgraded_in_place(fresh):
    set_options(fresh, script="ps")
    fresh.write(".specify/integration.json", fresh.read(".specify/integration.json").replace('"sh"', '"ps"'))
    assert [step[-2:] for step in fresh.api.upgrade(confirm=lambda _: False).steps] == [
        ["--script", "sh"]
    ] * 2


@pytest.mark.parametrize(
    ("agent", "moved_to"),
    [("gemini", ".gemini/commands/sdd/plan.toml"), ("claude", "ai/skills/make-plan/SKILL.md")],
)
def test_the_agent_of_commands_that_were_moved_is_suggested(fresh, agent, moved_to):
    plan = fresh.read(PLAN_SKILL if agent == "claude" else ".gemini/commands/speckit.plan.toml")
    for folder in (".claude", ".gemini", ".specify/integrations"):
        shutil.rmtree(fresh / folder)
    for path in (OPTIONS, ".specify/integration.json"):
        (fresh / path).unlink()
    fresh.write(moved_to, plan)
    result = fresh.api.upgrade()
    assert result.outcome == "no-agent" and result.warnings[0].endswith(f"--integration {agent}")


@posix_only
def test_options_that_are_a_link_get_a_next_step(fresh):
    (fresh / OPTIONS).rename(fresh / ".specify/shared.json")
    (fresh / OPTIONS).symlink_to("shared.json")
    reason = fresh.api.upgrade().reason
    assert "Put a copy of its target in its place" in reason and "FileHelper" not in reason


def test_a_preset_stays_for_an_agent_that_is_no_longer_the_default(empty, speckits, on_path):
    speckits.install(empty, "1.2.3", "claude", "gemini")
    for step in (("preset", "add", "lean"), ("integration", "use", "gemini")):
        speckits.specify("1.2.3", empty.root, *step)
    lean = empty.read(PLAN_SKILL)
    empty.append(PLAN_SKILL, RULE)
    on_path("1.2.3", uv=False)
    assert empty.api.upgrade().outcome == "committed" and empty.read(PLAN_SKILL) == lean + RULE
    assert json.loads(empty.read(".specify/integration.json"))["default_integration"] == "gemini"


def test_extensions_updates_all_that_spec_kit_brings_and_names_the_rest(empty, speckits, on_path, offline):
    speckits.install(empty, "0.9.4")
    notes = extension(empty, "---\ndescription: Take notes\n---\n\nWrite them to `docs/notes/`.\n")
    for step in (
        ("extension", "add", "--dev", notes),
        ("extension", "disable", "git"),
        ("preset", "add", "lean"),
    ):
        speckits.specify("0.9.4", empty.root, *step)
    registry = json.loads(empty.read(path := ".specify/workflows/workflow-registry.json"))
    registry["workflows"]["bugfix"] = {
        "version": "0.1.0",
        "source": "/x/core_pack/workflows/bugfix/workflow.yml",
    }
    empty.write(path, json.dumps(registry))
    on_path("1.2.3", uv=False)

    result = empty.api.upgrade(extensions=True)

    assert (result.outcome, result.exit_code) == ("committed", 0)
    assert result.warnings[0].startswith("not updated: notes,") and "behind" not in "".join(result.warnings)
    assert {(each.code, each.path) for each in result.findings} == {
        ("missing-command", ".specify/workflows/bugfix/workflow.yml"),  # It needs the bug extension.
    }
    assert "to `docs/notes/`" in empty.read(".claude/skills/speckit-notes-take/SKILL.md")
    assert "Guided Bug Fix" in empty.read(".specify/workflows/bugfix/workflow.yml")
    assert (empty / ".specify/extensions/git/scripts/bash/create-new-feature-branch.sh").exists()
    assert json.loads(empty.read(".specify/extensions/.registry"))["extensions"]["git"]["enabled"] is False
    (packaged,) = speckits.bin("1.2.3").parent.glob("tools/**/core_pack/presets/lean")
    for place in packaged.glob("commands/*"):
        assert (empty / ".specify/presets/lean/commands" / place.name).read_bytes() == place.read_bytes()
    assert not list(empty.root.rglob("__pycache__"))


@pytest.mark.parametrize("agent", ["claude", "kiro-cli"])
def test_what_spec_kit_makes_of_an_extensions_command_is_no_edit(empty, speckits, agent):
    notes = extension(
        empty, "Note $ARGUMENTS.\n\nObey `/memory/constitution.md`, and use ./templates/a.md.\n"
    )
    speckits.specify("1.2.3", empty.root, *init(agent)[1:], "--extension", notes, "--extension", "github")
    assert [each.path for each in empty.api.edits() if each.state == "edited"] == []
    (path,) = (each.path for each in empty.api.edits() if "speckit" in each.path and "take" in each.path)
    empty.write(path, empty.read(path).replace("constitution.md", "rules.md"))
    assert [each.path for each in empty.api.edits() if each.state == "edited"] == [path]


def test_generic_with_an_edited_command_of_an_extension_and_as_a_second_agent(empty, speckits, on_path):
    generic = ("generic", "--force", "--integration-options=--commands-dir .ours")
    speckits.install(empty, "1.2.3")
    speckits.specify("1.2.3", empty.root, "integration", "install", *generic)
    on_path("1.2.3", uv=False)
    empty.api.init(agents=True)
    hashes = json.loads(empty.read(".specify/extensions/.registry"))["extensions"]["snap"][
        "generic_artifact_hashes"
    ]
    assert ".ours/speckit.snap.reconcile.md" in hashes
    for step in (("integration", "use", "generic"), ("extension", "add", "bug")):
        speckits.specify("1.2.3", empty.root, *step)
    empty.append(".ours/speckit.bug.fix.md", RULE)
    result = empty.api.upgrade(extensions=True)
    assert result.outcome == "committed", result.reason
    assert empty.read(".ours/speckit.bug.fix.md").endswith(RULE)


def test_a_workflows_overlay_that_is_removed_stays_removed(empty, speckits, on_path):
    speckits.install(empty, "1.2.3")
    overlay = {"id": "ours", "extends": "speckit", "edits": [{"remove": "review-plan"}]}
    empty.write(path := ".specify/workflows/overlays/speckit/ours.yml", json.dumps(overlay))
    on_path("1.2.3")
    assert empty.api.run(["specify", "workflow", "overlay", "remove", "speckit", "ours"]).committed
    assert not (empty / path).exists()


def test_a_function_that_moved_to_the_shared_script_is_not_missed(empty, kit):
    common, helper = f"{SCRIPTS}/common.sh", "escape() {\n  :\n}\n"
    kit.install("2.0.0", {common: ": old\n", CREATE: f"source common.sh\n{helper}escape x\n"})
    kit.release("3.0.0", {common: helper, CREATE: "source common.sh\nescape x\n"})
    assert empty.api.run(list(init())).warnings == []


def test_a_dry_run_says_that_it_does_not_check(empty, kit):
    kit.install("2.0.0", {T: text()})
    kit.release("3.0.0", {T: text(l5="new")})
    assert "--check was not run" in empty.run("upgrade", "--dry-run", "--check", "false").out


def test_the_latest_release_is_asked_for_once_and_then_named(empty, kit):
    kit.install("2.0.0", {T: text()})
    kit.release("3.0.0", {T: text(l5="new")})
    assert empty.api.upgrade("latest").to_version == "3.0.0" and empty.read(T) == text(l5="new")
    kit.release("2.0.0", {T: text()})
    with pytest.raises(RefusedError, match="older than this project's"):
        empty.api.upgrade("latest")


@posix_only
def test_a_terminal_shows_the_step_that_is_running(empty, kit):
    kit.install("2.0.0", {T: text()})
    kit.release("3.0.0", {T: text(l5="new")})
    with empty.terminal("upgrade", "--yes") as terminal:
        terminal.expect("Step 1 of 1: specify ")
        terminal.expect("Upgraded Spec Kit 2.0.0 to 3.0.0")


@posix_only
def test_the_printed_commit_leaves_out_work_that_was_staged(empty, kit):
    kit.install("2.0.0", {T: text()})
    commit(empty)
    empty.write("main.py", "unfinished\n")
    empty.git("add", "main.py")
    kit.release("3.0.0", {T: text(l5="new")})
    run_printed_commit(empty.run("upgrade", "--yes").out, empty.root)
    assert empty.git("status", "--porcelain") == "A  main.py\n"


@pytest.mark.parametrize("was_saved", [True, False])
def test_a_presets_edit_reaches_its_command_or_is_named(empty, speckits, on_path, was_saved):
    box, skill = speckits.install(empty, "0.14.0", "claude"), ".claude/skills/speckit-tasks/SKILL.md"
    speckits.specify("0.14.0", box.root, "preset", "add", "lean")
    if was_saved:
        box.api.checkpoint()
    box.append(source := ".specify/presets/lean/commands/speckit.tasks.md", "Name an owner for each task.\n")
    assert box.api.edits(paths=skill)[0].state == ("untouched" if was_saved else "edited")
    on_path("1.2.3", uv=False)
    is_named = f"without the lines that only {source} has" in box.run("upgrade", "--yes").out
    assert ("Name an owner for each task." in box.read(skill), is_named) == (was_saved, not was_saved)


def test_an_edit_that_another_kind_of_script_leaves_without_effect_is_named(empty, speckits, on_path):
    on_path("1.2.3", uv=False)
    box, script = speckits.install(empty, "1.2.3", "claude"), ".specify/scripts/bash/setup-plan.sh"
    box.append(script, "echo ours >&2\n")
    run = box.api.run(["specify", "integration", "upgrade", "claude", "--force", "--script", "py"])
    assert [note.path for note in run.report.notes if note.code == "uncalled"] == [script]


def test_hooks_that_arrive_while_their_list_has_a_conflict_are_not_lost(empty, speckits, on_path):
    box, hooks = speckits.install(empty, "0.9.4", "claude"), ".specify/extensions.yml"
    box.write(hooks, box.read(hooks).replace("enabled: true", "enabled: false", 1))
    on_path("1.2.3", uv=False)
    box.api.upgrade()
    every = box.read(hooks).count("extension: git")
    box.api.run(["specify", "extension", "remove", "git", "--force"])
    assert [each.path for each in box.api.conflicts()] == [hooks]
    box.api.run(["specify", "extension", "add", "git"])
    assert box.read(hooks).count("extension: git") == every > 10
    assert box.read(hooks).count("enabled: false") == 1


def test_a_rewrite_is_set_against_the_projects_release_though_it_is_nearer_to_another(
    empty, speckits, on_path
):
    box, skill = speckits.install(empty, "0.14.0", "claude"), ".claude/skills/speckit-implement/SKILL.md"
    own = "".join(f"{n}. Do our own step number {n * 7}.\n" for n in range(1, 150))
    box.write(skill, box.read(skill).partition("## Outline")[0] + "## Outline\n\n" + own)
    on_path("1.2.3", uv=False)
    box.api.upgrade()
    [change], [finding] = box.api.upstream(), box.api.doctor()
    assert len(change.new_lines) > 10 and f"({len(change.new_lines)} lines)" in finding.message
