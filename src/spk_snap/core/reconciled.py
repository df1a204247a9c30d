"""What a transaction is to commit once a command has run, as plain data."""

from msgspec import Struct

from spk_snap.core.results import Finding, Note, Remark
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import State


class Account(Struct, frozen=True, kw_only=True):
    """What a merge has to say about its work."""

    notes: list[Note] = []
    #: What else the user should hear of. It is not stored.
    warnings: list[str] = []
    #: How many of the replaced files were known to hold no edit.
    unedited: int = 0
    #: Whether the state before holds nothing that could be someone's only copy.
    expendable: bool = False
    #: Whether the installer only wrote the project's own release again.
    is_idle: bool = False
    #: The edited files that a carry leaves out, each with the reason.
    skipped: dict[str, str] = {}
    #: Those of them that wait for a conflict here to be decided.
    waiting: list[str] = []
    #: For a carry: the releases of the source and of this project.
    releases: tuple[str, str] = ("", "")
    #: The title of the kit whose installer ran, what `doctor` newly finds, and what is different now.
    kit: str = ""
    findings: list[Finding] = []
    differences: list[Remark] = []


class Reconciled(Struct, frozen=True):
    after: State
    #: The ledger of `before`, with the bases that had to be looked for.
    ledger_before: bytes
    #: The ledger for the files as the command left them.
    ledger_raw: bytes
    account: Account


def as_written(before: State, raw: Node) -> Reconciled:
    """The command acted for the user: no policy, and no new base."""
    ledger = before.ledger
    return Reconciled(State(raw, ledger), ledger, ledger, Account(expendable=raw == before.tree))
