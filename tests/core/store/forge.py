"""Making stores and archives as a stranger would, and running commands on them under a cap."""

import gzip
import json
import os
import stat
import subprocess
import sys
import tarfile
from pathlib import Path

import msgspec
from support.sandbox import picture

from spk_snap.core.store import codec, nodes, trees
from spk_snap.core.store.ids import new_id
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.records import Record, Scope, State

SCOPE = Scope({"specs": "track"})


class Forge:
    """Writes a store with right checksums and wrong contents. No spare knows it, as after a clone."""

    def __init__(self, box):
        self.box = box
        self.layout = Layout(str(box.store))
        self.layout.create()
        self.objects = Objects(self.layout)

    def file(self, data=b"planted\n", mode=0o644):
        return nodes.Node(stat.S_IFREG | mode, self.objects.put(data), len(data))

    def huge_file(self, size):
        """One chunk of zeros, over and over."""
        chunk = self.objects.put(bytes(1 << 20)) + (1 << 20).to_bytes(4, "little")
        return nodes.Node(stat.S_IFREG | 0o644, bytes(16), size, self.objects.put(chunk * (size >> 20)))

    def folder(self, entries):
        return trees.store(self.objects, {os.fsencode(name): each for name, each in entries.items()}, 0o755)

    def specs(self, entries):
        return self.folder({"specs": self.folder(entries)})

    def record(self, tree, ledger=b"", **fields):
        """By default a committed transaction, so that undo and rollback reach for `tree` too."""
        self.objects.flush()
        self.objects.close()
        defaults = {"id": new_id(), "kind": "transaction", "outcome": "committed", "time": 1.7e9}
        states = {"before": State(tree, ledger), "after": State(trees.EMPTY, ledger)}
        return Record(**defaults | states | {"scope": SCOPE, "name": "gift"} | fields)

    def plant(self, tree, ledger=b"", **fields):
        record = self.record(tree, ledger, **fields)
        Path(self.layout.file("records", record.id)).write_bytes(codec.seal(codec.encode(record)))
        return record

    def plant_journal(self, record, **fields):
        body = {"phase": "running", "record": record, "store": str(self.box.out)} | fields
        Path(self.layout.journal).write_bytes(codec.seal(codec.encode(body)))


def member(name, data=b"", kind=tarfile.REGTYPE, **fields):
    info = tarfile.TarInfo(name)
    info.type, info.size = kind, len(data)
    for key, value in fields.items():
        setattr(info, key, value)
    return info.tobuf(tarfile.PAX_FORMAT) + data + bytes(-len(data) % 512)


def folder(name):
    return member(name, kind=tarfile.DIRTYPE, mode=0o755)


def link(name, target, kind=tarfile.SYMTYPE):
    return member(name, kind=kind, linkname=str(target))


def label(files=1, size=1, **fields):
    body = {"name": "gift", "message": "", "metadata": {}, "scope": SCOPE, "paths": []}
    return member(
        ".spk-snap-export.json", msgspec.json.encode(body | {"files": files, "size": size} | fields)
    )


def archive(*members):
    return gzip.compress(b"".join(members) + bytes(1024), 1)


def beyond_scope(box):
    """All that a snapshot of `specs` must leave alone, times included."""
    found = picture(box.root.parent) | {".git": picture(box / ".git")}
    times = {path: path.lstat().st_mtime_ns for path in box.out.rglob("*")}
    return {path: each for path, each in found.items() if not path.startswith("project/specs")}, times


def capped(box, *commands):
    """Run each command in the project, with 512 MB and 20 CPU seconds for all. Returns codes and outputs."""
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("capped.py"), json.dumps(commands)],
        cwd=box.root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    results = dict(zip(commands, map(tuple, json.loads(done.stdout)), strict=True))
    for command, (_, said) in results.items():
        # Running out of memory is handled, but it is no refusal.
        for sign in ("Traceback", "internal error", "the memory there is"):
            assert sign not in said, f"{command}: {said[:2000]}"
    return results
