"""Taking the user's edits onto another version of the same role, of any release, layout or agent."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import same_text
from spk_snap.merge.bases.authorship import damage_in, is_rewrite
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import commands
from spk_snap.merge.outcome import IN_FORCE, Fate
from spk_snap.merge.stored import FileMerger


class Edited(Struct, frozen=True):
    """A file of the user's, and what it started as."""

    name: str
    base: Node
    ours: Node


class Versions(NamedTuple):
    """A base, its edited version and the file that is to get those edits, all in that file's format."""

    base: Node
    edited: Node
    onto: Node
    #: The edited keys that the format has no place for.
    left_out: list[str]


class CannotCarry(Exception):
    """The message says why."""


def conflicted(files: FileMerger, name: str, conflict: OpenConflict, live: Node, base: Node | None) -> Fate:
    detail = IN_FORCE["mixed"]
    if live.ref == conflict.ours.ref:
        detail = IN_FORCE["ours"]
    elif live.ref == conflict.theirs.ref or (
        live.size <= MAX_TEXT and same_text(files.read(live), files.read(conflict.theirs))
    ):
        detail = IN_FORCE["theirs"]
    note = Note("conflict", name, detail.replace("upstream", conflict.source or "upstream"), conflict.code)
    return Fate(live=live, base=base, conflict=conflict, notes=[note])


def damage_of(files: FileMerger, edited: Edited) -> str | None:
    is_text = max(edited.base.size, edited.ours.size) <= MAX_TEXT
    return damage_in(files.read(edited.base), files.read(edited.ours)) if is_text else None


def is_rewritten(files: FileMerger, edited: Edited) -> bool:
    is_text = max(edited.base.size, edited.ours.size) <= MAX_TEXT
    return is_text and is_rewrite(edited.name, files.read(edited.base), files.read(edited.ours))


def carried(
    files: FileMerger, edited: Edited, name: str, theirs: Node, transaction: str, *, may_replace: bool = True
) -> Fate:
    """The fate of `name`, which holds `theirs`, once it has the edits. Raises CannotCarry.

    Without `may_replace`, `theirs` has edits too, so a rewrite cannot simply take its place.
    """
    if damage := damage_of(files, edited):
        reason = f"your file {damage}, as after a sync or a write that failed"
        conflict = OpenConflict(edited.base, edited.ours, theirs, theirs, reason, transaction, codes.DAMAGED)
        return replace(conflicted(files, name, conflict, theirs, None), edits=(edited.base, edited.ours))
    base, ours, theirs, left_out = versions = in_form_of(files, edited, name, theirs)
    if left_out:
        raise CannotCarry(f"{name} has no place for {some(left_out)}")
    source = f" from {edited.name}" if edited.name != name else ""
    if may_replace and is_rewritten(files, edited):
        note = Note("kept", name, f"you rewrote it, so your text{source} stays whole", codes.REWRITTEN)
        # The front matter that a skill needs is part of its format, even where the user's file had none.
        ours = whole(files, name, versions) if source else ours
        fate = Fate(live=ours, notes=[note], rewrite_of=(base, theirs))
    elif (result := files.merge(name, base, ours, theirs)).conflict:
        conflict = OpenConflict(base, ours, theirs, result.data, result.conflict, transaction, result.code)
        fate = conflicted(files, name, conflict, result.data, None)
    else:
        note = Note("merged", name, source and f"with your edits{source}", source and codes.MOVED)
        fate = Fate(live=result.data, notes=[note])
    return replace(fate, edits=(base, ours))


def in_form_of(files: FileMerger, edited: Edited, name: str, onto: Node) -> Versions:
    """Raises CannotCarry for a command whose prompt cannot be found."""
    sides = edited.base, edited.ours, onto
    if edited.name == name or max(node.size for node in sides) > MAX_TEXT:
        return Versions(*sides, [])
    try:
        texts, left_out = commands.converted(edited.name, name, *map(files.read, sides))
    except ValueError as error:
        raise CannotCarry(str(error)) from error
    is_same_form = commands.form_of(edited.name) == commands.form_of(name)
    modes = [node.permissions for node in sides] if is_same_form else [0, onto.permissions, onto.permissions]
    base, ours, theirs = (nodes.store_bytes(files.objects, *each) for each in zip(texts, modes, strict=True))
    return Versions(base, ours, theirs, left_out)


def whole(files: FileMerger, name: str, versions: Versions) -> Node:
    """A rewrite, as the file `name`."""
    if commands.form_of(name) != ".md":
        return versions.edited
    data = commands.with_front_matter(*map(files.read, versions[:3]))
    return nodes.store_bytes(files.objects, data, versions.edited.permissions)
