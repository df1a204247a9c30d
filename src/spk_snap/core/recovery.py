"""Finishing what a crash interrupted, unless that could revert someone's later work."""

import os
from typing import Literal

from msgspec.structs import replace

from spk_snap.core import describe
from spk_snap.core.errors import DamagedError, UnchangeableError
from spk_snap.core.heartbeat import Heartbeat, changed_between, files_in_words, suspension_mark
from spk_snap.core.hints import Hint
from spk_snap.core.journal import Journal
from spk_snap.core.plans import finished, foreign_paths, without_unsaved
from spk_snap.core.reconciled import as_written
from spk_snap.core.reporter import command_line, count, some
from spk_snap.core.scope import with_arrivals
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import Difference
from spk_snap.core.system import fs
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import check_plan
from spk_snap.core.worktree.coverage import shown

Choice = Literal["rollback", "accept"]

_GRACE_NANOSECONDS = 10_000_000_000


def recover(workspace: Workspace, choice: Choice | None = None) -> Record | None:
    """With the lock held. Returns the record that it finished, if there was one to finish."""
    journal = workspace.journal
    if journal is None:
        if workspace.journal_damage and choice != "accept":
            raise workspace.journal_damage
        if workspace.journal_damage:
            workspace.clear_journal()
        return None
    if workspace.store.has_had_record(journal.record.id):  # Only the tidying is left.
        workspace.open_for_writing()
        workspace.store.sync_records()
        workspace.clear_journal()
        return None
    if choice is None and journal.is_open:
        return None
    if choice is None:
        _check_safe(workspace, journal)
    workspace.open_for_writing()
    transaction = Transaction.resume(workspace)
    if journal.phase == "applying":
        _finish_apply(transaction, journal, choice)
        return transaction.record
    record = transaction.record
    if workspace.trusts_journal and record.raw and record.after:  # It was being made live for a check.
        _settle(transaction, list(trees.compare(workspace.objects, record.raw.tree, record.after.tree)))
    if choice == "accept":
        transaction.propose(as_written(record.before, transaction.save_raw(partly=True).tree))
        transaction.commit()
    else:
        transaction.abort("it was interrupted", "recovered")
    return transaction.record


def _check_safe(workspace: Workspace, journal: Journal) -> None:
    if workspace.stray:
        why = "this folder has been renamed, copied or made anew since"
        raise journal.undecided(why, is_trusted=False)
    if not workspace.trusts_journal:
        raise journal.undecided("nothing shows that you started it in this folder", is_trusted=False)
    if any(each.id > journal.record.id and each.kind != "rescue" for each in workspace.history.entries()):
        raise journal.undecided("someone who could not see it has made snapshots since")
    if journal.phase == "applying":
        return
    heartbeat = Heartbeat(workspace.spare.layout, journal.record.id)
    if heartbeat.is_held():
        raise journal.undecided("its command, or something that it started, still runs")
    if suspension_mark(workspace.spare.layout, journal.record.id).last():
        raise journal.undecided("files changed while it was suspended")
    deadline = max(heartbeat.last(), journal.since) + _GRACE_NANOSECONDS
    cover = workspace.cover(with_arrivals(workspace, journal, tell=False))
    if late := changed_between(cover, journal.present, deadline):
        raise journal.undecided(f"files changed well after that: {files_in_words(late)}")
    # Rebuilding the store changes folders too. If we are killed, that must not look like the user's work.
    heartbeat.beat()


def _finish_apply(transaction: Transaction, journal: Journal, choice: Choice | None) -> None:
    workspace, record, source = transaction.workspace, transaction.record, journal.source
    objects, after, is_trusted = workspace.objects, record.after, workspace.trusts_journal
    assert source and after
    # A journal that is not trusted may be anyone's, so its plan counts as empty.
    plan = _plan_of(workspace, source, after.tree, choice) if is_trusted else []
    check_plan(transaction.cover, plan)
    scan = workspace.scan(transaction.cover, partly=True)
    current = scan.tree
    foreign = foreign_paths(objects, without_unsaved(plan, scan)[0], current)
    if foreign and choice is None:
        raise journal.undecided(f"files changed since: {some([shown(path) for path in foreign])}")
    _settle(transaction, plan)
    if choice is None:
        transaction.make_live(current, finished(objects, plan, current, after.tree))
        transaction.publish()
    elif choice == "rollback":
        back = _rolled_back(objects, record, source, current)
        # Going back also reaches what the command wrote and the plan left alone.
        known = [source, after.tree] if is_trusted else []
        if unsaved := foreign or _overwritten(objects, current, back.latest.tree, unless_in=known):
            transaction.rescue(current, unsaved)
        transaction.record = back
        transaction.finish(current)
    else:
        plan = [step for step in plan if not any(trees.below(step.path, path) for path in foreign)]
        ledger = after.ledger if is_trusted else workspace.store.current_ledger()
        transaction.update(after=State(finished(objects, plan, current, after.tree), ledger))
        _finish_as_far_as_it_goes(transaction, current)


def _plan_of(workspace: Workspace, source: Node, target: Node, choice: Choice | None) -> list[Difference]:
    try:
        return list(trees.compare(workspace.objects, source, target))
    except DamagedError as error:
        if choice != "accept":
            error.hint += Hint("\nTo keep the files as they are now: ", ["recover", "--accept"])
            raise
    workspace.reporter.notice(
        "its plan is lost to damage, so the files stay as they are, perhaps half changed"
    )
    return []


def _finish_as_far_as_it_goes(transaction: Transaction, current: Node) -> None:
    """The way out when a path stays unchangeable. The record says how the files really are."""
    try:
        transaction.finish(current)
    except UnchangeableError as error:
        workspace, record = transaction.workspace, transaction.record
        tree = workspace.scan(transaction.cover, partly=True).tree
        transaction.update(after=State(tree, record.latest.ledger), expendable=False)
        transaction.publish()
        workspace.reporter.notice(
            Hint(
                f"left as it is, since it cannot be changed: {error.names}\nFor its earlier version: ",
                ["show", f"{short(record.id)}:before", "PATH"],
            )
        )


def _overwritten(objects: ObjectStore, current: Node, target: Node, *, unless_in: list[Node]) -> list[str]:
    views = [trees.TreeView(objects, tree) for tree in unless_in]
    return [
        step.path
        for step in trees.compare(objects, current, target)
        if step.old_file and not any(same(step.old, view.get(step.path)) for view in views)
    ]


def _settle(transaction: Transaction, plan: list[Difference]) -> None:
    """Remove the temp files of an interrupted apply, and sync what it renamed, its journal included."""
    workspace, cover = transaction.workspace, transaction.cover
    folders = {cover.place(parent) for step in plan for parent in (*trees.parents(step.path), "")}
    folders |= {os.path.dirname(cover.place(step.path)) for step in plan}
    folders |= {cover.place(step.path) for step in plan if step.new and step.new.is_folder}
    for folder in folders:
        if os.path.realpath(folder) == folder:
            fs.sweep(folder)
    fs.sync_paths([layout.runtime for layout in workspace.store.layouts], "found journal")
    fs.sync_paths(sorted(folders), "found project folders")


def _rolled_back(objects: ObjectStore, record: Record, source: Node, current: Node) -> Record:
    """`record`, with every path that it or its command touched going back to how it was."""
    assert record.after
    before = record.before
    back = [
        step for tree in (source, record.after.tree) for step in trees.compare(objects, tree, before.tree)
    ]
    after = State(finished(objects, back, current, before.tree), before.ledger)
    if record.kind == "transaction":
        return replace(record, after=after, outcome="recovered", reason="it was interrupted", notes=[])
    return replace(record, before=after, after=after, reason="it was interrupted", target=None)


def recovery_in_words(workspace: Workspace, record: Record, *, as_it_was_left: bool = False) -> str:
    what = f"{short(record.id)} ({command_line(record.command) or record.kind}) was interrupted"
    if as_it_was_left:
        return f"{what}; the files stay as they are"
    if not record.aborted:
        return f"{what}; it is now {'rolled back' if record.reason else 'finished'}"
    changes = describe.between(workspace, record.replaced, record.latest)
    kept = describe.between(workspace, record.before, record.latest)
    if not changes and not kept:
        return f"{what}; it had changed no protected file"
    but = f" but for {some([change.path for change in kept])}" if kept else ""
    restored = f"rolled back{but}, and {count(len(changes), 'path')} restored"
    return Hint(f"{what}; {restored}\nWhat it had done: ", ["show", short(record.id), "--patch"])
