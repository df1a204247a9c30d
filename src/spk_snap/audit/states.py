"""Whether a project's state after a merge accounts for the user's files and for what the command wrote."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import Format, fault_in, fault_in_whole
from spk_snap.core import codes
from spk_snap.core.results import Note
from spk_snap.core.store import trees
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView
from spk_snap.core.worktree.coverage import shown


class Move(NamedTuple):
    """The edits of the file at `source` were taken to `target`. The versions are in the target's format."""

    source: str
    target: str
    base: Node
    ours: Node


class Write(Struct, frozen=True, kw_only=True):
    """What a merge means to write, and all that it claims about it."""

    before: TreeView
    #: What the command left.
    written: TreeView
    after: TreeView
    #: The base of each file in `before` that has one.
    bases: Mapping[str, Node]
    moves: Sequence[Move]
    earlier_conflicts: Mapping[str, OpenConflict]
    conflicts: Mapping[str, OpenConflict]
    notes: Sequence[Note]
    #: Whether a path holds anyone's work. A kit's own records do not, nor does a file that the user omits.
    is_audited: Callable[[str], bool]
    format_of: Callable[[str, bytes], Format]
    #: What a file is for, whatever the agent and the layout.
    role_of: Callable[[str], str]
    #: A file's bytes. None for a link, and for a file that is too large to read.
    read: Callable[[Node], bytes | None]


class Verdict(NamedTuple):
    #: What is wrong, by path.
    faults: dict[str, str]
    #: Those of the paths that would take the role of another file.
    wrong_roles: set[str]
    #: Whether a file that the write replaces may hold something of the user's. With a note, it may.
    replaces_edits: bool


def audit(write: Write) -> Verdict:
    after = write.after
    steps = (trees.compare(after.objects, view.root, after.root) for view in (write.before, write.written))
    paths = {step.path for each in steps for step in each if step.old_file or step.new_file}
    paths = set(filter(write.is_audited, paths | {move.target for move in write.moves}))
    checker = _Checker(write)
    faults = {path: fault for path in sorted(paths) if (fault := checker.fault(path))}
    wrong = {move.target: fault for move in write.moves if (fault := checker.role_fault(move))}
    return Verdict(faults | wrong, set(wrong), bool(write.notes) or any(map(checker.replaces_edits, paths)))


class _Checker:
    def __init__(self, write: Write) -> None:
        self._write = write
        self._moved = {move.source for move in write.moves}
        #: The files of which a note says that the user's edits are not in force, and that upstream's are not.
        self._excused = (
            {note.path for note in write.notes if note.action in ("replaced", "removed", "reset")},
            {note.path for note in write.notes if note.action == "kept" and note.code != codes.NOTHING_NEW},
        )

    def fault(self, path: str) -> str | None:
        write, name = self._write, shown(path)
        ours, theirs, result = (view.file(path) for view in (write.before, write.written, write.after))
        edits, conflict = self._edits_for(path), write.conflicts.get(path)
        mine, new = (excused.isdisjoint([name, *trees.parents(name)]) for excused in self._excused)
        new = new and (theirs and theirs.ref) != (ours and ours.ref)
        if len(edits) == 1 and theirs and result and not conflict and path not in write.earlier_conflicts:
            # With no base, a value of the user's may stand in the place of upstream's.
            return self._merged(path, *edits[0], theirs, result, Due(mine, new and bool(edits[0][0])))
        # Any other file has several sources, or is gone, or has a conflict. Each side is checked by itself.
        for base, edited in edits if mine else ():
            places = [result, conflict.ours] if conflict else [result]
            if all(faults := [self._lacks(path, base, edited, place) for place in places]):
                return faults[0]
        if not new or theirs == result:
            return None
        if not (theirs and result):
            return "it lacks upstream's change"
        if conflict and not self._merged(path, theirs, theirs, theirs, conflict.theirs, Due()):
            return None
        # The command changed the file that was there, or the one that an earlier command shipped.
        earlier = write.earlier_conflicts.get(path)
        bases = [ours, earlier.theirs, earlier.base] if earlier else [base for base, _ in edits]
        faults = [
            self._merged(path, base, result, theirs, result, Due(ours=False)) for base in bases or [None]
        ]
        return faults[0] if all(faults) else None

    def _edits_for(self, path: str) -> list[tuple[Node | None, Node]]:
        """Each version of the user's whose edits belong at this path, with its base."""
        write = self._write
        ours, earlier = write.before.file(path), write.earlier_conflicts.get(path)
        edits: list[tuple[Node | None, Node]] = [
            (each.base, each.ours) for each in write.moves if each.target == path
        ]
        if ours is None or path in self._moved:
            return edits
        if earlier is None:
            return [*edits, (write.bases.get(path), ours)]
        # What was done since the conflict is the user's too, and may have undone a part of their side.
        has_later_edits = self._lacks(path, earlier.live, ours, None)
        return [*edits, (earlier.live, ours) if has_later_edits else (earlier.base, earlier.ours)]

    def replaces_edits(self, path: str) -> bool:
        ours, base = self._write.before.file(path), self._write.bases.get(path)
        return bool(ours and ours != self._write.after.file(path) and self._lacks(path, base, ours, None))

    def role_fault(self, move: Move) -> str | None:
        """A file may get a new name. It may not take the role of another that was there beside it."""
        before, role_of = self._write.before, self._write.role_of
        if (role := role_of(move.target)) == role_of(move.source):
            return None
        files = (path for path, node in trees.walk(before.objects, before.root) if node.is_file)
        return f"it would get the text of {shown(move.source)}" if role in map(role_of, files) else None

    def _lacks(self, path: str, base: Node | None, ours: Node, place: Node | None) -> str | None:
        """Why `place` does not have the user's changes to `base`. With no place, there must be none."""
        if (place := place or base) is None:
            return "your file would be gone"
        return self._merged(path, base, ours, place, place, Due(theirs=False))

    def _merged(
        self, path: str, base: Node | None, ours: Node, theirs: Node, result: Node, due: Due
    ) -> str | None:
        was, mine, new, now = (node and (node.is_link, node.ref) for node in (base, ours, theirs, result))
        if not (fault := fault_in_whole(was, mine, new, now, due)):
            return None
        read = self._write.read
        if (
            (text := read(ours)) is None
            or (other := read(theirs)) is None
            or (merged := read(result)) is None
        ):
            return fault
        return fault_in(
            self._write.format_of(path, text), read(base) if base else None, text, other, merged, due
        )
