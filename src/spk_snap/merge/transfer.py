"""Carrying the user's edits onto another version of the same role, of any release, layout or agent."""

from msgspec import Struct

from spk_snap import codes
from spk_snap.bases.evidence import MAX_TEXT
from spk_snap.merge.authorship import is_rewrite
from spk_snap.merge.formats import commands
from spk_snap.merge.outcome import IN_FORCE, Fate
from spk_snap.merge.stored import FileMerger, with_mode
from spk_snap.reporter import some
from spk_snap.results import Note
from spk_snap.store import nodes
from spk_snap.store.ledger import OpenConflict
from spk_snap.store.nodes import Node
from spk_snap.text.hashed import is_stand_in
from spk_snap.text.lines import joined, lines_of, restyle, same_text


class Edited(Struct, frozen=True):
    """A file of the user's, and what it started as."""

    name: str
    base: Node
    ours: Node


class CannotCarry(Exception):
    """The message says what the other format has no place for."""


def conflicted(files: FileMerger, name: str, conflict: OpenConflict, live: Node, base: Node | None) -> Fate:
    detail = IN_FORCE["mixed"]
    if live.ref == conflict.ours.ref:
        detail = IN_FORCE["ours"]
    elif live.ref == conflict.theirs.ref or (
        live.size <= MAX_TEXT and same_text(files.read(live), files.read(conflict.theirs))
    ):
        detail = IN_FORCE["theirs"]
    return Fate(
        live=live, base=base, conflict=conflict, notes=[Note("conflict", name, detail, conflict.code)]
    )


def _is_rewritten(files: FileMerger, edited: Edited) -> bool:
    is_text = max(edited.base.size, edited.ours.size) <= MAX_TEXT
    return is_text and is_rewrite(edited.name, files.read(edited.base), files.read(edited.ours))


def carried(
    files: FileMerger,
    edited: Edited,
    name: str,
    theirs: Node,
    transaction: str,
    *,
    may_replace: bool = True,
    keep_style: bool = False,
) -> Fate:
    """The fate of `name`, which holds `theirs`, once it has the edits. Raises CannotCarry.

    Without `may_replace`, `theirs` has edits too, so a rewrite cannot simply take its place.
    With `keep_style`, the line endings are those of `theirs`.
    """
    base, ours = _in_form_of(files, edited, name, theirs)
    if commands.form_of(edited.name) != commands.form_of(name):
        # Spec Kit closes a prompt on its last line of text, where nothing could be added. So `theirs` is
        # rewritten in the same way as the other two.
        like = files.read(theirs)
        theirs = nodes.store_bytes(
            files.objects,
            commands.in_form(name, like, commands.as_markdown(name, like))[0],
            theirs.permissions,
        )
    if keep_style and max(ours.size, theirs.size) <= MAX_TEXT:
        ours = nodes.store_bytes(
            files.objects, restyle(files.read(ours), files.read(theirs)), ours.permissions
        )
    source = f" from {edited.name}" if edited.name != name else ""
    if may_replace and _is_rewritten(files, edited):
        whole = _with_front_matter(files, name, base, ours, theirs) if source else ours
        note = Note("kept", name, f"you rewrote it, so your text{source} stays whole", codes.REWRITTEN)
        return Fate(live=whole, notes=[note], rewrite_of=(base, theirs))
    result = files.merge(name, base, ours, theirs)
    if result.conflict:
        conflict = OpenConflict(base, ours, theirs, result.data, result.conflict, transaction, result.code)
        return conflicted(files, name, conflict, result.data, None)
    return Fate(
        live=result.data,
        notes=[Note("merged", name, source and f"with your edits{source}", source and codes.MOVED)],
    )


def _in_form_of(files: FileMerger, edited: Edited, name: str, theirs: Node) -> tuple[Node, Node]:
    """The base and the user's version, as they would be in the format of `name`."""
    if commands.form_of(edited.name) == commands.form_of(name):
        if edited.name == name or max(edited.base.size, edited.ours.size, theirs.size) > MAX_TEXT:
            return edited.base, edited.ours
        old_node, our_node = (
            nodes.store_bytes(
                files.objects,
                commands.with_arguments_of(files.read(theirs), files.read(side)),
                side.permissions,
            )
            for side in (edited.base, edited.ours)
        )
        return old_node, our_node
    sides, like = (files.read(edited.base), files.read(edited.ours)), files.read(theirs)
    try:
        old, mine = (commands.settings_of(edited.name, side) for side in sides)
        if added := [line for line in mine if line not in old]:
            raise CannotCarry(f"{name} has no place for {some(added, 1)}")
        base, ours = (commands.as_markdown(edited.name, side) for side in sides)
        if commands.form_of(name) != ".md":
            # Its front matter first, since most keys have no place in the other format and need none.
            front = commands.split(commands.as_markdown(name, like))[0]
            merged = _front_matter(base, ours, joined(front))
            base = commands.in_form(name, like, joined(front + commands.split(base)[1]))[0]
            ours, left_out = commands.in_form(name, like, joined(merged + commands.split(ours)[1]))
            if left_out:
                raise CannotCarry(f"{name} has no place for {some(left_out)}")
            base = joined([line.strip() if is_stand_in(line.strip()) else line for line in lines_of(base)])
    except ValueError as error:
        raise CannotCarry(str(error)) from error
    return nodes.store_bytes(files.objects, base, 0), nodes.store_bytes(
        files.objects, restyle(ours, like), theirs.permissions
    )


def _front_matter(base: bytes, ours: bytes, theirs: bytes) -> list[str]:
    """The front matter of `theirs`, with the keys that the user added or changed."""
    old, mine, new = (commands.entries(side) for side in (base, ours, theirs))
    merged = new | {key: lines for key, lines in mine.items() if lines != old.get(key)}
    return ["---", *(line for lines in merged.values() for line in lines), "---"] if merged else []


def _with_front_matter(files: FileMerger, name: str, base: Node, ours: Node, theirs: Node) -> Node:
    """A skill is loaded only if it has a name, which a command of an earlier layout lacks."""
    if commands.form_of(name) != ".md":
        return ours
    old, mine, new = map(files.read, (base, ours, theirs))
    data = restyle(joined(_front_matter(old, mine, new) + commands.split(mine)[1]), mine)
    return with_mode(nodes.store_bytes(files.objects, data, 0), ours.permissions)
