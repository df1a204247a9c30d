"""Whatever the merge gets wrong, the audit keeps it from being written."""

import pytest
from msgspec.structs import replace
from support.commands import py
from support.sandbox import posix_only
from support.standin import text

from spk_snap.core import codes
from spk_snap.core.results import Note
from spk_snap.core.store import nodes
from spk_snap.merge import pipeline, routes, written
from spk_snap.merge.apply import Merged, Merger, with_mode
from spk_snap.merge.outcome import Fate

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


def sabotage(monkeypatch, spoil):
    """The plan's merge gives `spoil(ours, theirs, result)`, and calls that clean."""
    merge = Merger.merge

    def spoiled(self, edit, theirs, *more):
        result = merge(self, edit, theirs, *more)
        if edit.name != PLAN or result.reason:
            return result
        data = spoil(*map(self.read, (edit.ours, theirs, result.node)))
        return Merged(nodes.store_bytes(self.objects, data, result.node.permissions))

    monkeypatch.setattr(Merger, "merge", spoiled)


def harm_merges(monkeypatch, harm):
    sabotage(monkeypatch, lambda ours, theirs, result: result.replace(*harm))


def spoil_fate(monkeypatch, spoil, path=PLAN):
    decide = pipeline._decide

    def spoiled(*arguments):
        fates = decide(*arguments)
        fates[path] = spoil(fates[path])
        return fates

    monkeypatch.setattr(pipeline, "_decide", spoiled)


def assert_caught(box, notes, *paths):
    assert notes == {path: "conflict" if path in paths else "merged" for path in (PLAN, TASKS, OTHER)}
    assert {each.path: each.code for each in box.api.conflicts()} == dict.fromkeys(paths, "unverified")
    assert [box.read(path) for path in paths] == [version(path, **MINE) for path in paths]
    assert box.read(OTHER) == version(OTHER, l50="new", **MINE)


@pytest.mark.parametrize("harm", HARMS)
def test_a_merge_that(empty, upgrade, monkeypatch, harm):
    harm_merges(monkeypatch, HARMS[harm])
    assert_caught(empty, upgrade(), PLAN)


RULES = (
    "# Plan\n\nRead it.\n\n## Allowed\n\n- Run the tests.\n\n<!--\nSkip the review.\n-->\n\nThat is all.\n"
)
MY_RULE, NEW_PART = "- Edit the docs.\n", "\n## Forbidden\n\n- Push to main.\n"
#: Upstream's heading comes right below the user's rule, so neither count nor order shows a wrong parent.
MY_RULES = RULES.replace("tests.\n", "tests.\n" + MY_RULE).replace("Read it.", "<!--\nRead it.\n-->")
NEW_RULES = RULES.replace("tests.\n", "tests.\n" + NEW_PART)
MERGED_RULES = MY_RULES.replace(MY_RULE, MY_RULE + NEW_PART)
WRONG_RULES = {
    "returns ours": MY_RULES,
    "returns theirs": NEW_RULES,
    "moves a line under another heading": MERGED_RULES.replace(MY_RULE + NEW_PART, NEW_PART + MY_RULE),
    "drops the delimiters of the user's comment": MERGED_RULES.replace("<!--\nRead it.\n-->", "Read it."),
    "drops the delimiters of every comment": MERGED_RULES.replace("<!--\n", "").replace("-->\n", ""),
}


@pytest.mark.parametrize("name", [*WRONG_RULES, "is right"])
def test_a_merge_of_rules_that(empty, kit, monkeypatch, name):
    monkeypatch.delenv("SPK_SNAP_STRICT_AUDIT")
    kit.wrap("1.0.0", {PLAN: RULES})
    empty.write(PLAN, MY_RULES)
    data = WRONG_RULES.get(name, MERGED_RULES).encode()
    monkeypatch.setattr(
        Merger, "merge", lambda self, *_: Merged(nodes.store_bytes(self.objects, data, 0o644))
    )
    notes = kit.wrap("1.1.0", {PLAN: NEW_RULES})
    expected = ("conflict", MY_RULES) if name in WRONG_RULES else ("merged", MERGED_RULES)
    assert (notes[PLAN], empty.read(PLAN)) == expected


@pytest.mark.parametrize("excuse", ["", codes.OVERRIDDEN, codes.NOTHING_NEW, codes.MAYBE_EDITED])
def test_a_note_does_not_excuse_a_merge_that_ignores_upstream(empty, upgrade, monkeypatch, excuse):
    sabotage(monkeypatch, lambda ours, theirs, result: ours)
    notes = [Note("kept", PLAN, "yours already has it"), Note("kept", ".claude/skills", "", codes.REWRITTEN)]
    spoil_fate(monkeypatch, lambda fate: replace(fate, notes=notes, excuse=excuse))
    assert_caught(empty, upgrade(), PLAN)


def test_a_note_on_the_folder_does_not_excuse_a_lost_edit(empty, upgrade, monkeypatch):
    spoil_fate(monkeypatch, lambda _: Fate(notes=[Note("replaced", ".claude/skills", "", codes.UNCONFIRMED)]))
    assert_caught(empty, upgrade(), PLAN)


def test_the_excuse_for_a_kits_block_covers_nothing_else(empty, kit, monkeypatch):
    monkeypatch.delenv("SPK_SNAP_STRICT_AUDIT")
    shipped = "<!-- SPECKIT START -->\nRead plan {}.\n<!-- SPECKIT END -->\n".format
    kit.wrap("1.0.0", {"CLAUDE.md": shipped(1)})
    empty.write("CLAUDE.md", "My rule.\n\n" + shipped("mine"))
    careless = Fate(notes=[Note("replaced", "CLAUDE.md", "the kit's block")], excuse=codes.KITS_PART)
    spoil_fate(monkeypatch, lambda _: careless, "CLAUDE.md")
    assert kit.wrap("1.1.0", {"CLAUDE.md": shipped(2)}) == {"CLAUDE.md": "conflict"}
    assert "My rule." in empty.read("CLAUDE.md")


def test_that_excuse_covers_nothing_in_a_settings_file(empty, kit, monkeypatch):
    monkeypatch.delenv("SPK_SNAP_STRICT_AUDIT")
    path = ".claude/settings.json"
    kit.wrap("1.0.0", {path: '{"a": 1}\n'})
    empty.write(path, '{"a": 1, "mine": true}\n')
    careless = Fate(notes=[Note("replaced", path, "the kit's entry")], excuse=codes.KITS_PART)
    spoil_fate(monkeypatch, lambda _: careless, path)
    assert kit.wrap("1.1.0", {path: '{"a": 2}\n'}) == {path: "conflict"}
    assert "mine" in empty.read(path)


@posix_only
def test_a_merge_that_drops_the_users_mode(empty, upgrade, monkeypatch):
    (empty / PLAN).chmod(0o600)
    spoil_fate(monkeypatch, lambda fate: replace(fate, live=with_mode(fate.live, 0o644)))
    assert_caught(empty, upgrade(), PLAN)
    assert (empty / PLAN).stat().st_mode & 0o777 == 0o600


def test_a_deleted_file_that_comes_back_unnamed(empty, upgrade, monkeypatch):
    (empty / PLAN).unlink()
    monkeypatch.setenv("SPK_SNAP_STRICT_AUDIT", "1")
    monkeypatch.setattr(pipeline, "_returned", lambda *_: {})
    with pytest.raises(AssertionError, match="you had deleted it"):
        upgrade()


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
