"""Many syncs share threads, and none is lost on the way."""

import errno
import os
import threading

import pytest

from spk_snap import StorageError
from spk_snap.core.system import fs


@pytest.fixture
def changed(box):
    for text in ("saved", "edited"):
        for number in range(40):
            box.write(f"specs/{number}/spec.md", f"{text} {number}")
        if text == "saved":
            box.api.checkpoint("saved")
    return box


@pytest.mark.parametrize("threads", [True, False])
def test_a_large_restore_syncs_each_file_and_folder(changed, monkeypatch, threads):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    if not threads:
        monkeypatch.setattr(threading.Thread, "start", refuse)
    synced = set()
    monkeypatch.setattr(fs, "sync", lambda fd, label: synced.add(os.fstat(fd).st_ino))
    changed.api.restore("saved")
    for number in range(40):
        file = changed / f"specs/{number}/spec.md"
        assert file.read_text() == f"saved {number}" and file.stat().st_ino in synced
        if os.name == "posix":  # Only there are folders synced.
            assert file.parent.stat().st_ino in synced


def test_one_sync_that_fails_stops_the_restore_before_any_change(changed, monkeypatch):
    def sync(fd, label):
        if os.fstat(fd).st_size == len("saved 7"):
            raise OSError(errno.EIO, "Input/output error")

    picture = changed.picture()
    monkeypatch.setattr(fs, "sync", sync)
    with pytest.raises(StorageError):
        changed.api.restore("saved")
    assert changed.picture() == picture
