"""Getting at a project: recovery first, then the rules for who may write."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

from spk_snap.errors import (
    BusyError,
    DamagedError,
    NotFoundError,
    RefusedError,
    SpkSnapError,
    StorageError,
    explain,
)
from spk_snap.kits.lock_markers import locked_by
from spk_snap.repo.journal import Journal
from spk_snap.repo.locked import LockedRepo
from spk_snap.repo.repo import Handle, Repo
from spk_snap.store.ids import short
from spk_snap.worktree.config import CONFIG_NAME
from spk_snap.worktree.refusals import UnchangeableError

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Repo)

_REREADS = 3


class _Overtaken(BusyError):
    """A writer deleted a snapshot from under a reader."""


@contextmanager
def opened(open_repo: Callable[[Handle], R], handle: Handle) -> Iterator[R]:
    """No error leaves this block without a message and a hint."""
    try:
        repo = open_repo(handle)
    except OSError as cause:
        raise explain(cause) from cause
    try:
        yield repo
    except (OSError, MemoryError, SpkSnapError) as cause:
        if isinstance(cause, MemoryError) and not isinstance(repo, LockedRepo):
            hint = "If this store came from someone else, delete that snapshot."
            raise DamagedError("a snapshot is too large to handle in the memory there is", hint) from None
        error = explain(cause)
        midway = isinstance(cause, OSError | MemoryError | StorageError | DamagedError)
        if (
            isinstance(repo, LockedRepo)
            and repo.journal
            and midway
            and not isinstance(error, UnchangeableError)
        ):
            error.hint += "\n" + _what_is_left(repo.journal)
        raise error from (None if error is cause else cause)
    finally:
        repo.close()


def _what_is_left(journal: Journal) -> str:
    name = short(journal.record.id)
    if journal.is_open:
        return f"Transaction {name} is still open. To end it: spk-snap commit, or spk-snap rollback"
    return f"{name} is not finished, so the project may be half changed. To end it: spk-snap recover"


def _recover_unasked(repo: LockedRepo) -> None:
    if repo.journal is None and repo.journal_damage is None:
        return
    from spk_snap.transaction.recovery import recover, tell_recovered  # Rarely needed, so loaded late.

    if recovered := recover(repo):
        repo.reporter.notice(tell_recovered(repo, recovered))
        repo.reload(recovered=recovered)


def settled(handle: Handle) -> Repo:
    """For a reader, which waits for nobody, and goes on when recovery cannot."""
    repo = Repo(handle)
    journal = repo.journal
    if not repo.journal_damage and (
        not journal or (journal.is_open and not repo.store.has_had_record(journal.record.id))
    ):
        return repo
    repo.close()
    try:
        if (locked := LockedRepo.if_free(handle)) is None:
            return Repo(handle, busy=True)
        with closing(locked):
            _recover_unasked(locked)
        return Repo(handle, recovered=locked.recovered)
    except (OSError, SpkSnapError) as cause:
        error = explain(cause)
        lead = "recovery is not finished: " if isinstance(error, StorageError) else ""
        handle.reporter.notice(f"{lead}{error.message}\n{error.hint}")
        return Repo(handle)


@contextmanager
def reading(handle: Handle) -> Iterator[Repo]:
    with opened(settled, handle) as repo:
        if not repo.vouched:
            repo.check_store()
        if repo.is_store_gone():
            if not repo.busy:
                repo.reporter.notice(
                    f"the store at {repo.store_path} is gone, so this comes from the spare copy. "
                    "To bring it back: spk-snap recover"
                )
            repo.read_from_spare()
        try:
            yield repo
        except (NotFoundError, DamagedError, FileNotFoundError) as error:
            if not repo.store.is_outdated():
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
    with opened(LockedRepo.acquire, handle) as repo:
        try:
            _recover_unasked(repo)
        except (OSError, StorageError):
            if purpose != "upkeep":
                raise
            repo.reload()
        if repo.journal and repo.journal.is_open and purpose != "end":
            record = repo.journal.record
            message = f"transaction {short(record.id)} is open" + (
                f": {record.message}" if record.message else ""
            )
            raise BusyError(message, "End it first: spk-snap commit, or spk-snap rollback")
        if repo.journal is None:
            check_allowed(repo, purpose)
        if purpose in ("new", "install") or repo.has_store():
            repo.open_for_writing(holder)
        else:
            repo.check_store()
        yield repo


def check_allowed(repo: Repo, purpose: Purpose) -> None:
    if repo.config.read_only:
        hint = f"Commands that read still work. To write, set read_only = false in {CONFIG_NAME}."
        raise RefusedError(f"this project is read-only (read_only = true in {CONFIG_NAME})", hint)
    if purpose == "install" and (lock := locked_by(repo.root, repo.config)):
        raise RefusedError(f"this project is locked ({lock})", "To let commands change it, remove that lock.")


def accessing(
    handle: Handle, holder: str, *, dry_run: bool, purpose: Purpose = "change"
) -> AbstractContextManager[Repo]:
    """A `LockedRepo`, unless it is for a dry run."""
    return reading(handle) if dry_run else writing(handle, holder, purpose)
