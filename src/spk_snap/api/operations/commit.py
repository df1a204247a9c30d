"""`commit`: ending the transaction that `begin` opened."""

from spk_snap.core.errors import NotFoundError
from spk_snap.core.repo import describe
from spk_snap.core.repo.retention import tidy
from spk_snap.core.results import ConsentError, Plan, Report
from spk_snap.core.transaction.access import writing
from spk_snap.core.transaction.opened import resume, why_ask, written_since
from spk_snap.core.transaction.run import result_of
from spk_snap.core.workspace import Handle


def commit(handle: Handle, *, accept: bool, force: bool) -> Report:
    with writing(handle, "spk-snap commit", "end") as workspace:
        if workspace.journal is None:
            raise NotFoundError("no transaction is open", "To open one: spk-snap begin")
        if not force and (why := why_ask(workspace)):
            changes = describe.changes(written_since(workspace, workspace.journal.record, backwards=False))
            raise ConsentError(why, Plan(action="commit", changes=changes))
        transaction = resume(workspace)
        transaction.propose(result_of(transaction, accept=accept))
        transaction.commit()
        report = describe.report(workspace.store, transaction.record)
        tidy(workspace)
        return report
