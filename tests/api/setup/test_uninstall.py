"""`uninstall` takes out what is ours, and nothing of the user's."""

import json
import os

import pytest
from support.commands import py
from support.sandbox import M, posix_only

from spk_snap import BusyError, RefusedError

SETTINGS = ".claude/settings.json"
OURS = {"type": "command", "command": "spk-snap hook"}
THEIRS = {"type": "command", "command": "lint"}
AGENTS = ["claude", "codex", "copilot", "cursor-agent", "gemini", "qwen"]


def outcomes(plan):
    return {step.path: step.outcome for step in plan.steps if step.part not in ("store", "spare")}


def test_it_reverses_init_to_the_byte_after_showing_what_goes(box, isolated):
    box.write(".specify/integration.json", json.dumps({"installed_integrations": AGENTS}))
    box.write(".gitignore", "dist\r\n.env")
    box.write(".gemini/settings.json", '{\n  // Ours.\n  "theme": "dark"\n}\n')
    box.write(SETTINGS, json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [THEIRS]}]}}, indent=4))
    before = box.picture()
    box.api.init(hooks=True)
    installed = box.picture()

    refused = box.run("uninstall", code=2).out
    assert "with the checkpoints initial" in refused and str(box.store) in refused and SETTINGS in refused
    plan = box.api.uninstall(dry_run=True)
    assert not plan.applied and box.picture() == installed and len(box.api.snapshots()) == plan.snapshots

    done = box.json("uninstall", "--yes")
    assert done["applied"] and [step["path"] for step in done["steps"]] == [step.path for step in plan.steps]
    assert box.picture() == before and not box.store.exists() and not os.listdir(isolated / "state/projects")
    again = box.api.uninstall()
    assert (again.steps, again.applied) == ([], False) and not box.store.exists()


def test_in_a_folder_that_was_empty_nothing_is_left(empty):
    empty.api.init(hooks=True)
    empty.api.uninstall()
    assert not os.listdir(empty.root)


def test_what_the_user_wrote_stays_and_is_named(empty):
    empty.api.init()
    mixed = {"type": "command", "command": "spk-snap hook && ./notify"}
    hooks = {"UserPromptSubmit": [{"hooks": [OURS, mixed]}], "Stop": [{"hooks": [OURS]}], "Other": []}
    empty.write(".claude/settings.local.json", json.dumps({"hooks": hooks}))
    for path in (".spk-snap.toml", ".specify/memory/notes.md"):
        empty.append(path, "# Mine\n")
    empty.write(".specify/.snapshots/mine.txt", "mine")
    plan = empty.api.uninstall()
    assert list(outcomes(plan).values()) == ["kept"] * 3
    left = {"hooks": {"UserPromptSubmit": [{"hooks": [mixed]}], "Other": []}}
    assert json.loads(empty.read(".claude/settings.local.json")) == left
    assert os.listdir(empty.store) == ["mine.txt"] and "# Mine" in empty.read(".spk-snap.toml")


def test_a_clone_with_hooks_and_no_store_is_served(box):
    box.write(SETTINGS, json.dumps({"model": "opus", "hooks": {"UserPromptSubmit": [{"hooks": [OURS]}]}}))
    assert box.api.uninstall().applied and box.read(SETTINGS) == '{"model": "opus"}'
    assert not box.store.exists()


@posix_only
def test_settings_that_other_projects_share_are_left_alone(box):
    shared = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [OURS]}]}})
    (box.out / "shared.json").write_text(shared)
    (box / SETTINGS).symlink_to(box.out / "shared.json")
    assert outcomes(box.api.uninstall()) == {SETTINGS: "kept"} and box.read(SETTINGS) == shared


def test_it_waits_for_an_open_transaction_and_for_a_changed_plan(box):
    box.api.begin()
    with pytest.raises(BusyError):
        box.api.uninstall()
    box.api.commit()
    plan = box.api.uninstall(dry_run=True)
    box.api.checkpoint("new")
    with pytest.raises(RefusedError, match="changed after the plan"):
        box.api.uninstall(expect=plan)
    assert box.api.verify().ok


def test_a_crashed_command_is_rolled_back_first(box):
    before = box.picture()
    box.crash(py("remove(M)"))
    assert box.api.uninstall().applied and box.picture() == before and box.read(M)


def test_a_conflict_that_only_the_store_holds_stops_it(box):
    path = ".claude/logo.png"
    for data in (b"\0one", b"\0two"):
        with box.api.transaction(policies=True):
            box.write(path, data)
        if data == b"\0one":
            box.write(path, b"\0mine")
    with pytest.raises(RefusedError, match=f"only copy .* {path}"):
        box.api.uninstall()


def test_the_real_extension_goes_but_for_an_edited_command(empty, speckits, on_path):
    on_path("1.2.3")
    box, skill = speckits.install(empty, "1.2.3", "claude", "gemini"), ".claude/skills/speckit-snap-reconcile"
    speckits.specify("1.2.3", box.root, "extension", "add", "git")
    box.append(".specify/extensions.yml", "# Ask before you change this." + os.linesep)
    box.write("CLAUDE.md", "# Mine\n")
    (box / ".specify/memory").rename(box.out / "memory")
    before = box.picture()
    box.api.init(agents=True)
    box.append(f"{skill}/SKILL.md", "\nMy rule.\n")
    assert outcomes(box.api.uninstall())[f"{skill}/SKILL.md"] == "kept"
    now = box.picture()
    assert {path for path in now | before if now.get(path) != before.get(path)} == {
        skill,
        f"{skill}/SKILL.md",
    }
