"""What becomes of one file after a successful command: a table of who wrote it and what the command did."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from spk_snap.audit.states import Move
from spk_snap.core.results import Note
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import restyle
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.kit import listed_kind
from spk_snap.merge import garbled, removed, replaced, settings_owner
from spk_snap.merge.bases.authorship import Authorship, damage_in, is_rewrite
from spk_snap.merge.bases.base import without_mode
from spk_snap.merge.context import Case, Context
from spk_snap.merge.formats.table import BASH, format_of
from spk_snap.merge.outcome import Fate
from spk_snap.merge.stored import with_mode


class Row(NamedTuple):
    #: The command wrote another file there.
    if_replaced: Callable[[Case, Node], Fate]
    #: It put a link in the place of a file, or the other way round.
    if_relinked: Callable[[Case, Node], Fate]
    if_removed: Callable[[Case], Fate]


# fmt: off
FATES = {
    "untouched":  Row(replaced.take_new,        replaced.take_new,  removed.remove),
    "formatted":  Row(replaced.take_formatted,  replaced.take_link, removed.remove),
    "edited":     Row(replaced.merge,           replaced.put_back,  removed.keep_edited),
    "rewritten":  Row(replaced.keep_whole,      replaced.put_back,  removed.keep_edited),
    "damaged":    Row(replaced.ask,             replaced.put_back,  removed.keep_edited),
    "own":        Row(replaced.merge,           replaced.put_back,  removed.keep_own),
    "unknown":    Row(replaced.take_or_ask,     replaced.take_new,  removed.remove_if_shipped),
    "conflicted": Row(replaced.merge_again,     replaced.put_back,  removed.keep_conflicted),
}
# fmt: on
#: What is tried first for the user's files in which a kit owns only some entries, or a block.
_SHARED_WITH_A_KIT = {"settings": replaced.merge_entries, "instructions": replaced.drop_block}


def of_added(context: Context, path: str, theirs: Node) -> Fate:
    conflict = context.conflicts.get(path)
    if conflict and theirs.is_file and conflict.live.is_file:
        return replaced.merge_again(Case(context, path, conflict.live, Authorship("edited"), ""), theirs)
    return Fate(base=context.next_base(path, None, without_mode(theirs), theirs), conflict=conflict)


def of_removed(context: Context, path: str, ours: Node, deed: str) -> Fate:
    case = Case(context, path, ours, _author(context, path, ours, None), deed)
    if not case.conflict and settings_owner.is_all_installers(case.name, context.old.text(ours)):
        context.bases[path] = ours
        return Fate(retired=True)
    return FATES[_row(case)].if_removed(case)


def of_changed(context: Context, path: str, ours: Node, theirs: Node) -> Fate:
    conflict, are_files = context.conflicts.get(path), ours.is_file and theirs.is_file
    if are_files and not context.installer and ours.ref != theirs.ref and context.old.same_text(ours, theirs):
        return Fate(conflict=conflict)  # The command was run in order to change the line endings.
    if ours.is_link and theirs.is_file and not conflict and (fate := _through_link(context, path, theirs)):
        return fate
    deed = f"{context.actor} put {'a link' if theirs.is_link else 'a file'} in its place"
    case = Case(context, path, ours, _author(context, path, ours, theirs), deed)
    if not are_files:
        return FATES[_row(case)].if_relinked(case, theirs)
    if context.installer and (mended := _ungarbled(case, theirs)):
        fate = of_changed(context, path, ours, mended)
        note = Note("kept", case.name, f"your text outside ASCII, which {context.actor} wrote back garbled")
        return replace(fate, live=fate.live or mended, notes=fate.notes if fate.conflict else [note])
    in_part = None if conflict else _SHARED_WITH_A_KIT.get(listed_kind(case.name) or "")
    if in_part and (fate := in_part(case, theirs)):
        return fate
    case = replace(case, ours=_with_shell_endings(case, theirs))
    return FATES[_row(case)].if_replaced(case, theirs)


def _row(case: Case) -> str:
    context, state = case.context, case.author.state
    if case.conflict:
        return "conflicted"
    if state == "unknown" and context.files.is_baseless(case.name):
        return "own"
    if state == "edited" and case.base and case.base.is_file and context.installer:
        base, mine = map(context.old.text, (case.base, case.ours))
        return (
            "damaged"
            if damage_in(base, mine)
            else "rewritten"
            if is_rewrite(case.name, base, mine)
            else state
        )
    return state


def _author(context: Context, path: str, ours: Node, theirs: Node | None) -> Authorship:
    return Authorship("edited") if path in context.conflicts else context.authorship(path, ours, theirs)


def _through_link(context: Context, path: str, theirs: Node) -> Fate | None:
    """Where an installer puts a file in the place of a link, the link's target is the user's version."""
    target = context.old.layout.tree_path(context.old.layout.resolved(context.old.layout.shown_path(path)))
    ours = context.old.view.file(target)
    if not (context.installer and context.installer.replaces_links and ours):
        return None
    fate = of_changed(context, path, with_mode(ours, theirs.permissions), theirs)
    context.moves.append(Move(path, path, context.bases.get(path, ours), ours))
    if fate.notes or context.old.layout.origin(target).addon:
        return fate
    return replace(fate, notes=[Note("reset", shown(path), f"it was a link to {shown(target)}")])


def _ungarbled(case: Case, theirs: Node) -> Node | None:
    """For the files that an installer reads and writes back. None if it did them no harm."""
    old, kind = case.context.old, listed_kind(case.name)
    mine, new = (old.text(node) if kind else None for node in (case.ours, theirs))
    if not mine or not new or mine.isascii():
        return None
    data = garbled.restored(
        (old.text(case.base) if case.base else None) or b"", mine, new, by_strings=kind == "settings"
    )
    return None if data == new else nodes.store_bytes(old.objects, data, theirs.permissions)


def _with_shell_endings(case: Case, theirs: Node) -> Node:
    """A shell script does not run with the CRLF that a checkout on Windows gives it."""
    old = case.context.old
    if format_of(case.name) is not BASH:
        return case.ours
    mine, new = old.text(case.ours), old.text(theirs)
    if not mine or not new or b"\r\n" not in mine or b"\r\n" in new:
        return case.ours
    return nodes.store_bytes(old.objects, restyle(mine, new), case.ours.permissions)
