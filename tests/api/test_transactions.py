"""`wrap`, `begin` with `commit`, and the Python block are one transaction, and pass the same tests."""

import json
import subprocess
import time
from contextlib import suppress

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M, T

from spk_snap import BusyError, ConsentError, RefusedError

MANIFEST = ".specify/integrations/acme.manifest.json"
ACME = ".ac/commands/speckit.plan.md"
INSTALL_ACME = f"write({ACME!r}, 'plan'); write({MANIFEST!r}, {json.dumps({'files': {ACME: '0' * 64}})!r})"


def by_wrap(box, code, *, fails, accept, **options):
    return box.api.run(py(code + "\nraise SystemExit(1)" if fails else code), accept=accept, **options).report


def by_begin(box, code, *, fails, accept, **options):
    begun = box.api.begin(**options)
    subprocess.run(py(code), cwd=box.root, check=True)
    if not fails:
        return box.api.commit(accept=accept)
    box.api.rollback()
    return box.api.report(begun.id)


def by_block(box, code, *, fails, accept, **options):
    with suppress(InterruptedError), box.api.transaction(policies=not accept, **options) as block:
        subprocess.run(py(code), cwd=box.root, check=True)
        if fails:
            raise InterruptedError
    return block.report


@pytest.fixture(params=[by_wrap, by_begin, by_block])
def transact(request, box):
    return lambda code, fails=False, accept=False, **more: request.param(
        box, code, fails=fails, accept=accept, **more
    )


def test_memory_is_put_back_and_new_files_stay(box, transact):
    report = transact(f"write({M!r}, 'x'); write('specs/new', 'new')", message="why")
    assert (box.read(M), box.read("specs/new")) == (CONSTITUTION, "new")
    assert [(note.action, note.path) for note in report.notes] == [("kept", M)]
    assert (report.snapshot.outcome, report.snapshot.message) == ("committed", "why")
    assert report == box.api.report() and box.api.status().transaction is None


def test_what_is_accepted_stands(box, transact):
    report = transact(f"write({M!r}, 'x')", accept=True)
    assert box.read(M) == "x" and [change.path for change in report.changes] == [M] and not report.notes


def test_an_edit_is_merged_onto_the_new_version(box, transact):
    (box / T).unlink()
    transact(f"write({T!r}, 'top\\n\\nrule\\n\\nend\\n')")
    box.replace(T, "top", "my top")
    transact(f"write({T!r}, 'top\\n\\nrule\\n\\nnew end\\n')")
    assert box.read(T) == "my top\n\nrule\n\nnew end\n"


def test_a_failure_brings_all_back_and_undo_returns_its_work(box, transact):
    before = box.picture()
    report = transact(f"write({T!r}, 'x'); remove('specs'); write('.claude/new', 'new')", fails=True)
    assert box.picture() == before and report.snapshot.outcome == "rolled-back"
    box.api.undo()
    assert (box.read(T), box.read(".claude/new"), (box / "specs").exists()) == ("x", "new", False)


def test_a_commit_can_be_rolled_back(box, transact):
    before = box.picture()
    transact(f"write({T!r}, 'x'); remove('specs')", accept=True)
    box.api.rollback()
    assert box.picture() == before


def test_more_paths_can_be_protected(box, transact):
    transact("write('src/app.py', 'x')", keep="src")
    assert box.read("src/app.py") == "print('not protected')\n"


def test_the_store_outlives_its_removal(box, transact):
    before = box.picture()
    transact("remove('.specify')", fails=True)
    assert box.picture() == before and box.api.verify().ok


def test_a_failure_removes_the_folder_of_a_new_agent(box, transact):
    before = box.picture()
    transact(INSTALL_ACME, fails=True)
    assert box.picture() == before


def test_a_claimed_folder_that_was_there_unsaved_is_left_and_named(box, transact):
    box.write(".ac/commands/mine.md", "mine")
    transact(INSTALL_ACME, fails=True)
    assert box.read(".ac/commands/mine.md") == "mine" and "claimed .ac/commands" in box.notices


@pytest.mark.parametrize("fails", [False, True])
def test_it_warns_that_the_store_would_enter_an_image(box, transact, fails):
    box.write(".dockerignore", "node_modules\n")
    transact(f"write({T!r}, 'x')", fails=fails)
    assert "the store is not in .dockerignore" in box.notices


def test_a_locked_project_is_refused(box, transact):
    box.write(".spk-snap.toml", "locked = true\n")
    with pytest.raises(RefusedError, match="locked"):
        transact(f"write({T!r}, 'x')")
    assert box.read(T) == "# Plan\n" and not box.store.exists()


def test_a_crash_also_removes_the_folder_of_a_new_agent(box):
    before = box.picture()
    box.crash(py(INSTALL_ACME))
    box.api.status()
    assert box.picture() == before


def test_an_open_transaction_is_no_crash_and_keeps_other_writers_out(box):
    box.run("begin", "-m", "my script")
    box.write(M, "x")
    assert box.json("status")["transaction"]["state"] == "open"
    assert "my script" in box.run("checkpoint", code=1).err
    box.run("begin", code=1)
    assert [change.path for change in box.api.rollback(dry_run=True).changes] == [M]
    assert box.read(M) == "x"
    assert f"put back  {M}" in box.run("commit").err
    assert "no transaction is open" in box.run("commit", code=1).err


@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_after_an_hour_ending_it_needs_consent(box, monkeypatch, ending):
    now = time.time()
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: now - 3700)
        box.api.begin()
    box.write(M, "a day's work")
    with pytest.raises(ConsentError):
        getattr(box.api, ending)()
    assert M in box.run(ending, code=2).out
    assert box.read(M) == "a day's work"
    box.run(ending, "--yes")
    assert box.read(M) == CONSTITUTION


def test_a_block_keeps_other_writers_out(box):
    with box.api.transaction() as block, pytest.raises(BusyError):
        box.api.checkpoint()
    assert (block.report.snapshot.id, block.report.snapshot.outcome) == (block.id, "committed")


@pytest.mark.parametrize(
    "error", [ValueError("no"), FileNotFoundError(2, "gone"), KeyboardInterrupt(), SystemExit(0)]
)
def test_a_block_that_raises_is_rolled_back_and_raises_the_same(box, error):
    before = box.picture()
    with pytest.raises(type(error)) as caught, box.api.transaction():
        box.write(M, "x")
        raise error
    assert caught.value is error and box.picture() == before
