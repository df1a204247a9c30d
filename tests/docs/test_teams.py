"""A team's upgrade, with real Spec Kit and real git: the page's examples, and the workflow's shell steps."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from support.commands import program
from support.sandbox import Sandbox, T, posix_only
from support.speckit import init

from spk_snap.merge.conflicts.file_names import FOLDER

DOCS = Path(__file__).parents[2] / "docs"
SCRIPT, SKILL = ".specify/scripts/bash/common.sh", ".claude/skills/speckit-plan/SKILL.md"
OURS = {SCRIPT: 'echo "trunk"', SKILL: "Keep the team's notes current"}

pytestmark = posix_only


def shell(box, script, code=0, **env):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=box.root,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == code and "internal error" not in done.stderr, done.stdout + done.stderr
    return done.stdout


def example(number):
    blocks = (DOCS / "teams.md").read_text(encoding="utf-8").split("```sh\n")[1:]
    return blocks[number].partition("```")[0]


def clone(box, name, *options):
    box.git("clone", "-q", *options, box.out / "remote.git", box.out / name)
    return Sandbox(box.out / name)


@pytest.fixture
def team(empty, speckits, on_path):
    """A pushed 0.9.4 project, with edits to lines of a script and a skill that later releases change."""
    speckits.install(empty, "0.9.4")
    empty.replace(T, "## Summary", "## Risks\n\n## Summary")
    empty.replace(SCRIPT, 'echo "main"', OURS[SCRIPT])
    empty.replace(SKILL, "Update agent context by running the agent script", OURS[SKILL])
    shell(
        empty, "git init -q && git add -A && git commit -qm Start && git clone -q --bare . ../out/remote.git"
    )
    empty.git("remote", "add", "origin", empty.out / "remote.git")
    on_path("1.2.3")
    return empty


def test_one_clone_upgrades_and_another_resolves(team):
    shell(team, example(0))
    assert "2 conflicts to decide" in (team.root.parent / "body.md").read_text()
    other = clone(team, "other", "-c", "core.autocrlf=true")
    assert other.api.conflicts() == []
    other.git("switch", "upgrade")
    diff = other.git("diff", "main", "--", FOLDER)
    assert all(
        any(row.startswith("+    + ") and text in row for row in diff.split("\n")) for text in OURS.values()
    )
    assert other.api.conflicts() == team.api.conflicts() and not other.store.exists()
    assert other.api.status().conflicts == [SKILL, SCRIPT]
    shell(other, example(1))
    team.git("worktree", "add", "../before", "main")
    assert team.run("-C", "../before", "conflicts").out == "No conflicts.\n"
    team.git("pull")
    assert (
        team.api.conflicts() == [] and not (team / FOLDER).exists() and not team.git("status", "--porcelain")
    )


def test_a_second_upgrade_in_another_clone_loses_nothing(team, speckits):
    team.run("upgrade", "--yes", env=speckits.env("0.14.0"), code=3)
    shell(team, "git add -A && git commit -qm Upgrade && git push -q origin main")
    other = clone(team, "other")
    assert other.api.upgrade().exit_code == 3
    assert all(OURS[each.path] in each.ours for each in other.api.conflicts())
    assert other.api.resolve_all("ours").resolved == [SKILL, SCRIPT]
    assert all(text in other.read(path) for path, text in OURS.items())


def test_i_forgot_to_wrap(team):
    shell(team, " ".join(init()))
    assert "unwrapped" in team.run("status").out
    team.run("carry", "--from", "git:HEAD", "--yes", code=3)
    assert "## Risks" in team.read(T) and team.api.status().conflicts == [SKILL, SCRIPT]


GH = """
import json, os, sys
calls = os.environ["GH_CALLS"]
if sys.argv[1:3] == ["pr", "list"]:
    print(int(os.path.exists(calls)))
else:
    with open(calls, "a") as file:
        file.write(json.dumps([*sys.argv[1:], open(sys.argv[-1]).read()]) + "\\n")
"""


def test_the_workflow(team, monkeypatch):
    jobs = yaml.safe_load((DOCS / "spec-kit-upgrade.yml").read_text())["jobs"]
    calls = team.out / "calls"
    (team.out / "bin").mkdir()
    program(team.out / "bin/gh", GH)
    monkeypatch.setenv("PATH", f"{team.out / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def run(job, checkout, code, start=0):
        *steps, last = [
            step["run"] for step in jobs[job]["steps"] if step.get("name", "Install") != "Install"
        ]
        said = [
            shell(checkout, step, RUNNER_TEMP=str(team.out), GH_CALLS=str(calls)) for step in steps[start:]
        ]
        return "".join(said) + shell(checkout, last, code)

    first = clone(team, "first")
    run("upgrade", first, 3)
    first.git("reset", "main")
    assert "has had its pull request" in run("upgrade", first, 3, start=1)
    (call,) = map(json.loads, calls.read_text().splitlines())
    assert call[:4] == ["pr", "create", "--head", "spec-kit/1.2.3"] and SCRIPT in call[-1]
    branch = clone(team, "branch", "-b", "spec-kit/1.2.3")
    from_a_fork = "\n".join(step["run"] for step in jobs["conflicts"]["steps"] if "run" in step)
    run("conflicts", branch, 3)
    shell(branch, from_a_fork, 3, SPK_SNAP="", PATH=os.defpath)
    branch.api.resolve_all("theirs")
    run("conflicts", branch, 0)
    assert "doctor was not run" in shell(branch, from_a_fork, SPK_SNAP="", PATH=os.defpath)
    branch.write(".claude/rules/plan.md", "Run /speckit.plan\n")
    assert "is now /speckit-plan" in run("conflicts", branch, 3)
    branch.api.fix()
    shell(branch, "git add -A && git commit -qm Decide && git push -q origin HEAD:main")
    calls.unlink()
    assert "Spec Kit is current" in run("upgrade", clone(team, "third"), 0) and not calls.exists()
