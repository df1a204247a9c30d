"""The transaction: the only way to change protected files.

It starts by saving the files as they are. Then it ends in one of three ways:

- `save` only records that state.
- `change_to` takes the project to a state that the caller chose, as restore and rollback do.
- `running` lets something else write, and then commits what `reconcile` makes of that, or rolls back.

All of them, and recovery too, change files through `make_live`, and are recorded by `publish`.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from msgspec.structs import asdict, replace

from spk_snap.core import describe, store_folders
from spk_snap.core.errors import (
    BusyError,
    DamagedError,
    RefusedError,
    SpkSnapError,
    UnchangeableError,
    explain,
)
from spk_snap.core.found import Found, changes_since_last
from spk_snap.core.heartbeat import Watch
from spk_snap.core.hints import Hint
from spk_snap.core.ignore_files import warn_once
from spk_snap.core.journal import Journal
from spk_snap.core.losses import Holder, holder_after, judge
from spk_snap.core.plans import changed_besides, finished, foreign_paths, move_unsaved_aside, without_unsaved
from spk_snap.core.programs import NEEDS_ATTENTION, Failure, Programs
from spk_snap.core.reconciled import Reconciled, as_written
from spk_snap.core.reporter import some
from spk_snap.core.results import GO_AHEAD, ConsentError, Diff, Kind, Outcome, Plan, Report, Snapshot
from spk_snap.core.retention import tidy
from spk_snap.core.scope import names_at_start, tell_skipped, with_arrivals
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.layout import FIXES
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record, Scope, State
from spk_snap.core.system import fs
from spk_snap.core.system.git_folders import GitHead, git_head
from spk_snap.core.system.programs import shell_command
from spk_snap.core.system.signals import HeldSignals
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import (
    IS_A_WORKTREE,
    Apply,
    NotAsScanned,
    check_plan,
    is_among,
    worktrees_in,
)
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.scan import Scan
from spk_snap.core.worktree.staging import rollback_limits

Reviewer = Callable[[Report, Diff], bool]

_ATTEMPTS = 3
#: After more changes than this, the stat cache is renewed. Readers cannot, and would each read the files.
_WORTH_A_SCAN = 500


def check_unchanged(planned: object, found: object) -> None:
    """Consent holds only for the plan that was shown."""
    if planned != found:
        raise RefusedError("the project changed after the plan was made, so nothing was done", "Try again.")


def check_consent(plan: Plan, expect: Plan | None, question: str = "", instead: str = "") -> None:
    """`expect` is what the user agreed to. `question` is why they must still be asked, if they must."""
    if expect:
        check_unchanged((expect.changes, expect.overwrites), (plan.changes, plan.overwrites))
    if question:
        raise ConsentError(question, plan, instead + "\n" + GO_AHEAD if instead else GO_AHEAD)


class Transaction:
    """Use it in a `with` block, which tidies the store once the snapshot is recorded."""

    def __init__(self, workspace: Workspace, record: Record, live: Node | None) -> None:
        self.workspace = workspace
        #: The record to be.
        self.record = record
        #: Why it was rolled back, if it was.
        self.failure: Failure | None = None
        #: The paths that could not be made as planned, and why.
        self.left: dict[str, str] = {}
        #: Set when the store was taken away on purpose, so that its return is no news.
        self.store_hidden = False
        #: The project's tree as it was last scanned. None once others may have written.
        self._live = live
        self._scan: Scan | None = None
        self._found: Found | None = None
        self._journal: Journal | None = None
        self._watch: Watch | None = None
        self._owned_by_root: set[str] | None = None
        self._is_recorded = False
        self._changed_paths = 0

    @classmethod
    def start(cls, workspace: Workspace, kind: Kind, cover: Coverage, **fields: Any) -> Self:
        """Scan the project. `fields` are those of the record. Without the lock, this is a dry run."""
        if workspace.is_locked:
            workspace.open_for_writing()
            if kind == "transaction" or fields.get("name"):  # Someone means to rely on this copy.
                workspace.read_back_packs()
        scan = workspace.scan(cover, new=kind in ("checkpoint", "hook", "transaction"))
        before = State(scan.tree, workspace.store.current_ledger())
        self = cls(workspace, new_record(workspace, kind, scan.cover.scope, before, **fields), scan.tree)
        self._scan = scan
        if workspace.is_writable and not self.record.paths:
            self.find_changes()
        return self

    def find_changes(self) -> Found | None:
        """What has changed since the last snapshot. What that cost goes into the record."""
        record = self.record
        if record.losses is None:
            head = GitHead(record.branch, record.commit, record.stash)
            self._found = found = changes_since_last(self.workspace, self.cover, record.before.tree, head)
            verdict = []
            if found:
                holder, rewrites = holder_after(found.since), record.kind == "hook"
                verdict = judge(self.workspace, self.cover, found.steps, holder, rewrites=rewrites)
            self.update(losses=verdict)
        return self._found

    @classmethod
    def after_the_fact(cls, workspace: Workspace, last: Record, since: int, **fields: Any) -> Self:
        """For a command that has run already: at the time `since`, the files were as `last` left them."""
        before = State(last.latest.tree, workspace.store.current_ledger())
        record = new_record(workspace, "transaction", last.scope, before, losses=[], **fields)
        self = cls(workspace, record, None)
        self._follow(Journal(phase="running", record=record, store=workspace.store_path, since=since))
        return self

    @classmethod
    def resume(cls, workspace: Workspace) -> Self:
        """The transaction of the workspace's journal, which no process is at work on."""
        journal = workspace.journal
        assert journal
        if not workspace.trusts_journal:
            record = workspace.history.confined(workspace.objects, journal.record)
            journal = replace(journal, record=record, names={})
        if workspace.is_writable:
            workspace.flush()
        self = cls(workspace, journal.record, None)
        if journal.phase == "running":
            self._follow(replace(journal, store=workspace.store_path))
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._is_recorded and error_type is None:
            tidy(self.workspace, self.cover if self._changed_paths > _WORTH_A_SCAN else None)
            if self.record.kind not in ("hook", "turn"):  # Nobody would see it.
                warn_once(self.workspace)

    @property
    def before(self) -> State:
        return self.record.before

    @property
    def scan(self) -> Scan:
        """The scan that it started with."""
        assert self._scan
        return self._scan

    @property
    def cover(self) -> Coverage:
        if self._scan and self._scan.cover.scope is self.record.scope:
            return self._scan.cover
        return self.workspace.cover(self.record.scope)

    def update(self, **fields: Any) -> None:
        self.record = replace(self.record, **fields)

    def report(self) -> Report:
        return replace(describe.report(self.workspace, self.record), skipped=self.left)

    # Saving, and going to a chosen state.

    def save(self) -> Snapshot:
        if self._scan and self.record.kind not in ("hook", "turn"):
            tell_skipped(self.workspace, self._scan)
        self.publish()
        return describe.snapshot(self.record)

    def change_to(
        self, after: State, plan: Plan, *, expect: Plan | None = None, question: str = "", instead: str = ""
    ) -> Plan:
        """Returns `plan` with its changes. The keywords are those of `check_consent`."""
        workspace, kind = self.workspace, self.record.kind
        after, skipped = self._sparing_worktrees(after)
        steps = workspace.compare(self.before.tree, after.tree)
        plan = replace(plan, changes=describe.changes(steps), skipped=plan.skipped | skipped)
        if not workspace.is_writable:
            check_plan(self.cover, steps)  # A real run leaves that to the apply.
            return plan
        check_consent(plan, expect, question if steps else "", instead)
        tell_skipped(workspace, self.scan)
        # A rollback is recorded even so, since that marks its target as reversed.
        if not steps and after.ledger == self.before.ledger and kind not in ("rollback", "transaction"):
            return plan
        if kind == "fix":
            workspace.store.objects.needs.add(FIXES)
        self.update(after=after, outcome="committed" if kind == "transaction" else "applied")
        self.finish(self.before.tree)
        snapshot = describe.snapshot(self.record)
        return replace(plan, applied=True, snapshot=snapshot, skipped=plan.skipped | self.left)

    def _sparing_worktrees(self, after: State) -> tuple[State, dict[str, str]]:
        """`after` without what it has in linked git worktrees, and those worktrees with the reason."""
        steps = self.workspace.compare(self.before.tree, after.tree)
        worktrees = worktrees_in(self.cover, steps)
        edits = {step.path: step.old for step in steps if is_among(step.path, worktrees)}
        tree = trees.edit(self.workspace.objects, after.tree, edits, self.before.tree)
        return State(tree, after.ledger), {shown(path): IS_A_WORKTREE for path in worktrees}

    # Letting something else write.

    def begin(self, *, owned: bool = True, may_be_empty: bool = False) -> Watch:
        """Write the journal. From now on a crash is rolled back, unless no process `owned` it."""
        workspace, cover = self.workspace, self.cover
        tell_skipped(workspace, self.scan, before_command=True)
        if not self.before.tree.files and not may_be_empty:
            workspace.reporter.notice(
                Hint(f"no protected file exists in {workspace.root}. To see what is protected: ", ["status"])
            )
        for limit in rollback_limits(workspace.objects, self.before.tree, workspace.store.layout.runtime):
            workspace.reporter.notice(limit)
        self.update(outcome="recovered")
        journal = Journal(
            phase="running",
            record=self.record,
            store=workspace.store.layout.path,
            owned=owned,
            present=sorted(path for path in cover.roots if os.path.lexists(cover.place(path))),
            names=names_at_start(cover),
        )
        watch = self._follow(journal)
        self._owned_by_root, self._live = store_folders.owned_by_root(cover), None
        try:
            workspace.flush()
            self._journal = replace(journal, since=watch.start())
            workspace.write_journal(self._journal)
        except BaseException:
            watch.release()
            with suppress(OSError):
                workspace.clear_journal()
            raise
        return watch

    def _follow(self, journal: Journal) -> Watch:
        self._journal, self._watch = journal, Watch(self.workspace.store.layouts[0], self.cover, journal)
        return self._watch

    @contextmanager
    def running(self, *, deliver_signal: bool = True, may_be_empty: bool = False) -> Iterator[Programs]:
        """Begin, unless that is done, and commit after the block. A Failure rolls back, and ends there.

        If we fail ourselves, that is rolled back too, and raised.
        """
        with HeldSignals(deliver=deliver_signal) as signals:
            watch = self._watch or self.begin(may_be_empty=may_be_empty)
            programs = Programs(signals, watch, self._before_program)
            try:
                yield programs
                programs.stop_if_interrupted()
                self.commit()
            except Failure as failure:
                self.failure = failure
                self.abort(failure.reason)
            except BaseException as error:
                self._abort_after(error)
                raise
            finally:
                # In a process that lives on, recovery would take a lock left here for a running command.
                watch.release()
            if self.failure and signals.first and deliver_signal:  # The caller may not live to say it.
                self.workspace.reporter.notice(f"rolled back {short(self.record.id)}: {self.failure.reason}")

    def _before_program(self) -> None:
        self.workspace.reporter.pulse(is_over=True)
        # On Windows, a pack that we hold open keeps a command from moving or removing its folders.
        store = self.workspace.store
        if store.spare and not store.objects.has_unflushed:  # With no spare, our handles are the only copy.
            store.objects.close()

    def written(self) -> Node:
        """The files as they are now, in the workspace's `in_memory`. Nothing is saved."""
        assert self._journal
        scope = with_arrivals(self.workspace, self._journal, tell=False)
        return self.workspace.look(self.workspace.cover(scope), partly=True).tree

    def _save_written(self, *, partly: bool = False) -> Scan:
        """Save what is there now, and sync it, since installers do not."""
        assert self._journal
        workspace = self.workspace
        if self.record.raw is None and self._live is None:
            self.update(scope=with_arrivals(workspace, self._journal))
        workspace.reopen_after_command(quietly=self.store_hidden)
        with suppress(DamagedError):  # Then there is no earlier text to keep.
            self._give_up_withheld()
        cover = workspace.cover(self.record.scope)
        if self._owned_by_root is not None:
            store_folders.hand_over_new(cover, self._owned_by_root)
        scan = workspace.scan(cover, since=self._journal.since, partly=partly)
        fs.sync_paths([cover.place(path) for path in sorted(scan.touched, reverse=True)], "command's files")
        self._live = scan.tree
        workspace.flush()
        return scan

    def _give_up_withheld(self) -> None:
        """A file into which the command has put a key is left alone. Its earlier text gets a snapshot."""
        workspace, whole = self.workspace, self.record
        rest = workspace.history.without_withheld(workspace.objects, whole)
        steps = workspace.compare(whole.before.tree, rest.before.tree)
        if names := [trees.shown(step.path) for step in steps if step.old_file]:
            saved = new_record(workspace, "rescue", whole.scope, whole.before, later_than=whole.id)
            saved = replace(saved, message=f"before {short(whole.id)}", paths=names)
            Transaction(workspace, saved, whole.before.tree).publish()
            workspace.reporter.notice(
                Hint(
                    f"{some(names)} may now hold a login or key, and so is neither merged nor rolled back. "
                    "To get the earlier text once the key is out: ",
                    ["restore", short(saved.id), *names[:3]],
                )
            )
        self.record = rest

    def save_raw(self, *, partly: bool = False) -> Scan:
        """Save what the command left."""
        scan = self._save_written(partly=partly)
        self.update(raw=State(scan.tree, self.before.ledger))
        return scan

    def reconcile(self, installer: Sequence[str] = (), *, accept: bool = False) -> Reconciled:
        """Save what was written, and propose what to make of it. `installer` is the command that wrote it."""
        raw = self.save_raw()
        if accept or (raw.tree == self.before.tree and not raw.written):
            result = as_written(self.before, raw.tree)
            # The command may be an agent, and no merge has looked at its work.
            steps = self.workspace.compare(self.before.tree, raw.tree)
            cost = judge(self.workspace, raw.cover, steps, Holder(self.record.id), rewrites=True)
            self.update(losses=[*(self.record.losses or ()), *cost])
        else:
            result = self.workspace.reconcile(self.record, raw, installer)
        self.propose(result)
        return result

    def propose(self, result: Reconciled) -> None:
        """Set what a commit is to make of the files."""
        account, raw = result.account, self.record.raw or self.before
        if self._journal:  # A rollback would record the new ledgers.
            self.workspace.flush()
        self.update(
            before=State(self.before.tree, result.ledger_before),
            raw=State(raw.tree, result.ledger_raw),
            after=result.after,
            notes=account.notes,
            unedited=account.unedited,
            expendable=account.expendable,
            kit=account.kit,
            findings=account.findings,
            differences=account.differences,
        )

    def try_out(self) -> None:
        """Make the proposal live for a check. The journal still says `running`, so a crash rolls back."""
        assert self.record.after and self._journal and self._watch
        if self._live is None:
            return
        self._refuse_if_edited_while_suspended()
        live, self._live = self._live, None
        self.workspace.write_journal(replace(self._journal, record=self.record))
        self._watch.beat()
        self.make_live(live, self.record.after.tree)

    def examine(
        self, programs: Programs, check: str | None, review: Reviewer | None, cwd: str | None
    ) -> None:
        """Let the user's check and review refuse the proposal, while it is live."""
        programs.stop_if_interrupted()
        if check or review:
            self.try_out()
        if check:
            programs.check(shell_command(check), cwd)
        if review and not self._is_approved(programs, review):
            programs.stop_if_interrupted()
            raise Failure("you declined the review", NEEDS_ATTENTION)

    def _is_approved(self, programs: Programs, review: Reviewer) -> bool:
        from spk_snap.core.diffs import of_record  # Only a review needs patches.

        assert self._watch
        programs.stop_if_interrupted()
        record, asked_at = replace(self.record, outcome="committed"), time.time_ns()
        try:
            with programs.signals.interruptible():
                return review(describe.report(self.workspace, record), of_record(self.workspace, record))
        except KeyboardInterrupt:  # The question may have stood for hours, until its terminal was closed.
            self._watch.note_work_since(asked_at)
            return False

    def commit(self) -> None:
        after = self.record.after
        assert after
        if self._live is None:  # What was changed during the check stands.
            tree = self._save_written().tree
            self.update(
                after=State(tree, after.ledger), expendable=self.record.expendable and tree == after.tree
            )
        self.update(outcome="committed")
        self._stop_running()

    def abort(self, reason: str, outcome: Outcome = "rolled-back") -> None:
        scan = self._save_written(partly=True)
        if scan.unsaved:
            move_unsaved_aside(self.workspace.objects, scan, self.before.tree, self.workspace.reporter)
            scan = self._save_written(partly=True)
            self.left = {shown(path): "it cannot be read" for path in scan.unsaved}
        raw = self.record.raw or State(scan.tree, self.before.ledger)
        if scan.tree != raw.tree:
            tried = (self.record.after or raw).tree
            if later := changed_besides(self.workspace.objects, raw.tree, tried, scan.tree):
                self.rescue(scan.tree, later)
        self.update(
            raw=raw,
            after=self.before,
            outcome=outcome,
            reason=reason,
            expendable=raw.tree == self.before.tree,
            notes=[note for note in self.record.notes if note.action == "conflict"],
            unedited=0,
            differences=[],
            losses=[loss for loss in self.record.losses or () if loss.snapshot != self.record.id],
        )
        self._stop_running()

    def _abort_after(self, error: BaseException) -> None:
        workspace = self.workspace
        if workspace.journal is None or workspace.journal.phase != "running":
            return  # The result is decided, and recovery will finish it.
        if isinstance(error, MemoryError):
            from traceback import clear_frames

            clear_frames(
                error.__traceback__
            )  # They hold what filled the memory, and the rollback needs some.
        cause = (
            explain(error).message if isinstance(error, OSError | MemoryError | SpkSnapError) else repr(error)
        )
        with suppress(OSError, MemoryError, SpkSnapError):  # The journal stays, and the first error says so.
            if not workspace.store.has_record(self.record.id):
                self.abort(cause)
                but = f", but for {some(list(self.left))}" if self.left else ""
                workspace.reporter.notice(f"rolled back: the protected files are as they were before{but}")

    def _refuse_if_edited_while_suspended(self) -> None:
        assert self._live and self.record.after and self._watch
        self._watch.ask_before(self.workspace.compare(self._live, self.record.after.tree))

    def _stop_running(self) -> None:
        assert self._live and self._watch
        self._refuse_if_edited_while_suspended()
        self._watch.release()
        if self.record.aborted and self._watch.is_held():
            self.workspace.reporter.notice(
                "something that the command started still runs, and may write again"
            )
        self.finish(self._live)

    # The journaled apply.

    def finish(self, source: Node) -> None:
        """Take the project from `source`, which was just scanned, to the record's `after`, and publish."""
        workspace, record = self.workspace, self.record
        assert record.after
        journal = Journal(phase="applying", record=record, store=workspace.store.layout.path, source=source)
        with HeldSignals(deliver=True) as signals:
            self.left |= self.make_live(source, record.after.tree, journal)
            self.publish()
            if signals.first:
                workspace.reporter.notice(
                    f"interrupted while writing files, so {short(record.id)} was finished first"
                )

    def make_live(self, source: Node, target: Node, journal: Journal | None = None) -> dict[str, str]:
        """Apply the difference, and return what could not be made as planned.

        `journal` is written once every new file is ready, before the first change. A path that cannot be
        changed stops nothing else: UnchangeableError comes last.
        """
        workspace, cover, objects = self.workspace, self.cover, self.workspace.objects
        intended = steps = workspace.compare(source, target)
        refused: dict[str, str] = {}
        left: dict[str, str] = {}
        for attempt in range(1, _ATTEMPTS + 1):
            if not steps:
                break
            workspace.flush()
            try:
                runtime = workspace.store.layout.runtime
                with Apply(cover, objects, steps, runtime, workspace.reporter, workspace.cache) as apply:
                    apply.prepare()
                    if journal:
                        workspace.write_journal(journal)
                        journal = None
                    apply.run()
                self._changed_paths += len(steps)
                refused |= apply.refused
                left = {shown(path): why for path, why in apply.left.items() if why}
                break
            except NotAsScanned as moved:
                if attempt == _ATTEMPTS:
                    hint = "Stop the program that writes it, then try again."
                    raise BusyError(f"{shown(moved.path)} keeps changing", hint) from None
            # Someone is writing. Save their work, and plan again from there.
            workspace.cache.clear()
            scan = workspace.scan(cover, partly=True)
            intended, unreadable = without_unsaved(intended, scan)
            refused |= unreadable
            if foreign := foreign_paths(objects, intended, scan.tree):
                self.rescue(scan.tree, foreign)
            steps = workspace.compare(scan.tree, finished(objects, intended, scan.tree, target))
            steps, _ = without_unsaved(steps, scan)
        for path, why in left.items():
            workspace.reporter.notice(f"{path}: {why}")
        if refused:
            if journal:
                workspace.write_journal(journal)
            raise UnchangeableError({shown(path): why for path, why in refused.items()})
        return left

    def publish(self) -> None:
        """Write the record. Trouble after that is no failure: the next command does what is left."""
        workspace, ulid = self.workspace, self.record.id
        workspace.flush()
        workspace.store.publish(self.record)
        self._is_recorded = True
        try:
            workspace.store.mirror("records", ulid)
            if workspace.journal and workspace.journal.record.id == ulid:
                workspace.clear_journal()
        except (OSError, SpkSnapError) as error:
            workspace.reporter.notice(
                f"{short(ulid)} is saved, but tidying up failed: {explain(error).message}"
            )

    def rescue(self, tree: Node, paths: list[str]) -> None:
        """Keep the changes that arrived after this took its snapshots, before they are overwritten."""
        workspace, during = self.workspace, self.record
        record = new_record(
            workspace, "rescue", during.scope, State(tree, during.before.ledger), later_than=during.id
        )
        record = replace(record, message=f"changes made during {short(during.id)}", paths=during.paths)
        Transaction(workspace, record, tree).publish()
        names = some([shown(path) for path in paths])
        workspace.reporter.notice(
            f"{names} changed meanwhile; that version is saved as snapshot {short(record.id)}"
        )


def new_record(
    workspace: Workspace, kind: Kind, scope: Scope, before: State, *, later_than: str = "", **fields: Any
) -> Record:
    fields |= asdict(git_head(workspace.root))
    ulid = workspace.store.next_id(after=later_than)
    return Record(id=ulid, kind=kind, outcome="saved", time=time.time(), scope=scope, before=before, **fields)
