"""What a merge did, sorted and worded for the project's owner. The summary and the pull request share it."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from spk_snap.api.doctor.dead import DEAD, DEAD_NOTES
from spk_snap.core import codes
from spk_snap.core.reporter import count
from spk_snap.core.results import Finding, Note, Remark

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
    "broken": "Lines that no longer work",
    "old name": "Lines with an old name",
    "behind": "Kept whole, without upstream's changes",
}
#: The cases that need nothing.
SETTLED = {
    "put back": "Put back as they were",
    "merged": "Merged with your edits",
    "rewritten": "Your rewrites, which stay whole",
    "unchanged": "Your edits, with nothing new to merge",
    "retired": "Retired, but still used",
    "came back": "Deleted earlier, and back again",
}
_KEPT = {
    "": "put back",
    codes.REWRITTEN: "rewritten",
    codes.NOTHING_NEW: "unchanged",
    codes.OVERRIDDEN: "unchanged",
    codes.STILL_CALLED: "retired",
}
_FINDINGS = {
    DEAD: "no effect",
    "renamed-command": "old name",
    "moved-file": "old name",
    "behind-upstream": "behind",
}
_IGNORED = "ignored-by-git"


class Item(Struct, frozen=True):
    case: str
    path: str
    text: str
    line: int | None = None
    hint: str = ""


def items(notes: Sequence[Note], findings: Sequence[Finding], kit: str) -> dict[str, list[Item]]:
    """By case, in the order in which to show them."""
    found = list(_of_findings(findings))
    told = {(item.case, item.path) for item in found}
    for note in notes:
        item = Item(_case(note), note.path, _named(note.detail, kit))
        if item.case == "no effect" and (item.case, item.path) in told:
            found = [each for each in found if (each.case, each.path) != (item.case, item.path)]
        is_told = item.case == "rewritten" and ("behind", item.path) in told
        if not (is_told or (item.case in SETTLED and ("no effect", item.path) in told)):
            found.append(item)
    # The constitution first, then a conflict in which the user's text is not in force.
    found.sort(key=lambda item: (not item.path.endswith(CONSTITUTION), "not in force" not in item.text))
    grouped = {case: [item for item in found if item.case == case] for case in (*NEEDS, *SETTLED)}
    return {case: chosen for case, chosen in grouped.items() if chosen}


def _case(note: Note) -> str:
    if note.code in DEAD_NOTES:
        return "no effect"
    if note.action == "kept":
        return _KEPT.get(note.code, "left out")
    if note.action == "merged":
        return (
            "merged"
            if note.code in ("", codes.MOVED, codes.UNCONFIRMED, codes.DECIDED, codes.REWRITTEN)
            else "left out"
        )
    return "came back" if note.action == "returned" else note.action


def _named(detail: str, kit: str) -> str:
    """To a user of these kits, "the command" is a slash command."""
    return detail.replace("the command ", f"{kit or 'the wrapped program'} ")


def _of_findings(findings: Sequence[Finding]) -> Iterator[Item]:
    """The old names in one file are one item, since one command mends them all."""
    old_names: dict[str, list[Finding]] = {}
    for each in findings:
        case = _FINDINGS.get(each.code, "broken")
        if case == "old name":
            old_names.setdefault(each.path, []).append(each)
        elif each.code != _IGNORED:
            yield Item(case, each.path, each.message, each.line, each.hint)
    for path, (first, *others) in old_names.items():
        more = f", and {count(len(others), 'more')}".removesuffix("s") if others else ""
        yield Item("old name", path, first.message + more, first.line, first.hint)


def remarks(
    differences: Sequence[Remark], findings: Sequence[Finding], *, has_commit: bool = False
) -> list[Remark]:
    """What is different now. With `has_commit`, the reader is also given a commit that adds ignored files."""
    ignored = [each for each in findings if each.code == _IGNORED]
    return [*differences] + [
        Remark(
            each.code,
            f"{each.message[0].upper()}{each.message[1:]}.",
            "The commit below adds them." if has_commit else each.hint,
        )
        for each in ignored
    ]
