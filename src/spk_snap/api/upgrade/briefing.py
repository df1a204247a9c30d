"""What a merge did, sorted and worded for the project's owner. The summary and the pull request share it."""

from collections.abc import Sequence

from msgspec import Struct

from spk_snap.api.doctor.causes import BEHIND
from spk_snap.core import codes
from spk_snap.core.programs import NEEDS_ATTENTION, Failure
from spk_snap.core.reconciled import Account
from spk_snap.core.reporter import count
from spk_snap.core.results import Finding, Note

CONSTITUTION = "memory/constitution.md"
#: The cases that need the owner, the gravest first, each with its heading.
NEEDS = {
    "no effect": "Edits that have no effect now",
    "replaced": "Replaced",
    "removed": "Removed",
    "left out": "Edits that are not all in force",
    "unregistered": "Agents no longer registered",
    "reset": "Reset",
    "conflict": "Conflicts to decide",
}
#: The cases that need nothing.
SETTLED = {
    "put back": "Put back as they were",
    "merged": "Merged with your edits",
    "rewritten": "Your rewrites, which stay whole",
    "mended": "Mended, so that they find their files",
    "retired": "Retired, but still used",
    "came back": "Deleted earlier, and back again",
}
_KEPT = {"": "put back", codes.REWRITTEN: "rewritten", codes.STILL_CALLED: "retired"}
_MERGED = ("", codes.MOVED, codes.UNCONFIRMED, codes.DECIDED, codes.REWRITTEN)
_WITHOUT_EFFECT = (codes.OLD_LAYOUT, codes.RETIRED, codes.UNCALLED)
#: The file is as it was, so there is nothing to tell.
_UNCHANGED = (codes.NOTHING_NEW, codes.OVERRIDDEN)


class Item(Struct, frozen=True):
    path: str
    text: str


def items(notes: Sequence[Note], findings: Sequence[Finding], kit: str) -> dict[str, list[Item]]:
    """By case, in the order in which to show them."""
    behind = {each.path for each in findings if each.code == BEHIND}
    grouped: dict[str, list[Item]] = {case: [] for case in (*NEEDS, *SETTLED)}
    # The constitution first, then a conflict in which the user's text is not in force.
    for note in sorted(
        notes, key=lambda note: (not note.path.endswith(CONSTITUTION), "not in force" not in note.detail)
    ):
        case = _case(note)
        if note.code not in _UNCHANGED and not (case == "rewritten" and note.path in behind):
            # To a user of these kits, "the command" is a slash command.
            text = note.detail.replace("the command ", f"{kit or 'the wrapped program'} ")
            grouped[case].append(Item(note.path, text))
    return {case: chosen for case, chosen in grouped.items() if chosen}


def _case(note: Note) -> str:
    if note.code in _WITHOUT_EFFECT:
        return "no effect"
    if note.code == codes.MENDED:
        return "mended"
    if note.action == "kept":
        return _KEPT.get(note.code, "left out")
    if note.action == "merged":
        return "merged" if note.code in _MERGED else "left out"
    return "came back" if note.action == "returned" else note.action


def objection(notes: Sequence[Note]) -> str:
    """Why `--strict` refuses this result. Empty if it does not."""
    conflicts = {note.path for note in notes if note.action == "conflict"}
    dead = {note.path for note in notes if note.code in _WITHOUT_EFFECT} - conflicts
    parts = [count(len(conflicts), "conflict")] if conflicts else []
    parts += [f"{count(len(dead), 'edit')} without effect"] if dead else []
    return f"there would be {' and '.join(parts)}, and --strict is set" if parts else ""


def refuse_if_objectionable(account: Account) -> None:
    if reason := objection(account.notes):
        raise Failure(reason, NEEDS_ATTENTION)
