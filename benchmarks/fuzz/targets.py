"""The targets that read a store.

A target takes bytes, and raises only for a fault. Its `seeds` are well-formed inputs.
Each one puts right checksums around the bytes, or the fuzzer would never get past them.
"""

import gzip
import io
import json
import os
import struct
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_64_digest, xxh3_64_intdigest, xxh3_128_digest

from spk_snap import Project
from spk_snap.core import describe, journal
from spk_snap.core.errors import ConfigError, DamagedError, RefusedError, SpkSnapError
from spk_snap.core.store import archive, blocks, codec, ledger, nodes, pack, records, trees
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.objects import PackSet
from spk_snap.core.worktree import statcache
from spk_snap.core.worktree.config import parse_config
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.merge.conflicts import file_format, view
from spk_snap.merge.content import merge, syntax_error


class Memory(dict):
    def get(self, object_id):
        if object_id not in self:
            raise DamagedError("missing")
        return self[object_id]

    def put(self, data, *, structure=False):
        self[xxh3_128_digest(data)] = data
        return xxh3_128_digest(data)


class Sample:
    """A small project with a checkpoint and a transaction, whose files are the seeds."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.root = self.folder / "project"
        for path in (".specify/memory/constitution.md", ".specify/templates/plan.md", "specs/é/spec.md"):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(f"# {path}\n" * 9)
        (self.root / "specs/link").symlink_to("é/spec.md")
        (self.root / ".spk-snap.toml").write_text('exclude = ["*.log"]\n')
        statcache.SETTLE_NANOSECONDS = 0
        self.project = Project.open(self.root)
        self.project.checkpoint("first", message="one", metadata={"key": "value"})
        self.project.run(["sh", "-c", "echo new > .specify/templates/plan.md"])
        for _ in range(3):
            self.project.checkpoint()
        self.layout = Layout(str(self.root / ".specify/.snapshots"))
        self.scratch = Layout(str(self.folder / "scratch"))
        self.scratch.create()

    def shelf(self, name):
        return [Path(self.layout.file(name, ulid)).read_bytes() for ulid in self.layout.ids(name)]

    def use_scope(self, record):
        with suppress(SpkSnapError):
            cover = Coverage(str(self.root), record.scope)
            for path in (*cover.roots, *cover.on_the_way):
                os.fsencode(cover.place(path))
                cover.covers(path)


class Packs(Sample):
    def seeds(self):
        return self.shelf("packs")

    def __call__(self, data):
        data, offset = bytearray(data), 0
        while 0 <= (offset := data.find(blocks.MAGIC, offset)) <= len(data) - blocks.HEADER_SIZE:
            start = offset + blocks.HEADER_SIZE
            stored = data[start : start + struct.unpack_from("<I", data, offset + 8)[0]]
            seed = xxh3_64_intdigest(data[offset : start - 8])
            struct.pack_into("<Q", data, start - 8, xxh3_64_intdigest(stored, seed=seed))
            offset = start
        if (end := len(data) - pack.FOOTER.size) > 0:
            size = min(end, struct.unpack_from("<Q", data, end)[0] * (pack.ID_SIZE + 8))
            struct.pack_into("<Q", data, end + 8, xxh3_64_intdigest(data[end - size : end]))
            struct.pack_into("<Q", data, end + 16, xxh3_64_intdigest(data[:end]))
        Path(self.scratch.file("packs", "0" * 26)).write_bytes(data)
        packs = PackSet(self.scratch)
        try:
            packs.packs[0].is_whole()
            for object_id, _ in packs.packs[0].entries():
                found = packs.find(object_id)
                assert found is None or xxh3_128_digest(found) == object_id
            for _, block in packs.packs[0].blocks():
                assert sum(len(block[slot]) + 4 for slot in range(len(block))) == block.size
        finally:
            packs.close()


class Trees(Sample):
    """Folders, and the ledger."""

    def seeds(self):
        packs = PackSet(self.layout)
        found = [block for each in packs.packs for _, block in each.blocks() if block.structure]
        return [block[slot] for block in found for slot in range(len(block))]

    def __call__(self, data):
        objects = Memory()
        ref = objects.put(data)
        with suppress(DamagedError):
            for path, _ in ledger.load(objects, ref).nodes():
                assert not {"", ".", "..", ".git"} & set(path.split("/"))
        with suppress(DamagedError):
            entries = trees.load_unchecked(objects, nodes.Node(0o40000, ref))
            for name, node in trees.load(objects, trees.store(objects, entries), "").items():
                assert name not in (b"", b".", b"..", b".git") and b"/" not in name
                assert not node.permissions & 0o4000


class Records(Sample):
    def seeds(self):
        return [codec.unseal(data) for data in self.shelf("records")]

    def __call__(self, data):
        try:
            record = records.decode(codec.seal(data))
        except ValueError:
            return
        assert records.decode(records.encode(record)) == record
        self.use_scope(record)
        if record.kind != "ledger":
            codec.encode(describe.snapshot(record))


class Journals(Sample):
    def seeds(self):
        record = records.decode(self.shelf("records")[1])
        return [
            codec.encode(journal.Journal(phase=phase, record=record, store="/s", source=record.before.tree))
            for phase in ("running", "applying")
        ]

    def __call__(self, data):
        Path(self.scratch.journal).write_bytes(codec.seal(data))
        with suppress(DamagedError):
            self.use_scope(journal.read_journal(self.scratch).record)


class Catalogs(Sample):
    def seeds(self):
        return [codec.unseal(Path(self.layout.derived, "catalog").read_bytes(), copies=1)]

    def __call__(self, data):
        Path(self.layout.derived, "catalog").write_bytes(codec.seal(data, copies=1))
        for action in (self.project.snapshots, lambda: self.project.undo(dry_run=True)):
            with suppress(SpkSnapError):
                action()


class StatCaches(Sample):
    def seeds(self):
        return [Path(self.layout.derived, "stats").read_bytes()[8:]]

    def __call__(self, data):
        Path(self.layout.derived, "stats").write_bytes(xxh3_64_digest(data) + data)
        with suppress(SpkSnapError):
            self.project.status()


class Configs(Sample):
    def seeds(self):
        text = 'keep = ["docs\\a", "./b/"] # c\r\nexclude = [\'*.log\', "!x/[a-z]"]\nstore = "s"\n'
        text += "locked = false\n[retention]\nkeep_last = 10\n[limits]\nmax_files = 1_000\n"
        return [text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")]

    def __call__(self, data):
        with suppress(ConfigError):
            config = parse_config(data)
            for path in (config.store, *config.keep, *config.track, *config.merge, *config.upstream):
                assert not {"", ".", "..", ".git"} & set(path.split("/"))
            Coverage(str(self.root), records.Scope({}, exclude=config.exclude)).covers("a/b")


class Settings(Sample):
    """The input is ours, theirs and perhaps a base, with a form feed between them."""

    def seeds(self):
        base = {"permissions": {"allow": ["a", "b"]}, "args": [1, 2.5], "x": {"y": None}}
        ours = b'// mine\r\n{"permissions": {"allow": ["a", "c",],}, /* why */ "x": {"y": true}}'
        theirs = json.dumps(base | {"new": "\u00e9", "x": {"y": 1, "z": []}}, indent=2).encode()
        return [b"\f".join((ours, theirs)), b"\f".join((ours, theirs, json.dumps(base).encode()))]

    def __call__(self, data):
        ours, theirs, base, *_ = (*data.split(b"\f"), None, None)
        if theirs is None:
            return
        path = ".claude/settings.json"
        merged = merge(path, base, ours, theirs)
        if not any(syntax_error(path, side) for side in (ours, theirs)):
            assert not syntax_error(path, merged.data)
        merged.marked()


class ConflictFiles(Sample):
    def seeds(self):
        plan = self.root / ".specify/templates/plan.md"
        plan.write_text("mine, é\n")
        self.project.run(["sh", "-c", "echo newer > .specify/templates/plan.md"])
        return [each.read_bytes() for each in (self.root / ".specify/conflicts").glob("*.conflict")]

    def __call__(self, data):
        objects = Memory()
        try:
            path, conflict = file_format.parse(objects, data)
        except ValueError:
            return
        assert max(conflict.ours.size, conflict.theirs.size, conflict.live.size) <= 2 * len(data)
        assert not conflict.live.permissions & 0o022
        if records.is_safe_path(path):
            view.describe(objects, path, conflict)


def _as_archive(data):
    data = bytearray(data)
    for at in range(0, len(data) - 511, 512):
        if data[at + 257 : at + 262] == b"ustar":
            data[at + 148 : at + 156] = b" " * 8
            data[at + 148 : at + 155] = b"%06o\0" % sum(data[at : at + 512])
    return gzip.compress(data, 1)


class Histories(Sample):
    def seeds(self):
        self.project.export_history(self.folder / "seed.tar.gz")
        return [gzip.decompress((self.folder / "seed.tar.gz").read_bytes())]

    def __call__(self, data):
        packed = _as_archive(data)
        with suppress(RefusedError):
            for record in archive.read_history(Memory(), io.BytesIO(packed), len(packed)):
                self.use_scope(record)


class Archives(Sample):
    def seeds(self):
        self.project.export_archive("first", self.folder / "seed.tar.gz")
        return [gzip.decompress((self.folder / "seed.tar.gz").read_bytes())]

    def __call__(self, data):
        packed, objects = _as_archive(data), Memory()
        try:
            label, tree = archive.read(objects, io.BytesIO(packed), len(packed), 1000, 1 << 20)
        except RefusedError:
            return
        assert (tree.files, tree.size) == (label.files, label.size)
        for path, node in trees.walk(objects, tree):
            assert records.is_safe_path(path)
            assert not node.is_file or len(nodes.read(objects, node)) == node.size


TARGETS = {
    "pack": Packs,
    "tree": Trees,
    "record": Records,
    "journal": Journals,
    "catalog": Catalogs,
    "statcache": StatCaches,
    "config": Configs,
    "settings": Settings,
    "conflict": ConflictFiles,
    "archive": Archives,
    "history": Histories,
}
