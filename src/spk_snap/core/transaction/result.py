"""What a transaction commits."""

from msgspec import Struct

from spk_snap.core.store.records import Record, State
from spk_snap.core.worktree.scan import Scan
from spk_snap.merge.account import Account


class MergedTree(Struct, frozen=True):
    after: State
    #: The ledger of `before`, with the bases that had to be looked for.
    ledger_before: bytes
    #: The ledger for the files as the command left them.
    ledger_raw: bytes
    account: Account


def as_written(record: Record, raw: Scan) -> MergedTree:
    """The command acted for the user: no policy, and no new base."""
    ledger = record.before.ledger
    return MergedTree(
        State(raw.tree, ledger), ledger, ledger, Account(expendable=raw.tree == record.before.tree)
    )
