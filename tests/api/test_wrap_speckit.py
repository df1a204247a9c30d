"""The main job, with real releases of Spec Kit."""

import os

import pytest
from support.commands import program
from support.sandbox import CONSTITUTION, M, Sandbox, posix_only
from support.speckit import init

OLD_HABIT = ("specify", "init", "--here", "--force", "--ai", "claude")


@pytest.fixture
def made(empty, speckits, monkeypatch):
    monkeypatch.setenv("SPK_SNAP_OFFLINE", "1")  # Replays have their own tests.
    speckits.install(empty, "0.9.4", "claude").write(M, CONSTITUTION)
    return empty


def with_claude(env, folder):
    program(folder / "claude", "")
    return {**env, "PATH": f"{folder}{os.pathsep}{env['PATH']}"}


@pytest.mark.parametrize("version", ["0.9.4", "1.2.3"])
def test_wrap_list_and_rollback(made, speckits, version):
    before = made.picture()
    result = made.run("wrap", "--", *init(flag="--ai"), env=speckits.env(version))
    assert result.err.count("no longer takes --ai") == (version == "1.2.3")
    assert made.read(M) == CONSTITUTION
    assert f'"{version}"' in made.read(".specify/init-options.json")
    assert "specify init --here --force" in made.run("list").out
    made.run("rollback")
    assert made.picture() == before


def test_verbatim_rewrites_nothing(made, speckits):
    result = made.run("wrap", "--verbatim", "--", *init(flag="--ai"), env=speckits.env("1.2.3"), code=2)
    assert "No such option" in result.err


def test_the_flag_is_rewritten_through_uvx_and_in_its_joined_form(made, speckits):
    command = ["uvx", "--from", "specify-cli==1.2.3", "specify", "init", "--here", "--force", "--ai=claude"]
    made.run("wrap", "--", *command, env=with_claude(speckits.env("0.9.4"), made.out))
    assert made.api.snapshots()[0].command == [*command[:-1], "--integration=claude"]


@pytest.mark.parametrize("force", [["--force"], []])
def test_in_an_empty_folder(empty, speckits, force):
    command = ["specify", "init", "--here", *force, "--ai", "claude"]
    empty.run("wrap", "--", *command, env=with_claude(speckits.env("1.2.3"), empty.out))
    assert (empty / M).exists() and (empty / ".claude/skills/speckit-plan/SKILL.md").exists()
    empty.run("rollback")
    assert list(empty.picture()) == [".specify"]


@posix_only
def test_on_a_terminal_with_spec_kits_own_picker(made, speckits):
    import pexpect

    with made.terminal(
        "wrap", "--", *OLD_HABIT, env=with_claude(speckits.env("1.2.3"), made.out)
    ) as terminal:
        terminal.expect("Choose script type")
        while terminal.expect([r"\(snapshot ", pexpect.TIMEOUT], timeout=1):
            terminal.send("\r")
        terminal.read()
    assert terminal.exitstatus == 0 and made.read(M) == CONSTITUTION


def test_an_init_that_fails_midway_leaves_the_project_as_it_was(made, speckits):
    template = made / ".specify/templates/tasks-template.md"
    template.unlink()
    template.mkdir()
    before = made.picture()
    made.run("wrap", "--", *init(), env=speckits.env("1.2.3"), code=1)
    assert made.picture() == before
    assert made.api.report().changes, "it should have got some way"


def test_init_here_takes_the_current_folder_below_another_project(box, speckits):
    box.run("wrap", "--", *init(), cwd="src", env=speckits.env("1.2.3"))
    assert len(Sandbox(box / "src").api.snapshots()) == 1 and not box.store.exists()


def test_a_new_project_by_name_leaves_no_store_above_it(empty, speckits):
    command = ["specify", "init", "new", "--integration", "claude", "--ignore-agent-tools"]
    empty.run("wrap", "--", *command, env=speckits.env("1.2.3"))
    assert os.listdir(empty.root) == ["new"]


def test_the_generic_agents_folder_is_protected_from_its_first_install(empty, speckits):
    install = ("wrap", "--", *init("generic"), "--integration-options=--commands-dir 'my agent/commands'")
    plan = "my agent/commands/speckit.plan.md"
    empty.run(*install, env=speckits.env("0.9.4"))
    empty.append(plan, "\nOur rule.\n")
    before = empty.picture()
    empty.run("upgrade", "--yes", env=speckits.env("1.2.3"))
    assert "Our rule." in empty.read(plan) and empty.picture()[plan] != before[plan]
    empty.run("rollback")
    assert empty.picture() == before
    empty.run("rollback", empty.api.snapshots()[-1].id, "--yes")
    assert not (empty / "my agent").exists()


def test_an_agent_that_init_leaves_on_the_old_release_is_named(fresh):
    assert any("gemini were not upgraded" in each for each in fresh.api.run(list(init())).warnings)
