"""Projects made by real Spec Kit without spk-snap, in the states that people really leave them in."""

import json
import shutil
import subprocess
from hashlib import sha256

import pytest
from support import twelve
from support.commands import py
from support.sandbox import M, Sandbox, T, posix_only
from support.speckit import init
from support.twelve import COMMON, PLAN_SKILL

RULE = "\nEvery plan names its rollback.\n"
STAMPS = (".specify/integration.json", ".specify/init-options.json")
MANIFEST = ".specify/integrations/speckit.manifest.json"


@pytest.fixture
def made(empty, speckits, on_path, offline):
    """Makes a project of a release. Then 1.2.3 is at hand, with no uv and no network."""

    def make(version, *agents):
        speckits.install(empty, version, *agents)
        on_path("1.2.3", uv=False)
        return empty

    return make


def notes(result):
    return {note.path: note.action for note in result.notes}


def states(box):
    return {
        edit.path: edit.state for edit in box.api.edits() if edit.path not in (M, "CLAUDE.md", "GEMINI.md")
    }


def as_dev_build(box):
    for place in (*map(box.root.joinpath, STAMPS), *box.root.glob(".specify/integrations/*.json")):
        place.write_text(place.read_text().replace("0.14.0", "0.14.1.dev0"))


def without_bookkeeping(box):
    shutil.rmtree(box / ".specify/integrations")
    for path in STAMPS:
        (box / path).unlink()


@pytest.mark.parametrize("change", [as_dev_build, without_bookkeeping])
def test_edits_are_merged_whatever_the_project_says_of_its_release(made, change):
    box = made("0.14.0")
    change(box)
    for path in (PLAN_SKILL, T):
        box.append(path, RULE)
    assert {path for path, state in states(box).items() if state != "untouched"} == {PLAN_SKILL, T}
    assert notes(box.api.upgrade()) == {PLAN_SKILL: "merged", T: "kept"}, "upstream did not change T"
    assert box.read(PLAN_SKILL).endswith(RULE) and box.read(T).endswith(RULE)
    assert {edit.release for edit in box.api.edits(paths=[T, COMMON])} == {"1.2.3"}
    assert not box.notices.lines


def test_a_manifest_with_the_hash_of_an_edited_file_is_not_believed(made):
    box = made("0.14.0")
    box.append(T, RULE)
    manifest = json.loads(box.read(MANIFEST))
    manifest["files"][T] = sha256((box / T).read_bytes()).hexdigest()
    box.write(MANIFEST, json.dumps(manifest))
    (edit,) = box.api.edits(patch=True, paths=T)
    assert (edit.state, edit.release, edit.diff.added) == ("edited", "0.14.0", 2)


@pytest.mark.parametrize("stamped", [True, False])
def test_a_deletion_or_a_flipped_switch_is_an_edit(made, stamped):
    box = made("0.14.0")
    if not stamped:
        without_bookkeeping(box)
    box.replace(PLAN_SKILL, "disable-model-invocation: false", "disable-model-invocation: true")
    box.write(T, box.read(T).partition("## Complexity Tracking")[0])
    assert {path for path, state in states(box).items() if state == "edited"} == {PLAN_SKILL, T}


def test_the_users_own_files_are_known_as_such(made):
    box = made("0.14.0")
    own = [
        ".claude/commands/plan.md",
        ".claude/skills/speckit-deploy/SKILL.md",
        ".specify/templates/adr-template.md",
    ]
    for path in own:
        box.write(path, "Our own words.\n")
    assert [path for path, state in states(box).items() if state == "own"] == own
    assert notes(box.api.upgrade()) == {}
    assert all(box.read(path) == "Our own words.\n" for path in own)


def test_what_a_wrapped_editor_wrote_is_the_users(made):
    box = made("1.2.3")
    box.wrap(py("lines = read(T).split('\\n'); lines.insert(2, 'FIRST'); write(T, '\\n'.join(lines))"))
    box.append(T, "SECOND\n")
    before = box.picture()
    assert "already current" in box.run("upgrade", "--yes").out
    assert box.picture() == before and "FIRST" in box.read(T)
    box.run("wrap", "--", *init())
    assert "FIRST" in box.read(T) and "SECOND" in box.read(T)


def test_a_file_equal_to_an_earlier_base_is_unedited(empty):
    skill = ".claude/skills/kit/SKILL.md"
    for version in ("v1", "v2"):
        empty.api.run(py(f"write({skill!r}, '{version}')"))
    empty.write(skill, "v1")
    empty.api.run(py(f"write({skill!r}, 'v2')"))
    assert empty.read(skill) == "v2"


def test_a_base_in_an_old_checkpoint_is_found_after_many_snapshots(empty, kit, offline):
    kit.install("2.0.0", {T: "one\n\ntwo\n"})
    empty.api.checkpoint("early")
    for number in range(101):
        empty.write(T, f"mine {number}\n\none\n\ntwo\n")
        empty.api.autosave()
    assert kit.wrap("3.0.0", {T: "one\n\nthree\n"}) == {T: "merged"}


@posix_only
def test_scripts_run_after_a_checkout_with_crlf(made):
    box = made("0.9.4")
    box.replace(twelve.SETUP_PLAN, "set -e\n", "set -eo pipefail\n")
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        box.git(*step)
    box.git("clone", "-c", "core.autocrlf=true", ".", "../out/clone")
    clone = Sandbox(box.out / "clone")
    assert "\r\n" in clone.read(COMMON)
    assert notes(clone.api.upgrade()) == {twelve.SETUP_PLAN: "merged"}
    assert not [place for place in clone.root.glob(".specify/scripts/bash/*") if b"\r" in place.read_bytes()]
    assert "\r\n" in clone.read(T) and "pipefail" in clone.read(twelve.SETUP_PLAN)
    subprocess.run(
        [clone / ".specify/scripts/bash/check-prerequisites.sh", "--help"], check=True, capture_output=True
    )


def test_a_translation_stays_whole(made):
    box = made("0.9.4")
    mine = "".join(f"## 第{number}节\n\n这是计划的一部分。\n\n" for number in range(30))
    box.write(T, mine)
    result = box.api.upgrade()
    assert [(note.action, note.code) for note in result.notes] == [("kept", "rewritten")]
    assert box.read(T) == mine and result.exit_code == 0


def test_a_fresh_clone_of_an_upgraded_project_knows_what_the_first_checkout_does(made):
    box = made("0.9.4", "claude", "gemini")
    box.append(twelve.COMMIT_SKILL, RULE)
    box.api.upgrade()
    clone = Sandbox(shutil.copytree(box.root, box.out / "clone", ignore=shutil.ignore_patterns(".snapshots")))
    assert states(clone) == states(box)
    assert {path: state for path, state in states(clone).items() if state != "untouched"} == {
        twelve.COMMIT_SKILL: "edited"
    }


@pytest.mark.parametrize(
    ("options", "path"),
    [
        (["claude", "--script", "py"], PLAN_SKILL),
        (
            ["generic", "--script", "sh", "--integration-options", '--commands-dir "my agent/cmds"'],
            "my agent/cmds/speckit.plan.md",
        ),
    ],
    ids=["venv", "generic"],
)
def test_what_depends_on_the_project_has_a_base(empty, speckits, on_path, offline, options, path):
    empty.write(".venv/bin/python", "")
    speckits.specify(
        "0.14.0", empty.root, "init", "--here", "--force", "--ignore-agent-tools", "--integration", *options
    )
    empty.append(path, RULE)
    on_path("1.2.3", uv=False)
    assert notes(empty.api.upgrade()) == {path: "merged"}


def test_offline_the_specify_at_hand_is_replayed_for_a_release_newer_than_the_fingerprints(
    empty, kit, offline
):
    kit.install("9.0.0", {T: "one\n\ntwo\n"})
    empty.write(T, "mine\n\none\n\ntwo\n")
    (edit,) = empty.api.edits(patch=True)
    assert "+mine" in edit.diff.patch and "replaying Spec Kit 9.0.0" in empty.notices


def test_a_chosen_release_is_not_a_development_build_of_it(empty, kit):
    kit.install("1.0.1", {T: "old\n"})
    kit.release("1.0.2", {T: "the release\n"})
    kit.release("1.0.2.dev0", {T: "a build\n"})
    assert empty.api.upgrade("1.0.2", confirm=lambda plan: False).steps[0][0] == "uvx"


def test_a_command_that_writes_the_users_file_again_leaves_it_their_own(made):
    box, mine = made("0.9.4"), ".claude/commands/mine.md"
    box.write(mine, "My own command.\n")
    # This is what `sed -i` does where its pattern matches nothing.
    box.api.run(py(f"write('.claude/new', 'My own command.\\n'); os.replace('.claude/new', {mine!r})"))
    assert [(edit.state, edit.release) for edit in box.api.edits(paths=mine)] == [("own", None)]
    run = box.api.run(py(f"os.remove({mine!r})"))
    assert notes(run.report) == {mine: "kept"} and box.read(mine) == "My own command.\n"


def test_the_next_version_tells_which_form_had_the_line_that_the_user_replaced(made):
    box = made("1.2.3")
    (line,) = (each for each in box.read(PLAN_SKILL).splitlines() if "setup-plan.sh" in each)
    box.replace(PLAN_SKILL, line, "1. **Setup**: Ask me where the plan goes.")
    mine = box.read(PLAN_SKILL)
    assert notes(box.api.run(init()).report) == {PLAN_SKILL: "kept"} and box.read(PLAN_SKILL) == mine
