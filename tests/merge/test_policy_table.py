"""What the `merge` policy does with each kind of file that a command changes or removes."""

import pytest
from support.commands import WINDOWS, py
from support.sandbox import T, needs_bash, posix_only
from support.speckit import init
from support.standin import text

SCRIPT = ".specify/scripts/bash/common.sh"
OWN = ".claude/commands/mine.md"
SETTINGS = ".vscode/settings.json"
IGNORE = ".specify/.gitignore"
V1, MINE, V2, BOTH = text(), text(l5=": mine"), text(l50=": new"), text(l5=": mine", l50=": new")


def test_an_unedited_file_is_replaced_or_removed_without_a_word(empty, kit, offline):
    kit.install("1.0.0", {T: V1, SCRIPT: V1})
    assert kit.wrap("2.0.0", {T: V2}, before=py(f"remove({SCRIPT!r})")) == {}
    assert empty.read(T) == V2 and not (empty / SCRIPT).exists()


def test_an_edited_file_is_merged_or_kept(empty, kit):
    kit.install("1.0.0", {T: V1, SCRIPT: V1})
    empty.write(T, MINE)
    empty.write(SCRIPT, MINE)
    assert kit.wrap("2.0.0", {SCRIPT: V2}, before=py("remove(T)")) == {SCRIPT: "merged", T: "kept"}
    assert (empty.read(SCRIPT), empty.read(T)) == (BOTH, MINE)
    assert WINDOWS or (empty / SCRIPT).stat().st_mode & 0o777 == 0o755


def test_an_edited_file_with_no_base_is_a_conflict_or_kept(empty, kit, offline):
    kit.install("1.0.0", {T: V1, SCRIPT: V1, OWN: V1})
    for path in (T, SCRIPT, OWN):
        empty.write(path, MINE)
    notes = kit.wrap("2.0.0", {T: V2, SCRIPT: V2}, before=py(f"remove({OWN!r})"))
    assert notes == {T: "conflict", SCRIPT: "conflict", OWN: "kept"}
    assert [empty.read(path) for path in (T, SCRIPT, OWN)] == [MINE, V2, MINE]


def test_an_own_file_is_a_conflict_or_put_back(empty, kit):
    kit.install("1.0.0", {SCRIPT: V1})
    empty.write(T, "mine\n")
    empty.write(OWN, "mine\n")
    assert kit.wrap("2.0.0", {SCRIPT: V1, T: V2}, before=py("remove('.claude')")) == {
        T: "conflict",
        OWN: "kept",
    }
    assert empty.read(T) == empty.read(OWN) == "mine\n"


def test_a_file_of_unknown_origin_is_a_conflict_or_is_named(empty, kit, offline):
    files = {T: V1, SCRIPT: V1, OWN: V1}
    kit.install("1.0.0", files, unlisted=files)
    notes = kit.wrap("2.0.0", {T: V2}, before=py(f"remove({SCRIPT!r}, {OWN!r})"))
    assert notes == {T: "conflict", SCRIPT: "removed", OWN: "kept"}
    assert (empty.read(T), (empty / SCRIPT).exists(), empty.read(OWN)) == (V1, False, V1)


def test_an_unknown_command_that_removes_an_own_command_is_overruled(box):
    assert f"put back  {OWN}" in box.wrap(py("remove('.claude/commands')")).err
    assert box.read(OWN) == "My own command.\n"


def test_an_unknown_installer_gets_provisional_bases(empty):
    def ship(content):
        (empty.out / "shipped").write_text(content)
        run = empty.api.run(
            py(f"os.makedirs('.claude/commands', exist_ok=True); copy('../out/shipped', {OWN!r})")
        )
        return [note.action for note in run.report.notes]

    assert ship(text(l30=": older")) == []
    assert ship(V1) == ["replaced"]
    empty.write(OWN, MINE)
    assert ship(V2) == ["merged"]
    assert empty.read(OWN) == BOTH


@pytest.mark.parametrize("mine", [V1, MINE])
@pytest.mark.parametrize(
    "style",
    [lambda t: t.replace("\n", "\r\n"), lambda t: "\ufeff" + t, str.rstrip],
    ids=["crlf", "bom", "eof"],
)
def test_endings_are_no_edits_and_stay_the_users(empty, kit, style, mine):
    kit.install("1.0.0", {T: V1})
    empty.write(T, style(mine))
    assert kit.wrap("2.0.0", {T: V2}) == ({T: "merged"} if mine == MINE else {})
    assert empty.read(T).rstrip() == style(BOTH if mine == MINE else V2).rstrip()


@posix_only
def test_a_mode_is_an_edit(empty, kit):
    kit.wrap("1.0.0", {SCRIPT: V1})
    (empty / SCRIPT).chmod(0o700)
    assert [edit.state for edit in empty.api.edits()] == ["edited"]
    assert kit.wrap("2.0.0", {SCRIPT: V2}, before=py(f"remove({SCRIPT!r})")) == {SCRIPT: "merged"}
    assert (empty.read(SCRIPT), (empty / SCRIPT).stat().st_mode & 0o777) == (V2, 0o700)


def test_a_deleted_file_comes_back_and_is_named(empty, kit):
    kit.install("1.0.0", {T: V1})
    (empty / T).unlink()
    assert [(edit.path, edit.state) for edit in empty.api.edits()] == [(T, "missing")]
    assert kit.wrap("2.0.0", {T: V2}) == {T: "returned"}
    assert empty.read(T) == V2


@pytest.mark.parametrize("flags", [(), ("--accept",)])
def test_an_edit_in_place_does_not_become_a_base(empty, kit, flags):
    kit.wrap("1.0.0", {T: V1})
    empty.write(T, MINE)
    empty.wrap(py(r"append(T, 'added by a script\n')"), *flags)
    assert kit.wrap("2.0.0", {T: V2}) == {T: "merged"}
    assert empty.read(T) == BOTH + "added by a script\n"


def test_a_wrapped_edit_of_an_unedited_file_survives_the_next_release(empty, kit):
    kit.wrap("1.0.0", {T: V1})
    empty.wrap(py(r"write(T, read(T).replace('line 5\n', 'mine\n'))"))
    assert kit.wrap("2.0.0", {T: V2}) == {T: "merged"}
    assert empty.read(T) == BOTH


BASELESS = {
    SETTINGS: ('{\n  // ours\n  "a": 1,\n}\n', '{"a": 2, "b": 3}\n', ["// ours", '"a": 1', '"b": 3']),
    ".claude/settings.json": (
        '{"permissions": {"allow": ["x"]}}',
        '{"permissions": {"allow": ["y"]}}',
        ['"x"', '"y"'],
    ),
    IGNORE: ("mine/\n", "theirs/\n", ["mine/\n", "theirs/\n"]),
    "CLAUDE.md": ("# Ours\n\nA rule.\n", "# Theirs\n\nA hint.\n", ["A rule.", "A hint."]),
}


@pytest.mark.parametrize("path", BASELESS)
def test_settings_ignore_and_instruction_files_need_no_base(box, path):
    ours, theirs, wanted = BASELESS[path]
    box.write(path, ours)
    box.api.run(py(f"remove({path!r})"))
    assert box.read(path) == ours
    box.write("../out/new", theirs)
    run = box.api.run(py(f"copy('../out/new', {path!r})"))
    assert [note.action for note in run.report.notes] == ["merged"]
    assert all(each in box.read(path) for each in wanted)


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs", "live"),
    [
        (T, V1, MINE, text(l5=": new", l50=": new"), BOTH),
        (SCRIPT, V1, text(l5=": mine", l20=": too"), text(l5=": new"), text(l5=": new")),
        pytest.param(
            SCRIPT,
            text(l5="{", l50="}"),
            text(l5="(", l50=")"),
            text(l5="{", l20="}", l30="{", l50="}"),
            None,
            marks=needs_bash,
        ),
        (SETTINGS, '{"a": 1, "b": 1}', '{"a": 2, "b": 1}', '{"a": 3, "b": 3}', '{"a": 2, "b": 3}'),
        (".claude/logo.png", "\0a", "\0b", "\0c", "\0b"),
        (
            ".claude/x.toml",
            "a=1\nb=1\nc=1\n",
            "x=1\na=1\nb=1\nc=1\n",
            "a=1\nb=1\nc=1\nx=2\n",
            "x=1\na=1\nb=1\nc=1\n",
        ),
    ],
    ids=["prose", "script", "script-syntax", "settings", "binary", "toml-syntax"],
)
def test_what_is_live_in_a_conflict(empty, kit, path, base, ours, theirs, live):
    kit.wrap("1.0.0", {path: base})
    empty.write(path, ours)
    assert kit.wrap("2.0.0", {path: theirs}) == {path: "conflict"}
    assert empty.read(path) == (live or theirs)


def test_strict_rolls_a_conflict_back(empty, kit):
    kit.install("1.0.0", {T: V1})
    empty.write(T, MINE)
    before = empty.picture()
    kit.release("2.0.0", {T: text(l5=": new")})
    assert f"conflict  {T}" in empty.run("wrap", "--strict", "--", *init(), code=3).err
    assert empty.picture() == before and empty.api.conflicts() == []


def test_commit_applies_the_policies_as_wrap_does(empty, kit):
    kit.install("1.0.0", {T: V1})
    empty.write(T, MINE)
    empty.run("begin")
    kit.install("2.0.0", {T: V2})
    assert f"merged    {T}" in empty.run("commit").text
    assert empty.read(T) == BOTH


def test_an_upstream_file_is_the_commands_and_only_a_rollback_brings_it_back(box):
    box.write(".spk-snap.toml", f'upstream = ["{OWN}"]\n')
    box.run("checkpoint", "old")
    box.wrap(py(rf"write({OWN!r}, 'v2\n')"))
    box.run("restore", "old", "--yes")
    assert box.read(OWN) == "v2\n"
    box.wrap(py(rf"write({OWN!r}, 'v3\n')"))
    box.run("rollback")
    assert box.read(OWN) == "v2\n"


def test_a_file_behind_a_linked_folder_is_merged(empty, kit):
    empty.write("shared/templates/plan-template.md", "")
    kit.install("1.0.0", {T: V1})
    (empty / T).replace(empty / "shared/templates/plan-template.md")
    (empty / ".specify/templates").rmdir()
    (empty / ".specify/templates").symlink_to("../shared/templates")
    empty.write(T, MINE)
    assert list(kit.wrap("2.0.0", {T: V2}).values()) == ["merged"]
    assert empty.read(T) == BOTH and (empty / ".specify/templates").is_symlink()


OWN_RULES = "# Regeln\n\n- Prüfe jede Änderung → zweimal.\n- 不要推送。\n- Keep it short.\n"
BLOCK = "\n<!-- TOOL START -->\nUse the tool — always.\n<!-- TOOL END -->\n"


@pytest.mark.parametrize("is_known", [True, False], ids=["known-kit", "any-program"])
@pytest.mark.parametrize(
    "garbled",
    [
        OWN_RULES.encode().decode("cp1252", "replace"),
        OWN_RULES.encode().decode("latin-1"),
        OWN_RULES.encode().decode("ascii", "replace"),
        OWN_RULES.encode("ascii", "replace").decode(),
    ],
    ids=["cp1252", "latin-1", "unreadable", "unwritable"],
)
def test_instructions_that_come_back_garbled_have_the_users_text_once(empty, kit, garbled, is_known):
    kit.install("1.0.0", {T: V1})
    empty.write("CLAUDE.md", OWN_RULES)
    if is_known:
        kit.wrap("2.0.0", {T: V1, "CLAUDE.md": garbled + BLOCK}, unlisted=["CLAUDE.md"])
    else:
        empty.write("../out/new", garbled + BLOCK)
        empty.api.run(py("copy('../out/new', 'CLAUDE.md')"))
    assert empty.read("CLAUDE.md") == OWN_RULES + BLOCK


def test_a_letter_that_a_program_changes_on_purpose_is_not_taken_for_garbled(empty):
    empty.write("CLAUDE.md", "# Tasks\n\n- Write the plan ⬜\n")
    empty.write("../out/new", "# Tasks\n\n- Write the plan ✅\n")
    run = empty.api.run(py("copy('../out/new', 'CLAUDE.md')"))
    assert not any("garbled" in note.detail for note in run.report.notes)


def test_a_file_whose_lines_were_only_joined_is_removed_as_unedited(empty, kit):
    shipped = "# Plan\n\n1. Write it.\n\n   **Items**:\n   Each is like this:\n   - One\n   - Two\n"
    kit.wrap("1.0.0", {T: shipped, SCRIPT: V1})
    empty.write(T, shipped.replace(":\n   Each", ": Each"))
    assert kit.wrap("2.0.0", {SCRIPT: V2}, before=py("remove(T)")) == {}
    assert not (empty / T).exists()
