"""From a decision about a conflict to the file that ends it."""

import re
from collections.abc import Sequence

from spk_snap.audit.decisions import moved_keys, undone
from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import fault_in
from spk_snap.core import codes
from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import count, quote, some
from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.lines import joined, lines_of, restyle
from spk_snap.kits.text.hashed import with_known_text
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.checked import fault_of, unverified
from spk_snap.merge.conflicts.since import origin_of
from spk_snap.merge.conflicts.view import is_by_hunk
from spk_snap.merge.content import Choice, Side, by_function, format_of, has_markers
from spk_snap.merge.stored import FileMerger, merged_mode, with_mode

_PLACEHOLDER = re.compile(rb"\((a line|\d+ lines) of the earlier release")


def check_no_placeholder(name: str, text: bytes, *originals: bytes) -> None:
    """Where a base's text is not known, a conflict shows a few words in its place."""
    if _PLACEHOLDER.search(text) and not any(map(_PLACEHOLDER.search, originals)):
        hint = (
            "Take that line out: it only stands for old text that neither side has. The project is unchanged."
        )
        raise RefusedError(f"the text for {name} has the placeholder for lines of the earlier release", hint)


class Resolution:
    def __init__(
        self, objects: ObjectStore, name: str, conflict: OpenConflict, *, strict: bool = False
    ) -> None:
        """A text that changes what did not clash is named, or with `strict` refused."""
        self._strict = strict
        self._files = FileMerger(objects)
        self._name = name
        self._conflict = conflict
        self._versions = (conflict.base, conflict.ours, conflict.theirs)
        #: What the user should know about the result.
        self.remark = ""

    def by_choices(self, choices: Sequence[Choice]) -> Node:
        """The clean changes of both sides, and what was chosen for each hunk."""
        side: Side
        for side in ("ours", "theirs"):
            if all(choice == side for choice in choices):
                return self._by_side(side)
        result = self._files.merge(self._name, *self._versions, choices, self._conflict.code)
        if result.code == codes.INVALID:
            hint = "Choose otherwise for a hunk, or one side for all, or merge it by hand: "
            hint += f"spk-snap resolve {quote(self._name)} --edit"
            raise RefusedError(f"with that choice {self._name} would not parse: {result.remark}", hint)
        self.check_clean_changes(self._files.read(result.data))
        is_by_sides = all(choice in ("ours", "theirs") for choice in choices)
        return self._audited(result.data, Due(False, False)) if is_by_sides else result.data

    def _by_side(self, side: Side) -> Node:
        conflict = self._conflict
        if not is_by_hunk(conflict):
            return with_mode(
                conflict.ours if side == "ours" else conflict.theirs, merged_mode(*self._versions)
            )
        result = self._files.merge(self._name, *self._versions, side, conflict.code)
        if result.conflict and result.code != codes.BOTH_CHANGED:
            whole = "your whole file" if side == "ours" else "the whole new version"
            self.remark = f"{whole} was taken: {result.conflict}"
            return result.data
        return self._audited(result.data, Due(side == "ours", side == "theirs"))

    def _audited(self, result: Node, due: Due) -> Node:
        fault = fault_of(self._files, self._name, *self._versions, result, due)
        if fault and not self._passes_by_function(result, due):
            hint = f"Merge it by hand: spk-snap resolve {quote(self._name)} --edit"
            raise RefusedError(f"{self._name} is unchanged: {unverified(self._name, fault)}", hint)
        return result

    def _passes_by_function(self, result: Node, due: Due) -> bool:
        """In a whole script, the audit can take the `}` of a new function for that of a deleted one."""
        base, ours, theirs = self._versions
        if not base or self._files.kind(self._name, theirs) != "script":
            return False
        data = [self._files.read(node) for node in (base, ours, theirs, result)]
        form, (old, mine, new, merged) = format_of(self._name, start=data[2]), map(lines_of, data)
        parts = by_function(with_known_text(old, mine + new), mine, new, merged)
        texts = (map(joined, part) for part in parts)
        return bool(merged) and not any(fault_in(form, a, b, c, d, due) for a, b, c, d in texts)

    def check_clean_changes(self, answer: bytes, *, is_one_hunk: bool = False) -> None:
        """All that the merge has whichever side is chosen must be in `answer` too, once and in its place.

        The text for one hunk can be checked only for what it adds, since another hunk may have what it lacks.
        """
        files, name, code = self._files, self._name, self._conflict.code
        if not is_by_hunk(self._conflict):
            return
        merges = [files.merge(name, *self._versions, side, code) for side in ("ours", "theirs")]
        ours, theirs = (files.read(each.data) for each in merges)
        hunks = "".join(f"{hunk.ours}\n{hunk.theirs}\n" for hunk in merges[0].hunks).encode()
        base = files.read(self._conflict.base) if self._conflict.base else b""
        form = format_of(name, start=theirs)
        found = undone(form, base, ours, theirs, hunks, ours + b"\n" + answer if is_one_hunk else answer)
        if not (found := found if is_one_hunk else found + moved_keys(form, ours, theirs, answer)):
            return
        said = f"{count(len(found), 'line')} that did not clash: {some(found, 3)}"
        if self._strict:
            raise RefusedError(
                f"the text for {name} changes {said}",
                "Mend it, or leave out --strict. The project is unchanged.",
            )
        self.remark = f"your text changes {said}"

    def by_text(self, answer: bytes) -> Node:
        """The whole file, as someone merged it."""
        files, name, conflict = self._files, self._name, self._conflict
        mode = merged_mode(*self._versions)
        large = max(conflict.ours.size, conflict.theirs.size) > MAX_TEXT
        originals = [] if large else [files.read(node) for node in (conflict.ours, conflict.theirs)]
        again = "Mend it and try again. The project is unchanged."
        if not answer.strip() and all(each.strip() for each in originals):
            raise RefusedError(f"the merged text for {name} is empty", again)
        if large:
            return nodes.store_bytes(files.objects, answer, mode)
        if has_markers(answer, *originals):
            raise RefusedError(f"the merged text for {name} still has conflict markers", again)
        error = files.syntax_error(name, conflict.theirs, answer)
        if error and not all(files.syntax_error(name, conflict.theirs, each) for each in originals):
            raise RefusedError(f"the merged text for {name} does not parse: {error}", again)
        check_no_placeholder(name, answer, *originals)
        node = nodes.store_bytes(files.objects, restyle(answer, originals[0]), mode)
        self.check_clean_changes(files.read(node))
        return node

    def onto(self, live: Node | None, chosen: Node) -> Node:
        """Carry the decision onto the file as it is now."""
        if live is None or nodes.same(live, self._conflict.live):
            return chosen
        files, name, origin = self._files, self._name, self._conflict.live
        if live.is_file:
            origin = (
                origin_of(files.objects, self._conflict, files.read(live))
                if live.size <= MAX_TEXT
                else origin
            )
            merged = files.merge(name, origin, live, chosen)
            if not (merged.conflict or fault_of(files, name, origin, live, chosen, merged.data, Due())):
                return merged.data
        word = quote(self._name)
        raise RefusedError(
            f"{self._name} has been edited since the conflict, and those edits are in the way",
            f"Put what you want in that file, then: spk-snap resolve {word} --file {word}",
        )
