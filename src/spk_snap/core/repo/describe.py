"""Turning records and trees into what callers see."""

import time
from collections.abc import Iterable
from typing import Literal

from spk_snap.core.codes import with_code
from spk_snap.core.results import Change, OpenTransaction, Report, Snapshot
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record
from spk_snap.core.store.store import Store
from spk_snap.core.store.trees import Difference
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def snapshot(record: Record, reversed_by: str | None = None) -> Snapshot:
    assert record.kind != "ledger"
    return Snapshot(
        id=record.id,
        short_id=short(record.id),
        kind=record.kind,
        outcome=record.outcome,
        time=iso_time(record.time),
        name=record.name,
        message=record.message,
        metadata=record.metadata,
        command=record.command,
        paths=record.paths,
        files=record.before.tree.files,
        size=record.before.tree.size,
        exit_code=record.exit_code,
        target=record.target,
        reversed_by=reversed_by,
    )


def changes(differences: Iterable[Difference]) -> list[Change]:
    """A folder that comes or goes with its entries is implied by them."""
    found = []
    for step in differences:
        node = step.new or step.old
        assert node
        if node.is_folder and not (step.old and step.new) and node.files + node.folders:
            continue
        found.append(
            Change(
                shown(step.path),
                action(step.old, step.new),
                "folder" if node.is_folder else "link" if node.is_link else "file",
            )
        )
    return found


def action(old: Node | None, new: Node | None) -> Literal["added", "modified", "removed"]:
    return "modified" if old and new else "added" if new else "removed"


def report(store: Store, record: Record, reversed_by: str | None = None) -> Report:
    result = record.replaced if record.aborted else record.latest
    not_back = trees.compare(store.objects, record.before.tree, record.latest.tree) if record.aborted else ()
    return Report(
        snapshot=snapshot(record, reversed_by),
        changes=changes(trees.compare(store.objects, record.before.tree, result.tree)),
        notes=[with_code(note) for note in record.notes],
        unedited=record.unedited,
        reason=record.reason,
        skipped={change.path: "it was left as it is" for change in changes(not_back)},
        kit=record.kit,
        findings=record.findings,
        differences=record.differences,
        steps=record.steps,
    )


def open_transaction(workspace: Workspace) -> OpenTransaction | None:
    if workspace.journal is None:
        return None
    record = workspace.journal.record
    return OpenTransaction(
        record.id,
        short(record.id),
        "open" if workspace.journal.is_open else "running" if workspace.busy else "interrupted",
        iso_time(record.time),
        record.command,
        record.message,
    )
