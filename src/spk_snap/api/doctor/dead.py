"""Which edits a merge has left without effect. It is apart from the checks, which are slow to load."""

from collections.abc import Sequence

from spk_snap.core import codes
from spk_snap.core.programs import NEEDS_ATTENTION, Failure
from spk_snap.core.reconciled import Account
from spk_snap.core.reporter import count
from spk_snap.core.results import Finding, Note

DEAD = "dead-edit"
DEAD_NOTES = (codes.OLD_LAYOUT, codes.RETIRED)


def objection(notes: Sequence[Note], findings: Sequence[Finding]) -> str:
    """Why `--strict` refuses this result. Empty if it does not."""
    conflicts = {note.path for note in notes if note.action == "conflict"}
    dead = {note.path for note in notes if note.code in DEAD_NOTES}
    dead = (dead | {finding.path for finding in findings if finding.code == DEAD}) - conflicts
    parts = [count(len(conflicts), "conflict")] if conflicts else []
    parts += [f"{count(len(dead), 'edit')} without effect"] if dead else []
    return f"there would be {' and '.join(parts)}, and --strict is set" if parts else ""


def refuse_if_objectionable(account: Account) -> None:
    if reason := objection(account.notes, account.findings):
        raise Failure(reason, NEEDS_ATTENTION)
