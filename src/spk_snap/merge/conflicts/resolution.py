"""From a decision about one conflict to the file that ends it, and the checks of such a decision."""

import re
from collections.abc import Sequence

from spk_snap.audit.decisions import moved_keys, undone
from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import findings
from spk_snap.core import codes
from spk_snap.core.errors import RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, some
from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.lines import joined, lines_of, restyle
from spk_snap.kits.line import read_lines, stored_lines, with_known_text
from spk_snap.merge import content
from spk_snap.merge.apply import (
    Edit,
    Merged,
    Merger,
    is_readable,
    merged_mode,
    unverified,
    waiting_edit,
    with_mode,
)
from spk_snap.merge.conflicts.view import BY_HUNK, code_of, hunks_of, origin_of
from spk_snap.merge.content import Choice, Format, Side

_PLACEHOLDER = re.compile(rb"\((a line|\d+ lines) of the earlier release")
TRY_AGAIN = "Mend it and try again. The project is unchanged."
CHOOSE_AGAIN = "Choose otherwise for a hunk, or leave out --strict. The project is unchanged."


def check_text(name: str, what: str, answer: bytes, *originals: bytes) -> None:
    """Refuse a text for the whole file that has a fault which its originals do not have."""
    if not answer.strip() and all(each.strip() for each in originals):
        raise RefusedError(f"the {what} for {name} is empty", TRY_AGAIN)
    if content.has_markers(answer, *originals):
        raise RefusedError(f"the {what} for {name} still has conflict markers", TRY_AGAIN)
    error = content.syntax_error(name, answer, originals[-1])
    if error and not all(content.syntax_error(name, each, originals[-1]) for each in originals):
        raise RefusedError(f"the {what} for {name} does not parse: {error}", TRY_AGAIN)
    check_no_placeholder(name, answer, *originals)


def check_no_placeholder(name: str, text: bytes, *originals: bytes) -> None:
    """Where a base's text is not known, a conflict shows a few words in its place."""
    if _PLACEHOLDER.search(text) and not any(map(_PLACEHOLDER.search, originals)):
        raise RefusedError(
            f"the text for {name} has the placeholder for lines of the earlier release",
            "Take that line out: it only stands for old text that neither side has. "
            "The project is unchanged.",
        )


class Resolution:
    def __init__(self, objects: ObjectStore, name: str, conflict: OpenConflict, *, strict: bool) -> None:
        """A doubtful decision gets a remark, or with `strict` is refused."""
        self._merger = Merger(objects)
        self._name = name
        self._conflict = conflict
        self._strict = strict
        self._edit = waiting_edit(name, conflict)
        self._is_by_hunk = code_of(conflict) in BY_HUNK
        self._by_hand = ["resolve", name, "--edit"]
        self.remarks: list[str] = []

    def _merged(self, choices: Side | Sequence[Choice]) -> Merged:
        return self._merger.merge(self._edit, self._conflict.theirs, self._conflict.code, choices)

    def by_choices(self, choices: Sequence[Choice]) -> Node:
        """The clean changes of both sides, and what was chosen for each hunk."""
        side: Side
        for side in ("ours", "theirs"):
            if all(choice == side for choice in choices):
                return self._by_side(side)
        node, reason, _, problem = self._merged(choices)
        if reason and reason.code == codes.INVALID:
            raise RefusedError(
                f"with that choice {self._name} would not parse: {problem}",
                Hint(
                    "Choose otherwise for a hunk, or one side for all, or merge it by hand: ", self._by_hand
                ),
            )
        self.check_both(choices)
        self.check_clean_changes(self._merger.read(node))
        is_by_sides = all(choice in ("ours", "theirs") for choice in choices)
        return self._audited(node, Due(False, False)) if is_by_sides else node

    def _by_side(self, side: Side) -> Node:
        ours, theirs = self._conflict.ours, self._conflict.theirs
        if not self._is_by_hunk:
            return with_mode(ours if side == "ours" else theirs, merged_mode(self._edit, theirs))
        node, reason, _, _ = self._merged(side)
        if reason and reason.code != codes.BOTH_CHANGED:
            whole = "your whole file" if side == "ours" else "the whole new version"
            self.remarks.append(f"{whole} was taken: {reason.text}")
            return node
        return self._audited(node, Due(side == "ours", side == "theirs"))

    def by_text(self, answer: bytes) -> Node:
        """The whole file, as someone merged it."""
        merger, ours, theirs = self._merger, self._conflict.ours, self._conflict.theirs
        if is_readable(ours, theirs):
            check_text(self._name, "merged text", answer, merger.read(ours), merger.read(theirs))
            answer = restyle(answer, merger.read(ours))
            self.check_clean_changes(answer)
        elif not answer.strip():
            raise RefusedError(f"the merged text for {self._name} is empty", TRY_AGAIN)
        return nodes.store_bytes(merger.objects, answer, merged_mode(self._edit, theirs))

    def with_later_edits(self, live: Node | None, chosen: Node) -> Node:
        """What the user has done to the file since the conflict is one more edit to apply."""
        merger, name, origin = self._merger, self._name, self._conflict.live
        if live is None or nodes.same(live, origin):
            return chosen
        if is_readable(live):
            origin = origin_of(merger, self._conflict, merger.read(live))
        if live.is_file and (merged := merger.cleanly(Edit(name, origin, live), chosen)):
            return merged
        raise RefusedError(
            f"{name} has been edited since the conflict, and those edits are in the way",
            Hint("Put what you want in that file, then: ", ["resolve", name, "--file", name]),
        )

    def _audited(self, result: Node, due: Due) -> Node:
        """No choice may lose or invent a line. Where a line stands is the user's to decide."""
        read, conflict = self._merger.read, self._conflict
        base = read(conflict.base) if conflict.base else None
        texts = read(conflict.ours), read(conflict.theirs), read(result)
        form = content.format_of(self._name, texts[0])
        found = findings(form, base, *texts, due)
        wrong = [each.message for each in found if each.rule == "lines"]
        if wrong and not (base and form.is_script and _passes_by_function(form, base, texts, due)):
            message = f"{self._name} is unchanged: {unverified(self._name, wrong[0]).text}"
            raise RefusedError(message, Hint("Merge it by hand: ", self._by_hand))
        # Calls are checked later, once all the chosen scripts are known.
        if misplaced := [each.message for each in found if each.rule == "structure" and not wrong]:
            self._doubt(misplaced[0])
        return result

    def check_both(self, choices: Sequence[Choice]) -> None:
        """Two wordings of one line contradict each other, or say it twice."""
        hunks = hunks_of(self._merger, self._name, self._conflict) if "both" in choices else []
        for number, (hunk, choice) in enumerate(zip(hunks, choices, strict=False), 1):
            # The check of calls names a function that is defined twice.
            if choice == "both" and hunk.is_reworded and not content.DEFINITION.search(hunk.base):
                self._doubt(f"hunk {number} has two versions of a line that both sides changed")

    def _doubt(self, fault: str) -> None:
        if self._strict:
            raise RefusedError(f"with that choice for {self._name}, {fault}", CHOOSE_AGAIN)
        self.remarks.append(fault)

    def check_clean_changes(self, answer: bytes, *, is_one_hunk: bool = False) -> None:
        """All that the merge has whichever side is chosen must be in `answer` too, once and in its place.

        The text for one hunk can be checked only for what it adds, since another hunk may have what it lacks.
        """
        merger, name, conflict = self._merger, self._name, self._conflict
        if not self._is_by_hunk:
            return
        ours, theirs = merger.read(self._merged("ours").node), merger.read(self._merged("theirs").node)
        hunks = "".join(f"{hunk.ours}\n{hunk.theirs}\n" for hunk in hunks_of(merger, name, conflict)).encode()
        base = merger.read(conflict.base) if conflict.base else b""
        form = content.format_of(name, start=theirs)
        if is_one_hunk:
            found = undone(form, base, ours, theirs, hunks, ours + b"\n" + answer)
        else:
            found = undone(form, base, ours, theirs, hunks, answer) + moved_keys(form, ours, theirs, answer)
        if not found:
            return
        said = f"{count(len(found), 'line')} that did not clash: {some(found, 3)}"
        if self._strict:
            hint = "Mend it, or leave out --strict. The project is unchanged."
            raise RefusedError(f"the text for {name} changes {said}", hint)
        self.remarks.append(f"your text changes {said}")


def _passes_by_function(form: Format, base: bytes, texts: Sequence[bytes], due: Due) -> bool:
    """In a whole script, the audit can take the `}` of a new function for that of a deleted one."""
    mine, new, merged = map(lines_of, texts)
    old = lines_of(stored_lines(with_known_text(read_lines(base), mine + new)))
    for function in content.by_function(old, mine, new, merged):
        shipped, ours, theirs, result = map(joined, function)
        if any(each.rule == "lines" for each in findings(form, shipped, ours, theirs, result, due)):
            return False
    return bool(merged)
