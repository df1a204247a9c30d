"""Sandboxes, synced folders and machines that are short of memory."""

import ast
import os
import sys
import time
from pathlib import Path

import pytest
from support.commands import py
from support.mounts import Mounts
from support.sandbox import CONSTITUTION, M, Sandbox, T, posix_only

import spk_snap
from spk_snap.core.transaction import Transaction


def test_work_goes_on_where_files_can_be_renamed_but_not_deleted(box, tmp_path):
    mounted = Sandbox.create(tmp_path, "mounted")
    with Mounts() as mounts:
        mounts._make("bindfs", "--delete-deny", "-o", "attr_timeout=0", box.root, mounted.root)
        with pytest.raises(PermissionError):
            (mounted / M).unlink()
        before, project = mounted.picture(), mounted.api
        failed = mounted.wrap(py("write('specs/002/spec.md', 'x'); write(M, 'x'); exit(7)"), code=7)
        assert mounted.picture() == before and project.status().transaction is None, failed.text
        for number in range(15):  # Enough for packs to be merged.
            mounted.write(T, f"version {number}")
            project.checkpoint(f"v{number}")
        project.restore("v0")
        project.delete("v1")
        assert mounted.read(T) == "version 0" and project.verify().ok and not mounted.notices.lines
        assert project.gc().freed == 0
    box.api.checkpoint()
    assert not list(box.store.glob("runtime/.spk-snap-tmp-*"))


@pytest.mark.parametrize("path", [M, "CLAUDE.md"])
def test_a_file_that_icloud_has_taken_away_is_named_before_the_command_runs(box, path):
    box.write(path, "mine")
    placeholder = (box / path).with_name(f".{(box / path).name}.icloud")
    (box / path).rename(placeholder)
    box.api.status()
    box.notices.lines.clear()
    with box.api.transaction():
        assert f"placeholder for {path}." in box.notices
        box.write(path, "downloaded")
    box.notices.lines.clear()
    box.api.status()
    assert "iCloud" not in box.notices


@posix_only
def test_a_timeout_stops_the_whole_command_where_processes_cannot_be_listed(box, monkeypatch):
    from spk_snap.core.system import posix

    monkeypatch.setattr(posix, "sys", type("sys", (), {"platform": "darwin"}))
    monkeypatch.setattr(posix, "_PS", str(box.out))
    go = box.out / "go"
    child = f"for n in $(seq 400); do test -e '{go}' && echo late > {M}; sleep 0.02; done"
    assert box.api.run(["sh", "-c", f"({child}) & wait"], timeout=0.3).exit_code == 124
    go.touch()
    time.sleep(0.2)
    assert box.read(M) == CONSTITUTION and box.api.status().transaction is None


def test_running_out_of_memory_is_a_clear_error_after_the_rollback(box, monkeypatch, capsys):
    from spk_snap.cli.dispatch import dispatch

    monkeypatch.setattr(Transaction, "reconcile", lambda *_, **__: bytearray(sys.maxsize))
    monkeypatch.chdir(box.root)
    before = box.picture()
    assert dispatch(["wrap", "--", *py("write(T, 'theirs')")]) == 125
    said = capsys.readouterr().err
    assert "rolled back" in said and "error: there is not enough memory" in said
    assert box.picture() == before and box.api.status().transaction is None


def test_a_file_that_ends_in_ctrl_z_keeps_that_byte(box):
    box.api.run(py(r"open('specs/new.bin', 'wb').write(b'data\x1a')"))
    assert (box / "specs/new.bin").read_bytes() == box.api.read("last:after", "specs/new.bin") == b"data\x1a"


def test_only_one_function_opens_a_descriptor_so_that_none_forgets_binary_mode():
    callers = [
        source.name
        for source in Path(os.path.dirname(spk_snap.__file__)).rglob("*.py")
        if b"os.open" in (data := source.read_bytes())
        for node in ast.walk(ast.parse(data))
        if isinstance(node, ast.Attribute) and ast.unparse(node) == "os.open"
    ]
    assert callers == ["reading.py"]
