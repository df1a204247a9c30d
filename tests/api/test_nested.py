"""Which folder is the root, and what a command leaves in a folder that is none."""

import os

import pytest
from support.commands import py
from support.sandbox import Sandbox

from spk_snap import Project, RefusedError
from spk_snap.core.reporter import quote


def test_a_project_with_only_another_kit_is_found_from_inside_its_folder(empty):
    empty.write("openspec/project.md", "ours")
    empty.wrap(py("remove('project.md'); exit(1)"), cwd="openspec", code=1)
    assert empty.read("openspec/project.md") == "ours" and not (empty / "openspec/.specify").exists()


@pytest.mark.parametrize(
    ("marker", "start", "root"),
    [
        ("apps/web/_bmad/x", "apps/web/_bmad", "apps/web"),
        ("apps/web/.kittify/x", "apps/web", "apps/web"),
        (".claude/worktrees/one/openspec/x", ".claude/worktrees/one", ".claude/worktrees/one"),
        (".claude/skills/openspec/SKILL.md", ".claude/skills", ""),
        (".github/config/MASTER-ALEX-PROTECTED.json", ".github/config", ""),
        ("docs/openspec/x", "docs/openspec", ""),
        ("src/openspec/.git/HEAD", "src", ""),
    ],
)
def test_any_kits_folder_marks_a_root_but_not_within_what_is_protected(box, marker, start, root):
    box.write(".spk-snap.toml", 'track = ["docs"]')
    box.write(marker, "")
    assert Project.open(box / start).root == box / root


@pytest.fixture
def monorepo(empty):
    Sandbox.create(empty / "apps", "web").furnish()
    empty.write("CLAUDE.md", "For the whole repository.\n")
    return empty


def test_a_checkpoint_above_the_projects_leaves_nothing_and_points_to_fleet(monorepo):
    before = monorepo.picture()
    with pytest.raises(RefusedError, match="apps/web") as refused:
        monorepo.api.checkpoint()
    assert "spk-snap fleet" in refused.value.hint and monorepo.picture() == before
    monorepo.api.init()
    assert monorepo.api.checkpoint().files


@pytest.mark.parametrize("status", [0, 1])
def test_a_wrap_that_changed_nothing_in_no_project_leaves_nothing(monorepo, isolated, status):
    before = monorepo.picture()
    assert monorepo.api.run(py(f"exit({status})")).exit_code == status
    assert monorepo.picture() == before and not os.listdir(isolated / "state/projects")
    assert "apps/web, and are not protected from here" in monorepo.notices


@pytest.mark.parametrize("status", [0, 1])
def test_a_wrap_that_changed_a_file_there_keeps_both_versions(monorepo, status):
    monorepo.api.run(py(f"append('CLAUDE.md', 'more'); exit({status})"))
    assert monorepo.api.read("last:raw", "CLAUDE.md") == monorepo.api.read("last", "CLAUDE.md") + b"more"


def test_an_upgrade_above_the_projects_points_to_fleet_and_not_to_an_install(monorepo):
    said = monorepo.run("upgrade", "--yes").text
    assert "spk-snap fleet upgrade" in said and "specify init" not in said
    assert not (monorepo / ".specify").exists()


@pytest.mark.parametrize("verb", ["status", "init"])
def test_a_command_above_the_projects_says_that_they_are_not_protected(monorepo, verb):
    assert "apps/web, and are not protected from here" in monorepo.run(verb).err


def test_a_failure_where_nothing_is_protected_claims_no_restore(monorepo):
    (monorepo / "CLAUDE.md").unlink()
    said = monorepo.wrap(py("exit(1)"), code=1).err
    assert "nothing was restored" in said and "as they were" not in said


def test_the_hints_name_the_project_that_a_variable_chose(monorepo):
    web, env = monorepo / "apps/web", {"SPECIFY_INIT_DIR": "apps/web"}
    said = monorepo.wrap(py("append('apps/web/specs/001/spec.md', 'x')"), env=env).err
    assert f"To go back: spk-snap -C {quote(str(web))} undo" in said
    assert f"spk-snap -C {quote(str(web))} upgrade" in monorepo.run("upgrade", "--dry-run", env=env).err
