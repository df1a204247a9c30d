import subprocess

import pytest
from support.sandbox import SPK_SNAP, M, posix_only

from spk_snap import BusyError

CONFIG = ".spk-snap.toml"
NOTES = ".specify/memory/notes.md"


def outcomes(done):
    return {step.part: step.outcome for step in done.steps}


def test_an_empty_folder_gets_config_notes_and_a_checkpoint(empty):
    said = empty.run("init").out
    headings = [line for line in empty.read(NOTES).splitlines() if line.startswith("## ")]
    assert headings == ["## Architecture", "## Conventions", "## Pitfalls", "## Context"]
    assert empty.api.read("initial", CONFIG) == (empty / CONFIG).read_bytes()
    assert f"created  {NOTES}" in said and "keep     .specify/memory" in said


def test_a_second_run_changes_and_stores_nothing(empty):
    empty.api.init(hooks=True)
    empty.write(CONFIG, "# mine\n")
    empty.append(NOTES, "A lesson.\n")
    before = empty.picture(), empty.api.snapshots()
    again = empty.json("init", "--hooks")
    assert {step["outcome"] for step in again["steps"]} == {"present"}
    assert (again["transaction"], again["checkpoint"]) == (None, None)
    assert (empty.picture(), empty.api.snapshots()) == before


def test_memory_that_has_files_gets_no_notes(box):
    before = box.picture()
    assert outcomes(box.api.init()) == {"config": "created", "notes": "skipped", "checkpoint": "created"}
    after = box.picture()
    del after[CONFIG]
    assert after == before


def test_an_empty_memory_folder_gets_notes(box):
    (box / M).unlink()
    assert outcomes(box.api.init())["notes"] == "created"


def test_the_examples_in_the_config_work_when_uncommented(box):
    box.api.init()
    lines = [line[2:] for line in box.read(CONFIG).splitlines() if " = " in line or line.startswith("# [")]
    box.write(CONFIG, "\n".join(lines))
    box.write("docs/adr/1.md", "one")
    status = box.api.status()
    assert status.protected["docs/adr"] == "track" and status.locked and status.read_only


def test_the_printed_command_takes_it_back(box):
    before = box.picture()
    hint = box.run("init", "--hooks").out.rpartition("To go back: spk-snap ")[2]
    box.run(*hint.split())
    assert box.picture() == before


def test_a_project_set_to_read_only_is_told_what_was_skipped(empty):
    empty.write(CONFIG, "read_only = true\n")
    before = empty.picture()
    said = empty.run("init", "--agents", "--hooks").out
    skipped = [line.split()[1] for line in said.splitlines() if "read_only = true" in line]
    assert skipped == [NOTES, ".claude/settings.json", ".specify/extensions/snap", "checkpoint"]
    assert empty.picture() == before


def test_a_project_that_cannot_be_written_is_told_what_was_skipped(box, unwritable):
    command = [*unwritable, SPK_SNAP, "init", "--hooks"]
    done = subprocess.run(command, cwd=box.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("cannot be written") == 3 and "created" not in done.stdout
    assert not box.store.exists() and not (box / CONFIG).exists()


def test_a_locked_project_gets_only_the_checkpoint(box):
    box.write(CONFIG, "locked = true\n")
    before = box.picture()
    done = outcomes(box.api.init(hooks=True))
    assert (done["hook"], done["checkpoint"], box.picture()) == ("skipped", "created", before)


def test_it_is_refused_while_a_transaction_is_open(box):
    box.api.begin()
    with pytest.raises(BusyError):
        box.api.init()
    assert not (box / CONFIG).exists()


def test_a_file_in_place_of_the_memory_folder_is_left_alone(empty):
    empty.write(".specify/memory", "mine")
    notes = empty.api.init().steps[1]
    assert notes.outcome == "skipped" and notes.detail.endswith("memory is not a folder")
    assert empty.read(".specify/memory") == "mine"


@posix_only
def test_the_target_of_a_broken_memory_link_is_not_made(empty):
    (empty / ".specify").mkdir()
    (empty / ".specify/memory").symlink_to(empty.out / "unmounted/memory")
    assert outcomes(empty.api.init())["notes"] == "skipped"
    assert not any(empty.out.iterdir())
