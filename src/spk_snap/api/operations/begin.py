"""`begin`: opening a transaction for a script."""

from collections.abc import Sequence

from spk_snap.core.repo import describe
from spk_snap.core.repo.scope import PathArg, extra_rules
from spk_snap.core.results import OpenTransaction
from spk_snap.core.transaction.access import writing
from spk_snap.core.transaction.run import save_before
from spk_snap.core.transaction.transaction import Transaction
from spk_snap.core.workspace import Handle


def begin(handle: Handle, message: str, keep: Sequence[PathArg], track: Sequence[PathArg]) -> OpenTransaction:
    more = extra_rules(handle.root, keep, track)
    with writing(handle, "spk-snap begin", "install") as workspace:
        Transaction.begin(
            workspace, save_before(workspace, message=message, more=more), owned=False
        ).heartbeat.release()
        workspace.save_caches()
        opened = describe.open_transaction(workspace)
        assert opened
        return opened
