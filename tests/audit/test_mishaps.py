"""Files that something else harmed or moved, and commands that are not what they seem."""

import json
import os

import pytest
from support.commands import program, py
from support.conflicts import SCRIPT, SKILL, TWO_FILES, clash, rules
from support.merging import hashed, merged
from support.sandbox import T, posix_only
from support.standin import text

from spk_snap import RefusedError
from spk_snap.kits.kit import all_kits
from spk_snap.kits.speckit.command import recognise
from spk_snap.merge.conflicts.file_names import FOLDER

PLAN, SETTINGS = ".claude/skills/speckit-plan/SKILL.md", ".claude/settings.json"


@pytest.mark.parametrize(("old", "new"), [("C", "C#"), ("15", "1-5")])
def test_a_sign_in_a_line_that_upstream_extends(old, new):
    base = "- Write it in C and ask at most 15 questions\n"
    ours, theirs = base.replace(old, new), base.replace("\n", ", one at a time\n")
    for known in (base, hashed("a.md", base, ours, theirs)):
        result = merged("a.md", known, ours, theirs)
        assert new in result.data.decode() and (result.reason or b"one at a time" in result.data)


def test_a_conflicts_file_is_overwritten(box):
    clash(box, TWO_FILES)
    box.write(SKILL, TWO_FILES[SKILL][2])
    (conflict,) = box.api.conflicts([SKILL])
    assert (conflict.live, conflict.edited_since) == ("theirs", True) and "not in force" in conflict.in_force
    box.api.resolve(SKILL, "ours")
    assert box.read(SKILL) == TWO_FILES[SKILL][1]


def test_a_text_that_drops_a_clean_change_is_named_or_refused(box):
    clash(box, TWO_FILES)
    half = rules("Use green.", "Use two.").encode()
    with pytest.raises(RefusedError, match=r"drops .*Mine"):
        box.api.resolve(SKILL, content=half, strict=True)
    for hunks in ([], [1]):
        with pytest.raises(RefusedError, match="placeholder"):
            box.api.resolve(SKILL, content=b"(a line of the earlier release)\n", hunks=hunks)
    assert (
        "Mine" in box.run("resolve", SKILL, "--file", "-", stdin=half).text
        and box.read(SKILL) == half.decode()
    )
    box.run("resolve", SCRIPT, "--file", "-", "--strict", stdin=TWO_FILES[SCRIPT][1].encode())


def test_a_retired_commands_translation_becomes_no_other_command(empty, kit):
    def command(folder, role):
        return f".gemini/{folder}/speckit.{role}.toml"

    shared, retired = f'prompt = """\n{text()}"""\n', command("commands", "taskstoissues")
    kit.install("2.0.0", {command("commands", "plan"): shared, retired: shared}, agent="gemini")
    empty.api.checkpoint()
    empty.write(retired, mine := shared.replace("line", "Zeile"))
    gone = py("import shutil; shutil.rmtree('.gemini/commands')")
    kit.release("3.0.0", {command("skills", "plan"): shared}, before=gone, agent="gemini")
    foreseen, done = (empty.api.upgrade(dry_run=dry) for dry in (True, False))
    assert empty.read(command("skills", "plan")) == shared and empty.read(retired) == mine
    assert [(note.action, note.path) for note in done.notes] == [("kept", retired)]
    assert (foreseen.notes, foreseen.changes) == (done.notes, done.changes)


def test_omit_keeps_out_only_what_a_kit_ships(box):
    box.write(".spk-snap.toml", 'omit = [".claude/skills"]\n')
    box.wrap(py(f"write('.claude/skills/mine/SKILL.md', 'Mine'); write({PLAN!r}, 'Shipped')"))
    assert box.read(".claude/skills/mine/SKILL.md") == "Mine" and not (box / PLAN).exists()


def test_a_script_that_npm_runs_is_no_installer(empty, kit, monkeypatch):
    kit.install("2.0.0", {T: text()})
    empty.write(own := ".claude/skills/mine/SKILL.md", "Old\n")
    program(empty.out / "bin/npm", f"write({own!r}, 'New')")
    monkeypatch.setenv("PATH", f"{empty.out / 'bin'}{os.pathsep}{os.environ['PATH']}")
    empty.run("wrap", "--", "npm", "run", "skills")
    assert empty.read(own) == "New"


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("npx --yes skills@1.5 update", "skills"),
        ("npm exec -- @fission-ai/openspec@1 update", "openspec"),
        ("pnpm -C web dlx bmad-method install", "bmad"),
        ("npx -p bmad-method bmad install", "bmad"),
        ("uvx --from specify-cli==1.2.3 specify init", "spec-kit"),
        ("uv tool run specify init", "spec-kit"),
        ("npm run skills", None),
        ("yarn skills", None),
        ("npx prettier --write skills", None),
        ("uv run pytest specify", None),
    ],
)
def test_only_the_package_that_a_launcher_runs_is_an_installer(line, name):
    found = [kit.name for kit in all_kits() if kit.is_run_by(line.split())] + ["spec-kit"] * bool(
        recognise(line.split())
    )
    assert found[:1] == [name] * bool(name)


@posix_only
def test_a_file_that_git_encrypts_stays_out_of_conflict_files_and_is_read_through_the_filter(empty, kit):
    kit.install("2.0.0", {SCRIPT: text()})
    empty.git("init")
    for step in ("clean", "smudge"):
        empty.git("config", f"filter.secret.{step}", "tr a-z n-za-m")
    empty.write(".gitattributes", "*.sh filter=secret\n")
    for content in (text(), mine := text(l5=": token")):
        empty.write(SCRIPT, content)
        empty.git("add", "-A")
        empty.git("commit", "-m", "Next")
    assert kit.wrap("3.0.0", {SCRIPT: text(l5=": new")}) == {SCRIPT: "conflict"}
    (conflict,) = empty.api.conflicts()
    assert (conflict.base, conflict.file) == (text(), None) and not (empty / FOLDER).exists()
    empty.api.resolve(SCRIPT, "theirs")
    empty.api.carry("git:HEAD")
    assert empty.api.conflicts()[0].theirs == mine


@pytest.mark.parametrize(
    ("harm", "why"),
    [
        (lambda _: b"", "is empty"),
        (lambda data: b"\0" * len(data), "no longer text"),
        (lambda data: data[:50], "middle"),
    ],
)
def test_a_damaged_skill_is_a_conflict_that_says_why(empty, kit, harm, why):
    skills = {PLAN.replace("plan", role): text() for role in ("plan", "specify", "tasks")}
    kit.wrap("2.0.0", skills)
    empty.write(PLAN, harm(text().encode()))
    kit.release("3.0.0", skills | {PLAN: text(l50="new")})
    assert [note.code for note in empty.api.upgrade().notes] == ["damaged"]
    assert empty.read(PLAN) == text(l50="new") and why in empty.api.conflicts()[0].reason


@pytest.mark.parametrize("garbled", ["prüfe → läuft".encode().decode("cp1252"), "pr?fe ? l?uft"])
def test_text_that_an_installer_garbles_is_the_users_again(empty, kit, garbled):
    def settings(*commands, **options):
        return json.dumps({"hooks": {"Stop": [{"command": f"echo {each}"} for each in commands]}}, **options)

    kit.install("2.0.0", {T: text()})
    empty.write(SETTINGS, settings("prüfe → läuft", ensure_ascii=False))
    notes = kit.wrap("3.0.0", {T: text(), SETTINGS: settings(garbled, "new")}, unlisted=[SETTINGS])
    assert (
        json.loads(empty.read(SETTINGS)) == json.loads(settings("prüfe → läuft", "new")) and SETTINGS in notes
    )
