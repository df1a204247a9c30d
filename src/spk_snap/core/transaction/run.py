"""The course of a transaction, whoever does the writing: a command, a script, or a block of code."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from spk_snap.api.doctor.dead import objection
from spk_snap.core.errors import SpkSnapError, explain
from spk_snap.core.repo import describe
from spk_snap.core.repo.ignore_files import warn_once
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.retention import tidy
from spk_snap.core.repo.scope import current_cover, tell_skipped
from spk_snap.core.reporter import some
from spk_snap.core.results import Diff, Policy, Report
from spk_snap.core.store.records import Record, State
from spk_snap.core.system.programs import shell_command
from spk_snap.core.system.signals import HeldSignals
from spk_snap.core.transaction.arrivals import Arrivals
from spk_snap.core.transaction.programs import NEEDS_ATTENTION, Failure, Programs
from spk_snap.core.transaction.result import MergedTree, as_written
from spk_snap.core.transaction.transaction import Transaction
from spk_snap.kits.speckit.command import recognise
from spk_snap.merge.account import Account

Reviewer = Callable[[Report, Diff], bool]


def save_before(
    workspace: LockedRepo,
    command: Sequence[str] = (),
    message: str = "",
    more: Mapping[str, Policy] | None = None,
    metadata: Mapping[str, str] | None = None,
) -> Record:
    """Scan the project, and draft the transaction's record."""
    cover = current_cover(workspace, command=command, more=more)
    workspace.audit_packs()
    scan = workspace.scan(cover, new=True)
    tell_skipped(workspace, scan, before_command=True)
    if not scan.tree.files and not recognise(command):
        workspace.reporter.notice(
            f"no protected file exists in {workspace.root}. To see what is protected: spk-snap status"
        )
    return Record(
        id=workspace.store.next_id(),
        kind="transaction",
        outcome="recovered",
        time=time.time(),
        scope=scan.cover.scope,
        before=State(scan.tree, workspace.store.current_ledger()),
        command=list(command),
        message=message,
        metadata=dict(metadata or {}),
    )


def result_of(transaction: Transaction, *, accept: bool, installer: Sequence[str] = ()) -> MergedTree:
    """What to make of the files as they are. `installer` is the command line that wrote them."""
    workspace, raw = transaction.workspace, transaction.save_raw()
    record = transaction.record
    if accept or (raw.tree == record.before.tree and not raw.written):
        return as_written(record, raw)
    # Slow to load, and a command that wrote nothing does without.
    from spk_snap.api.merging import after_command

    return after_command(workspace, workspace.store.objects, record, raw, installer)


class Runner(Programs):
    """The steps of one transaction. Afterwards, `report` says what it did and `failure` why it was undone."""

    report: Report
    failure: Failure | None = None

    def __init__(self, transaction: Transaction, signals: HeldSignals) -> None:
        super().__init__(signals, transaction.heartbeat)
        self.transaction = transaction
        self.warnings: list[str] = []
        self.was_idle = False
        self._arrivals = Arrivals(transaction) if transaction.journal.owned else None

    def take_in_arrivals(self) -> None:
        if self._arrivals and self.transaction.record.raw is None:
            self._arrivals.take_in()

    def make_way(self) -> None:
        """On Windows, a pack that we hold keeps its folders from being moved or removed."""
        store = self.transaction.workspace.store
        if store.spare and not store.objects.has_unflushed:  # With no spare, our handles are the only copy.
            store.objects.close()

    def merge(
        self,
        *,
        accept: bool = False,
        installer: Sequence[str] = (),
        strict: bool = False,
        unless_idle: bool = False,
    ) -> None:
        """With `unless_idle`, an installer that brought nothing new leaves every byte as it was."""
        self.stop_if_interrupted()
        self.take_in_arrivals()
        result = result_of(self.transaction, accept=accept, installer=installer)
        self.warnings, self.was_idle = result.account.warnings, unless_idle and result.account.is_idle
        if self.was_idle:
            before = self.transaction.record.before
            result = MergedTree(before, before.ledger, result.ledger_raw, Account(expendable=True))
        self.transaction.propose(result)
        self.stop_if_interrupted()
        self._tell_unchecked_scripts()
        record = self.transaction.record
        if strict and (reason := objection(record.notes, record.findings)):
            raise Failure(reason, NEEDS_ATTENTION)

    def _tell_unchecked_scripts(self) -> None:
        if merged := [note.path for note in self.transaction.record.notes if note.action == "merged"]:
            from spk_snap.core.system.programs import bash, is_shell_script

            if (scripts := list(filter(is_shell_script, merged))) and not bash():
                self.transaction.workspace.reporter.notice(
                    f"there is no bash here to check that these still parse once merged: {some(scripts)}"
                )

    def examine(self, check: str | None, review: Reviewer | None, cwd: str | None) -> None:
        """Let the user's check and review veto the merged result, while it is live."""
        if check or review:
            self.transaction.try_out()
        if check:
            self.check(shell_command(check), cwd)
        if review and not self._is_approved(review):
            self.stop_if_interrupted()
            raise Failure("you declined the review", NEEDS_ATTENTION)

    def _is_approved(self, review: Reviewer) -> bool:
        from spk_snap.core.repo.diffs import of_record

        self.stop_if_interrupted()
        workspace, record = self.transaction.workspace, replace(self.transaction.record, outcome="committed")
        asked_at = time.time_ns()
        try:
            with self.signals.interruptible():
                return review(describe.report(workspace.store, record), of_record(workspace, record))
        except KeyboardInterrupt:  # The question may have stood for hours, until its terminal was closed.
            self.transaction.heartbeat.note_work_since(asked_at)
            return False


@contextmanager
def running(
    workspace: LockedRepo, start: Record | Transaction, *, deliver_signal: bool = True
) -> Iterator[Runner]:
    """Begin, unless that is done, and commit after the block. A Failure rolls back, and ends there.

    If we fail ourselves, that is rolled back too, and raised.
    """
    with HeldSignals(deliver=deliver_signal) as signals:
        transaction = (
            start if isinstance(start, Transaction) else Transaction.begin(workspace, start, owned=True)
        )
        runner = Runner(transaction, signals)
        try:
            yield runner
            runner.stop_if_interrupted()
            transaction.commit()
        except Failure as failure:
            runner.failure = failure
            runner.take_in_arrivals()
            transaction.abort(failure.reason)
        except BaseException as error:
            _roll_back_after(transaction, error)
            raise
        finally:
            # In a process that lives on, recovery would take a lock left here for a running command.
            transaction.heartbeat.release()
        runner.report = replace(
            describe.report(workspace.store, transaction.record), skipped=transaction.left
        )
        tidy(workspace)
        warn_once(workspace)
        if runner.failure and signals.first and deliver_signal:  # The caller may not live to say it.
            workspace.reporter.notice(
                f"rolled back {runner.report.snapshot.short_id}: {runner.failure.reason}"
            )


def _roll_back_after(transaction: Transaction, error: BaseException) -> None:
    workspace = transaction.workspace
    if workspace.journal is None or workspace.journal.phase != "running":
        return  # Past the point of no return.
    if isinstance(error, MemoryError):
        from traceback import clear_frames

        clear_frames(error.__traceback__)  # They hold what filled the memory, and the rollback needs some.
    cause = explain(error).message if isinstance(error, OSError | MemoryError | SpkSnapError) else repr(error)
    with suppress(OSError, MemoryError, SpkSnapError):  # The journal stays, and the first error says so.
        if not workspace.store.has_record(transaction.record.id):
            transaction.abort(cause)
            but = f", but for {some(list(transaction.left))}" if transaction.left else ""
            workspace.reporter.notice(f"rolled back: the protected files are as they were before{but}")
