"""Whether a project's state after a merge accounts for the user's files and for what the command wrote."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from spk_snap.audit.calls import Script, calls_across
from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import Format, fault_in, fault_in_whole
from spk_snap.core import codes
from spk_snap.core.store import trees
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView
from spk_snap.core.text.lines import joined, lines_of
from spk_snap.core.worktree.coverage import shown

#: With one of these codes, the user is told that an edit of theirs may not be in force.
_EXCUSES_OURS = {codes.MAYBE_EDITED, codes.LATER_EDITS}
#: With one of these, that a change of upstream's is not.
_EXCUSES_THEIRS = {
    codes.PUT_BACK,
    codes.REWRITTEN,
    codes.RETIRED,
    codes.STILL_CALLED,
    codes.OLD_LAYOUT,
}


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
    #: The base of each file in `before` that has one. Its permissions are 0 if they are not known.
    bases: Mapping[str, Node]
    #: The shipped files that the user had deleted.
    deleted: Collection[str]
    moves: Sequence[Move]
    earlier_conflicts: Mapping[str, OpenConflict]
    conflicts: Mapping[str, OpenConflict]
    #: For each file of which the user is told that it lacks something, the code that says what.
    excuses: Mapping[str, str]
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
    #: Whether a file that the write replaces may hold something of the user's. With an excuse, it may.
    replaces_edits: bool


def audit(write: Write) -> Verdict:
    after = write.after
    steps = (trees.compare(after.objects, view.root, after.root) for view in (write.before, write.written))
    changed = {step.path for each in steps for step in each if step.old_file or step.new_file}
    paths = sorted(filter(write.is_audited, changed | {move.target for move in write.moves}))
    checker = _Checker(write)
    faults = {path: fault for path in paths if (fault := checker.fault(path))}
    wrong = {move.target: fault for move in write.moves if (fault := checker.role_fault(move))}
    faults |= wrong
    # A script that is refused gives way to upstream's, which may lack a function that another one calls.
    while broken := dict(checker.broken_calls(paths, refused=faults)):
        faults |= broken
    return Verdict(faults, set(wrong), bool(write.excuses) or any(map(checker.replaces_edits, paths)))


class _Checker:
    def __init__(self, write: Write) -> None:
        self._write = write
        self._moved = {move.source for move in write.moves}

    def fault(self, path: str) -> str | None:
        write, excuse = self._write, self._write.excuses.get(path)
        ours, theirs, result = (view.file(path) for view in (write.before, write.written, write.after))
        edits = self._edits_for(path)
        is_wanted = edits or path in write.conflicts or excuse == codes.RETURNED
        if result and path in write.deleted and not is_wanted:
            return "you had deleted it"
        is_changed = (theirs and theirs.ref) != (ours and ours.ref)
        due = Due(ours=excuse not in _EXCUSES_OURS, theirs=is_changed and excuse not in _EXCUSES_THEIRS)
        return self._fault_in_text(path, edits, due) or (
            self._fault_in_mode(path, edits) if due.ours else None
        )

    def _fault_in_text(self, path: str, edits: list[tuple[Node | None, Node]], due: Due) -> str | None:
        write = self._write
        ours, theirs, result = (view.file(path) for view in (write.before, write.written, write.after))
        conflict, earlier = write.conflicts.get(path), write.earlier_conflicts.get(path)
        if len(edits) == 1 and theirs and result and not conflict and not earlier:
            # With no base, a value of the user's may stand in the place of upstream's.
            base, edited = edits[0]
            return self._merged(path, base, edited, theirs, result, Due(due.ours, due.theirs and bool(base)))
        # Any other file has several sources, or is gone, or has a conflict. Each side is checked by itself.
        for base, edited in edits if due.ours else ():
            places = [result, conflict.ours] if conflict else [result]
            if all(faults := [self._lacks(path, base, edited, place) for place in places]):
                return faults[0]
        if not due.theirs or theirs == result:
            return None
        if not (theirs and result):
            return "it lacks upstream's change"
        if conflict and not self._merged(path, theirs, theirs, theirs, conflict.theirs, Due()):
            return None
        # The command changed the file that was there, or the one that an earlier command shipped.
        bases = [ours, earlier.theirs, earlier.base] if earlier else [base for base, _ in edits]
        faults = [
            self._merged(path, base, result, theirs, result, Due(ours=False)) for base in bases or [None]
        ]
        return faults[0] if all(faults) else None

    def _fault_in_mode(self, path: str, edits: list[tuple[Node | None, Node]]) -> str | None:
        result, conflict = self._write.after.file(path), self._write.conflicts.get(path)
        places = [each for each in (result, conflict and conflict.ours) if each]
        for base, ours in edits:
            if not (base and base.permissions and ours.is_file):
                continue
            # Spec Kit makes its scripts executable in a later step, so gaining that bit is no edit.
            changed = (base.permissions ^ ours.permissions) & ~(ours.permissions & 0o111)
            if changed and all((each.permissions ^ ours.permissions) & changed for each in places):
                return f"it lacks your mode, {ours.permissions:o}"
        return None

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
        write = self._write
        ours, theirs, result = (view.file(path) for view in (write.before, write.written, write.after))
        if not ours or ours == result:
            return False
        is_merged = bool(theirs and result and result.ref not in (ours.ref, theirs.ref))
        return is_merged or bool(self._lacks(path, write.bases.get(path), ours, None))

    def role_fault(self, move: Move) -> str | None:
        """A file may get a new name. It may not take the role of another that was there beside it."""
        before, role_of = self._write.before, self._write.role_of
        if (role := role_of(move.target)) == role_of(move.source):
            return None
        files = (path for path, node in trees.walk(before.objects, before.root) if node.is_file)
        return f"it would get the text of {shown(move.source)}" if role in map(role_of, files) else None

    def broken_calls(self, paths: list[str], refused: Collection[str]) -> Iterator[tuple[str, str]]:
        """The merged scripts whose edits do not fit the functions of the scripts beside them."""
        write = self._write
        lines = cache(lambda node: lines_of(write.read(node)) if node else [])

        def script(path: str) -> Script:
            ours, theirs, result = (view.file(path) for view in (write.before, write.written, write.after))
            return Script(lines(ours), lines(theirs), lines(theirs if path in refused else result))

        for path in paths:
            theirs, result = write.written.file(path), write.after.file(path)
            if (
                not (theirs and result)
                or theirs.ref == result.ref
                or path in refused
                or path in write.excuses
            ):
                continue
            if write.format_of(path, write.read(result) or b"").normal.structure.has_functions:
                folder, name = posixpath.split(path)
                beside = (each.decode(errors="surrogateescape") for each in write.after.entries(folder))
                suffix = posixpath.splitext(name)[1]
                scripts = {x: script(posixpath.join(folder, x)) for x in beside if x.endswith(suffix)}
                if fault := calls_across(name, scripts):
                    yield path, fault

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
        text, other, merged = read(ours), read(theirs), read(result)
        if text is None or other is None or merged is None:
            return fault
        form, old = self._write.format_of(path, text), read(base) if base else None
        if self._write.excuses.get(path) == codes.KITS_PART:
            # The excuse covers only what the kit marks as its own.
            old = old and _without_kits_rows(form, old)
            text, other, merged = (_without_kits_rows(form, each) for each in (text, other, merged))
        return fault_in(form, old, text, other, merged, due)


def _without_kits_rows(form: Format, data: bytes) -> bytes:
    rows = form.kits_rows(lines := lines_of(data))
    return joined(line for at, line in enumerate(lines) if at not in rows)
