"""`init --agents`, through the real `specify`."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml
from support.commands import program
from support.sandbox import CONSTITUTION, M, T, picture
from support.speckit import init

import spk_snap

OLD, NEW = "0.9.4", "1.2.3"
SKILL = ".claude/skills/speckit-snap-checkpoint/SKILL.md"
HOOKS = ".specify/extensions.yml"
REGISTRY = ".specify/extensions/.registry"
SHIMS = Path(spk_snap.__file__).parent / "api/setup/data/snap/commands"


def steps(done):
    return {step["path"]: step for step in done["steps"]}


def test_specify_lists_it_and_it_outlasts_an_upgrade(empty, speckits):
    box, env = speckits.install(empty, OLD), speckits.env(NEW)
    box.write(HOOKS, "# Ask before you change this.\n" + box.read(HOOKS))
    hooks_before = yaml.safe_load(box.read(HOOKS))["hooks"]
    box.run("init", "--agents", env=env)
    assert not (box / SKILL).is_symlink() and box.read(HOOKS).startswith("# Ask before")
    assert "spk-snap" not in box.read("CLAUDE.md"), "init made no notes to point to"
    box.append(SKILL, "\nMy rule.\n")

    assert box.json("upgrade", "--yes", env=env)["to_version"] == NEW
    assert "spk-snap (v" in speckits.specify(NEW, box.root, "extension", "list")
    assert "spk-snap checkpoint" in box.read(SKILL) and "My rule." in box.read(SKILL)
    assert "spk-snap conflicts PATH --brief --json" in box.read(SKILL.replace("checkpoint", "reconcile"))
    hooks = yaml.safe_load(box.read(HOOKS))["hooks"]
    for event in ("before_constitution", "before_implement"):
        (ours,) = [each for each in hooks[event] if each["extension"] == "snap"]
        assert (ours["command"], ours["optional"]) == ("speckit.snap.checkpoint", False)
    assert all(each in hooks[event] for event in hooks_before for each in hooks_before[event])


def test_every_agent_gets_the_commands_and_a_pointer_to_the_notes(empty, speckits):
    box, env = speckits.install(empty, NEW, "claude", "gemini"), speckits.env(NEW)
    shutil.rmtree(box / ".specify/memory")
    box.write("CLAUDE.md", "# Mine\r\nNo final newline")
    before = box.picture()

    done = steps(box.json("init", "--agents", env=env))
    assert done[".specify/extensions/snap"]["detail"] == "for claude, gemini"
    assert "spk-snap (v" in speckits.specify(NEW, box.root, "extension", "list")
    assert (box / SKILL).is_file() and (box / ".gemini/commands/speckit.snap.reconcile.toml").is_file()
    assert box.read("CLAUDE.md").startswith(
        "# Mine\r\nNo final newline\r\n\r\n<!-- spk-snap notes: begin -->\r\n"
    )
    assert ".specify/memory/notes.md" in box.read("GEMINI.md")
    after = box.picture()
    assert [path for path in before if after[path] != before[path]] == ["CLAUDE.md"]

    again = steps(box.json("init", "--agents", env=env))
    assert {step["outcome"] for step in again.values()} == {"present"} and box.picture() == after
    box.api.rollback()
    assert box.picture() == before


def test_commands_that_an_agent_spells_its_own_way_are_real_files(empty, speckits):
    box = speckits.install(empty, NEW, "forge")
    box.run("init", "--agents", env=speckits.env(NEW))
    command = box / ".forge/commands/speckit-snap-checkpoint.md"
    assert not command.is_symlink() and "spk-snap checkpoint" in command.read_text()


def test_the_home_folder_is_never_written(empty, speckits):
    speckits.specify(NEW, empty.root, *init("hermes")[1:])
    before = picture(Path.home())
    assert "whose skills are in your home folder" in empty.run("init", "--agents", env=speckits.env(NEW)).out
    assert picture(Path.home()) == before


def test_a_commands_folder_that_is_excluded_is_not_written_to(box):
    box.write(".spk-snap.toml", 'exclude = ["my agent"]')
    settings = {"generic": {"raw_options": '--commands-dir "my agent/commands/"'}}
    box.write(
        ".specify/integration.json", json.dumps({"integration": "generic", "integration_settings": settings})
    )
    step = steps(box.json("init", "--agents"))[".specify/extensions/snap"]
    assert step["outcome"] == "skipped" and "my agent/commands is not protected" in step["detail"]


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        (HOOKS, "hooks:\n  mine: [\n", f"{HOOKS} does not parse at line"),
        (REGISTRY, "{\n<<<<<<< HEAD\n", f"{REGISTRY} does not parse at line 2"),
        (HOOKS, "hooks:\n- command: mine\n", f"dropped entries of {HOOKS}"),
        (SKILL, "My own skill.\n", f"would overwrite {SKILL}"),
    ],
)
def test_what_specify_would_overwrite_stops_it(empty, speckits, path, text, cause):
    box = speckits.install(empty, NEW)
    box.write(path, text)
    before = box.picture()
    assert cause in box.run("init", "--agents", env=speckits.env(NEW), code=1).err
    assert box.picture() == before


def test_a_specify_that_fails_midway_is_rolled_back(empty, speckits):
    box = speckits.install(empty, NEW)
    program(box.out / "specify", "remove(T); print('disk on fire'); exit(1)")
    before = box.picture()
    failed = box.run("init", "--agents", env={"PATH": os.pathsep.join([str(box.out), os.defpath])}, code=1)
    assert "rolled back" in failed.err and "disk on fire" in failed.err and box.picture() == before


def test_it_names_what_is_missing(empty, speckits):
    assert "specify init" in empty.run("init", "--agents", code=1).err and empty.picture() == {}
    box = speckits.install(empty, NEW)
    assert "not on the PATH" in box.run("init", "--agents", env={"PATH": str(box.out)}, code=1).err


@pytest.mark.parametrize(
    ("entry", "has_files", "outcome", "advice"),
    [
        ({"version": "1.1.0", "enabled": False}, True, "present", "specify extension enable snap"),
        ({"version": "0.1.0"}, True, "present", "specify extension remove snap"),
        ({"version": "1.1.0"}, False, "skipped", "its files are gone"),
    ],
)
def test_an_earlier_installation_is_left_as_it_is(empty, speckits, entry, has_files, outcome, advice):
    box = speckits.install(empty, NEW)
    box.write(REGISTRY, json.dumps({"extensions": {"snap": entry}}))
    if has_files:
        box.write(".specify/extensions/snap/extension.yml", "# mine\n")
    (step,) = [step for step in box.api.init(agents=True).steps if step.part == "extension"]
    assert step.outcome == outcome and advice in step.detail and not (box / SKILL).exists()


def commands_in(shim):
    found = re.findall(r"`spk-snap ([^`]+)`", (SHIMS / f"speckit.snap.{shim}.md").read_text())
    return [each.replace("[NAME]", "NAME").split() for each in found]


def test_the_checkpoint_commands_work_as_the_agent_is_told(box):
    create, listing, restore, delete = commands_in("checkpoint")
    box.run(*create)
    box.write(M, "worse")
    box.write("specs/new.md", "new")
    assert M in box.run(*restore).out and "NAME" in box.run(*delete).out
    assert box.read(M) == "worse" and "NAME" in box.run(*listing).out
    for command in (restore, delete):
        box.run(*["--yes" if word == "--dry-run" else word for word in command])
    assert (box.read(M), box.read("specs/new.md")) == (CONSTITUTION, "new")
    assert not any(each.name for each in box.api.snapshots())


def test_the_reconcile_commands_work_as_the_agent_is_told(conflicted):
    box = conflicted
    values = {"PATH": T, "N": "1", "FILE": box.out / "merged"}
    commands = [[values.get(word, word) for word in each] for each in commands_in("reconcile")]
    status, listing, theirs, both, resolve, rewrites, *_, fix, doctor, undo = commands
    assert T in box.run(*status).out
    assert '"ours":"my rule\\n"' in box.run(*listing, code=3).out
    assert "two versions of a line" in box.run(*both, code=1).err
    box.run(*theirs)
    box.run(*undo)
    box.run(*rewrites)
    box.write("../out/merged", "by meaning\n")
    box.run(*resolve)
    assert box.read(T).split("\n\n\n") == ["my top", "by meaning", "new end\n"] and box.api.conflicts() == []
    for command in (fix, doctor):
        box.run(*command)
    box.run(*undo)
    assert box.api.status().conflicts == [T]
