"""An open conflict is a file that can be committed, cloned and saved by anything, and is never trusted."""

import codecs
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.conflicts import clash, ship
from support.sandbox import STORE, M, Sandbox, T, posix_only

from spk_snap import DamagedError
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.kits.line import hashes_of, stored_lines
from spk_snap.merge.conflicts import file_format
from spk_snap.merge.conflicts.file_names import FOLDER, conflict_file
from spk_snap.merge.conflicts.view import describe

FILE = conflict_file(T)
RULES = ("rule\n", "my rule\n", "new rule\n")
THEIRS = "my top\n\n\nnew rule\n\n\nnew end\n"


def rendered(path, base, ours, theirs):
    objects = MemoryObjects(None)
    base, ours, theirs = (nodes.store_bytes(objects, each, 0o644) for each in (base, ours, theirs))
    conflict = OpenConflict(base, ours, theirs, ours, "both changed", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "invalid")
    return objects, conflict, file_format.render(objects, conflict, describe(objects, path, conflict))


def test_the_file_opens_with_both_sides_and_goes_once_resolved(conflicted):
    top = conflicted.read(FILE).partition("----")[0]
    assert T in top and "yours:\n    + my rule\n  upstream's:\n    + new rule\n" in top
    assert conflicted.api.conflicts()[0].file == FILE
    assert FILE not in [edit.path for edit in conflicted.api.edits()]
    before = conflicted.picture()
    conflicted.api.resolve(T, "theirs")
    assert conflicted.read(T) == THEIRS and not (conflicted / FOLDER).exists()
    conflicted.api.undo()
    assert conflicted.picture() == before


def test_one_edit_in_a_long_hunk_is_near_the_top():
    old = b"".join(b"echo %d\n" % number for number in range(200))
    assert (
        b"    + echo mine\n"
        in rendered("x.sh", old, old.replace(b"echo 150", b"echo mine"), b"true\n")[2][:700]
    )


def test_the_summary_does_not_count_it_as_added(conflicted):
    assert "added" not in conflicted.run("show").text


SAVES = {
    "as it is": lambda data: data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "a byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "tabs, and no last newline": lambda data: re.sub(rb"(?m)^ +", b"\t", data).rstrip(),
}


@pytest.mark.parametrize("save", SAVES)
def test_a_copy_with_no_store_lists_and_resolves_it(conflicted, save):
    clone = Sandbox(conflicted.out / "clone")
    shutil.copytree(conflicted.root, clone.root, ignore=shutil.ignore_patterns(".snapshots"))
    clone.write(FILE, SAVES[save]((clone / FILE).read_bytes()))
    clone.write(T, clone.read(T).replace("\n", "\r\n"))
    assert clone.api.conflicts() == conflicted.api.conflicts() and clone.api.status().conflicts == [T]
    assert not (clone / STORE).exists()
    clone.api.resolve(T, "theirs")
    assert clone.read(T) == THEIRS.replace("\n", "\r\n") and clone.api.conflicts() == []


PIECES = [b"a\n", b"b \t\r\n", b"\r", b"\xff", "规则\u2028\u202e".encode(), b"\\ud800", b'"', b"<<<<<<< x\n"]
PIECES += [stored_lines([hashes_of("x")]), f"\n{file_format._DIVIDER}\n".encode()]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join)


@settings(max_examples=100)
@given(TEXTS, TEXTS, TEXTS)
def test_every_byte_of_every_version_comes_back(base, ours, theirs):
    objects, conflict, data = rendered(T, base, ours, theirs)
    assert file_format.parse(objects, data) == (T, conflict)
    assert all(line.isprintable() and not line.endswith(" ") for line in data.decode().split("\n"))


HARM = {
    "no longer matches its checksum": lambda text: text.replace("my rule", "our rule"),
    "unfinished git merge": lambda text: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> other\n",
    "truncated": lambda text: text[:-30],
    "first line": lambda text: "",
    "is missing": lambda text: text[:200],
    "reads only format 1": lambda text: text.replace("format 1", "format 2"),
    "mode": lambda text: text.replace('"mode": "', '"mode": "4'),
    "checksum": lambda text: text.replace('"lines": [', f'"lines": [{10**30}, -{10**30},'),
}


@pytest.mark.parametrize("cause", HARM)
def test_a_damaged_file_is_named_with_the_cause(conflicted, cause):
    conflicted.write(FILE, HARM[cause](conflicted.read(FILE)))
    before = conflicted.picture()
    for attempt in (conflicted.api.conflicts, lambda: conflicted.api.resolve(T, "theirs")):
        with pytest.raises(DamagedError, match=f"{FILE}.*{cause}"):
            attempt()
    assert conflicted.api.status().conflicts == [FILE] and conflicted.picture() == before


def test_a_damaged_file_stops_only_what_concerns_its_path(conflicted):
    conflicted.write(FILE, "spoilt")
    clash(conflicted, {".claude/commands/x.md": RULES})
    conflicted.api.resolve(".claude/commands/x.md", "ours")
    before = conflicted.picture()
    with pytest.raises(DamagedError, match=FILE):
        ship(conflicted, {T: "newer\n"})
    assert conflicted.picture() == before and conflicted.read(FILE) == "spoilt"


@pytest.mark.parametrize(
    "path",
    [
        "../out/x",
        "/x",
        ".git/hooks/pre-commit",
        "src/app.py",
        M,
        ".spk-snap.toml",
        f"{STORE}/format",
        FILE,
        "",
    ],
)
def test_a_file_that_names_any_other_path_writes_nothing(box, path):
    box.write(conflict_file(path), rendered(path, b"a\n", b"b\n", b"c\n")[2])
    before = box.picture()
    with pytest.raises(DamagedError, match="not a protected file"):
        box.api.conflicts()
    with pytest.raises(DamagedError):
        box.api.resolve("src/app.py", "theirs")
    assert box.picture() == before and not list(box.out.iterdir())


def test_a_copy_under_another_name_is_refused(conflicted):
    conflicted.write(f"{FOLDER}/copy.conflict", conflicted.read(FILE))
    with pytest.raises(DamagedError, match=r"copy\.conflict.*its name"):
        conflicted.api.conflicts()


@posix_only
def test_a_conflict_behind_a_link_in_the_project_is_a_file_too(box):
    box.write("shared/keep", "")
    (box / ".claude/skills").symlink_to("../shared")
    clash(box, {"shared/x.md": RULES})
    assert box.api.conflicts()[0].file == conflict_file("shared/x.md")
    box.api.resolve(".claude/skills/x.md", "theirs")
    assert box.read("shared/x.md") == "new rule\n"


@pytest.mark.parametrize("has_git", [True, False])
def test_what_may_hold_a_token_or_is_binary_stays_in_the_store(box, has_git):
    secret, logo = ".claude/settings.local.json", ".claude/logo.png"
    if has_git:
        box.git("init")
        box.write(".gitignore", "*.local.json\n")
    clash(box, {secret: ('{"key": ""}', '{"key": "s3cret"}', '{"key": "none"}')})
    clash(box, {logo: (b"\0a", b"\0b", b"\0c")})
    assert [(each.path, each.file) for each in box.api.conflicts()] == [(logo, None), (secret, None)]
    assert not (box / FOLDER).exists()
    box.api.resolve(logo, "theirs")
    assert box.read(logo) == "\0c" and box.api.status().conflicts == [secret]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_merging_it_again_to_the_same_end_changes_no_byte(conflicted, ending):
    conflicted.write(T, conflicted.read(T).replace("\n", ending))
    before = conflicted.picture()
    ship(conflicted, {T: "top\n\n\nnew rule\n\n\nnew end\n"})
    assert conflicted.picture() == before


def test_a_command_that_removes_the_file_does_not_end_the_conflict(conflicted):
    before = conflicted.picture()
    with conflicted.api.transaction(policies=True):
        shutil.rmtree(conflicted / FOLDER)
    assert conflicted.picture() == before


def test_a_restore_takes_the_conflict_with_the_file_that_it_is_about(conflicted):
    upgrade, other = conflicted.api.snapshots()[0].id, ".claude/commands/x.md"
    clash(conflicted, {other: RULES})
    conflicted.api.restore(upgrade, [".specify"])
    assert conflicted.api.status().conflicts == [other]
    conflicted.api.restore(f"{upgrade}:after", [T])
    assert conflicted.api.status().conflicts == [other, T]
