"""A source's `share` keeps its own skills, commands, files and instructions in step for every agent."""

import tomllib

import pytest
import yaml
from support.sandbox import M, Sandbox, T, posix_only
from support.speckit import init
from support.twelve import PLAN_SKILL

from spk_snap import ConfigError
from spk_snap.api.setup.texts import with_pointer

RULES = "dir:../rules"
SKILL, CHECK = ".claude/skills/acme-review/SKILL.md", ".claude/skills/acme-review/check.sh"
SKILL_TEXT = """\
---
name: acme-review
description: Review a change.
---

Run `.claude/skills/acme-review/check.sh`, then `/speckit-plan`.

- Read the tests first.
- Name the risks.
"""
SECTION = "## House rules\n\n- Never push to main.\n- Run `/acme-review` before a merge.\n"
#: Each agent's folder for skills, its instruction file, and how it calls the plan and a skill.
AGENTS = {
    "claude": (".claude/skills", "CLAUDE.md", "/speckit-plan", "/acme-review"),
    "codex": (".agents/skills", "AGENTS.md", "$speckit-plan", "$acme-review"),
    "gemini": (".gemini/skills", "GEMINI.md", "/speckit.plan", "/acme-review"),
}
KEY = "ghp_" + "a1B2" * 9
#: As release 1.0 wrote it.
OLD_LOCK = (
    "spk-snap-lock 1\n\ncarried .claude/skills/acme-review/SKILL.md dir:rules "
    "77cff70ea8937d628a3741880862dfc662d1d1c57d6bdcb4a50b7d4e62b4a61e cCd7/IsSUHcCkfdGAAUA, 87c0af33\n"
)


@pytest.fixture
def make(tmp_path, speckits, offline):
    return lambda name, *agents: speckits.install(Sandbox(tmp_path / "all" / name), "1.2.3", *agents)


@pytest.fixture
def source(make):
    return make("rules", "claude")


def share(source, *items):
    source.write(".spk-snap.toml", f"share = {list(items)!r}\n")


def actions(plan):
    return {note.path: note.action for note in plan.notes}


def test_a_skill_and_a_section_follow_the_source_to_three_agents(source, make):
    boxes, top = {agent: make(agent, agent) for agent in AGENTS}, Sandbox(source.root.parent)
    mine, later = "# This service\n\nIt bills.\n", "\n## Ours\n\n- Use tabs.\n"
    share(source, ".claude/skills/acme-*", "CLAUDE.md#House rules")
    source.write(SKILL, SKILL_TEXT)
    source.write(CHECK, "#!/bin/sh\nmake test\n")
    source.write("CLAUDE.md", f"# The rules\n\n{SECTION}\n## About this repository\n\nIt has no code.\n")
    for agent, box in boxes.items():
        box.write(AGENTS[agent][1], mine)

    def carry_and_expect(skill, section, after=""):
        boxes["codex"].run("carry", "--from", RULES, "--exit-code", code=3)
        top.run("fleet", "carry", ".", "--from", "dir:rules", "--yes")
        for agent, box in boxes.items():
            skills, instructions, plan, review = AGENTS[agent]
            text = skill.replace(".claude/skills", skills).replace("/speckit-plan", plan)
            assert box.read(f"{skills}/acme-review/SKILL.md") == text
            assert box.read(f"{skills}/acme-review/check.sh") == source.read(CHECK)
            assert box.read(instructions) == f"{mine}\n{section.replace('/acme-review', review)}{after}"
            assert agent == "claude" or not (box / ".claude").exists()
            assert not box.api.carry(RULES).applied

    carry_and_expect(SKILL_TEXT, SECTION)
    for agent, box in boxes.items():
        box.append(AGENTS[agent][1], later)
        box.replace(f"{AGENTS[agent][0]}/acme-review/SKILL.md", "Review a change", "Review our change")
    skill, section = SKILL_TEXT.replace("Review a change", "Review our change"), SECTION
    added = ("risks.\n", "risks.\n- Ask the owner.\n"), ("merge.\n", "merge.\n- Sign each commit.\n")
    reworded = ("Ask the owner", "Ask two owners"), ("push to main", "push to main or a release")
    withdrawn = ("- Read the tests first.\n", ""), ("- Sign each commit.\n", "")
    for in_skill, in_section in (added, reworded, withdrawn):
        source.replace(SKILL, *in_skill)
        source.replace("CLAUDE.md", *in_section)
        skill, section = skill.replace(*in_skill), section.replace(*in_section)
        carry_and_expect(skill, section, later)
    boxes["codex"].run("carry", "--from", RULES, "--exit-code")

    share(source)
    plan = boxes["codex"].api.carry(RULES)
    assert boxes["codex"].read("AGENTS.md") == mine + later
    assert actions(plan) == {"AGENTS.md": "merged", ".agents/skills/acme-review/check.sh": "removed"}
    assert "you have edited it here" in plan.skipped[".agents/skills/acme-review/SKILL.md"]


def test_a_command_takes_each_agents_format_and_is_followed_there(source, make):
    box, command = make("app", "claude", "gemini", "copilot", "goose"), ".claude/commands/deploy.md"
    body = 'Deploy $ARGUMENTS from """C:\\out""".\n\nThen run /speckit-tasks.\n'
    share(source, ".claude/commands")
    source.write(command, f"---\ndescription: Ship it.\nargument-hint: [env] [tag]\n---\n{body}")
    assert "no place for argument-hint" in box.api.carry(RULES).skipped[command]
    source.append(command, "Tell the team.\n")
    box.api.carry(RULES)
    body += "Tell the team.\n"
    assert box.read(command) == source.read(command)
    skill = box.read(".github/skills/deploy/SKILL.md")
    assert skill == f'---\nname: "deploy"\ndescription: "Ship it."\n---\n{body}'
    prompt = body.replace("$ARGUMENTS", "{{args}}").replace("speckit-", "speckit.")
    gemini = tomllib.loads(box.read(".gemini/commands/deploy.toml"))
    goose = yaml.safe_load(box.read(".goose/recipes/deploy.yaml"))
    for each in (gemini, goose):
        assert (each["description"], each["prompt"]) == ("Ship it.", prompt)
    share(source)
    assert list(actions(box.api.carry(RULES)).values()) == ["removed"] * 4


def test_a_gemini_command_becomes_a_skill(make):
    source, box = make("rules", "gemini"), make("app", "codex")
    share(source, ".gemini/commands/**")
    source.write(".gemini/commands/git/tidy.toml", 'prompt = "Tidy {{args}}. See /speckit.plan"\n')
    source.write(".gemini/commands/broken.toml", "prompt = \n")
    plan = box.api.carry(RULES)
    assert box.read(".agents/skills/git-tidy/SKILL.md").endswith("---\nTidy $ARGUMENTS. See $speckit-plan\n")
    assert len(plan.notes) == 1 and "not valid TOML" in plan.skipped[".gemini/commands/broken.toml"]


def test_other_files_land_at_their_path_and_conflict_like_any_rule(source, make):
    box, guide, logo = make("app", "codex"), "docs/house style/guide.md", "docs/house style/logo.png"
    template = ".specify/templates/risk-template.md"
    share(source, "docs/house style/", ".specify/templates/*", "!**/draft.md")
    for path in (guide, template, "docs/house style/draft.md", "docs/other.md"):
        source.write(path, "# Style\n\nUse short words.\n")
    source.write(logo, b"\0one")
    start = box.picture()
    assert set(actions(box.api.carry(RULES))) == {guide, logo, template}
    box.api.undo()
    assert box.picture() == start
    box.api.carry(RULES)
    source.write(logo, b"\0two")
    source.replace(guide, "short", "plain")
    box.replace(guide, "short", "long")
    assert actions(box.api.carry(RULES)) == {guide: "conflict", logo: "merged"}
    assert box.api.conflicts()[0].file and (box / logo).read_bytes() == b"\0two"
    box.api.resolve(guide, "ours")
    (source / logo).unlink()
    assert actions(box.api.carry(RULES)) == {logo: "removed"} and "long" in box.read(guide)


def test_a_whole_instruction_file_joins_a_copy_made_by_hand(source, make):
    box, block = make("app", "claude"), "<!-- SPECKIT START -->\nRead {}/plan.md\n<!-- SPECKIT END -->\n"
    share(source, "CLAUDE.md")
    source.write("CLAUDE.md", with_pointer("CLAUDE.md", f"{SECTION}\n{block.format('theirs')}".encode()))
    mine = f"# App\n\n{SECTION}\n{block.format('ours')}\n## Ours\n\nUse tabs.\n".replace("\n", "\r\n")
    box.write("CLAUDE.md", mine.encode())
    assert not box.api.carry(RULES).notes
    source.replace("CLAUDE.md", "merge.\n", "merge.\n- Sign.\n")
    box.api.carry(RULES)
    assert (box / "CLAUDE.md").read_bytes().decode() == mine.replace("merge.\r\n", "merge.\r\n- Sign.\r\n")


def test_a_conflict_in_a_section_spares_the_rest_of_the_file(source, make):
    box = make("app", "gemini")
    share(source, "CLAUDE.md#house rules")
    source.write("CLAUDE.md", SECTION)
    box.write("GEMINI.md", "# App\n")
    box.api.carry(RULES)
    box.append("GEMINI.md", "\n## Ours\n\nUse tabs.\n")
    before = box.read("GEMINI.md")
    box.replace("GEMINI.md", "Never push", "Rarely push")
    for wording in ("Do not push", "Nobody may push"):
        source.write("CLAUDE.md", SECTION.replace("Never push", wording))
        assert actions(box.api.carry(RULES)) == {"GEMINI.md": "conflict"}
    box.api.resolve("GEMINI.md", "theirs")
    assert box.read("GEMINI.md") == before.replace("Never push", "Nobody may push")


@pytest.mark.parametrize("done_here", ["added a rule", "reworded a rule", "deleted it"])
def test_a_withdrawn_section_takes_nothing_of_ours(source, make, done_here):
    box, mine = make("app", "claude"), "# App\n\nIt bills.\n"
    share(source, "CLAUDE.md#House rules")
    source.write("CLAUDE.md", SECTION)
    box.write("CLAUDE.md", mine)
    box.api.carry(RULES)
    if done_here == "added a rule":
        box.append("CLAUDE.md", "- Use our linter.\n")
        source.append("CLAUDE.md", "- Sign each commit.\n")
        box.api.carry(RULES)
        assert "Sign each" in box.read("CLAUDE.md") and not box.api.conflicts()
    elif done_here == "reworded a rule":
        box.replace("CLAUDE.md", "to main", "past our linter")
    else:
        box.write("CLAUDE.md", mine)
    source.replace("CLAUDE.md", "House rules", "Renamed")
    before = box.picture()
    assert "take it out of share" in box.run("carry", "--from", RULES, "--yes", code=None).err
    assert box.picture() == before
    share(source)
    box.api.carry(RULES)
    if done_here == "deleted it":
        assert box.read("CLAUDE.md") == mine and not (box / ".spk-snap.lock").exists()
    else:
        assert "our linter" in box.read("CLAUDE.md") and len(box.api.conflicts()) == 1
        box.api.resolve("CLAUDE.md", "theirs")
        assert box.read("CLAUDE.md") == mine


def test_a_withdrawn_heading_stays_above_a_subsection_of_ours(source, make):
    box, mine = make("app", "claude"), "# App\n\n## Design\n\n### Billing\n\nBy the hour.\n"
    share(source, "CLAUDE.md#Design")
    source.write("CLAUDE.md", "## Design\n\n### Logs\n\nAs JSON.\n")
    box.write("CLAUDE.md", mine)
    box.api.carry(RULES)
    assert "As JSON" in box.read("CLAUDE.md")
    share(source)
    box.api.carry(RULES)
    assert box.read("CLAUDE.md") == mine and not box.api.conflicts()


def test_no_secret_is_carried_and_each_is_named(source, make):
    box, folder = make("app", "codex"), ".claude/skills/secret-scan"
    secrets = {
        f"{folder}/.env": "A=b\n",
        f"{folder}/run.sh": "#!/bin/sh\nAPI_KEY=9f8e7d6c5b4a3f2e\n",
        f"{folder}/notes.md": f"Log in with {KEY}.\n",
        ".claude/.credentials.json": "{}\n",
        ".claude/settings.local.json": "{}\n",
        ".mcp.json": '{"env": {"TOKEN": "hunter2"}}\n',
        "CLAUDE.local.md": "My address.\n",
    }
    share(source, "**")
    for path, text in secrets.items():
        source.write(path, text)
    source.append(T, f"Use {KEY}.\n")
    source.write(f"{folder}/SKILL.md", 'Basic principles: never commit a token: "like this".\n')
    plan = box.api.carry(RULES)
    assert list(actions(plan)) == [".agents/skills/secret-scan/SKILL.md"]
    assert {path for path, why in plan.skipped.items() if "login or key" in why} == {*secrets, T}
    assert "never carried" in plan.skipped[M]
    source.append(f"{folder}/SKILL.md", KEY)
    assert not box.api.carry(RULES).notes, "a file that gains a key is neither updated nor withdrawn"


def test_what_is_not_shared_is_named_and_can_be_asked_for(source, make):
    box, template = make("app", "codex"), ".specify/templates/risk-template.md"
    share(source, ".claude/skils/*", "CLAUDE.md#Nothing")
    for path, text in ((SKILL, SKILL_TEXT), (template, "Risks\n"), ("GEMINI.md", SECTION)):
        source.write(path, text)
    said = box.run("carry", "--from", RULES, "--exit-code").out
    assert f".claude/skills/acme-review, {template}, GEMINI.md   not shared" in said
    assert "matches no file" in said and "no such section" in said and not box.store.exists()
    box.api.carry(RULES, ".claude/skills/acme-review")
    source.append(SKILL, "- Be kind.\n")
    assert actions(box.api.carry(RULES)) == {".agents/skills/acme-review/SKILL.md": "merged"}
    source.write(".spk-snap.toml", 'share = "CLAUDE.md"\n')
    with pytest.raises(ConfigError, match="in the source"):
        box.api.carry(RULES)


def test_a_skill_that_an_earlier_release_left_in_claudes_folder_is_still_followed(source, make):
    box = make("app", "codex")
    box.write(SKILL, "One.\n")
    box.write(".spk-snap.lock", OLD_LOCK)
    source.write(SKILL, "One.\nTwo.\n")
    box.api.carry(RULES)
    assert box.read(SKILL) == box.read(".agents/skills/acme-review/SKILL.md") == "One.\nTwo.\n"


@posix_only
def test_links_are_followed_on_both_sides(source, make):
    box = make("app", "claude", "gemini")
    share(source, ".claude/skills/acme-*", "CLAUDE.md")
    source.write("skills/review/SKILL.md", SKILL_TEXT)
    source.write("skills/review/check.sh", "#!/bin/sh\n", 0o755)
    source.write("AGENTS.md", SECTION)
    (source / ".claude/skills/acme-review").symlink_to("../../skills/review")
    (source / "CLAUDE.md").symlink_to("AGENTS.md")
    box.write("AGENTS.md", "# App\n")
    for name in ("CLAUDE.md", "GEMINI.md"):
        (box / name).symlink_to("AGENTS.md")
    box.api.carry(RULES)
    assert box.read(SKILL) == SKILL_TEXT and (box / CHECK).stat().st_mode & 0o100
    assert box.read("AGENTS.md") == f"# App\n\n{SECTION}" and not box.api.carry(RULES).applied


def test_a_project_shares_between_its_own_agents(make):
    box = make("app", "claude", "gemini")
    share(box, ".claude/skills/acme-*", "CLAUDE.md")
    box.write(SKILL, SKILL_TEXT)
    box.write("CLAUDE.md", SECTION)
    assert set(actions(box.api.carry("agent:claude"))) == {".gemini/skills/acme-review/SKILL.md", "GEMINI.md"}
    assert box.read("GEMINI.md") == SECTION and not box.api.carry("agent:claude").applied
    assert "out-of-step" not in [finding.code for finding in box.api.doctor()]


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_rules_that_a_bare_upgrade_wiped_are_lacking_but_declined_ones_are_not(
    source, speckits, on_path, is_wrapped
):
    on_path("1.2.3", uv=False)
    box = speckits.install(Sandbox(source.root.parent / "app"), "0.14.0", "claude")
    source.append(T, "RULE\n")
    box.api.carry(RULES)
    if is_wrapped:
        box.replace(T, "RULE\n", "")
        box.api.run(init())
    else:
        speckits.specify("1.2.3", box.root, *init()[1:])
    assert "RULE" not in box.read(T)
    assert actions(box.api.carry(RULES)) == ({} if is_wrapped else {T: "merged"})


@pytest.mark.parametrize("who_switches", ["app", "source"])
def test_rules_are_still_followed_after_a_switch_of_agent(source, make, on_path, who_switches):
    on_path("1.2.3", uv=False)
    box = make("app", "claude")
    source.append(PLAN_SKILL, "- Always deploy on Fridays.\n\nKeep it short.\n")
    box.api.carry(RULES)
    (box if who_switches == "app" else source).api.run(["specify", "integration", "switch", "codex"])
    codex = PLAN_SKILL.replace(".claude", ".agents")
    here, there = (codex, PLAN_SKILL) if who_switches == "app" else (PLAN_SKILL, codex)
    source.replace(there, "Always deploy", "Never deploy")
    source.replace(there, "\nKeep it short.\n", "")
    assert actions(box.api.carry(RULES)) == {here: "merged"}
    assert box.read(here).endswith("\n- Never deploy on Fridays.\n") and "Always deploy" not in box.read(here)
    assert box.read(".spk-snap.lock").count("\ncarried ") == 1 and not box.api.carry(RULES).notes


def test_a_shared_skill_that_goes_to_a_new_agent_is_not_called_withdrawn(source, make, on_path):
    on_path("1.2.3", uv=False)
    box, moved = make("app", "claude"), SKILL.replace(".claude", ".agents")
    share(source, ".claude/skills/acme-review")
    source.write(SKILL, SKILL_TEXT)
    box.api.carry(RULES)
    box.api.run(["specify", "integration", "switch", "codex"])
    assert {note.path: note.detail for note in box.api.carry(RULES).notes}[
        SKILL
    ] == f"it now comes as {moved}"


def test_a_rule_reaches_the_override_that_hides_its_template_and_leaves_it_again(source, make):
    box, override = make("app", "claude"), T.replace("templates/", "templates/overrides/")
    box.write(override, mine := "Ours.\n\n" + box.read(T))
    source.append(T, "RULE\n")
    assert actions(box.api.carry(RULES)) == {T: "merged", override: "merged"}
    assert box.read(override) == mine + "RULE\n"
    source.replace(T, "RULE\n", "")
    box.api.carry(RULES)
    assert box.read(override) == mine


def test_the_check_fails_while_a_key_holds_rules_back_and_a_placeholder_is_none(source, make):
    box = make("app", "claude")
    source.append(T, "Test against postgres://user:password@localhost/db.\n")
    assert actions(box.api.carry(RULES)) == {T: "merged"}
    source.append(T, f"Use {KEY}.\n")
    said = box.run("carry", "--from", RULES, "--exit-code", code=3).out
    assert f"line {len(source.read(T).splitlines())} may hold a login or key" in said
