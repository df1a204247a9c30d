"""Stores and archives that one system wrote, opened on another.

`tests/windows.sh` has these tests write on Linux, read and write under Wine, and read on Linux again.
Anywhere else, a system reads what it wrote itself.
"""

import os
import shutil
import stat
import sys
from pathlib import Path

import pytest
from support.commands import WINDOWS, py
from support.sandbox import M, Sandbox, T, windows_only

from spk_snap import RefusedError

FILES = {M: "# Ours\r\n", T: "# Plan\n", "specs/caf\u00e9 \u61b2.md": "odd\n", "specs/run": "#!/bin/sh\n"}
MODES = {M: 0o644, T: 0o600, "specs/run": 0o750, "specs": 0o755}


@pytest.fixture
def post(tmp_path):
    """The folder that both systems see."""
    return Path(os.environ.get("ACROSS_SYSTEMS", tmp_path))


def send(box, folder):
    folder.mkdir()
    box.api.export_archive("sent", folder / "sent.tar.gz")
    shutil.copytree(box.store, folder / "store")


def first_sent(post, tmp_path):
    if not (post / "there").exists():
        box = Sandbox.create(tmp_path, "first")
        for path, text in FILES.items():
            box.write(path, text)
        for path, mode in MODES.items():
            (box / path).chmod(mode)
        box.api.checkpoint("sent")
        send(box, post / "there")
        if not WINDOWS:
            box.write("specs/why?.md", "")
            box.api.checkpoint("odd")
            box.api.export_archive("odd", post / "odd.tar.gz")
    return post / "there"


def receive(box, folder, form):
    if form == "store":
        shutil.copytree(folder / "store", box.store)
    else:
        (box / ".specify").mkdir()
        box.api.import_archive(folder / "sent.tar.gz")
    box.api.restore("sent")
    assert box.api.verify().ok and not box.api.diff("sent").files and not box.api.restore("sent").changes
    assert {path: box.read(path) for path in FILES} == FILES


def sent_back(post, tmp_path):
    if not (post / "back").exists():
        box = Sandbox.create(tmp_path, "second")
        receive(box, first_sent(post, tmp_path), "archive")
        box.api.run(py("write('specs/new/file.md', 'new')"))
        box.api.delete("sent")
        box.api.checkpoint("sent")
        send(box, post / "back")
    return post / "back"


def test_it_can_be_sent(post, tmp_path):
    assert (first_sent(post, tmp_path) / "sent.tar.gz").exists()


@pytest.mark.parametrize("form", ["store", "archive"])
def test_it_opens_there(empty, post, tmp_path, form):
    receive(empty, first_sent(post, tmp_path), form)


@pytest.mark.parametrize("form", ["store", "archive"])
def test_it_comes_back_with_its_modes(empty, post, tmp_path, form):
    receive(empty, sent_back(post, tmp_path), form)
    assert empty.read("specs/new/file.md") == "new"
    if sys.platform != "win32":
        assert {path: stat.S_IMODE((empty / path).stat().st_mode) for path in MODES} == MODES
        assert not any(mode & stat.S_IWOTH for mode, _ in empty.picture().values())


@windows_only
def test_a_name_that_windows_lacks_is_refused_before_any_change(box, post):
    if not (post / "odd.tar.gz").exists():
        pytest.skip("needs an archive from Linux")
    before = box.picture()
    box.api.import_archive(post / "odd.tar.gz")
    with pytest.raises(RefusedError, match=r"why\?.md cannot be made here"):
        box.api.restore("odd")
    assert box.picture() == before
    box.api.restore("odd", [M])
    assert box.read(M) == FILES[M]
