"""Format 1 is permanent: a store written by the first release, and a reader written from docs/format.md."""

import base64
import json
import os
import random
import shutil
import stat
import struct
import tarfile
from pathlib import Path

import msgspec
import pytest
from core.store.golden.make import digests
from support.commands import WINDOWS
from support.sandbox import M, T, linux_only
from xxhash import xxh3_64_intdigest, xxh3_128_digest, xxh3_128_hexdigest

from spk_snap.core.store.blocks import zstd

#: For a test that writes out the links, the modes and the name that is not UTF-8.
odd_files = linux_only


@pytest.fixture
def golden(empty):
    """Puts the golden store in `empty`, and returns what it must give back."""
    with tarfile.open(Path(__file__).parent / "golden/format-1.tar.gz") as tar:
        tar.extractall(empty.out, filter="data")
    shutil.copytree(empty.out / "store", empty.store)
    return json.loads((empty.out / "expected.json").read_text())


@odd_files
def test_the_golden_store_verifies_and_restores_whole_before_and_after_gc(empty, golden):
    found = empty.api.verify()
    assert found.ok and (found.snapshots, found.foreign) == (10, [])
    for _ in range(2):
        for ref, files in golden["states"].items():
            empty.api.restore(ref)
            assert digests(empty) == files
            assert not empty.api.diff(ref).files  # So files are still cut and hashed as they were.
            empty.write(".spk-snap.toml", "[retention]\nkeep_days = 1_000_000\n")
        assert empty.api.gc().packs == 1


def test_its_labels_and_its_conflict_are_read(empty, golden):
    snapshots = empty.api.snapshots()[::-1]
    kinds = "checkpoint hook transaction transaction restore undo transaction resolve transaction rollback"
    assert [each.kind for each in snapshots] == kinds.split()
    first, failed = snapshots[0], snapshots[3]
    assert (first.name, first.message, first.metadata) == ("first", "é\nSecond line", {"key": "value"})
    assert (failed.outcome, failed.exit_code, failed.command[0]) == ("rolled-back", 7, "sh")
    assert empty.api.read(f"{failed.id}:raw", M) == b"ruined\n"
    (conflict,) = empty.api.conflicts()
    assert (conflict.path, conflict.base) == (T, "second edition\n")
    assert (conflict.ours, conflict.theirs) == ("mine again\n", "fourth edition\n")
    assert empty.api.resolve(T, "theirs").applied and empty.read(T) == "fourth edition\n"
    assert empty.api.conflicts() == []


def test_its_bases_and_its_conflict_carry_on_through_the_next_upgrades(empty, golden):
    def ship(text):
        with empty.api.transaction(policies=True) as block:
            empty.write(T, text)
        return [note.action for note in block.report.notes]

    empty.write(T, "mine again\n")
    assert ship("fifth edition\n") == ["conflict"]
    (conflict,) = empty.api.conflicts()
    assert (conflict.base, conflict.ours, conflict.theirs) == (
        "second edition\n",
        "mine again\n",
        "fifth edition\n",
    )
    assert ship("Preface\n\nsecond edition\n") == ["merged"]
    assert empty.read(T) == "Preface\n\nmine again\n" and empty.api.conflicts() == []


@odd_files
def test_its_journal_is_rolled_back(empty, golden):
    (empty.store / "runtime").mkdir()
    shutil.copy(empty.out / "journal", empty.store / "runtime")
    empty.api.rollback(force=True)
    assert digests(empty) == golden["open"]


@odd_files
def test_its_archive_is_imported(empty, golden):
    shutil.rmtree(empty.store)
    empty.api.import_archive(empty.out / "export.tar.gz")
    empty.api.restore("first")
    assert digests(empty) == golden["states"]["first"]


def read_pack(data):
    """Every object by its id. Each byte of the pack is accounted for."""
    count, index_sum, whole_sum, magic = struct.unpack("<QQQ8s", data[-32:])
    index = data[-32 - 24 * count : -32]
    assert data[:8] == magic == b"SPKPACK1"
    assert (xxh3_64_intdigest(index), xxh3_64_intdigest(data[:-32])) == (index_sum, whole_sum)
    at, objects, entries = 8, {}, []
    while at < len(data) - 32 - len(index):
        magic, flags, zero, number, stored, plain, checksum = struct.unpack_from("<4sBBHIIQ", data, at)
        body = data[at + 24 : at + 24 + stored]
        assert checksum == xxh3_64_intdigest(body, seed=xxh3_64_intdigest(data[at : at + 16]))
        body = zstd.decompress(body) if flags & 2 else body
        assert (magic, zero, len(body)) == (b"SPKb", 0, plain)
        start = 4 * number
        for slot, size in enumerate(struct.unpack_from(f"<{number}I", body)):
            object_id = xxh3_128_digest(content := body[start : start + size])
            objects[object_id] = content
            entries.append((object_id, at << 16 | slot))
            start += size
        at += 24 + stored
    ids, places = zip(*sorted(entries), strict=True)
    assert index == b"".join(ids) + struct.pack(f"<{count}Q", *places)
    return objects


def read_folder(objects, ref, folder=""):
    for name, node in msgspec.msgpack.decode(objects.get(ref, b"\x80")).items():
        mode, ref, _, chunks, _, _ = node
        path = folder + os.fsdecode(name)
        if stat.S_ISDIR(mode):
            yield path, (mode, None)
            yield from read_folder(objects, ref, path + "/")
        elif stat.S_ISLNK(mode):
            yield path, (mode | 0o777, os.fsdecode(ref))
        else:
            parts = [part for part, _ in struct.iter_unpack("<16sI", objects[chunks])] if chunks else [ref]
            data = b"".join(objects[part] for part in parts)
            assert xxh3_128_digest(data) == ref
            yield path, (mode, data)


def test_what_is_written_today_is_as_the_format_page_says(box):
    shutil.rmtree(box / "src")
    box.write("specs/large", random.Random(1).randbytes(1_200_000), 0o755)
    (box / "specs/empty").mkdir()
    if not WINDOWS:
        (box / "specs/link").symlink_to("large")
    for number in range(14):  # Enough for packs to be merged.
        box.write(M, str(number))
        box.api.checkpoint()
    assert (box.store / "format").read_bytes() == b"1\n"
    objects = {}
    for place in box.store.glob("packs/*.pack"):
        objects |= read_pack(place.read_bytes())
    place = max(box.store.glob("records/*.record"))
    line, again = place.read_bytes().splitlines()
    assert line == again and line[:33] == xxh3_128_hexdigest(line[33:]).encode() + b" "
    record = json.loads(line[33:])
    assert record["id"] == place.stem
    unset = 0o022 if WINDOWS else 0  # There, Python calls every file writable by all.
    expected = {path: (mode & ~unset, content) for path, (mode, content) in box.picture().items()}
    assert dict(read_folder(objects, base64.b64decode(record["before"]["tree"][1]))) == expected
