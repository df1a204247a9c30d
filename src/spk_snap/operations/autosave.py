"""The snapshot that an agent's hook takes."""

import time

from spk_snap.errors import RefusedError, explain
from spk_snap.repo import describe, prompt_marks, watching
from spk_snap.repo.locked import LockedRepo
from spk_snap.repo.memory import Guard, in_words
from spk_snap.repo.repo import Handle
from spk_snap.repo.retention import tidy
from spk_snap.repo.scope import current_cover
from spk_snap.reporter import Alert
from spk_snap.results import Snapshot
from spk_snap.store.records import Record, State
from spk_snap.transaction.access import opened
from spk_snap.transaction.conclude import publish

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
    with opened(lambda _: locked, handle) as repo:
        # During a transaction the config may be half written.
        if repo.journal.is_open if repo.journal else repo.config.read_only:
            return None
        if repo.journal or repo.journal_damage:
            # Nobody is at work on it. To stay silent would leave every prompt from now on without a snapshot.
            raise RefusedError(
                "no snapshot, since a transaction was interrupted", "To end it: spk-snap recover"
            )
        if repo.is_store_gone():
            raise RefusedError(
                f"the store at {repo.store_path} is gone", "To bring it back: spk-snap recover"
            )
        repo.open_for_writing("spk-snap hook")
        scan = repo.scan(current_cover(repo), new=True)
        newest = next(
            (e for e in reversed(repo.store.catalog.entries) if not e.partial and e.kind != "ledger"), None
        )
        if newest and repo.store.record(newest.id).latest.tree == scan.tree:
            if newest.kind != "hook":
                prompt_marks.mark(repo.store, newest.id)
            inputs |= _tell_of_lost_text(repo)
            repo.save_caches()
            watching.leave_note(repo, scan, newest.id, inputs)
            return None
        state = State(scan.tree, repo.store.current_ledger())
        record = Record(
            id=repo.store.next_id(),
            kind="hook",
            outcome="saved",
            time=time.time(),
            scope=scan.cover.scope,
            before=state,
            expendable=True,
        )
        publish(repo, record)
        inputs |= _tell_of_lost_text(repo)
        tidy(repo)
        watching.leave_note(repo, scan, record.id, inputs)
        return describe.snapshot(record)


def _tell_of_lost_text(repo: LockedRepo) -> dict[str, int]:
    """Returns the prints of the files that text has moved to, so that the idle hook watches them too."""
    guard = Guard(repo).catch_up()
    untold = guard.take_untold()
    for lost in untold[:_MOST_TOLD]:
        repo.reporter.notice(Alert("\n".join(in_words(lost))))
    if untold[_MOST_TOLD:]:
        repo.reporter.notice(Alert("more files lost their text too. To see them: spk-snap status"))
    guard.save()
    return watching.prints_of(guard.moved_to())
