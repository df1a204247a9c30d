"""An edit belongs to a role, so it can go to any release, agent or project."""

import shutil
import tomllib

import pytest
import yaml
from support.sandbox import M, Sandbox, T
from support.speckit import init
from support.twelve import GEMINI_PLAN, PLAN_SKILL, SETUP_PLAN

from spk_snap import NotFoundError, RefusedError, UsageError

RULE = '\nName the rollback of $ARGUMENTS, as in """C:\\plans""".\n'
OWN = ".claude/commands/deploy.md"


@pytest.fixture(autouse=True)
def at_hand(on_path, offline):
    on_path("1.2.3", uv=False)


def test_an_edit_reaches_every_other_agent_once(empty, speckits):
    box = speckits.install(empty, "1.2.3", "claude", "gemini", "copilot", "goose")
    box.append(PLAN_SKILL, RULE)
    start = box.picture()
    assert GEMINI_PLAN in box.run("carry", "--from", "agent:claude", code=2).out and box.picture() == start
    box.run("carry", "--from", "agent:claude", "--yes")
    assert box.read(".github/skills/speckit-plan/SKILL.md").endswith(RULE)
    theirs = RULE.replace("$ARGUMENTS", "{{args}}")
    assert theirs in tomllib.loads(box.read(GEMINI_PLAN))["prompt"]
    assert theirs in yaml.safe_load(box.read(".goose/recipes/speckit.plan.yaml"))["prompt"]
    carried = box.picture()
    assert "Nothing to carry" in box.run("carry", "--from", "agent:claude", "--yes").out
    assert box.api.carry("agent:gemini").notes == [] and box.picture() == carried
    box.run("undo")
    assert box.picture() == start


def test_edits_come_from_a_project_of_another_release_and_agent(empty, speckits):
    other = speckits.install(Sandbox.create(empty.out), "0.14.0", "codex")
    for path in (".agents/skills/speckit-plan/SKILL.md", T, M):
        other.append(path, RULE)
    other.replace(SETUP_PLAN, "set -e\n", "set -eo pipefail\n")
    other.write(OWN, "Deploy.\n")
    box, untouched = speckits.install(empty, "1.2.3", "claude"), other.picture()
    stock = {path: box.read(path) for path in (PLAN_SKILL, T, M, SETUP_PLAN)}
    box.run("carry", "--from", "dir:../out/project", "--yes")
    assert [box.read(path) for path in (PLAN_SKILL, T, M)] == [
        stock[PLAN_SKILL] + RULE,
        stock[T] + RULE,
        stock[M],
    ]
    assert box.read(SETUP_PLAN) == stock[SETUP_PLAN].replace("set -e\n", "set -eo pipefail\n")
    assert not (box / OWN).exists()
    box.api.carry(f"dir:{other.root}", OWN)
    assert box.read(OWN) == "Deploy.\n"
    with pytest.raises(RefusedError, match="memory"):
        box.api.carry(f"dir:{other.root}", M)
    assert other.picture() == untouched and not other.store.exists()


@pytest.mark.parametrize("saved", ["git", "checkpoint"])
def test_edits_that_a_bare_upgrade_wiped_come_back(empty, speckits, saved):
    box = speckits.install(empty, "0.14.0", "claude")
    for path in (PLAN_SKILL, T):
        box.append(path, RULE)
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Edit"]) if saved == "git" else ():
        box.git(*step)
    source = "git:HEAD" if saved == "git" else box.api.checkpoint().short_id
    assert box.api.status().lost_edits is None
    speckits.specify("1.2.3", box.root, *init()[1:])
    stock = {path: box.read(path) for path in (PLAN_SKILL, T)}
    if saved == "checkpoint":
        box.api.autosave()
    said = box.run("status").out
    assert "2 files lost your edits" in said and PLAN_SKILL in said and f"carry --from {source}" in said
    assert "from 0.14.0 to 1.2.3" in box.run("doctor", ".", code=3).out
    box.run("carry", "--from", source, "--yes")
    assert {path: box.read(path) for path in stock} == {path: text + RULE for path, text in stock.items()}
    assert box.api.status().lost_edits is None


def test_a_bare_upgrade_is_noticed_where_git_has_no_manifest_yet(empty, speckits):
    box = speckits.install(empty, "0.14.0", "claude")
    box.append(T, RULE)
    shutil.rmtree(box / ".specify/integrations")
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Edit"]):
        box.git(*step)
    speckits.specify("1.2.3", box.root, *init()[1:])
    assert box.api.status().lost_edits.paths == [T]


def test_the_line_break_before_an_added_line_is_carried_with_it(empty, speckits):
    box = speckits.install(empty, "1.2.3", "claude")
    stock = box.read(T)
    line = next(each for each in stock.split("\n") if each.startswith("**Input**"))
    box.write(T, edited := stock.replace(f"{line}\n", f"{line}  \n**Language**: Russian\n"))
    source = box.api.checkpoint().short_id
    box.write(T, stock)
    box.api.carry(source)
    assert box.read(T) == edited


def test_a_switch_carries_edits_and_an_install_offers_to(empty, speckits):
    box = speckits.install(empty, "1.2.3", "claude")
    box.append(PLAN_SKILL, RULE)
    box.run("wrap", "--", "specify", "integration", "switch", "gemini")
    assert (
        "Name the rollback" in tomllib.loads(box.read(GEMINI_PLAN))["prompt"]
        and not (box / PLAN_SKILL).exists()
    )
    assert (
        "spk-snap carry --from agent:gemini"
        in box.run("wrap", "--", "specify", "integration", "install", "claude").err
    )
    box.api.carry("agent:gemini")
    assert "carry" not in box.run("wrap", "--", "specify", "integration", "switch", "codex").err


def test_what_cannot_be_merged_is_a_conflict_or_is_named(empty, speckits):
    box = speckits.install(empty, "1.2.3", "claude", "gemini", "copilot", "goose")
    copilot = ".github/skills/speckit-plan/SKILL.md"
    box.replace(PLAN_SKILL, "## Key rules", "## Our rules")
    box.replace(PLAN_SKILL, "user-invocable: true", "user-invocable: true\nmodel: opus")
    box.replace(copilot, "## Key rules", "## House rules")
    plan = box.json("carry", "--from", "agent:claude", "--yes", code=3)
    recipe = ".goose/recipes/speckit.plan.yaml"
    actions = {note["path"]: note["action"] for note in plan["notes"]}
    assert actions == {copilot: "conflict", GEMINI_PLAN: "merged", recipe: "merged"}
    assert "no place for model" in plan["skipped"][PLAN_SKILL] and "Our rules" in box.read(GEMINI_PLAN)
    (conflict,) = box.api.conflicts()
    assert (
        "House rules" in conflict.ours
        and "Our rules" in conflict.theirs
        and conflict.source == "agent:claude"
    )
    assert "House rules" in box.read(copilot)
    box.api.resolve(copilot, "ours")
    decided = box.picture()
    assert "Nothing to carry" in box.run("carry", "--from", "agent:claude", "--yes").out
    assert box.picture() == decided and "House rules" in box.read(copilot)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("", UsageError),
        ("git:", UsageError),
        ("git:--help", NotFoundError),
        ("agent:x", NotFoundError),
        ("dir:specs", NotFoundError),
        ("nope", NotFoundError),
    ],
)
def test_a_bad_source_is_named(box, source, error):
    with pytest.raises(error) as raised:
        box.api.carry(source)
    assert raised.value.hint and not box.store.exists()
