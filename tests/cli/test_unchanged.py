"""The hook's shortcut holds only while the long way would store nothing."""

import os
import shutil
import time

import pytest
from support.commands import WINDOWS
from support.sandbox import M, posix_only

from spk_snap.api import unchanged
from spk_snap.core.worktree import statcache


def settle(box):
    box.api.autosave()  # Making the store changes `.specify`.
    time.sleep(0.02)
    box.api.autosave()
    assert unchanged.newest_if_unchanged(str(box.root))


@pytest.fixture
def quiet(box, monkeypatch):
    monkeypatch.setattr(statcache, "SETTLE_NANOSECONDS", 0)
    for name in ("one", "two"):
        box.write(f"docs/{name}/agents.md", name)
        box.write(f"../out/{name}/settings.json", name)
    if not WINDOWS:
        (box / "docs/current").symlink_to("one")
        (box / "specs/link.md").symlink_to("../docs/current/agents.md")
        (box.out / "current").symlink_to("one")
        shutil.rmtree(box / ".vscode", ignore_errors=True)
        (box / ".vscode").symlink_to(box.out / "current")
    settle(box)
    return box


def same_size_and_time(box):
    old = (box / M).stat()
    with (box / M).open("r+b") as file:
        file.write(b"?")
    os.utime(box / M, ns=(old.st_atime_ns, old.st_mtime_ns))


def repoint(link):
    link.unlink()
    link.symlink_to("two")


CHANGES = {
    "an edit under the same size and time": same_size_and_time,
    "a mode": lambda box: (box / M).chmod(0o400),
    "a new file": lambda box: box.write(".specify/memory/new.md", "new"),
    "a removed file": lambda box: (box / M).unlink(),
    "a protected path that was absent": lambda box: box.write("QWEN.md", "new"),
    "a new kit": lambda box: box.write("openspec/config.yaml", "new"),
    "a new config": lambda box: box.write(".spk-snap.toml", 'keep = ["src"]'),
    "a link's target": lambda box: box.write("docs/one/agents.md", "edited"),
    "a file behind a followed link": lambda box: box.write("../out/one/settings.json", "edited"),
    "an unprotected link on the way": lambda box: repoint(box / "docs/current"),
    "an outside link on the way": lambda box: repoint(box.out / "current"),
    "a deleted snapshot": lambda box: box.api.delete(*(each.id for each in box.api.snapshots())),
}


@pytest.mark.parametrize(
    "change", [pytest.param(each, marks=posix_only) if "link" in each else each for each in CHANGES]
)
def test_it_ends_with_whatever_needs_a_snapshot(quiet, change):
    CHANGES[change](quiet)
    assert not unchanged.newest_if_unchanged(str(quiet.root)) and quiet.api.autosave()
    settle(quiet)


TROUBLES = {
    "a lost store": lambda box, _: shutil.rmtree(box.store),
    "a changed pack": lambda box, _: next(box.store.glob("packs/*")).write_bytes(b"cut"),
    "a journal": lambda box, _: (box.store / "runtime/journal").write_bytes(b"of another user"),
    "another store": lambda box, patch: patch.setenv("SPK_SNAP_STORE", str(box.out / "store")),
    "a damaged note": lambda box, _: os.truncate(unchanged.place(str(box.root)), 99),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_it_ends_with_trouble_in_the_store(quiet, monkeypatch, trouble):
    TROUBLES[trouble](quiet, monkeypatch)
    assert not unchanged.newest_if_unchanged(str(quiet.root))


def test_a_file_that_could_change_within_one_tick_is_not_relied_on(quiet, monkeypatch):
    monkeypatch.setattr(statcache, "SETTLE_NANOSECONDS", 60 * 10**9)
    quiet.write(M, "just written")
    assert quiet.api.autosave() and not unchanged.newest_if_unchanged(str(quiet.root))


def test_it_outlasts_unprotected_work_and_loads_little(quiet):
    quiet.write("src/app.py", "edited")
    quiet.write("README.md", "new")
    lines = quiet.run("hook", env={"PYTHONPROFILEIMPORTTIME": "1"}).err.splitlines()
    modules = {each.rpartition("|")[2].strip() for each in lines}
    assert "xxhash" in modules and not modules & {"msgspec", "typing", "spk_snap.core.store", "spk_snap.kits"}
