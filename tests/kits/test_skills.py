"""`npx skills`, whose lock has one hash for each skill's folder."""

import json
import os
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest
from support.commands import program
from support.sandbox import SPK_SNAP, Sandbox, linux_only

from spk_snap import Project

FOLDER = ".agents/skills/review"
SKILL = f"{FOLDER}/SKILL.md"
#: In the order of JavaScript's `localeCompare`, which is not that of bytes.
NAMES = ["_notes.md", "refs-old.md", "refs/a.md", "SKILL.md"]


def text(version, end=""):
    about = "---\nname: review\ndescription: Reviews code\n---\n"
    return f"{about}\n# Review\n\nRelease {version}.\n\n## Steps\n\nRead.\n{end}"


def shipped(version):
    return {name: text(version) if name == "SKILL.md" else f"{name} of release {version}\n" for name in NAMES}


def installer(box, version, hashed=dict, folder=FOLDER):
    """A stand-in that does what `skills update` does: it empties the folder, fills it and writes the lock.

    `hashed` gives the source's files, of which the hash is, for the installed ones.
    """
    source = hashed(shipped(version))
    digest = sha256("".join(name + data for name, data in source.items()).encode()).hexdigest()
    files = {f"{folder}/{name}": data for name, data in shipped(version).items()}
    files["skills-lock.json"] = json.dumps({"version": 1, "skills": {"Review": {"computedHash": digest}}})
    code = f"write('{folder}/x'); remove({folder!r})\nfor path, data in {files!r}.items(): write(path, data)"
    return [str(program(box.out / "skills", code)), "update"]


def notes(run):
    return {note.path.removeprefix(f"{FOLDER}/"): note.action for note in run.report.notes}


def commit(box):
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Skill"]):
        box.git(*step)


@pytest.mark.parametrize("source", ["wrap", "checkpoint", "git", "the same version"])
def test_an_edit_and_an_own_file_outlast_an_update(empty, source):
    if source == "wrap":
        empty.api.run(installer(empty, 1))
    else:
        subprocess.run(installer(empty, 1), cwd=empty.root, check=True)
    {"checkpoint": empty.api.checkpoint, "git": lambda: commit(empty)}.get(source, list)()
    empty.append(SKILL, "Our rule.\n")
    empty.write(f"{FOLDER}/ours.md", "Ours.\n")
    version = 1 if source == "the same version" else 2
    run = empty.api.run(installer(empty, version))
    assert notes(run) == {"SKILL.md": "merged" if version == 2 else "kept", "ours.md": "kept"}
    assert empty.read(SKILL) == text(version, "Our rule.\n") and empty.read(f"{FOLDER}/ours.md") == "Ours.\n"


def test_an_unedited_skill_is_known_by_its_hash_alone(empty):
    subprocess.run(installer(empty, 1), cwd=empty.root, check=True)
    assert {edit.state for edit in empty.api.edits()} == {"untouched"}
    assert notes(empty.api.run(installer(empty, 2))) == {}


def test_a_commit_that_already_held_the_edit_is_no_base(empty):
    subprocess.run(installer(empty, 1), cwd=empty.root, check=True)
    empty.append(SKILL, "Our rule.\n")
    commit(empty)
    assert notes(empty.api.run(installer(empty, 2)))["SKILL.md"] == "conflict"
    assert "Our rule." in empty.read(SKILL)


SOURCES = {
    "crlf": lambda files: {name: data.replace("\n", "\r\n") for name, data in files.items()},
    "metadata": lambda files: files | {"metadata.json": "{}"},
    "link": lambda files: {name: data for name, data in files.items() if name != "refs/a.md"},
}


@pytest.mark.parametrize("source", SOURCES)
def test_an_edit_is_merged_where_the_hash_is_not_of_the_installed_files(empty, source):
    subprocess.run(installer(empty, 1, SOURCES[source]), cwd=empty.root, check=True)
    commit(empty)
    empty.append(SKILL, "Our rule.\n")
    run = empty.api.run(installer(empty, 2, SOURCES[source]))
    assert notes(run)["SKILL.md"] == "merged" and empty.read(SKILL) == text(2, "Our rule.\n")
    assert {note.code for note in run.report.notes} == {"" if source == "crlf" else "unconfirmed"}


def test_a_subagents_skills_are_protected(empty):
    folder = "agent/subagents/helper/skills/review"
    empty.api.run(installer(empty, 1, folder=folder))
    empty.append(f"{folder}/SKILL.md", "Our rule.\n")
    empty.api.run(installer(empty, 2, folder=folder))
    assert empty.read(f"{folder}/SKILL.md") == text(2, "Our rule.\n")


def test_the_lock_in_the_home_may_have_gits_id_of_the_folder(empty):
    home = Sandbox(Path.home())
    for place in (empty, home):
        for name, data in shipped(1).items():
            place.write(f"{FOLDER}/{name}", data)
    commit(empty)
    digest = subprocess.check_output(
        ["git", "rev-parse", f"HEAD:{FOLDER}"], cwd=empty.root, text=True
    ).strip()
    home.write(".agents/.skill-lock.json", json.dumps({"skills": {"review": {"skillFolderHash": digest}}}))
    assert {edit.state for edit in Project.home().edits()} == {"untouched"}


QUIET = {"DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1"}


@pytest.fixture
def real(empty, shared_folder):
    """The real program's command, and a function that makes a release and gives its address."""
    if not shutil.which("npm") or subprocess.getstatusoutput("unshare --map-root-user --net true")[0]:
        pytest.skip("needs npm, and unshare to keep the kit off the network")
    fetch = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", empty.out]
    subprocess.run([*fetch, "--cache", shared_folder / "npm", "skills@1.5.18"], check=True)
    skills = ["unshare", "--map-root-user", "--net", "npx", "--offline", "--prefix", empty.out, "skills"]
    source = Sandbox.create(empty.out, "source.git")

    def release(version):
        for name, data in shipped(version).items():
            source.write(f"skills/review/{name}", data)
        commit(source)
        return source.root.as_uri()

    return skills, release


@linux_only
@pytest.mark.parametrize("base", ["wrap", "checkpoint"])
def test_a_real_update_in_the_home(real, base):
    (skills, release), home = real, Sandbox(Path.home())
    if base == "checkpoint":
        (home / "dotfiles/skills").mkdir(parents=True)
        (home / ".agents").mkdir()
        (home / ".agents/skills").symlink_to(home / "dotfiles/skills")

    def run(*words, wrapped=True):
        wrap = [SPK_SNAP, "--home", "wrap", "--"] if wrapped else []
        subprocess.run(
            [*skills[:3], *wrap, *skills[3:], *words], cwd=home.root, env=os.environ | QUIET, check=True
        )

    # It keeps a lock only for an address with an owner, which git here takes to mean the local repository.
    address = "git@example.invalid:team/skills.git"
    home.append(".gitconfig", f'[url "{release(1)}"]\ninsteadOf = {address}\n')
    run("add", address, "--global", "--yes", "--agent", "claude-code", "codex", wrapped=base == "wrap")
    Project.home().checkpoint()
    home.append(".claude/skills/review/SKILL.md", "Our rule.\n")
    release(2)
    run("update", "--global", "--yes")
    assert home.read(".claude/skills/review/SKILL.md") == text(2, "Our rule.\n")


@linux_only
def test_a_real_update_from_a_local_repository(empty, real):
    skills, release = real
    add = ["add", release(1), "--yes", "--agent", "claude-code", "codex"]
    subprocess.run([*skills, *add], cwd=empty.root, env=os.environ | QUIET, check=True, capture_output=True)
    commit(empty)
    empty.append(".claude/skills/review/SKILL.md", "Our rule.\n")
    before = empty.picture()
    release(2)
    subprocess.run(
        [*skills[:3], SPK_SNAP, "wrap", "--", *skills[3:], "update", "--project", "--yes"],
        cwd=empty.root,
        env=os.environ | QUIET,
        check=True,
    )
    assert {note.path: note.action for note in empty.api.report().notes} == {SKILL: "merged"}
    assert empty.read(".claude/skills/review/SKILL.md") == text(2, "Our rule.\n")
    empty.api.rollback()
    assert empty.picture().items() >= before.items()
