"""One project's rules, kept in step in three others, by the page's commands and real Spec Kit and git."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.sandbox import Sandbox, T, posix_only

pytestmark = posix_only

PAGE = (Path(__file__).parents[2] / "docs/teams.md").read_text(encoding="utf-8")
CARRY, FLEET, CI_STEP = re.findall(r"```sh\n(.*?)```", PAGE.partition("## House rules")[2], re.DOTALL)
CLAUDE, SCRIPT = ".claude/skills/speckit-plan/SKILL.md", ".specify/scripts/bash/setup-plan.sh"
#: Each repository's release, agent and plan command.
REPOS = {
    "rules": ("0.14.0", "claude", CLAUDE),
    "api": ("0.9.4", "claude", CLAUDE),
    "web": ("0.14.0", "gemini", ".gemini/commands/speckit.plan.toml"),
    "app": ("0.14.0", "codex", ".agents/skills/speckit-plan/SKILL.md"),
}
#: Spec Kit 1.2.3 rewrites this line, and the next.
HOOKS, SETUP = "skip hook checking silently and continue normally", "SPECS_DIR"
OTHERS = list(REPOS)[1:]


def sh(box, script):
    return subprocess.run(["bash", "-ec", script], cwd=box.root, capture_output=True).returncode


class Team:
    def __init__(self, folder, speckits):
        self.folder, self.rounds = folder, 0
        for name, (version, agent, plan) in REPOS.items():
            box = speckits.install(Sandbox(folder / "first" / name), version, agent)
            if name != "rules":
                box.replace(plan, "## Key rules\n", f"## Key rules\n\nRULE of {name}.\n")
            if name == "api":
                box.replace(plan, SETUP, "RULE_DIR")
            sh(box, f"git init && git add -A && git commit -m Start && git clone --bare . ../../{name}.git")

    def cloned(self):
        """Each round has new clones in a new place, and no store."""
        self.rounds += 1
        self.top = Sandbox(self.folder / f"round-{self.rounds}")
        self.top.root.mkdir()
        for name in REPOS:
            self.top.git("clone", "--depth", "1", (self.folder / f"{name}.git").as_uri())
        return {name: Sandbox(self.top / name) for name in REPOS}

    def push(self):
        for name in REPOS:
            assert sh(Sandbox(self.top / name), "git add -A; git commit -m Next || true; git push") == 0
        shutil.rmtree(self.top.root)


def rules(box, name):
    return sorted(re.findall(r"RULE[^\n.]*", "".join(map(box.read, (REPOS[name][2], T, SCRIPT)))))


def assert_in_step(boxes):
    for name in OTHERS:
        own = [
            rule
            for rule in rules(boxes[name], name)
            if rule == f"RULE of {name}" or rule.startswith("RULE_DIR")
        ]
        assert len(own) == 1 + (name == "api")
        assert rules(boxes[name], name) == sorted([*rules(boxes["rules"], "rules"), *own])
        assert boxes[name].api.conflicts() == []


def test_three_rounds_and_an_upgrade(tmp_path, speckits, on_path, offline):
    on_path("1.2.3")
    team = Team(tmp_path, speckits)

    boxes = team.cloned()
    source = boxes["rules"]
    source.replace(CLAUDE, "## Phases\n", "## Phases\n\nRULE: name the rollback.\n")
    source.replace(CLAUDE, HOOKS, "RULE: stop.")
    source.replace(T, "## Summary", "RULE: list the risks.\n\n## Summary")
    source.replace(SCRIPT, "set -e\n", "set -e\n# RULE: fail early.\n")
    assert sh(boxes["api"], CI_STEP) == 3 and sh(boxes["api"], CARRY) == 0
    start = boxes["web"].picture()
    assert sh(team.top, FLEET) == 0
    assert_in_step(boxes)
    team.top.run("fleet", "rollback", ".", "--yes")
    assert boxes["web"].picture() == start and "RULE: stop" in boxes["api"].read(CLAUDE)
    assert sh(team.top, FLEET) == 0
    team.push()

    boxes = team.cloned()
    source = boxes["rules"]
    source.replace(CLAUDE, "name the rollback", "name and test the rollback")
    source.replace(T, "RULE: list the risks.\n\n", "")
    source.append(T, "\nRULE: name an owner.\n")
    assert sh(team.top, FLEET) == 0
    assert_in_step(boxes)
    team.top.run("fleet", "upgrade", ".", "--yes", code=3)
    assert [len(box.api.conflicts()[0].hunks) for box in boxes.values()] == [1, 2, 1, 1]
    source.api.resolve(CLAUDE, content=b"- RULE: report it and stop.\n", hunks=[1])
    team.push()

    boxes = team.cloned()
    source = boxes["rules"]
    source.replace(SCRIPT, "# RULE: fail early.\n", "")
    source.replace(T, "name an owner", "name two owners")
    team.top.run("fleet", "carry", ".", "--from", "dir:rules", "--yes", code=3)
    # Only the conflict in its own edit is left to decide.
    ((hunk,),) = (conflict.hunks for conflict in boxes["api"].api.conflicts())
    assert "RULE_DIR" in hunk.ours
    boxes["api"].api.resolve(CLAUDE, "ours")
    assert_in_step(boxes)
    assert "RULE: report it and stop" in rules(boxes["web"], "web")
    team.push()

    boxes = team.cloned()
    for name in OTHERS:
        box = boxes[name]
        assert sh(box, CI_STEP) == 0 and not box.api.carry("dir:../rules").applied
        assert not box.git("status", "--porcelain") and str(tmp_path.name) not in box.read(".spk-snap.lock")


@pytest.fixture
def pair(empty, speckits, on_path, offline):
    on_path("1.2.3", uv=False)
    source = speckits.install(Sandbox(empty.out / "rules"), "1.2.3", "claude")
    return source, speckits.install(empty, "1.2.3", "claude")


def test_what_was_declined_stays_declined(pair):
    source, box = pair
    source.replace(T, "## Summary", "## Their summary")
    source.append(T, "RULE\n")
    box.replace(T, "## Summary", "## Our summary")
    box.api.carry("dir:../out/rules")
    assert "Our summary" in box.read(T) and "Our summary" in box.api.conflicts()[0].hunks[0].ours
    assert "open conflict with dir:rules" in box.run("wrap", "--", "cp", source / T, T, code=125).err
    box.api.resolve(T, "ours")
    box.replace(T, "RULE\n", "")
    source.replace(T, "## Technical Context", "## Context")
    assert [note.action for note in box.api.carry("dir:../out/rules").notes] == ["merged"]
    assert "Our summary" in box.read(T) and "## Context" in box.read(T) and "RULE" not in box.read(T)


def test_an_own_file_follows_once_it_was_named(pair):
    (source, box), own = pair, ".claude/skills/deploy/SKILL.md"
    source.write(own, "Deploy.\n")
    box.api.carry("dir:../out/rules", own)
    source.append(own, "Then test.\n")
    box.api.carry("dir:../out/rules")
    assert box.read(own) == "Deploy.\nThen test.\n"
    (source / own).unlink()
    assert [note.action for note in box.api.carry("dir:../out/rules").notes] == ["removed"]
    assert not (box / own).exists() and not (box / ".spk-snap.lock").exists()


def test_doctor_names_an_agent_that_lacks_anothers_edits(empty, speckits, on_path, offline):
    on_path("1.2.3", uv=False)
    box, own = speckits.install(empty, "1.2.3", "claude", "gemini"), ".claude/skills/deploy/SKILL.md"
    box.replace(CLAUDE, "user-invocable: true", "user-invocable: true\nmodel: opus")
    assert box.api.doctor() == []
    box.append(CLAUDE, "\nRULE\n")
    (finding,) = box.api.doctor()
    assert (finding.code, finding.path) == ("out-of-step", REPOS["web"][2])
    said = box.run(*finding.hint.partition("spk-snap ")[2].split(), "--yes").out
    assert "no place for model" in said and "RULE" in box.read(finding.path) and box.api.doctor() == []
    box.replace(CLAUDE, "\nRULE\n", "")
    assert box.api.doctor() == [finding], "Gemini's copy of a withdrawn rule is no edit that Claude lacks"
    box.write(own, "Deploy.\n")
    box.api.carry("agent:claude", own)
    assert box.read(".gemini/skills/deploy/SKILL.md") == "Deploy.\n"


def test_an_open_conflict_fails_the_ci_step_and_follows_the_source(pair):
    (source, box), rules = pair, "dir:../out/rules"
    source.replace(T, "## Summary", "## Their summary")
    box.replace(T, "## Summary", "## Our summary")
    assert "dir:rules's" in box.run("carry", "--from", rules, "--yes", code=3).out
    for flag in ("--exit-code", "--yes"):
        assert "open conflict here" in box.run("carry", "--from", rules, flag, code=3).out
    source.replace(T, "Their summary", "Their overview")
    source.append(T, "RULE\n")
    box.api.carry(rules)
    assert "Their overview" in box.api.conflicts()[0].hunks[0].theirs and "RULE" in box.read(T)
    source.replace(T, "Their overview", "Summary")
    box.run("carry", "--from", rules, "--yes")
    assert box.api.conflicts() == [] and "Our summary" in box.read(T) and "RULE" in box.read(T)


def test_a_name_that_doctor_mends_in_a_carried_rule_outlasts_the_decision(pair):
    source, box = pair
    source.replace(T, "## Summary", "## Their summary")
    source.append(T, "Then run /speckit.clarify.\n")
    box.replace(T, "## Summary", "## Our summary")
    box.api.carry("dir:../out/rules")
    box.api.fix()
    box.api.resolve(T, "ours")
    assert box.read(T).endswith("Then run /speckit-clarify.\n")


def test_a_doubled_description_is_named_where_the_format_has_room_for_one(empty, speckits, on_path, offline):
    on_path("1.2.3", uv=False)
    box = speckits.install(empty, "1.2.3", "claude", "gemini")
    box.write(CLAUDE, re.sub(r"(?m)^description: .*\n", r"\g<0>\g<0>", box.read(CLAUDE)))
    assert "no place for description" in box.api.carry("agent:claude").skipped[CLAUDE]
