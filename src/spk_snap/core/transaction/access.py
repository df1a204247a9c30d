"""Getting at a project: recovery first, then the rules for who may write."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

from spk_snap.core.errors import (
    BusyError,
    DamagedError,
    NotFoundError,
    RefusedError,
    SpkSnapError,
    StorageError,
    explain,
)
from spk_snap.core.repo.journal import Journal
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.store.ids import short
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.apply import UnchangeableError
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.lock_markers import locked_by

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Workspace)

_REREADS = 3


class _Overtaken(BusyError):
    """A writer deleted a snapshot from under a reader."""


@contextmanager
def opened(open_repo: Callable[[Handle], R], handle: Handle) -> Iterator[R]:
    """No error leaves this block without a message and a hint."""
    try:
        workspace = open_repo(handle)
    except OSError as cause:
        raise explain(cause) from cause
    try:
        yield workspace
    except (OSError, MemoryError, SpkSnapError) as cause:
        if isinstance(cause, MemoryError) and not isinstance(workspace, LockedRepo):
            hint = "If this store came from someone else, delete that snapshot."
            raise DamagedError("a snapshot is too large to handle in the memory there is", hint) from None
        error = explain(cause)
        midway = isinstance(cause, OSError | MemoryError | StorageError | DamagedError)
        if (
            isinstance(workspace, LockedRepo)
            and workspace.journal
            and midway
            and not isinstance(error, UnchangeableError)
        ):
            error.hint += "\n" + _what_is_left(workspace.journal)
        raise error from (None if error is cause else cause)
    finally:
        workspace.close()


def _what_is_left(journal: Journal) -> str:
    name = short(journal.record.id)
    if journal.is_open:
        return f"Transaction {name} is still open. To end it: spk-snap commit, or spk-snap rollback"
    return f"{name} is not finished, so the project may be half changed. To end it: spk-snap recover"


def _recover_unasked(workspace: LockedRepo) -> None:
    if workspace.journal is None and workspace.journal_damage is None:
        return
    from spk_snap.core.transaction.recovery import (
        recover,  # Rarely needed, so loaded late.
        tell_recovered,
    )

    if recovered := recover(workspace):
        workspace.reporter.notice(tell_recovered(workspace, recovered))
        workspace.reload(recovered=recovered)


def settled(handle: Handle) -> Workspace:
    """For a reader, which waits for nobody, and goes on when recovery cannot."""
    workspace = Workspace(handle)
    journal = workspace.journal
    if not workspace.journal_damage and (
        not journal or (journal.is_open and not workspace.store.has_had_record(journal.record.id))
    ):
        return workspace
    workspace.close()
    try:
        if (locked := LockedRepo.if_free(handle)) is None:
            return Workspace(handle, busy=True)
        with closing(locked):
            _recover_unasked(locked)
        return Workspace(handle, recovered=locked.recovered)
    except (OSError, SpkSnapError) as cause:
        error = explain(cause)
        lead = "recovery is not finished: " if isinstance(error, StorageError) else ""
        handle.reporter.notice(f"{lead}{error.message}\n{error.hint}")
        return Workspace(handle)


@contextmanager
def reading(handle: Handle) -> Iterator[Workspace]:
    with opened(settled, handle) as workspace:
        if not workspace.vouched:
            workspace.check_store()
        if workspace.is_store_gone():
            if not workspace.busy:
                workspace.reporter.notice(
                    f"the store at {workspace.store_path} is gone, so this comes from the spare copy. "
                    "To bring it back: spk-snap recover"
                )
            workspace.read_from_spare()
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


#: "new" makes a store if there is none. "install" also respects a locked project.
#: "end" may find a transaction open. "upkeep" goes on when a full disk stops recovery.
Purpose = Literal["change", "new", "install", "end", "upkeep"]


@contextmanager
def writing(handle: Handle, holder: str, purpose: Purpose = "change") -> Iterator[LockedRepo]:
    """`holder` is the command that a second writer is told about."""
    with opened(LockedRepo.acquire, handle) as workspace:
        try:
            _recover_unasked(workspace)
        except (OSError, StorageError):
            if purpose != "upkeep":
                raise
            workspace.reload()
        if workspace.journal and workspace.journal.is_open and purpose != "end":
            record = workspace.journal.record
            message = f"transaction {short(record.id)} is open" + (
                f": {record.message}" if record.message else ""
            )
            raise BusyError(message, "End it first: spk-snap commit, or spk-snap rollback")
        if workspace.journal is None:
            check_allowed(workspace, purpose)
        if purpose in ("new", "install") or workspace.has_store():
            workspace.open_for_writing(holder)
        else:
            workspace.check_store()
        yield workspace


def check_allowed(workspace: Workspace, purpose: Purpose) -> None:
    if workspace.config.read_only:
        hint = f"Commands that read still work. To write, set read_only = false in {CONFIG_NAME}."
        raise RefusedError(f"this project is read-only (read_only = true in {CONFIG_NAME})", hint)
    if purpose == "install" and (lock := locked_by(workspace.root, workspace.config)):
        raise RefusedError(f"this project is locked ({lock})", "To let commands change it, remove that lock.")


def accessing(
    handle: Handle, holder: str, *, dry_run: bool, purpose: Purpose = "change"
) -> AbstractContextManager[Workspace]:
    """A `LockedRepo`, unless it is for a dry run."""
    return reading(handle) if dry_run else writing(handle, holder, purpose)
