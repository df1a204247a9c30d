import os
import stat
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M, T, not_on_wine, windows_only

from spk_snap import StorageError
from spk_snap.core.system import fs

pytestmark = windows_only


@contextmanager
def held(path):
    """As an editor or a scanner holds a file: others may read it, and nothing more."""
    import _winapi

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0x02000000, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


@pytest.mark.parametrize("path", [M, "specs/new"])
def test_a_held_file_or_folder_is_named_all_else_is_done_and_the_next_command_finishes(box, path):
    box.api.checkpoint("one")
    before = box.picture()
    box.write(M, "edited")
    box.write(T, "edited")
    (box / "specs/new").mkdir()
    with held(box / path), pytest.raises(StorageError, match=path):
        box.api.restore("one")
    assert [each for each, entry in box.picture().items() if before.get(each) != entry] == [path]
    box.api.snapshots()
    assert box.picture() == before


@pytest.mark.parametrize(("make", "remove"), [(os.mkdir, fs.rmdir), (lambda at: at.touch(), fs.unlink)])
def test_what_is_held_for_a_moment_is_waited_for(tmp_path, make, remove):
    make(place := tmp_path / "held")
    with held(place):
        (remover := threading.Thread(target=remove, args=[str(place)])).start()
        time.sleep(0.2)
    remover.join()
    assert not place.exists()


def test_gc_names_a_held_pack_and_the_next_one_frees_it(box):
    box.api.checkpoint("one")
    packs = set(box.store.glob("packs/*"))
    box.write(M, os.urandom(50_000))
    box.api.delete(box.api.checkpoint().id)
    (junk,) = set(box.store.glob("packs/*")) - packs
    with held(junk):
        box.api.gc()
    assert junk.name in box.notices and box.api.verify().ok
    assert box.api.gc().freed > 40_000 and not junk.exists()


def test_a_command_may_move_the_stores_folder(box):
    box.api.checkpoint()
    assert box.api.run(py("os.rename('.specify', '../out/moved'); exit(7)")).exit_code == 7
    assert box.read(M) == CONSTITUTION


def test_a_read_only_file_is_synced_and_replaced_and_stays_read_only(box, monkeypatch):
    (box / M).chmod(stat.S_IREAD)
    before, synced = box.picture(), []
    box.api.run(py("os.chmod(M, 0o666); write(M, 'x'); os.chmod(M, 0o444); exit(1)"))
    monkeypatch.setattr(os, "fsync", synced.append)
    fs.sync_paths([str(box / M)], "test")
    assert len(synced) == 1 and box.picture() == before


def test_a_name_that_windows_lacks_is_refused_before_any_change(box):
    from spk_snap import RefusedError
    from spk_snap.core.store.records import Scope
    from spk_snap.core.store.trees import EMPTY, Difference
    from spk_snap.core.worktree.apply import check_plan
    from spk_snap.core.worktree.coverage import Coverage

    for name in ("why?.md", "nul.md", "dot.", "tab\t"):
        with pytest.raises(RefusedError, match="cannot be made here"):
            check_plan(
                Coverage(str(box.root), Scope({"specs": "track"})), [Difference(f"specs/{name}", None, EMPTY)]
            )


@not_on_wine
def test_a_junction_is_a_link_and_nothing_behind_it_is_removed(box):
    box.write("../out/shared/skill.md", "mine")
    junction = box / ".claude/shared"
    subprocess.run(["cmd", "/c", "mklink", "/j", junction, box.out / "shared"], check=True)
    box.api.run(py("os.rmdir('.claude/shared'); exit(1)"))
    assert junction.resolve() == box.out / "shared"
    fs.remove_tree(str(box / ".claude"))
    assert box.read("../out/shared/skill.md") == "mine"
