"""The stat cache changes only speed: a scan with it gives the tree that a scan without it gives."""

import mmap
import os
import random
import shutil
import sys
import time
from types import SimpleNamespace

import pytest
from support.commands import WINDOWS, py
from support.sandbox import M
from xxhash import xxh3_64_digest

from spk_snap.core.store.layout import Layout
from spk_snap.core.system import reading
from spk_snap.core.worktree.reader import Reader
from spk_snap.core.worktree.statcache import Clock, StatCache


def meddle(rng, box, number):
    path = f".specify/memory/{rng.choice(['', 'a/', 'a/b/', 'c/'])}{rng.choice(['x.md', 'y.md', 'z.tmp'])}"
    place, action = (
        box / path,
        rng.choice(["write"] * 4 + ["in place"] * 4 + ["mode", "gone", "link", "folder", "move"]),
    )
    if action == "move" and (old := box / ".specify/memory" / rng.choice("ac")).is_dir():
        new = old.with_name("a" if old.name == "c" else "c")
        new.mkdir(exist_ok=True)
        old.rename(new / str(number) if rng.random() < 0.5 else old.with_name(f"moved-{number}"))
        return
    if place.is_file() and not place.is_symlink() and action in ("in place", "mode"):
        old = place.stat()
        if action == "mode":
            place.chmod(old.st_mode ^ 0o100)
        else:
            place.write_bytes(rng.randbytes(old.st_size))
            os.utime(place, ns=(old.st_atime_ns, old.st_mtime_ns))
        return
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place)
    place.unlink(missing_ok=True)
    place.parent.mkdir(parents=True, exist_ok=True)
    if action == "link" and not WINDOWS:
        place.symlink_to("nowhere")
    elif action != "gone":
        box.write(f"{path}/inner" if action == "folder" else path, f"version {number}\n")


@pytest.mark.parametrize("in_c", [False] if WINDOWS else [False, True])
def test_no_change_escapes_it(box, monkeypatch, in_c):
    if not in_c:
        monkeypatch.setattr("spk_snap.core.worktree.stat_hashes._changed_in_c", None)
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    box.write(".spk-snap.toml", 'exclude = ["*.tmp"]\n')
    rng, project, stats = random.Random(str(in_c)), box.api, box.store / "derived/stats"
    for number in range(60):
        for _ in range(rng.randint(1, 3)):
            meddle(rng, box, number)
        time.sleep(0.011)  # With no settling time, the clock that stamps files must tick.
        project.checkpoint()
        stats.rename(box.out / "stats")
        assert project.status().changes == []
        (box.out / "stats").rename(stats)


def test_an_edit_in_a_large_folder_reads_only_that_file(box, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    for number in range(20):
        box.write(f"specs/many/{number}.md", str(number))
    time.sleep(0.011)
    box.api.checkpoint()
    box.append("specs/many/7.md", " edited")
    opened, real_open = [], reading.open_shared if WINDOWS else os.open
    monkeypatch.setattr(
        *((reading, "open_shared") if WINDOWS else (os, "open")),
        lambda at, *rest, **more: opened.append(at) or real_open(at, *rest, **more),
    )
    saved = box.api.checkpoint()
    assert [os.path.basename(at) for at in map(os.fsdecode, opened) if at.endswith(".md")] == ["7.md"]
    assert box.api.read(saved.id, "specs/many/7.md") == b"7 edited"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file has a writer")
@pytest.mark.parametrize("size", [100, 2 << 20])
@pytest.mark.parametrize("path", [M, "CLAUDE.md"])
def test_a_rollback_brings_back_the_last_bytes_written_through_a_memory_map(box, monkeypatch, path, size):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    monkeypatch.setattr("spk_snap.core.worktree.statcache._SETTLE_UNSTAMPED", 0)
    box.write(path, "." * size)
    with (box / path).open("r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    with mapped:
        mapped[:5] = b"older"
        time.sleep(0.011)
        box.api.autosave()
        mapped[:5] = b"newer"
    box.wrap(py(f"remove({path!r}); exit(1)"), code=1)
    assert box.read(path).startswith("newer")


def test_the_cache_of_an_earlier_release_is_ignored(box, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    box.api.checkpoint()
    layout, stats = Layout(str(box.store)), box.store / "derived/stats"
    assert StatCache(layout).nodes()
    body = stats.read_bytes()[8:]
    stats.write_bytes(xxh3_64_digest(body) + body)
    assert not StatCache(layout).nodes()


def test_a_file_is_relied_on_by_its_own_file_systems_clock():
    def info(seconds, device=1, size=1):
        stamp = int(seconds * 10**9)
        return SimpleNamespace(
            st_mode=0o100644, st_size=size, st_ino=1, st_dev=device, st_mtime_ns=stamp, st_ctime_ns=stamp
        )

    now = time.time() // 2 * 2 - 100  # As on a server whose clock is behind, and ticks every two seconds.
    clock = Clock(info(now))
    assert clock.stat_hash(info(now - 2)) and not clock.stat_hash(info(now))
    assert clock.stat_hash(info(now, device=2)) and not clock.stat_hash(info(time.time() - 1, device=2))
    clock = Clock(info(time.time()))
    assert clock.stat_hash(info(time.time() - 1)) and not clock.stat_hash(info(time.time() - 1, size=1 << 30))


@pytest.fixture
def many_deleted(box, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.Clock._is_settled", lambda clock, info: True)
    monkeypatch.setattr("spk_snap.core.transaction._WORTH_A_SCAN", 10)
    for number in range(20):
        box.write(f"specs/many/{number}.md", str(number))
    box.api.checkpoint("all")
    shutil.rmtree(box / "specs/many")


def test_after_a_large_restore_a_reader_reads_no_file_again(box, monkeypatch, many_deleted):
    box.api.restore("all")
    monkeypatch.setattr("spk_snap.core.worktree.reader.Reader.file", lambda _, path, *rest: pytest.fail(path))
    assert box.api.status().changes == []


def files_read(monkeypatch):
    paths, real = [], Reader.file
    monkeypatch.setattr(
        Reader, "file", lambda self, path, *rest: paths.append(path) or real(self, path, *rest)
    )
    return paths


def test_a_large_restore_reads_each_file_back_only_once(box, monkeypatch, many_deleted):
    read = files_read(monkeypatch)
    box.api.restore("all")
    assert read == [] and box.api.status().changes == []


def test_of_a_moved_folder_only_the_changed_files_are_read(box, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    for number in range(6):
        box.write(f"specs/old/{number % 2}/{number}.md", f"text {number}")
    time.sleep(0.011)
    box.api.checkpoint()
    (box / "specs/old").rename(box / "specs/new")
    before = (edited := box / "specs/new/1/3.md").stat()
    edited.write_text("other!")
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    read = files_read(monkeypatch)
    saved = box.api.checkpoint()
    assert read == ["specs/new/1/3.md"]
    assert box.api.read(saved.id, "specs/new/1/3.md") == b"other!"
    assert box.api.read(saved.id, "specs/new/0/4.md") == b"text 4"


def test_moved_files_with_one_stat_are_not_taken_for_each_other(box, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.Clock._is_settled", lambda clock, info: True)
    monkeypatch.setattr("spk_snap.core.worktree.statcache.stat_hash", lambda info: 1)
    for name in "ab":
        box.write(f"specs/old/{name}/spec.md", name)
    box.api.checkpoint()
    (box / "specs/old").rename(box / "specs/new")
    saved = box.api.checkpoint()
    assert [box.api.read(saved.id, f"specs/new/{name}/spec.md") for name in "ab"] == [b"a", b"b"]
