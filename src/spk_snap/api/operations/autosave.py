"""The snapshot that an agent's hook takes."""

import time

from spk_snap.core.errors import RefusedError, explain
from spk_snap.core.repo import describe, prompt_marks, watching
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.memory import Guard, in_words
from spk_snap.core.repo.retention import tidy
from spk_snap.core.repo.scope import current_cover
from spk_snap.core.reporter import Alert
from spk_snap.core.results import Snapshot
from spk_snap.core.store.records import Record, State
from spk_snap.core.transaction.access import opened
from spk_snap.core.transaction.conclude import publish
from spk_snap.core.workspace import Handle

_MOST_TOLD = 3


def autosave(handle: Handle) -> Snapshot | None:
    """Stands aside for a transaction or another writer, never recovers, and never stores a state twice."""
    try:
        inputs = watching.inputs(handle.root)
        locked = LockedRepo.if_free(handle)
    except OSError as cause:
        raise explain(cause) from cause
    if locked is None:
        return None
    with opened(lambda _: locked, handle) as workspace:
        # During a transaction the config may be half written.
        if workspace.journal.is_open if workspace.journal else workspace.config.read_only:
            return None
        if workspace.journal or workspace.journal_damage:
            # Nobody is at work on it. To stay silent would leave every prompt from now on without a snapshot.
            raise RefusedError(
                "no snapshot, since a transaction was interrupted", "To end it: spk-snap recover"
            )
        if workspace.is_store_gone():
            raise RefusedError(
                f"the store at {workspace.store_path} is gone", "To bring it back: spk-snap recover"
            )
        workspace.open_for_writing("spk-snap hook")
        scan = workspace.scan(current_cover(workspace), new=True)
        newest = next(
            (e for e in reversed(workspace.store.catalog.entries) if not e.partial and e.kind != "ledger"),
            None,
        )
        if newest and workspace.store.record(newest.id).latest.tree == scan.tree:
            if newest.kind != "hook":
                prompt_marks.mark(workspace.store, newest.id)
            inputs |= _tell_of_lost_text(workspace)
            workspace.save_caches()
            watching.leave_note(workspace, scan, newest.id, inputs)
            return None
        state = State(scan.tree, workspace.store.current_ledger())
        record = Record(
            id=workspace.store.next_id(),
            kind="hook",
            outcome="saved",
            time=time.time(),
            scope=scan.cover.scope,
            before=state,
            expendable=True,
        )
        publish(workspace, record)
        inputs |= _tell_of_lost_text(workspace)
        tidy(workspace)
        watching.leave_note(workspace, scan, record.id, inputs)
        return describe.snapshot(record)


def _tell_of_lost_text(workspace: LockedRepo) -> dict[str, int]:
    """Returns the prints of the files that text has moved to, so that the idle hook watches them too."""
    guard = Guard(workspace).catch_up()
    untold = guard.take_untold()
    for lost in untold[:_MOST_TOLD]:
        workspace.reporter.notice(Alert("\n".join(in_words(lost))))
    if untold[_MOST_TOLD:]:
        workspace.reporter.notice(Alert("more files lost their text too. To see them: spk-snap status"))
    guard.save()
    return watching.prints_of(guard.moved_to())
