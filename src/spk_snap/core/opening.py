"""Opening a workspace: recovery comes first, and then the rules for who may write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

from spk_snap.core.errors import BusyError, DamagedError, NotFoundError, SpkSnapError, StorageError, explain
from spk_snap.core.hints import Hint
from spk_snap.core.workspace import Workspace

W = TypeVar("W", bound=Workspace)
P = ParamSpec("P")
T = TypeVar("T")

#: Every purpose but "read" takes the lock. "install" also respects a locked project.
#: "end" may find a transaction open, and "upkeep" goes on when a full disk stops recovery.
Purpose = Literal["read", "change", "install", "end", "upkeep"]

_REREADS = 3


class _Overtaken(BusyError):
    """A writer deleted a snapshot from under a reader."""


@contextmanager
def opened(workspace: W, purpose: Purpose = "read", holder: str = "") -> Iterator[W]:
    """`holder` is the command that a second writer is told about."""
    with workspace:
        if purpose != "read":
            _open_to_write(workspace, purpose, holder)
            yield workspace
            return
        _open_to_read(workspace)
        try:
            yield workspace
        except (NotFoundError, DamagedError, FileNotFoundError) as error:
            if not workspace.store.is_outdated():
                raise
            raise _Overtaken("a snapshot was deleted while this was reading", "Try again.") from error


def rereads(operation: Callable[P, T]) -> Callable[P, T]:
    """For a reader that picks snapshots itself: if one is deleted under it, start again."""

    @wraps(operation)
    def again(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(_REREADS):
            with suppress(_Overtaken):
                return operation(*arguments, **options)
        return operation(*arguments, **options)

    return again


def _open_to_read(workspace: Workspace) -> None:
    load_recovered(workspace)
    if not workspace.trusts_journal:
        workspace.check_store()
    if workspace.is_store_gone():
        if not workspace.busy:
            workspace.reporter.notice(
                Hint(
                    f"the store at {workspace.store_path} is gone, so this comes from the spare copy. "
                    "To bring it back: ",
                    ["recover"],
                )
            )
        workspace.read_from_spare()


def load_recovered(workspace: Workspace) -> None:
    """Load it for a reader, which waits for nobody, and goes on when recovery cannot."""
    workspace.load()
    journal = workspace.journal
    is_open = journal and journal.is_open and not workspace.store.has_had_record(journal.record.id)
    if not workspace.journal_damage and (journal is None or is_open):
        return
    try:
        workspace.busy = not workspace.try_lock("spk-snap recover")
        if not workspace.busy:
            workspace.load()
            recover_unasked(workspace)
    except (OSError, SpkSnapError) as cause:
        error = explain(cause)
        lead = "recovery is not finished: " if isinstance(error, StorageError) else ""
        workspace.reporter.notice(lead + error.with_hint())
    workspace.close()
    workspace.load()


def _open_to_write(workspace: Workspace, purpose: Purpose, holder: str) -> None:
    workspace.lock(holder)
    try:
        recover_unasked(workspace)
    except (OSError, StorageError):
        if purpose != "upkeep":
            raise
        workspace.load()
    journal = workspace.journal
    if journal is None:
        workspace.check_allowed(to_install=purpose == "install")
    elif journal.is_open and purpose != "end":
        raise journal.still_open()
    if workspace.has_store():
        workspace.open_for_writing()
    else:
        workspace.check_store()  # The first transaction makes it.


def recover_unasked(workspace: Workspace) -> None:
    if workspace.journal is None and workspace.journal_damage is None:
        return
    from spk_snap.core.recovery import recover, recovery_in_words  # A reader loads nothing that writes.

    if recovered := recover(workspace):
        workspace.reporter.notice(recovery_in_words(workspace, recovered))
        workspace.load()
        workspace.recovered = recovered
