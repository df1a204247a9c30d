"""Rewriting records and their trees without some paths, or without a text."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.store import codec, ledger, nodes, records, repack, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import Loss, Record, State
from spk_snap.core.store.repair import drop_set_aside
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.reading import names_in

MARK = "[forgotten]"
_FREE_TEXT = ("message", "metadata", "command", "reason", "steps", "branch", "agent", "session")
_REMARKS = ("notes", "findings", "differences")


class Secret:
    """What is to be forgotten: the files at or below `paths`, and `text` wherever it stands."""

    def __init__(self, paths: Iterable[str], text: str | None) -> None:
        self.paths, self.text = list(paths), text
        self._forms: dict[bytes, bytes] = {}
        if text:
            self._forms = dict.fromkeys([os.fsencode(text), codec.encode(text)[1:-1]], MARK.encode())
            for encoding in ("utf-16-le", "utf-16-be"):
                self._forms[text.encode(encoding, "surrogatepass")] = MARK.encode(encoding)

    def has_path(self, path: str) -> bool:
        return any(trees.below(trees.shown(path), each) for each in self.paths)

    def is_in(self, data: bytes) -> bool:
        return any(form in data for form in self._forms)

    def removed_from(self, data: bytes) -> bytes:
        for form, mark in self._forms.items():
            data = data.replace(form, mark)
        if self.is_in(data):
            raise RefusedError(f"the text overlaps {MARK}, which would take its place", "Give more of it.")
        return data


class Scrubber:
    """It puts the new objects, and changes no record on the disk.

    `is_spoiled` names the files that must go whole, since an edit would break their checksums.
    """

    def __init__(self, objects: ObjectStore, secret: Secret, is_spoiled: Callable[[str, Node], bool]) -> None:
        self._objects, self._secret, self._is_spoiled = objects, secret, is_spoiled
        #: The files that were removed or changed.
        self.files: set[str] = set()
        #: The paths that the snapshots no longer cover, so that no restore removes them.
        self.skip: set[str] = set()
        self._nodes: dict[tuple[str, Node], Node | None] = {}
        self._ledgers = {b"": b""}
        self._hashes: dict[bytes, bytes] = {}

    def history(self, old: list[Record]) -> list[Record]:
        """The new form of each record. It depends on nothing that an interrupted run has changed."""
        new = [self._record(record) for record in old]
        self.skip.update(path for each in old for path in each.scope.skip if self._secret.has_path(path))
        lowered = {path.lower() for path in self.skip}
        for (path, _), node in self._nodes.items():
            if node and trees.shown(path).lower() in lowered and trees.shown(path) not in self.skip:
                message = f"{trees.shown(path)} differs only in case from a path to forget"
                raise RefusedError(message, "Name both, or rename one and delete its snapshots.")
        return [self._finished(record) for record in new]

    def node(self, path: str, node: Node) -> Node | None:
        if (path, node) not in self._nodes:
            self._nodes[path, node] = self._rewritten(path, node)
        return self._nodes[path, node]

    def _rewritten(self, path: str, node: Node) -> Node | None:
        shown = trees.shown(path)
        if self._secret.is_in(os.fsencode(shown)):
            hint = Hint("Rename that file or folder, and forget its old path first: ", ["forget", "PATH"])
            raise RefusedError("the text is part of a saved file's name, which cannot be rewritten", hint)
        if self._secret.has_path(path) or (node.is_file and self._is_spoiled(path, node)):
            inside = [name for name, each in trees.walk(self._objects, node, path) if not each.is_folder]
            self.files.update(map(trees.shown, inside or [path]))
            self.skip.add(next((each for each in self._secret.paths if trees.below(shown, each)), shown))
            return None
        if node.is_folder:
            old = trees.load(self._objects, node, path)
            new = {name: kept for name in old if (kept := self.node(trees.join(path, name), old[name]))}
            return node if new == old else trees.store(self._objects, new, node.permissions)
        if not self._secret.text or not self._secret.is_in(data := nodes.read(self._objects, node)):
            return node
        self.files.add(shown)
        data = self._secret.removed_from(data)
        if node.is_link:
            return nodes.link_node(data[:4096])
        changed = nodes.store_bytes(self._objects, data, node.permissions)
        self._hashes[node.ref] = changed.ref
        return changed

    def _ledger(self, ledger_id: bytes) -> bytes:
        if ledger_id not in self._ledgers:
            old, new = ledger.load(self._objects, ledger_id), ledger.Ledger()
            for path, base in old.bases.items():
                if node := self.node(path, base.node):
                    new.bases[path] = replace(base, node=node)
            for path, conflict in old.conflicts.items():
                sides = {side: getattr(conflict, side) for side in ("base", "ours", "theirs", "live")}
                sides = {side: self.node(path, node) for side, node in sides.items() if node}
                if all(sides.values()):
                    words = self._words({"reason": conflict.reason, "source": conflict.source})
                    new.conflicts[path] = replace(conflict, **sides, **words)
            self._ledgers[ledger_id] = ledger_id if new == old else ledger.store(self._objects, new)
        return self._ledgers[ledger_id]

    def _words(self, value: Any) -> Any:
        if isinstance(value, str):
            return value.replace(self._secret.text, MARK) if self._secret.text else value
        if isinstance(value, dict):
            return {self._words(key): self._words(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._words(each) for each in value]
        return value

    def _record(self, record: Record) -> Record:
        fields = msgspec.to_builtins(record, enc_hook=str)
        for key in fields.keys() & _REMARKS:
            fields[key] = [each for each in fields[key] if not self._secret.has_path(each.get("path") or "")]
        for key in fields.keys() & {*_FREE_TEXT, *_REMARKS}:
            fields[key] = self._words(fields[key])
        if self._words(record.name) != record.name:
            del fields["name"]
        try:
            worded = msgspec.convert(fields, Record)
        except msgspec.ValidationError as error:
            raise RefusedError("the text is a word that the records need", "Give more of it.") from error
        states: dict[str, State] = {
            name: State(self.node("", state.tree) or trees.EMPTY, self._ledger(state.ledger))
            for name, state in record.states()
        }
        return replace(worded, **states)

    def _finished(self, record: Record) -> Record:
        skip = [*record.scope.skip, *sorted(self.skip.difference(record.scope.skip))]
        losses = record.losses and [kept for loss in record.losses if (kept := self._loss(loss))]
        return records.check(replace(record, scope=replace(record.scope, skip=skip), losses=losses))

    def _loss(self, loss: Loss) -> Loss | None:
        with suppress(DamagedError):  # Its last full copy may have been deleted.
            if had := self.node(loss.path, loss.had):
                return replace(loss, had=had, has=self._hashes.get(loss.has, loss.has))
        return None


def replace_history(store: Store, changes: list[tuple[Record, Record]]) -> None:
    """Put each new record in the place of its old one, and free all that none of them needs.

    The store's copy changes last, so a second run finds what is left. Old objects go after all records.
    """
    store.flush()
    _drop_caches(store)
    for old, new in changes:
        store.objects.pulse()
        if store.spare and (store.spare.trusts(old) or store.spare.trusts(new)):
            store.spare.trust(new)
        else:
            for layout in store.layouts:
                fs.unlink(os.path.join(layout.path, f"{old.id}.voucher"))
        for layout in store.layouts:
            fs.write_file(layout.file("records", new.id), records.encode(new), layout.runtime, label="record")
    _drop_caches(store)
    repack.execute(store, repack.plan_gc(store, [store.record(entry.id) for entry in store.catalog.entries]))
    for layout in store.layouts:
        drop_set_aside(layout)


def _drop_caches(store: Store) -> None:
    """They may hold the text, and they rely on a record never changing."""
    for layout in store.layouts:
        for name in names_in(layout.derived):
            fs.remove_tree(os.path.join(layout.derived, name))
    fs.sync_paths([layout.derived for layout in store.layouts], "cache removal")
    store.close()
