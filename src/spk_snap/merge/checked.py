"""Putting a merge to the audit. A file that fails becomes a conflict, and the rest goes on."""

import os
from collections.abc import Callable

from spk_snap.audit.sequences import Due
from spk_snap.audit.states import Move, Write, audit
from spk_snap.audit.texts import fault_in, fault_in_whole
from spk_snap.core import codes
from spk_snap.core.results import Note
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import format_of
from spk_snap.merge.context import Context
from spk_snap.merge.outcome import Fate, Fates, kept
from spk_snap.merge.stored import FileMerger
from spk_snap.merge.transfer import conflicted


def unverified(name: str, fault: str) -> str:
    """The reason for a conflict that the audit opened. The tests set a variable that makes it an error."""
    if os.environ.get("SPK_SNAP_STRICT_AUDIT"):
        raise AssertionError(f"the audit refused {name}: {fault}")
    return f"the result did not pass its check, because {fault}"


def fault_of(
    files: FileMerger, name: str, base: Node | None, ours: Node, theirs: Node, result: Node, due: Due
) -> str | None:
    """What the audit finds in one merged file."""
    if not all(node.is_file and node.size <= MAX_TEXT for node in (base or ours, ours, theirs, result)):
        return fault_in_whole(base and base.ref, ours.ref, theirs.ref, result.ref, due)
    old, mine = files.read(base) if base else None, files.read(ours)
    return fault_in(format_of(name, start=mine), old, mine, files.read(theirs), files.read(result), due)


def check(context: Context, fates: Fates, notes: list[Note], is_audited: Callable[[str], bool]) -> bool:
    """Change each fate that fails the audit. Returns whether a replaced file held any edit."""
    old = context.old

    conflicts = {path: each for path, each in context.conflicts.items() if path not in fates}
    verdict = audit(
        Write(
            before=old.view,
            written=context.new.view,
            after=fates.applied(old.view.root),
            bases=context.bases,
            moves=context.moves,
            earlier_conflicts=context.conflicts,
            conflicts=conflicts | {path: fate.conflict for path, fate in fates.items() if fate.conflict},
            notes=[*notes, *(note for fate in fates.values() for note in fate.notes)],
            is_audited=is_audited,
            format_of=lambda path, data: format_of(shown(path), start=data),
            role_of=context.role_of,
            read=old.text,
        )
    )
    for path, fault in verdict.faults.items():
        reason, moves = (
            unverified(shown(path), fault),
            [each for each in context.moves if each.target == path],
        )
        fates[path] = _refused(context, fates, path, reason, [] if path in verdict.wrong_roles else moves)
        for move in moves if not fates[path].conflict or old.view.file(path) else ():
            detail = f"your edits are not in {shown(path)}: {reason}"
            source = old.view.get(move.source) or move.ours
            conflict = context.conflicts.get(move.source)
            fates[move.source] = kept(shown(move.source), source, detail, conflict, codes.OLD_LAYOUT)
    return verdict.replaces_edits


def _refused(context: Context, fates: Fates, path: str, reason: str, moves: list[Move]) -> Fate:
    """A conflict between the two whole files where there are two. Otherwise the one that there is."""
    name, earlier, new_base = shown(path), context.conflicts.get(path), fates.of(path).base
    base, ours, theirs = context.bases.get(path), context.old.view.file(path), context.new.view.file(path)
    live = theirs if format_of(name).is_script else ours
    if ours is None and len(moves) == 1:
        base, ours, live = moves[0].base, moves[0].ours, theirs
    if ours is None:
        return Fate(base=new_base, conflict=earlier)
    if (
        earlier
        or not (theirs and live and ours.is_file and theirs.is_file and context.is_merged(path))
        or ours == theirs
    ):
        return kept(name, ours, reason, earlier, codes.UNVERIFIED)
    conflict = OpenConflict(base, ours, theirs, live, reason, context.transaction, codes.UNVERIFIED)
    return conflicted(context.files, name, conflict, live, new_base)
