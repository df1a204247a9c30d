"""Whatever the merge gets wrong, the audit keeps it from being written."""

import pytest
from support.commands import py
from support.standin import text

from spk_snap.merge import content, pipeline, routes, written
from spk_snap.merge.content import Result

PLAN, TASKS = (f".claude/skills/speckit-{role}/SKILL.md" for role in ("plan", "tasks"))
OTHER = ".specify/templates/spec-template.md"
MINE = {"l5": "my rule", "l20": ""}


def version(path, **changed):
    return text(**changed).replace(": line", path.split("/")[2]).replace("\n\n", "\n")


@pytest.fixture
def upgrade(empty, kit, monkeypatch):
    """The user has edited three files, and the next release changes each elsewhere."""
    monkeypatch.delenv("SPK_SNAP_STRICT_AUDIT")
    kit.wrap("1.0.0", {path: version(path) for path in (PLAN, TASKS, OTHER)})
    for path in (PLAN, TASKS, OTHER):
        empty.write(path, version(path, **MINE))
    return lambda: kit.wrap("1.1.0", {path: version(path, l50="new") for path in (PLAN, TASKS, OTHER)})


HARMS = {
    "drops the user's line": (b"my rule\n", b""),
    "drops upstream's line": (b"new\n", b""),
    "drops a line that nobody touched": (b"speckit-plan 30\n", b""),
    "doubles a line": (b"my rule\n", b"my rule\nmy rule\n"),
    "revives a deleted line": (b"speckit-plan 19\n", b"speckit-plan 19\nspeckit-plan 20\n"),
    "invents a word": (b"my rule", b"not my rule"),
    "swaps two lines": (b"speckit-plan 1\nspeckit-plan 2\n", b"speckit-plan 2\nspeckit-plan 1\n"),
}


def harm_merges(monkeypatch, harm):
    merge = content.merge

    def harmful(path, *arguments):
        result = merge(path, *arguments)
        return Result(result.data.replace(*harm)) if path == PLAN and not result.reason else result

    monkeypatch.setattr(content, "merge", harmful)


def assert_caught(box, notes, *paths):
    assert notes == {path: "conflict" if path in paths else "merged" for path in (PLAN, TASKS, OTHER)}
    assert {each.path: each.code for each in box.api.conflicts()} == dict.fromkeys(paths, "unverified")
    assert [box.read(path) for path in paths] == [version(path, **MINE) for path in paths]
    assert box.read(OTHER) == version(OTHER, l50="new", **MINE)


@pytest.mark.parametrize("harm", HARMS)
def test_a_merge_that(empty, upgrade, monkeypatch, harm):
    harm_merges(monkeypatch, HARMS[harm])
    assert_caught(empty, upgrade(), PLAN)


def test_such_a_conflict_is_decided_hunk_by_hunk(empty, upgrade, monkeypatch):
    with monkeypatch.context() as patch:
        harm_merges(patch, HARMS["drops the user's line"])
        upgrade()
    (conflict,) = empty.api.conflicts()
    assert "my rule" in conflict.reason and len(conflict.hunks) == 3
    empty.api.decide(PLAN, "theirs", hunks=[3])
    empty.api.resolve(PLAN, "ours")
    assert empty.read(PLAN) == version(PLAN, l50="new", **MINE)


def test_two_files_that_are_swapped(empty, upgrade, monkeypatch):
    decide = pipeline._decide

    def swapping(*arguments):
        fates = decide(*arguments)
        fates[PLAN], fates[TASKS] = fates[TASKS], fates[PLAN]
        return fates

    monkeypatch.setattr(pipeline, "_decide", swapping)
    assert_caught(empty, upgrade(), PLAN, TASKS)


def test_an_edited_file_that_is_taken_for_untouched(empty, upgrade, monkeypatch):
    applied = written._applied

    def careless(command, found, theirs):
        return (written._taken if found.path == PLAN else applied)(command, found, theirs)

    monkeypatch.setattr(written, "_applied", careless)
    assert_caught(empty, upgrade(), PLAN)


def test_a_command_that_is_given_the_role_of_another(empty, kit, upgrade, monkeypatch):
    moved = TASKS.replace(".claude", ".agents")
    empty.write(TASKS, version(TASKS))
    monkeypatch.setattr(routes, "_most_alike", lambda context, base, added, near: [moved] * (near == PLAN))
    notes = kit.wrap("1.1.0", {moved: version(PLAN, l50="new")}, before=py(f"os.remove({PLAN!r})"))
    assert notes[PLAN] == "kept" and empty.read(PLAN) == version(PLAN, **MINE)
    assert empty.read(moved) == version(PLAN, l50="new")


def test_a_carry_is_audited(empty, kit, upgrade, monkeypatch):
    saved = empty.api.checkpoint().id
    empty.write(PLAN, version(PLAN, l40="local"))
    harm_merges(monkeypatch, (b"local\n", b""))
    assert [(note.action, note.code) for note in empty.api.carry(saved).notes] == [("conflict", "unverified")]
    assert empty.read(PLAN) == version(PLAN, l40="local")
