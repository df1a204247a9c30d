"""Finishing what a crash interrupted, unless that could revert someone's later work."""

import os
from typing import Literal

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError
from spk_snap.core.repo import describe
from spk_snap.core.repo.heartbeat import Heartbeat
from spk_snap.core.repo.journal import Journal
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.refs import confined
from spk_snap.core.reporter import command_line, count, some
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import Difference
from spk_snap.core.system import fs
from spk_snap.core.transaction.conclude import (
    conclude,
    finished,
    foreign_paths,
    make_live,
    publish,
    rescue,
    without_unsaved,
)
from spk_snap.core.transaction.later import changed_between, named, suspension_mark, undecided
from spk_snap.core.transaction.result import as_written
from spk_snap.core.transaction.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import UnchangeableError, check_plan
from spk_snap.core.worktree.coverage import Coverage, shown

Choice = Literal["rollback", "accept"]

_GRACE_NANOSECONDS = 10_000_000_000
_HOLDER = "spk-snap recover"


def is_done(workspace: Workspace) -> bool:
    """Whether the journal's record was written, so that only tidying is left."""
    return workspace.journal is not None and workspace.store.has_had_record(workspace.journal.record.id)


def recover(workspace: LockedRepo, choice: Choice | None = None) -> Record | None:
    """With the lock held. Returns the record that it finished, if there was one to finish."""
    journal = workspace.journal
    if journal is None:
        if workspace.journal_damage and choice != "accept":
            raise workspace.journal_damage
        if workspace.journal_damage:
            workspace.clear_journal()
        return None
    if is_done(workspace):
        workspace.open_for_writing(_HOLDER)
        workspace.store.sync_records()
        workspace.clear_journal()
        return None
    if choice is None and journal.is_open:
        return None
    if choice is None:
        _check_safe(workspace, journal)
    vouched = workspace.vouched
    workspace.open_for_writing(_HOLDER)
    journal = replace(
        journal, record=confined(workspace, workspace.store.objects, journal.record, vouched=vouched)
    )
    workspace.flush()
    if journal.phase == "applying":
        return _finish_apply(workspace, journal, choice, vouched=vouched)
    record = journal.record
    if vouched and record.raw and record.after:  # The result was being made live for a check.
        plan = list(trees.compare(workspace.store.objects, record.raw.tree, record.after.tree))
        _settle(workspace, workspace.cover(record.scope), plan)
    transaction = Transaction(workspace, journal)
    if choice != "accept":
        return transaction.abort("it was interrupted", "recovered")
    transaction.propose(as_written(record, transaction.save_raw(partly=True)))
    return transaction.commit()


def _check_safe(workspace: LockedRepo, journal: Journal) -> None:
    if workspace.stray:
        why = "this folder has been renamed, copied or made anew since"
        raise undecided(journal, why, vouched=False)
    if not workspace.vouched:
        raise undecided(journal, "nothing shows that you started it in this folder", vouched=False)
    entries = workspace.store.catalog.entries
    if any(each.id > journal.record.id and each.kind not in ("rescue", "ledger") for each in entries):
        raise undecided(journal, "someone who could not see it has made snapshots since")
    if journal.phase == "applying":
        return
    heartbeat = Heartbeat(workspace.spare.layout, journal.record.id)
    if heartbeat.is_held():
        raise undecided(journal, "its command, or something that it started, still runs")
    if suspension_mark(workspace.spare.layout, journal.record.id).last():
        raise undecided(journal, "files changed while it was suspended")
    deadline = max(heartbeat.last(), journal.since) + _GRACE_NANOSECONDS
    if late := changed_between(workspace.cover(journal.record.scope), journal.present, deadline):
        raise undecided(journal, f"files changed well after that: {named(late)}")
    # Rebuilding the store changes folders too. If we are killed, that must not look like the user's work.
    heartbeat.beat()


def _finish_apply(workspace: LockedRepo, journal: Journal, choice: Choice | None, *, vouched: bool) -> Record:
    record, objects = journal.record, workspace.store.objects
    after = record.after
    assert journal.source and after
    cover = workspace.cover(record.scope)
    try:
        plan = list(trees.compare(objects, journal.source, after.tree)) if vouched else []
    except DamagedError as error:
        if choice != "accept":
            error.hint += "\nTo keep the files as they are now: spk-snap recover --accept"
            raise
        workspace.reporter.notice(
            "its plan is lost to damage, so the files stay as they are, perhaps half changed"
        )
        plan = []
    check_plan(cover, plan)
    scan = workspace.scan(cover, partly=True)
    current = scan.tree
    foreign = foreign_paths(objects, without_unsaved(plan, scan)[0], current)
    if foreign and choice is None:
        raise undecided(journal, f"files changed since: {some([shown(path) for path in foreign])}")
    _settle(workspace, cover, plan)
    if choice == "rollback":
        back = _rolled_back(objects, record, journal.source, current)
        assert back.after
        # Going back also reaches what the command wrote and the plan left alone.
        known = [journal.source, after.tree] if vouched else []
        if unsaved := foreign or _overwritten(objects, current, back.after.tree, unless_in=known):
            rescue(workspace, record, current, unsaved)
        record = back
    elif choice == "accept":
        # An unvouched journal may be anyone's, so its plan counts as empty and nothing is written.
        plan = [step for step in plan if not any(trees.below(step.path, path) for path in foreign)]
        ledger = after.ledger if vouched else workspace.store.current_ledger()
        record = replace(record, after=State(finished(objects, plan, current, after.tree), ledger))
    if choice == "accept":
        return _conclude_as_far_as_it_goes(workspace, record, current)
    if choice:
        conclude(workspace, record, current)
    else:
        make_live(workspace, record, current, finished(objects, plan, current, after.tree))
        publish(workspace, record)
    return record


def _conclude_as_far_as_it_goes(workspace: LockedRepo, record: Record, current: Node) -> Record:
    """The way out when a path stays unchangeable. The record says how the files really are."""
    assert record.after
    try:
        conclude(workspace, record, current)
    except UnchangeableError as error:
        tree = workspace.scan(workspace.cover(record.scope), partly=True).tree
        record = replace(record, after=State(tree, record.after.ledger), expendable=False)
        publish(workspace, record)
        workspace.reporter.notice(
            f"left as it is, since it cannot be changed: {error.names}\n"
            f"For its earlier version: spk-snap show {short(record.id)}:before PATH"
        )
    return record


def _overwritten(objects: ObjectStore, current: Node, target: Node, *, unless_in: list[Node]) -> list[str]:
    views = [trees.TreeView(objects, tree) for tree in unless_in]
    return [
        step.path
        for step in trees.compare(objects, current, target)
        if step.old_file and not any(same(step.old, view.get(step.path)) for view in views)
    ]


def _settle(workspace: LockedRepo, cover: Coverage, plan: list[Difference]) -> None:
    """Remove the temp files of an interrupted apply, and sync what it renamed, its journal included."""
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


def tell_recovered(workspace: Workspace, record: Record, *, as_it_was_left: bool = False) -> str:
    what = f"{short(record.id)} ({command_line(record.command) or record.kind}) was interrupted"
    if as_it_was_left:
        return f"{what}; the files stay as they are"
    if not record.aborted:
        return f"{what}; it is now {'rolled back' if record.reason else 'finished'}"
    changes = describe.changes(
        trees.compare(workspace.store.objects, record.replaced.tree, record.latest.tree)
    )
    kept = describe.changes(trees.compare(workspace.store.objects, record.before.tree, record.latest.tree))
    if not changes and not kept:
        return f"{what}; it had changed no protected file"
    but = f" but for {some([change.path for change in kept])}" if kept else ""
    restored = f"rolled back{but}, and {count(len(changes), 'path')} restored"
    return f"{what}; {restored}\nWhat it had done: spk-snap show {short(record.id)} --patch"
