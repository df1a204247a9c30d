"""`rollback`: ending the open transaction, or reversing a committed one."""

from spk_snap.core.errors import BusyError, NotFoundError, RefusedError
from spk_snap.core.repo import describe, refs
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.retention import tidy
from spk_snap.core.reporter import some
from spk_snap.core.results import ConsentError, Plan
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.records import Record
from spk_snap.core.transaction.access import accessing
from spk_snap.core.transaction.move import check_expected
from spk_snap.core.transaction.opened import resume, why_ask, written_since
from spk_snap.core.transaction.reverse import reverse, tell_passed_over
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.kits.targets import GIT_COMMIT, describe_commit


def rollback(handle: Handle, ref: str | None, *, dry_run: bool, force: bool, expect: Plan | None) -> Plan:
    with accessing(handle, "spk-snap rollback", dry_run=dry_run, purpose="end") as workspace:
        if workspace.journal and workspace.journal.is_open:
            ulid = workspace.journal.record.id
            if ref and ref.upper() not in (ulid, short(ulid)):
                raise BusyError(
                    f"transaction {short(ulid)} is open", "End it first: spk-snap commit, or rollback"
                )
            return _abort(workspace, force=force, expect=expect)
        reversals = workspace.store.catalog.reversals()
        ulid_or_none = refs.find(workspace, ref).id if ref else _newest_transaction(workspace, reversals)
        if ulid_or_none is None:
            return Plan(action="rollback", message="no transaction has changed anything")
        record = refs.load(workspace, ulid_or_none)
        _refuse_unless_transaction(record)
        by = reversals.get(record.id)
        if record.aborted == (by is None):
            return _already_rolled_back(workspace, record, reversals)
        if not ref:
            tell_passed_over(workspace, record.id)
        if (commit := record.metadata.get(GIT_COMMIT, "")).isalnum():
            workspace.reporter.notice(describe_commit(commit))
        # A rollback that was undone is made again by reversing that undo.
        last = refs.load(workspace, by) if by else record
        hardly_meant = not ref and record.command[:2] == ["spk-snap", "init"]
        return reverse(workspace, last, "rollback", force, expect, may_mean_later=hardly_meant)


def _newest_transaction(workspace: Workspace, reversals: dict[str, str]) -> str | None:
    entries = refs.visible(workspace)
    for entry in entries:
        if entry.kind == "transaction" and (entry.changed or entry.aborted):
            refs.check_history(workspace, entry)
            return entry.id
        if entry.kind == "restore" and entry.changed and entry.id not in reversals:
            hint = "To reverse it: spk-snap undo. To reverse a transaction before it: spk-snap rollback ID"
            raise RefusedError(f"the newest change is a restore ({short(entry.id)}), not a transaction", hint)
    refs.check_history(workspace, None)
    if not any(entry.kind == "transaction" for entry in entries):
        hint = (
            "To go back to a checkpoint: spk-snap restore NAME"
            if entries
            else "To run one: spk-snap wrap -- COMMAND"
        )
        raise NotFoundError("there is no transaction to roll back", hint)
    return None


def _refuse_unless_transaction(record: Record) -> None:
    if record.kind != "transaction":
        back = (
            f"go back to {'it' if record.after is None else 'before it'}: spk-snap restore {short(record.id)}"
        )
        hint = f"To {back}" + (
            "" if record.after is None else "\nTo reverse the newest change: spk-snap undo"
        )
        raise RefusedError(f"{record.name or short(record.id)} is a {record.kind}, not a transaction", hint)


def _already_rolled_back(workspace: Workspace, record: Record, reversals: dict[str, str]) -> Plan:
    message = f"{short(record.id)} is rolled back already"
    kept = (
        trees.compare(workspace.store.objects, record.before.tree, record.latest.tree)
        if record.aborted
        else ()
    )
    if paths := [change.path for change in describe.changes(kept)]:
        message += f", but for {some(paths)}"
    for entry in refs.visible(workspace):
        standing = entry.kind == "transaction" and entry.changed and entry.aborted == (entry.id in reversals)
        if entry.id < record.id and standing:
            message += f"\nTo roll back the one before it: spk-snap rollback {short(entry.id)}"
            break
    return Plan(
        action="rollback", target=describe.snapshot(record, reversals.get(record.id)), message=message
    )


def _abort(workspace: Workspace, *, force: bool, expect: Plan | None) -> Plan:
    """Roll back the open transaction."""
    assert workspace.journal
    why = None if force else why_ask(workspace)
    if why or expect or not isinstance(workspace, LockedRepo):
        changes = describe.changes(written_since(workspace, workspace.journal.record, backwards=True))
        plan = Plan(action="rollback", changes=changes)
        if not isinstance(workspace, LockedRepo):
            return plan
        if why:
            raise ConsentError(why, plan)
        check_expected(plan, expect)
    transaction = resume(workspace)
    record = transaction.abort("spk-snap rollback ended it")
    changes = describe.changes(
        trees.compare(workspace.store.objects, record.replaced.tree, record.latest.tree)
    )
    tidy(workspace)
    snapshot = describe.snapshot(record)
    return Plan(
        action="rollback",
        target=snapshot,
        changes=changes,
        applied=True,
        snapshot=snapshot,
        skipped=transaction.left,
    )
