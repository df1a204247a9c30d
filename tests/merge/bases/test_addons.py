"""What Spec Kit renders from presets, extensions and bundles is no edit. An edit on top of it is."""

import json
import os

import pytest
from support import twelve
from support.commands import py
from support.sandbox import M, T, posix_only
from support.speckit import init
from support.twelve import GEMINI_PLAN, PLAN_SKILL

SETTINGS = ".claude/settings.json"
PRESET = """\
schema_version: "1.0"
preset: {{id: house, name: House, version: "1.0.0", description: House rules}}
requires: {{speckit_version: ">=0.1.0"}}
provides:
  templates:
    - {{type: {kind}, name: {name}, file: {kind}s/{name}.md}}
"""
EVENTS = """\
schema_version: "1.0"
extension: {id: guard, name: Guard, version: "1.0.0", description: Guards}
requires: {speckit_version: ">=0.1.0"}
provides:
  commands:
    - {name: speckit.guard.check, file: commands/check.md}
events:
  user_prompt_submit: {command: speckit.guard.check}
"""
HOUSE_PLAN = (
    "---\ndescription: Plan our way\n---\n\nRead `memory/constitution.md`.\n\nPlan $ARGUMENTS in one page.\n"
)


@pytest.fixture
def project(empty, speckits, on_path, offline):
    def make(version, *agents):
        speckits.install(empty, version, *agents)
        on_path("1.2.3", uv=False)
        empty.specify = lambda *words, version=version: speckits.specify(version, empty.root, *words)
        return empty

    return make


def preset(box, kind, name, text):
    box.write("../out/house/preset.yml", PRESET.format(kind=kind, name=name))
    box.write(f"../out/house/{kind}s/{name}.md", text)
    return "preset", "add", "--dev", str(box.out / "house")


def wrapped(box, *words):
    run = box.api.run(["specify", *words])
    assert run.committed
    return {note.path: note.action for note in run.report.notes}


def test_a_bundled_preset_upgrades_as_it_does_without_us(project, speckits):
    box = project("0.9.4")
    box.specify("preset", "add", "lean")
    plain = twelve.copy_of(box, "plain")
    speckits.specify("1.2.3", plain.root, "integration", "upgrade", "claude", "--force")
    box.append(PLAN_SKILL, "\nOur rule.\n")
    result = box.api.upgrade()
    assert [(note.path, note.action) for note in result.notes] == [(PLAN_SKILL, "merged")]
    for place in plain.root.glob(".claude/skills/*/SKILL.md"):
        path = place.relative_to(plain.root).as_posix()
        wanted = plain.read(path) + "\nOur rule.\n" * (path == PLAN_SKILL)
        assert box.read(path).replace(os.linesep, "\n") == wanted.replace(os.linesep, "\n")
    assert any("lean/commands/speckit." in warning for warning in result.warnings)


def test_each_agents_command_is_the_presets_or_is_named(project):
    box = project("0.9.4", "claude", "gemini", "opencode")
    box.specify(*preset(box, "command", "speckit.plan", HOUSE_PLAN))
    paths = (PLAN_SKILL, GEMINI_PLAN, ".opencode/commands/speckit.plan.md")
    assert all("in one page" in box.read(path) for path in paths)
    named = {note.path: note.detail for note in box.api.upgrade().notes}
    for path in paths:
        is_presets, is_cores = "in one page" in box.read(path), "setup-plan" in box.read(path)
        assert is_presets != is_cores and is_cores == ("preset house" in named.pop(path, ""))
    assert not named


def test_a_removed_preset_is_gone(project):
    box = project("1.2.3")
    core = box.read(PLAN_SKILL)
    box.specify(*preset(box, "command", "speckit.plan", HOUSE_PLAN))
    assert wrapped(box, "preset", "remove", "house") == {
        ".specify/presets/house": "removed"
    }  # It has no base.
    assert not (box / ".specify/presets/house").exists()
    assert "in one page" not in box.read(PLAN_SKILL) and core.splitlines()[-1] in box.read(PLAN_SKILL)


def test_a_removed_bundle_is_gone(project):
    box = project("1.2.3")
    box.write("../out/bundle/README.md", "Ours.\n")
    box.write(
        "../out/bundle/bundle.yml",
        'schema_version: "1.0"\n'
        'bundle: {id: team, name: Team, version: "1.0.0", role: developer, description: Ours,\n'
        "  author: Us, license: MIT}\n"
        'requires: {speckit_version: ">=0.1.0"}\n'
        'provides: {presets: [{id: lean, version: "1.0.0", priority: 10, strategy: replace}]}\n',
    )
    box.specify("bundle", "install", str(box.out / "bundle"), "--offline")
    assert "team" in box.read(".specify/bundle-records.json")
    assert wrapped(box, "bundle", "remove", "team") == {".specify/presets/lean": "removed"}
    assert "team" not in box.specify("bundle", "list") and not (box / ".specify/presets/lean").exists()


def test_a_removed_extensions_hooks_go_and_the_users_stay(project):
    box = project("1.2.3")
    mine = {
        "model": "opus",
        "hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "mine"}]}]},
    }
    box.write(SETTINGS, json.dumps(mine))
    box.write("../out/guard/extension.yml", EVENTS)
    box.write("../out/guard/commands/check.md", "---\ndescription: Check\n---\n\nCheck it.\n")
    box.specify("extension", "add", "--dev", str(box.out / "guard"))
    assert "__speckit_event__" in box.read(SETTINGS)
    wrapped(box, "extension", "remove", "guard", "--force")
    assert json.loads(box.read(SETTINGS)) == mine
    assert not (box / ".specify/events.py").exists() and not (box / ".specify/extensions/guard").exists()


def test_disabling_and_enabling_an_extension_both_stand(project):
    box = project("0.9.4")
    for verb, disabled in (("disable", True), ("enable", False)):
        assert wrapped(box, "extension", verb, "git") == {}
        assert ("enabled: false" in box.read(".specify/extensions.yml")) == disabled


def test_a_blank_constitution_may_be_filled_and_a_written_one_may_not(project):
    box = project("1.2.3")
    box.specify("preset", "add", "constitution-sync")
    assert M not in wrapped(box, *preset(box, "template", "constitution-template", "# The company's rules\n"))
    assert box.read(M) == "# The company's rules\n"
    box.api.run(py("write(M, 'blank')"))
    assert box.read(M) == "# The company's rules\n"


def test_an_override_that_hides_a_change_is_named(project):
    box = project("0.9.4")
    box.write(".specify/templates/overrides/plan-template.md", box.read(T))
    box.write(".specify/templates/overrides/spec-template.md", "Ours.\n")
    behind = [each.path for each in box.api.upgrade().findings if each.code == "behind-upstream"]
    assert behind == [".specify/templates/overrides/plan-template.md"]


def hooks(*commands):
    return {
        "model": "opus",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": each}]} for each in commands]},
    }


def in_place(box, *commands):
    box.api.run(py(f"write({SETTINGS!r}, {json.dumps(hooks(*commands))!r})"))
    return json.loads(box.read(SETTINGS))


@pytest.mark.parametrize("seen", [True, False])
def test_an_installer_replaces_its_own_hook_entry(box, seen):
    box.write(SETTINGS, json.dumps(hooks("make lint") if seen else hooks("make lint", "kit hook --v1")))
    if seen:
        in_place(box, "make lint", "kit hook --v1")
    assert in_place(box, "make lint", "kit hook --v2") == hooks("make lint", "kit hook --v2")
    assert in_place(box, "kit hook --v2") == hooks("make lint", "kit hook --v2")


def test_an_installers_entry_that_the_user_took_out_stays_out(box):
    box.write(SETTINGS, json.dumps(hooks("make lint")))
    in_place(box, "make lint", "kit hook")
    box.write(SETTINGS, json.dumps(hooks("make lint")))
    assert in_place(box, "make lint", "kit hook") == hooks("make lint")


@posix_only
def test_an_edit_made_through_a_development_extensions_link_stays(project):
    box, skill = project("0.14.0"), ".claude/skills/speckit-guard-check/SKILL.md"
    box.write("../out/guard/extension.yml", EVENTS.partition("events:")[0])
    box.write("../out/guard/commands/check.md", "---\ndescription: Check\n---\n\nSee `templates/x.md`.\n")
    box.specify("extension", "add", "--dev", str(box.out / "guard"))
    assert (box / skill).is_symlink()
    box.append(skill, "\nMine.\n")
    assert [(note.path, note.action) for note in box.api.upgrade().notes] == [(skill, "merged")]
    assert box.read(skill).endswith("\nMine.\n")


@pytest.mark.parametrize("was_watched", [True, False])
def test_one_script_may_replace_a_preset_with_its_next_version(project, was_watched):
    box = project("1.2.3")
    words = preset(box, "command", "speckit.plan", HOUSE_PLAN)
    if was_watched:
        wrapped(box, *words)
    else:
        box.specify(*words)
    box.replace(PLAN_SKILL, "Read", "My rule.\n\nRead")
    box.append("../out/house/commands/speckit.plan.md", "\nThe new rule.\n")
    box.replace("../out/house/preset.yml", '"1.0.0"', '"1.1.0"')
    steps = (["preset", "remove", "house"], ["preset", "add", "--dev", str(box.out / "house")])
    script = f"import subprocess\nfor step in {steps}: subprocess.run(['specify', *step], check=True)"
    assert box.api.run(py(script)).committed
    assert "The new rule." in box.read(PLAN_SKILL)
    (edit,) = (each for each in box.api.edits(patch=True) if each.state == "edited")
    assert edit.path == PLAN_SKILL and "+My rule." in edit.diff.patch and "+The new" not in edit.diff.patch


def test_the_description_that_spec_kit_gave_a_presets_skill_is_no_edit(project):
    box = project("0.9.4")
    box.specify(*preset(box, "command", "speckit.plan", HOUSE_PLAN))
    # Spec Kit 0.8, which the package index does not have, put this in place of the preset's own.
    box.replace(
        PLAN_SKILL, "Plan our way", "Generate technical implementation plans from feature specifications."
    )
    box.append(PLAN_SKILL, "\nMy rule.\n")
    assert [(note.path, note.action) for note in box.api.upgrade().notes] == [(PLAN_SKILL, "merged")]
    assert "Plan our way" in box.read(PLAN_SKILL) and box.read(PLAN_SKILL).endswith("\nMy rule.\n")


def test_a_catalog_list_that_was_written_by_hand_outlasts_a_new_install(project):
    box, path = project("1.2.3"), ".specify/extension-catalogs.yml"
    text = "# Ours.\ncatalogs:\n- name: ours\n  url: https://localhost/catalog.json\n  priority: 1\n"
    box.write(path, text)

    def check_after_a_new_install():
        text = box.read(path)
        script = f"import shutil, subprocess\nshutil.rmtree('.specify')\nsubprocess.run({init()}, check=True)"
        notes = box.api.run(py(script)).report.notes
        assert box.read(path) == text and (path, "kept") in [(note.path, note.action) for note in notes]

    check_after_a_new_install()
    # Spec Kit's own commands still change it, and it is still the user's.
    wrapped(box, "extension", "catalog", "add", "https://localhost/more.json", "--name", "more")
    wrapped(box, "extension", "catalog", "remove", "ours")
    assert "more.json" in box.read(path) and "catalog.json" not in box.read(path) and not box.api.conflicts()
    check_after_a_new_install()


def test_a_key_that_the_user_took_out_of_shipped_settings_stays_out(project):
    box, path = project("0.9.4", "copilot"), ".vscode/settings.json"
    mine = json.loads(box.read(path)) | {"editor.tabSize": 2}
    del mine["chat.tools.terminal.autoApprove"]
    box.write(path, json.dumps(mine, indent=2))
    for _ in range(2):
        box.api.run((*init("copilot"), "--integration-options=--commands"))
        assert json.loads(box.read(path)) == mine
