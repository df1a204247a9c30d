import os
import random

import pytest
from support.commands import line, py
from support.sandbox import CONSTITUTION, M, T


@pytest.mark.parametrize(
    "script", ["write(M, 'TEMPLATE')", "remove(M)", "remove('.specify')", "os.chmod(M, 0o400)"]
)
def test_memory_that_a_successful_command_harms_stays_intact_and_is_named(box, script):
    before = box.picture()[M]
    result = box.wrap(py(script))
    assert box.picture()[M] == before
    assert f"put back  {M}" in result.err


def test_the_hint_gives_the_commands_version(box):
    result = box.wrap(py(r"write(M, 'TEMPLATE\n')"))
    hint = result.err.partition("To take the new version: spk-snap ")[2].splitlines()[0]
    box.run(*hint.split(), "--yes", cwd="src")
    assert box.read(M) == "TEMPLATE\n"


def test_with_no_memory_folder_what_the_command_creates_stays(empty):
    empty.wrap(py(r"os.makedirs('.specify/memory', exist_ok=True); write(M, 'new\n')"))
    assert empty.read(M) == "new\n"


def test_new_memory_files_stay_and_tracked_changes_stand(box):
    box.wrap(py(r"write('.specify/memory/new.md', 'new\n'); write('specs/001/spec.md', 'v2\n')"))
    assert (box.read(".specify/memory/new.md"), box.read("specs/001/spec.md")) == ("new\n", "v2\n")


def test_a_replaced_file_of_unknown_origin_is_named_with_the_way_back(box):
    result = box.wrap(py(r"write(T, 'v2\n')"))
    assert box.read(T) == "v2\n"
    assert f"replaced  {T}" in result.err and "To get yours back: spk-snap restore" in result.err


def test_keep_and_track_protect_one_more_path(box):
    box.write("docs/adr/1.md", "one")
    box.wrap(
        py(r"write('src/app.py', 'x\n'); write('docs/adr/1.md', 'two\n')"),
        "--keep",
        "src/app.py",
        "--track",
        "docs/adr",
    )
    assert (box.read("src/app.py"), box.read("docs/adr/1.md")) == ("print('not protected')\n", "two\n")
    box.run("rollback")
    assert box.read("docs/adr/1.md") == "one"


def test_the_longest_match_wins(box):
    box.write(".spk-snap.toml", 'track = [".specify/memory/scratch"]\nkeep = ["specs/001"]\n')
    box.write(".specify/memory/scratch/a", "old")
    box.wrap(py(r"write('.specify/memory/scratch/a', 'new\n'); write('specs/001/spec.md', 'x\n')"))
    assert (box.read(".specify/memory/scratch/a"), box.read("specs/001/spec.md")) == ("new\n", "# Spec\n")


def test_accept_commits_what_was_written(box):
    box.wrap(py(r"write(M, 'amended\n')"), "--accept", "-m", "an amendment")
    assert box.read(M) == "amended\n"
    assert box.json("show")["snapshot"]["message"] == "an amendment"
    box.run("rollback")
    assert box.read(M) == CONSTITUTION


def test_unprotected_files_are_never_touched(box):
    box.wrap(py(r"write('src/app.py', 'changed\n'); exit(1)"), code=1)
    assert box.read("src/app.py") == "changed\n"


def test_the_check_sees_the_merged_result(box):
    box.wrap(
        py(r"write(M, 'x\n'); write(T, 'v2\n')"),
        "--check",
        line(py("assert 'Weeks' in read(M) and 'v2' in read(T)")),
    )
    assert box.read(T) == "v2\n"


def test_a_failed_check_rolls_back_and_saves_what_it_wrote_itself(box):
    before = box.picture()
    result = box.wrap(
        py(r"write(M, 'x\n'); write(T, 'v2\n')"),
        "--check",
        line(py(r"write('specs/check.log', 'log\n'); exit(7)")),
        code=3,
    )
    assert "the check exited with 7" in result.err
    assert box.picture() == before
    rescue, transaction = box.api.snapshots()
    assert box.api.read(rescue.id, "specs/check.log") == b"log\n"
    assert box.api.read(f"{transaction.id}:raw", M) == b"x\n"


def test_twenty_copies_wrapped_three_times_are_stored_once(box):
    data = random.Random(2).randbytes(400_000)
    for number in range(20):
        box.write(f".specify/memory/copy-{number}", data)
    for _ in range(3):
        box.wrap(py("pass"))
    assert (
        sum(
            getattr(info, "st_blocks", info.st_size // 512) * 512
            for info in map(os.stat, box.store.rglob("*"))
        )
        < 600_000
    )


def test_a_file_that_only_lost_its_final_newline_is_replaced_and_stays_without(box):
    with box.api.transaction(policies=True):
        box.write(".claude/shipped.md", "one\n")
    box.write(".claude/shipped.md", "one")
    with box.api.transaction(policies=True):
        box.write(".claude/shipped.md", "two\n")
    assert box.read(".claude/shipped.md") == "two"
