"""An old project ends as a careful person would leave it: one set of commands, with the edits in it."""

import json
import shutil
import subprocess

import pytest
from support import twelve
from support.commands import WINDOWS, py
from support.sandbox import T, posix_only
from support.speckit import init
from support.standin import text
from support.twelve import PLAN_SKILL

from spk_snap import RefusedError

RULE = "\nEvery plan names its rollback.\n"
OLD_PLAN = ".claude/commands/speckit.plan.md"
WAYS = {"upgrade": ("upgrade", "--yes"), "wrap": ("wrap", "--", *init())}


def commands(box):
    return sorted(place.name for place in box.root.glob(".claude/commands/*"))


@posix_only
@pytest.mark.parametrize("way", WAYS)
def test_an_old_project_with_a_feature_open_goes_on_working(old, way):
    old.append(OLD_PLAN, RULE)
    old.write(".claude/commands/speckit.deploy.md", "Ours.\n")
    old.write(".specify/scripts/bash/update-agent-context.sh", "#!/bin/sh\n")
    old.write("specs/004-search/plan.md", "# Plan\n")
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"], ["checkout", "-b", "004-search-box"]):
        old.git(*step)
    start = old.picture()

    said = old.run(*WAYS[way]).text

    assert "New extensions: agent-context, git." in said and "It names specs/004-search." in said
    assert commands(old) == ["speckit.deploy.md"]
    assert old.read(PLAN_SKILL).endswith(RULE) and "name: " in old.read(PLAN_SKILL)
    assert "handoffs" not in old.read(PLAN_SKILL)
    if WINDOWS:  # The rest needs bash.
        return
    trial = twelve.copy_of(old, "trial")

    def script(path, *arguments):
        done = subprocess.run(
            ["bash", f".specify/{path}", "--json", *arguments],
            cwd=trial.root,
            capture_output=True,
            check=True,
        )
        return json.loads(done.stdout.splitlines()[0])

    assert script("scripts/bash/check-prerequisites.sh")["FEATURE_DIR"].endswith("specs/004-search")
    script("extensions/git/scripts/bash/create-new-feature-branch.sh", "--short-name", "export", "Export")
    assert trial.git("branch", "--show-current") == "005-export\n"
    old.run("rollback")
    assert old.picture() == start


def test_a_rewritten_command_moves_whole_and_a_summary_of_many_edits_is_short(old):
    mine = "".join(f"第{number}步: 写下计划。\n\n" for number in range(40))
    for place in old.root.glob(".claude/commands/*"):
        old.append(place.relative_to(old.root), RULE)
    old.write(OLD_PLAN, "---\ndescription: 计划\n---\n\n" + mine)
    summary = old.run("upgrade", "--yes").out
    assert len(summary.splitlines()) <= 12 and PLAN_SKILL in summary
    front, body = old.read(PLAN_SKILL).split("---\n")[1:]
    assert "speckit-plan" in front and "计划" in front and body == "\n" + mine
    assert not (old / ".claude/commands").exists()


@pytest.mark.parametrize(
    ("folder", "agent", "path"),
    [
        (".windsurf/workflows", "devin", ".devin/skills/speckit-plan/SKILL.md"),
        (".roo/commands", "generic", ".roo/commands/speckit.plan.md"),
    ],
)
def test_a_retired_agent_gets_its_successor_or_the_generic_route(old, folder, agent, path):
    old.append(OLD_PLAN, RULE)
    (old / folder).parent.mkdir()
    (old / ".claude/commands").rename(old / folder)
    result = old.api.upgrade()
    assert result.agents == [agent] and "retired" in result.extras[0]
    assert [note.path for note in result.notes] == [path] and old.read(path).endswith(RULE)
    assert not (old / ".windsurf").exists()


def test_an_agent_that_cannot_be_found_is_named_by_the_user(old):
    shutil.rmtree(old / ".claude")
    old.append(T, RULE)
    assert "--integration" in old.run("upgrade", "--yes").out
    assert "not an agent's key" in old.run("upgrade", "--yes", "--integration", "../x", code=2).err
    result = old.json("upgrade", "--yes", "--integration", "claude", "--integration", "gemini")
    assert result["agents"] == ["claude", "gemini"] and old.read(T).endswith(RULE)
    assert (old / PLAN_SKILL).exists() and (old / twelve.GEMINI_PLAN).exists()


@pytest.mark.parametrize("sign", ["version", "prefix"])
def test_a_fork_is_named_and_left_alone(old, sign):
    if sign == "version":
        old.write(".specify/init-options.json", '{"speckit_version": "0.9.4+acme2", "integration": "claude"}')
    for place in old.root.glob(".claude/commands/*") if sign == "prefix" else ():
        place.rename(place.with_name(place.name.replace("speckit", "sp")))
    before = old.picture()
    with pytest.raises(RefusedError, match=r"a fork of Spec Kit .*(acme2|sp\.plan)"):
        old.api.upgrade()
    assert old.picture() == before


@pytest.mark.parametrize("way", ["rename", pytest.param("link", marks=posix_only)])
def test_an_edit_follows_a_file_that_an_installer_moves(empty, way):
    check, review = ".claude/commands/check.md", ".claude/commands/review.md"
    empty.api.run(py(f"write({check!r}, {text()!r})"))
    empty.write(check, text(l5="mine"))
    link = f"os.symlink('review.md', {check!r})" if way == "link" else ""
    run = empty.api.run(py(f"remove({check!r}); write({review!r}, {text(l50='new')!r}); {link}"))
    assert [(note.path, note.action) for note in run.report.notes] == [(review, "merged")]
    assert empty.read(review) == text(l5="mine", l50="new")
    assert (empty / check).is_symlink() if link else not (empty / check).exists()


def test_an_omitted_file_does_not_come_back(empty, kit):
    kit.install("2.0.0", {T: text(), PLAN_SKILL: text()})
    shutil.rmtree(empty / ".claude/skills")
    kit.release("3.0.0", {T: text(l5="new"), PLAN_SKILL: text()})
    assert "add it to omit" in empty.run("upgrade", "--yes").out
    empty.run("rollback")
    empty.write(".spk-snap.toml", 'omit = [".claude/skills/speckit-plan"]\n')
    result = empty.api.upgrade()
    assert (result.outcome, result.notes) == ("committed", [])
    assert empty.read(T) == text(l5="new") and not (empty / ".claude/skills").exists()
    assert "missing" not in {edit.state for edit in empty.api.edits()}


def test_a_failing_check_rolls_an_upgrade_back(empty, kit):
    from support.commands import line

    kit.install("2.0.0", {T: text()})
    kit.release("3.0.0", {T: text(l5="new")})
    empty.run("upgrade", "--yes", "--check", line(py("exit('new' in read(T))")), code=3)
    assert empty.read(T) == text()
    assert empty.api.upgrade(review=lambda report, diff: b"+new" in diff.patch).outcome == "committed"


@pytest.mark.parametrize("is_ignored", [True, False])
def test_an_agent_whose_folder_was_deleted_stays_away_unless_git_kept_it_from_the_clone(fresh, is_ignored):
    fresh.git("init")
    fresh.write(".gitignore", ".claude/\n" * is_ignored)
    shutil.rmtree(fresh / ".claude")
    result = fresh.api.upgrade(extensions=not is_ignored)
    assert (result.outcome, (fresh / ".claude").exists()) == ("committed", is_ignored)
    assert "returned" not in {note.action for note in result.notes}
    if not is_ignored:
        assert result.agents == ["gemini"] and "--integration claude" in result.warnings[0]
        assert "The default agent is now gemini, and was claude." in [
            each.message for each in result.differences
        ]


def test_a_script_of_the_users_that_calls_a_function_which_went_is_named(fresh):
    fresh.write(".specify/scripts/bash/ours.sh", 'source "$DIR/common.sh"\ncheck_feature_branch main\n')
    (finding,) = fresh.api.upgrade().findings
    assert (finding.code, finding.path) == ("missing-function", ".specify/scripts/bash/ours.sh")
    assert "check_feature_branch" in finding.message


def test_another_agents_placeholder_does_not_replace_the_one_that_works(old):
    text = old.read(OLD_PLAN)
    old.write(OLD_PLAN, text.replace("{{args}}", "$ARGUMENTS") + "\nPlan {{args}} in one page.\n")
    old.api.upgrade()
    assert "Plan $ARGUMENTS in one page." in old.read(PLAN_SKILL) and "{{args}}" not in old.read(PLAN_SKILL)
