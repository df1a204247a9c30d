"""status, diff, show and log."""

import random
import shutil
import subprocess

from support.sandbox import CONSTITUTION, M, Sandbox, T, posix_only


@posix_only
def test_a_piped_diff_is_a_patch_that_git_applies(box, tmp_path):
    box.write("specs/image", random.Random(4).randbytes(3000))
    box.write("specs/crlf", "a\r\nb")
    (box / ".claude/link").symlink_to("commands")
    box.api.checkpoint("one")
    copy = Sandbox(shutil.copytree(box.root, tmp_path / "copy", symlinks=True))
    box.append(M, "More.\n")
    box.write("specs/image", random.Random(5).randbytes(3000))
    box.write("specs/crlf", "a\r\nc")
    box.write("specs/with space é.md", "")
    (box / T).chmod(0o755)
    (box / "specs/001/spec.md").unlink()
    box.write("specs/001/other.md", "x\n")
    (box / ".claude/link").unlink()
    (box / ".claude/link").symlink_to("commands/mine.md")
    patch = box.run("diff").data
    assert b"\x1b" not in patch
    subprocess.run(
        ["git", "apply", "-"], cwd=copy.root, input=patch, check=True, capture_output=True, umask=0o022
    )
    assert copy.picture() == box.picture()
    box.api.checkpoint("two")
    assert box.run("diff", "one", "two").data == box.run("diff", "one").data == patch


def test_diff_by_path_and_as_a_stat(box):
    box.api.checkpoint("one")
    box.append(M, "a\nb\n")
    box.write(T, "")
    assert [file.path for file in box.api.diff(paths=".specify/memory").files] == [M]
    assert box.run("diff", "--stat").out.splitlines()[-1] == "2 files changed, 2 lines added, 1 removed"


def test_diff_names_a_path_that_it_did_not_compare(box):
    box.write("notes.txt", "not protected")
    box.api.checkpoint("memory", paths=".specify/memory")
    box.api.checkpoint("all")
    for path in ("notes.txt", ".specify/memroy"):
        assert f"{path} was not compared: neither" in box.run("diff", "--path", path).err
    assert f"{T} was not compared: only one" in box.run("diff", "memory", "all", "--path", T).err
    for path in (M, ".specify", "."):
        assert box.run("diff", "--path", path).err.strip() == "No differences."


def test_hints_fit_what_was_asked(box):
    box.api.checkpoint("one")
    assert "spk-snap status" in box.run("list", "--path", "nope").out
    assert "See: spk-snap checkpoint --help" in box.run("checkpoint", "-m", code=2).err


def test_snapshots_of_different_scopes_are_compared_where_both_looked(box):
    box.api.checkpoint("all")
    box.write(M, "x")
    box.api.checkpoint("memory", paths=".specify/memory")
    assert [file.path for file in box.api.diff("all", "memory").files] == [M]


def test_a_transaction_has_three_states(box):
    with box.api.transaction(policies=True):
        box.write(M, "raw")
        box.write(T, "v2\n")
    states = {ref: box.api.read(ref, M).decode() for ref in ("last", "last:before", "last:raw", "last:after")}
    assert list(states.values()) == [CONSTITUTION, CONSTITUTION, "raw", CONSTITUTION]
    assert "+v2" in box.run("show", "--patch").out
    assert {note["path"]: note["action"] for note in box.json("show")["notes"]} == {M: "kept", T: "replaced"}


def test_log_gives_each_version_with_a_ref_to_read_it(box):
    for text in ("one", "one", "two"):
        box.write(T, text)
        box.api.checkpoint()
    box.api.checkpoint(paths=".specify/memory")
    (box / T).unlink()
    box.api.checkpoint()
    versions = box.api.log(T)
    assert [version.action for version in versions] == ["removed", "modified", "added"]
    assert [box.api.read(version.ref, T) for version in versions[1:]] == [b"two", b"one"]
    assert versions[1].ref in box.run("log", T).out
    assert "no snapshot holds" in box.run("log", "src/app.py", code=1).err


def test_status_says_what_is_protected_and_what_changed_and_writes_nothing(box):
    assert box.api.status().protected == {
        ".claude": "merge",
        ".specify": "merge",
        ".specify/memory": "keep",
        "specs": "track",
    }
    assert not box.store.exists()
    box.api.checkpoint("one")
    box.write(M, "x")
    text = box.run("status").out
    assert f"modified  {M}" in text and str(box.store) in text and str(box.spare) in text


def history(box, *texts):
    for text in texts:
        box.write(M, text)
        box.api.autosave()


def test_log_counts_lines_and_gives_patches_when_asked(box):
    history(box, "a\nb\n", "a\nc\nd\n", b"\0")
    versions = box.api.log(M)
    assert [(each.added, each.removed) for each in versions] == [(None, None), (2, 1), (2, 0)]
    assert not versions[1].files[0].patch
    text = box.run("log", M, "--patch").out
    assert text.index(versions[1].ref) < text.index("-b\n+c\n+d\n") < text.index(versions[2].ref)


def test_a_search_finds_the_versions_that_add_or_remove_a_text(box):
    rule = "Test first,\nalways."
    history(box, "", rule, f"Intro\n{rule}", rule.replace("\n", "\r\n").encode("utf-16"), "gone")
    refs = [each.ref for each in box.api.log(M)]
    assert [each.ref for each in box.api.log(M, search=rule)] == [refs[0], refs[3]]
    assert box.api.log(M, search="test first") == []
    everywhere = box.run("log", "-S", "Test first").out.splitlines()
    assert [line.split()[0] for line in everywhere[:-1]] == [refs[0], M, refs[3], M]
    assert "log -S TEXT" in box.run("log", code=2).err


def test_a_search_takes_nothing_for_gone_that_a_snapshot_did_not_look_at(box):
    box.api.checkpoint("all")
    box.append(M, "Weeks more.\n")
    box.api.checkpoint("templates", paths=".specify/templates")
    box.api.checkpoint("memory", paths=".specify/memory")
    box.api.checkpoint("again")
    for folder in ("", ".specify"):
        assert [each.snapshot.name for each in box.api.log(folder, search="Weeks")] == ["memory", "all"]


def test_the_patch_of_a_saved_state_is_what_changed_since_the_one_before(box):
    box.api.checkpoint("first")
    box.api.checkpoint("part", paths="specs")
    box.append(M, "More.\n")
    hook = box.api.autosave()
    box.write(T, "new")
    box.api.checkpoint("second")
    assert "+More." in box.run("show", hook.short_id, "--patch").out
    changed = [[file.path for file in box.api.patch(ref).files] for ref in ("part", hook.id, "second")]
    assert changed == [[], [M], [T]] and {file.action for file in box.api.patch("first").files} == {"added"}
