"""`recover`: finishing an interrupted transaction, and bringing back a deleted store."""

import os
from contextlib import suppress

from spk_snap import api
from spk_snap.core import describe, recovery
from spk_snap.core.errors import DamagedError, DecisionNeededError
from spk_snap.core.hints import Hint
from spk_snap.core.journal import DamagedJournalError
from spk_snap.core.reporter import count
from spk_snap.core.results import Plan
from spk_snap.core.store import deletions, orphans, trees
from spk_snap.core.store.catalog import Entry
from spk_snap.core.store.ids import short
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.trees import OUTSIDE
from spk_snap.core.system.reading import names_in
from spk_snap.core.workspace import Workspace


def recover(workspace: Workspace, choice: recovery.Choice | None) -> Plan:
    with workspace:
        workspace.lock("spk-snap recover")
        had_damage = workspace.journal_damage is not None
        has_plan = (
            workspace.trusts_journal
            and workspace.journal is not None
            and workspace.journal.phase == "applying"
        )
        try:
            record = recovery.recover(workspace, choice)
        except DamagedJournalError as error:
            raise DecisionNeededError(error.message, error.hint) from error
        if record:
            try:
                changes = describe.between(workspace, record.replaced, record.latest)
            except DamagedError:
                changes = []
                workspace.reporter.notice(
                    Hint("damage hides what it changed. To see what is lost: ", ["verify"])
                )
            snapshot = describe.snapshot(record)
            message = recovery.recovery_in_words(
                workspace, record, as_it_was_left=choice == "accept" and not has_plan
            )
            return Plan(
                action="recover",
                target=snapshot,
                snapshot=snapshot,
                changes=changes,
                applied=True,
                message=str(message),
            )
        if had_damage:
            return Plan(
                action="recover", applied=True, message="discarded the journal; the files stay as they are"
            )
        if rebuilt := _bring_back_store(workspace, adopt=choice == "accept"):
            return Plan(action="recover", applied=True, message=str(rebuilt))
        if workspace.journal:
            message = f"transaction {short(workspace.journal.record.id)} is open"
            message += Hint("\nTo end it: ", ["commit"], ", or ", ["rollback"])
            return Plan(action="recover", message=str(message))
        return _bring_in_earlier_history(workspace)


def _bring_in_earlier_history(workspace: Workspace) -> Plan:
    """That of an earlier clone at this path, or of this folder before a move. Any other is only named."""
    own = {each.path for each in (*workspace.spare.predecessors(), *workspace.spare.before_a_move())}
    found = [each.spare for each in orphans.with_more_history(workspace.store, workspace.spare)]
    plan = Plan(action="recover", message="nothing to recover")
    if sources := [Layout(spare) for spare in found if spare in own]:
        workspace.check_allowed()
        added = count(len(api.histories.bring_in(workspace, sources, workspace.root).snapshots), "snapshot")
        message = f"brought in {added} of this project's earlier history\nYour files were not touched."
        plan = Plan(action="recover", applied=True, message=message)
    orphans.mention(workspace.store, workspace.spare, workspace.reporter)
    return plan


def _bring_back_store(workspace: Workspace, *, adopt: bool) -> str | None:
    layout = workspace.store.layout
    have = set(layout.ids("records"))
    blank = not (have or workspace.is_store_gone())
    moved = workspace.spare.before_a_move() if blank else []
    earlier = moved or (workspace.spare.predecessors() if adopt or blank else [])
    sources = [*earlier, *([workspace.spare.layout] if workspace.store.spare else [])]
    if not any(ulids for source in sources for ulids in deletions.lost(layout, source).values()):
        return None
    workspace.check_allowed()
    present = set(names_in(workspace.root))
    workspace.open_for_writing()
    for source in earlier:
        deletions.note_deleted(workspace.store.layouts, deletions.deleted([source]))
        for shelf, ulids in deletions.lost(layout, source).items():
            workspace.store.take(source, shelf, ulids)
    workspace.store.bring_in_step()
    workspace.store.close()
    found = list(workspace.history.entries())
    whose = "the spare copy of an earlier folder at this path" if earlier and not moved else "the spare copy"
    message = f"the store is back from {whose}, with {count(len(found), 'snapshot')}"
    return (
        f"{message}\nYour files were not touched. {_next_step(workspace, found[0], present)}"
        if found
        else message
    )


def _next_step(workspace: Workspace, newest: Entry, present: set[str]) -> str:
    """Names only what is gone, since a whole restore would revert later work elsewhere."""
    ref = short(newest.id) + (":after" if newest.ledger is not None else "")
    gone = []
    with suppress(DamagedError):
        top = trees.load(workspace.store.objects, workspace.store.record(newest.id).latest.tree, "")
        gone = [
            name for name in map(os.fsdecode, top) if name not in present and not name.startswith(OUTSIDE)
        ]
    if gone:
        return Hint("To get back what is gone: ", ["restore", ref, *gone])
    return Hint("To compare them: ", ["diff", ref, "--stat"])
