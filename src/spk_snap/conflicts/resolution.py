"""From a decision about a conflict to the file that ends it."""

from collections.abc import Sequence

from spk_snap import codes
from spk_snap.bases.evidence import MAX_TEXT
from spk_snap.conflicts.view import is_by_hunk
from spk_snap.errors import RefusedError
from spk_snap.merge import formats
from spk_snap.merge.formats import Choice, Side
from spk_snap.merge.stored import FileMerger, merged_mode, with_mode
from spk_snap.reporter import quote
from spk_snap.store import nodes
from spk_snap.store.ledger import OpenConflict
from spk_snap.store.nodes import Node, ObjectStore
from spk_snap.text.lines import restyle


class Resolution:
    def __init__(self, objects: ObjectStore, name: str, conflict: OpenConflict) -> None:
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
            raise RefusedError(f"with that choice {self._name} would not parse", hint)
        return result.data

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
        if formats.has_markers(answer, *originals):
            raise RefusedError(f"the merged text for {name} still has conflict markers", again)
        error = files.syntax_error(name, conflict.theirs, answer)
        if error and not all(files.syntax_error(name, conflict.theirs, each) for each in originals):
            raise RefusedError(f"the merged text for {name} does not parse: {error}", again)
        return nodes.store_bytes(files.objects, restyle(answer, originals[0]), mode)

    def onto(self, live: Node | None, chosen: Node) -> Node:
        """Carry the decision onto the file as it is now."""
        if live is None or nodes.same(live, self._conflict.live):
            return chosen
        if live.is_file:
            carried = self._files.merge(self._name, self._conflict.live, live, chosen)
            if carried.conflict is None:
                return carried.data
        word = quote(self._name)
        raise RefusedError(
            f"{self._name} has been edited since the conflict, and those edits are in the way",
            f"Put what you want in that file, then: spk-snap resolve {word} --file {word}",
        )
