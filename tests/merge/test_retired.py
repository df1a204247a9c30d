"""Files that only releases before the index had. The fingerprints here are of a made-up history."""

import runpy
from pathlib import Path

import pytest
from support.commands import py
from support.sandbox import M, T, posix_only
from support.standin import text

from spk_snap.kits.fingerprints import Fingerprints
from spk_snap.kits.line import hashes_of

PACK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/fingerprints/pack.py"))["pack"]
CONTEXT, FORM = ".specify/scripts/bash/update-agent-context.sh", ".specify/templates/agent-file-template.md"
COMMAND, SKILL = ".claude/commands/speckit.plan.md", ".claude/skills/speckit-plan/SKILL.md"
FIRST = {"templates/plan-template.md": text(), "memory/constitution.md": "# [NAME]\n"}
OLD = {T: text(), COMMAND: text(l9=f"Run {CONTEXT}"), CONTEXT: f"cat {FORM}\n", FORM: "A form.\n"}
NEW = {T: text(l50="new"), SKILL: "---\nname: speckit-plan\n---\n" + text(), M: "# [NAME]\n"}


@pytest.fixture
def upgraded(empty, kit, monkeypatch):
    """Writes the files of an old project, upgrades it, and gives each note's code or else its action."""
    history = {"0.0.1": FIRST, "0.0.2": OLD, "1.0.0": NEW}
    installs = {
        (path, tuple(map(hashes_of, data.splitlines()))): {version}
        for version, files in history.items()
        for path, data in files.items()
    }
    table = Fingerprints(PACK(installs, history))
    monkeypatch.setattr("spk_snap.kits.fingerprints._load", lambda _: table)

    def upgrade(files, then=""):
        for path, data in files.items():
            empty.write(path, data)
        shared = "write('.specify/integrations/speckit.manifest.json', '{\"version\": \"1.0.0\"}')"
        kit.release("1.0.0", NEW, after=py(f"{shared}; {then}"))
        result = empty.api.upgrade(integrations=["claude"])
        assert result.outcome == "committed"
        return {note.path: note.code or note.action for note in result.notes}

    return upgrade


def test_unedited_ones_go_without_a_word(empty, upgraded):
    assert upgraded(OLD) == {}
    assert not any((empty / path).exists() for path in (CONTEXT, FORM, COMMAND))


def test_an_edited_one_stays_and_is_named(empty, upgraded):
    assert upgraded(OLD | {FORM: "A form.\nOurs.\n"}) == {FORM: "retired"}
    assert empty.read(FORM).endswith("Ours.\n") and not (empty / CONTEXT).exists()


@posix_only
def test_it_is_also_named_if_the_installer_makes_it_executable(empty, upgraded):
    notes = upgraded(OLD | {CONTEXT: OLD[CONTEXT] + "# Ours.\n"}, then=f"os.chmod({CONTEXT!r}, 0o755)")
    assert notes == {CONTEXT: "retired"} and (empty / FORM).exists()


def test_one_that_the_users_own_command_calls_stays_with_what_it_needs(empty, upgraded):
    notes = upgraded(OLD | {".claude/commands/mine.md": f"Run `{CONTEXT}`.\n"})
    assert notes == {CONTEXT: "still-called", FORM: "still-called"}
    assert empty.read(CONTEXT) == OLD[CONTEXT] and empty.read(FORM) == OLD[FORM]


@pytest.mark.parametrize(
    ("path", "content", "stays"),
    [
        (".claude/settings.json", f'{{"hooks": {{"Stop": [{{"command": "{CONTEXT} claude"}}]}}}}', True),
        ("Makefile", f"context:\n\t{CONTEXT}\n", True),
        (".claude/settings.json", f'{{"permissions": {{"allow": ["Bash({CONTEXT}:*)"]}}}}', False),
        ("README.md", f"We once had {CONTEXT}.\n", False),
    ],
)
def test_one_stays_while_any_file_of_the_users_calls_it(empty, upgraded, path, content, stays):
    empty.git("init")
    upgraded(OLD | {path: content})
    assert (empty / CONTEXT).exists() == stays


@pytest.mark.parametrize("setting", ["submodule.recurse true", "color.ui always", "grep.threads broken"])
def test_one_that_a_script_calls_stays_whatever_git_is_set_to(empty, upgraded, setting):
    empty.git("init")
    empty.git("config", *setting.split())
    assert upgraded(OLD | {"ci/x.sh": f"{CONTEXT}\n"})[CONTEXT] == "still-called"
    assert empty.read(CONTEXT) == OLD[CONTEXT]


def test_a_rewrite_that_calls_one_is_a_conflict(empty, upgraded):
    mine = f"All our own words.\nRun {CONTEXT}\n"
    assert upgraded(OLD | {COMMAND: mine}) == {
        SKILL: "calls-gone",
        CONTEXT: "still-called",
        FORM: "still-called",
    }
    (conflict,) = empty.api.conflicts()
    assert CONTEXT in conflict.reason and empty.read(SKILL).endswith(mine)
    empty.api.resolve(SKILL, "theirs")
    assert empty.read(SKILL) == NEW[SKILL]


def test_the_first_releases_files_move_into_specify(empty, upgraded):
    notes = upgraded({"templates/plan-template.md": text(l5="mine"), "memory/constitution.md": "# Ours\n"})
    assert notes == {T: "moved", M: "moved"}
    assert (empty.read(T), empty.read(M)) == (text(l5="mine", l50="new"), "# Ours\n")
    assert not (empty / "templates").exists() and not (empty / "memory").exists()
