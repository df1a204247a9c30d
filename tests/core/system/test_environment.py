"""What we start ourselves works on our project and no other."""

import shutil
from pathlib import Path

import pytest
from support.commands import py
from support.sandbox import M, Sandbox, T, posix_only
from support.speckit import UV

from spk_snap.core.system import git
from spk_snap.core.system.programs import ask, shell_error
from spk_snap.kits.launchers import scratch


def committed(box):
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        box.git(*step)
    return box


def test_git_is_asked_about_our_project_even_from_another_ones_hook(box, monkeypatch):
    other = committed(Sandbox.create(box.out, "other").furnish())
    committed(box).write(M, "edited")
    variables = {"DIR": other / ".git", "WORK_TREE": other.root, "INDEX_FILE": other / ".git/index"}
    for name, value in (variables | {"GLOB_PATHSPECS": 1}).items():
        monkeypatch.setenv(f"GIT_{name}", str(value))
    assert git.unsaved_work(str(box.root)) == ["git has uncommitted changes in 1 path"]


def test_new_files_are_unsaved_work_whatever_the_users_config_hides(box):
    committed(box).git("config", "status.showUntrackedFiles", "no")
    box.write("specs/new.md", "")
    assert git.unsaved_work(str(box.root))


def test_where_git_will_not_answer_work_may_be_unsaved(box, monkeypatch):
    assert git.unsaved_work(str(box.root)) == []
    committed(box)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "dubious ownership" in git.unsaved_work(str(box.root))[0]


@posix_only
def test_the_commit_command_works_on_a_folder_that_is_tracked_but_ignored(box):
    committed(box).write(".git/info/exclude", ".claude/\n")
    for path in (M, "specs/new.md", ".claude/commands/mine.md", ".claude/settings.local.json"):
        box.write(path, "new")
    for step in git.commit_steps(str(box.root), [".claude", ".gemini", ".specify", "specs"], "It's done"):
        box.git(*step[1:])
    assert box.git("status", "--porcelain") == "" and "local" not in box.git("ls-files")


def test_uv_stays_in_the_folder_that_we_start_it_in(box, monkeypatch):
    monkeypatch.setenv("UV_WORKING_DIR", str(box.out))
    ask([UV, "run", "--no-project", "--", *py("write('here')")], cwd=str(box.root))
    assert (box / "here").exists()


@posix_only
def test_a_script_is_parsed_by_a_plain_bash(monkeypatch):
    monkeypatch.setenv("SHELLOPTS", "onecmd")
    assert shell_error("a.sh", b"true\nif then\n")


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_replays_npm_gets_the_variables_that_its_settings_name_and_no_other(monkeypatch):
    Path("~/.npmrc").expanduser().write_text("init-author-name=${TEAM_TOKEN}\n")
    for name in ("TEAM_TOKEN", "CODEX_HOME", "npm_config_call"):
        monkeypatch.setenv(name, "value")
    monkeypatch.delenv("npm_config_userconfig", raising=False)
    monkeypatch.delenv("NPM_CONFIG_USERCONFIG", raising=False)
    with scratch("npx") as (folder, env):
        assert ask(["npm", "config", "get", "init-author-name"], cwd=folder, env=env).strip() == b"value"
        assert not env.keys() & {"CODEX_HOME", "npm_config_call"}


def test_the_users_own_command_gets_the_whole_environment(box, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    box.api.run(py("write('seen', os.environ['GIT_DIR'])"))
    assert box.read("seen") == "elsewhere"


def test_the_commit_command_leaves_out_compiled_python(box):
    box.git("init", "-q")
    box.write(".specify/extensions/git/__pycache__/a.cpython-311.pyc", "x")
    for step in git.commit_steps(str(box.root), [".specify"], "Done"):
        box.git(*step[1:])
    assert box.git("ls-files").split() == [M, T]
