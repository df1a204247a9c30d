"""A transaction: save the project, let something change it, then commit or roll back."""

import os
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from spk_snap.core.repo import owners
from spk_snap.core.repo.journal import Journal
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.results import Outcome
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record, State
from spk_snap.core.system import fs
from spk_snap.core.transaction.conclude import conclude, foreign_paths, make_live, rescue
from spk_snap.core.transaction.debris import clear_away
from spk_snap.core.transaction.later import Watch
from spk_snap.core.transaction.result import MergedTree
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.scan import Scan
from spk_snap.core.worktree.staging import rollback_limits


class Transaction:
    def __init__(self, workspace: LockedRepo, journal: Journal) -> None:
        self.workspace = workspace
        self.journal = journal
        self.heartbeat = Watch(workspace.store.layouts[0], workspace.cover(journal.record.scope), journal)
        #: Set when the store was taken away on purpose, so that its return is no news.
        self.store_hidden = False
        #: Once it has ended: the paths that are not as its record says, and why.
        self.left: dict[str, str] = {}
        self._live: Node | None = None
        self._owned_by_root: set[str] | None = None

    @classmethod
    def begin(cls, workspace: LockedRepo, record: Record, *, owned: bool) -> "Transaction":
        """`record.before` must have just been scanned into the store."""
        for limit in rollback_limits(
            workspace.store.objects, record.before.tree, workspace.store.layout.runtime
        ):
            workspace.reporter.notice(limit)
        cover = workspace.cover(record.scope)
        present = sorted(path for path in cover.roots if os.path.lexists(cover.place(path)))
        journal = Journal(
            phase="running", record=record, store=workspace.store.layout.path, owned=owned, present=present
        )
        self = cls(workspace, journal)
        self._owned_by_root = owners.owned_by_root(cover)
        try:
            workspace.flush()
            self.journal = replace(journal, since=self.heartbeat.start())
            workspace.write_journal(self.journal)
        except BaseException:
            self.heartbeat.release()
            with suppress(OSError):
                workspace.clear_journal()
            raise
        return self

    @property
    def record(self) -> Record:
        return self.journal.record

    def update(self, **fields: Any) -> None:
        self.journal = replace(self.journal, record=replace(self.record, **fields))

    def _scan(self, *, partly: bool = False) -> Scan:
        """Save what is there now, and sync it: installers do not."""
        workspace = self.workspace
        workspace.reclaim_store(quietly=self.store_hidden)
        cover = workspace.cover(self.record.scope)
        if self._owned_by_root is not None:
            owners.hand_over_new(cover, self._owned_by_root)
        scan = workspace.scan(cover, since=self.journal.since, partly=partly)
        touched = [scan.cover.place(path) for path in sorted(scan.touched, reverse=True)]
        fs.sync_paths(touched, "command's files")
        self._live = scan.tree
        return scan

    def save_raw(self, *, partly: bool = False) -> Scan:
        """Save what the command left."""
        scan = self._scan(partly=partly)
        self.workspace.flush()
        self.update(raw=State(scan.tree, self.record.before.ledger))
        return scan

    def propose(self, result: MergedTree) -> None:
        """What a commit is to make of that."""
        assert self.record.raw
        self.workspace.flush()
        self.update(
            before=State(self.record.before.tree, result.ledger_before),
            raw=State(self.record.raw.tree, result.ledger_raw),
            after=result.after,
            notes=result.account.notes,
            unedited=result.account.unedited,
            expendable=result.account.expendable,
            kit=result.account.kit,
            findings=result.account.findings,
            differences=result.account.differences,
        )

    def try_out(self) -> None:
        """Make the result live for a check. The phase stays `running`, so a crash still rolls back."""
        assert self.record.after
        if self._live is None:
            return
        self._spare_later_work()
        workspace, live, self._live = self.workspace, self._live, None
        workspace.write_journal(self.journal)
        self.heartbeat.beat()
        make_live(workspace, self.record, live, self.record.after.tree)

    def commit(self) -> Record:
        after = self.record.after
        assert after
        if self._live is None:  # What was changed during the check stands.
            tree = self._scan().tree
            self.workspace.flush()
            self.update(
                after=State(tree, after.ledger), expendable=self.record.expendable and tree == after.tree
            )
        self.update(outcome="committed")
        return self._conclude()

    def abort(self, reason: str, outcome: Outcome = "rolled-back") -> Record:
        record, objects = self.record, self.workspace.store.objects
        scan = self._scan(partly=True)
        if scan.unsaved:
            clear_away(self.workspace, scan, record.before.tree)
            scan = self._scan(partly=True)
            self.left = {shown(path): "it cannot be read" for path in scan.unsaved}
        tree = scan.tree
        self.workspace.flush()
        raw = record.raw or State(tree, record.before.ledger)
        if tree != raw.tree:
            tried = (record.after or raw).tree
            plan = list(trees.compare(objects, raw.tree, tried))
            planned = {step.path for step in plan}
            others = [
                d.path for d in trees.compare(objects, tried, tree) if d.new_file and d.path not in planned
            ]
            if foreign := foreign_paths(objects, plan, tree) + others:
                rescue(self.workspace, record, tree, foreign)
        expendable = raw.tree == record.before.tree
        self.update(raw=raw, after=record.before, outcome=outcome, reason=reason, expendable=expendable)
        self.update(
            notes=[note for note in record.notes if note.action == "conflict"], unedited=0, differences=[]
        )
        return self._conclude()

    def _spare_later_work(self) -> None:
        assert self._live and self.record.after
        self.heartbeat.ask_before(
            trees.compare(self.workspace.store.objects, self._live, self.record.after.tree)
        )

    def _conclude(self) -> Record:
        assert self._live
        self._spare_later_work()
        self.heartbeat.release()
        if self.record.aborted and self.heartbeat.is_held():
            self.workspace.reporter.notice(
                "something that the command started still runs, and may write again"
            )
        self.left |= conclude(self.workspace, self.record, self._live)
        return self.record
