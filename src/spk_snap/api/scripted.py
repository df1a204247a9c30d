"""Transactions round a script's own work: `begin` with `commit`, and a block of Python."""

from collections.abc import Iterator
from contextlib import contextmanager

from spk_snap.core import describe
from spk_snap.core.errors import NotFoundError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.programs import Failure
from spk_snap.core.results import Block, OpenTransaction, Plan, Report
from spk_snap.core.retention import save_caches
from spk_snap.core.reverse import why_ask_to_end
from spk_snap.core.scope import current_cover, extra_rules
from spk_snap.core.selection import Paths
from spk_snap.core.store.records import State
from spk_snap.core.transaction import Transaction, check_consent
from spk_snap.core.workspace import Workspace


def begin(workspace: Workspace, message: str, keep: Paths, track: Paths) -> OpenTransaction:
    more = extra_rules(workspace.root, keep, track)
    with opened(workspace, "install", "spk-snap begin"):
        cover = current_cover(workspace, more=more)
        Transaction.start(workspace, "transaction", cover, message=message).begin(owned=False).release()
        save_caches(workspace)
        begun = describe.open_transaction(workspace)
        assert begun
        return begun


def commit(workspace: Workspace, *, accept: bool, force: bool) -> Report:
    with opened(workspace, "end", "spk-snap commit"):
        if workspace.journal is None:
            raise NotFoundError("no transaction is open", Hint("To open one: ", ["begin"]))
        with Transaction.resume(workspace) as transaction:
            if not force and (question := why_ask_to_end(workspace)):
                changes = describe.between(workspace, transaction.before, State(transaction.written()))
                check_consent(Plan(action="commit", changes=changes), None, question)
            transaction.reconcile(accept=accept)
            transaction.commit()
            return transaction.report()


@contextmanager
def block(
    workspace: Workspace, message: str, keep: Paths, track: Paths, *, policies: bool
) -> Iterator[Block]:
    more, raised = extra_rules(workspace.root, keep, track), None
    with opened(workspace, "install", f"a Python transaction {message}".strip()):
        cover = current_cover(workspace, more=more)
        with Transaction.start(workspace, "transaction", cover, message=message) as transaction:
            block, heartbeat = Block(transaction.record.id), transaction.begin()
            try:
                with heartbeat.in_background():
                    yield block
            except BaseException as error:
                raised = error  # It is raised outside the workspace, which would reword an OSError.
            with transaction.running():
                if raised:
                    raise Failure(f"the block raised {type(raised).__name__}")
                transaction.reconcile(accept=not policies)
            block.report = transaction.report()
    if raised:
        raise raised
