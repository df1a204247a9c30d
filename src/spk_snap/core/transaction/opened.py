"""A transaction that `begin` opened, and that no process is at work on."""

import time

from msgspec.structs import replace

from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.refs import confined
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.records import Record
from spk_snap.core.transaction.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.preview import Preview

_ASK_AFTER_SECONDS = 3600


def resume(workspace: LockedRepo) -> Transaction:
    assert workspace.journal
    record = confined(workspace, workspace.store.objects, workspace.journal.record, vouched=workspace.vouched)
    workspace.flush()
    return Transaction(workspace, replace(workspace.journal, record=record, store=workspace.store_path))


def written_since(workspace: Workspace, record: Record, *, backwards: bool) -> list[trees.Difference]:
    objects = Preview(workspace.store.objects)
    record = confined(workspace, objects, record, vouched=workspace.vouched)
    ends = [record.before.tree, workspace.look(workspace.cover(record.scope), objects, partly=True).tree]
    return list(trees.compare(objects, *(reversed(ends) if backwards else ends)))


def why_ask(workspace: Workspace) -> str | None:
    """A transaction that was forgotten would take a day's work with it."""
    assert workspace.journal
    record = workspace.journal.record
    if not workspace.vouched:
        return f"nothing shows that you began transaction {short(record.id)} in this folder"
    if (hours := (time.time() - record.time) / _ASK_AFTER_SECONDS) > 1:
        return (
            f"transaction {short(record.id)} has been open for {hours:.1f} hours, and covers every edit since"
        )
    return None
