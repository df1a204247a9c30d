"""The fates of a file that the command wrote over. `fate.py` chooses among them."""

from itertools import pairwise

from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.results import Note
from spk_snap.core.store import ledger, nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.diff import only_adds
from spk_snap.core.text.lines import is_binary, lines_of, restyle
from spk_snap.merge import settings_owner
from spk_snap.merge.bases.authorship import Authorship, authorship
from spk_snap.merge.bases.base import Base, has_own_mode
from spk_snap.merge.context import Case, as_base
from spk_snap.merge.formats.markdown.sections import blocks
from spk_snap.merge.outcome import MAYBE_EDITED, UNCONFIRMED, Fate, kept
from spk_snap.merge.stored import merged_mode, with_mode
from spk_snap.merge.transfer import Edited, carried, conflicted


def put_back(case: Case, _: Node) -> Fate:
    return kept(case.name, case.ours, case.deed, case.conflict)


def take_link(_: Case, theirs: Node) -> Fate:
    return Fate(base=theirs, unedited=True)


def take_or_ask(case: Case, theirs: Node) -> Fate:
    """Any command but a kit's installer was run in order to change the user's files."""
    return merge(case, theirs) if case.context.installer else take_new(case, theirs)


def take_new(case: Case, theirs: Node) -> Fate:
    """The new version, with the user's line endings and mode."""
    context, base = case.context, case.author.base
    live = _in_users_style(case, theirs) if case.ours.is_file and theirs.is_file else theirs
    note, new_base = (
        _note_on_taking(case, theirs, live),
        context.next_base(case.path, base, case.ours, theirs),
    )
    unedited = note is None and base is not None and base.is_proved and bool(new_base or context.installer)
    return Fate(live=live, base=new_base, notes=[note] if note else [], unedited=unedited)


def _in_users_style(case: Case, theirs: Node) -> Node:
    old, base, ours, live = case.context.old, case.author.base, case.ours, theirs
    mine, new = old.text(ours), old.text(theirs)
    is_as_shipped = base and base.node.ref == ours.ref and not base.is_derived
    if old.same_text(ours, theirs):
        live = ours
    elif mine is not None and new is not None and not is_as_shipped:
        # A base that was worked out from hashes may not have the shipped file's last byte.
        shipped = old.text(base.node) if base and not base.is_derived else None
        live = old.stored(restyle(new, mine, shipped))
    only_mode = base is None and ours.ref == theirs.ref
    return with_mode(live, theirs.permissions if only_mode else merged_mode(case.base, ours, theirs))


def _note_on_taking(case: Case, theirs: Node, live: Node) -> Note | None:
    name, base, ours = case.name, case.author.base, case.ours
    is_same = case.context.old.same_text(ours, live)
    if not is_same and not base:
        return Note("replaced", name, MAYBE_EDITED)
    if not is_same and base and not base.is_proved:
        return None  # `tree.py` names it.
    if base and live.is_file and has_own_mode(base.node, ours):
        return Note("kept" if is_same else "merged", name, f"with your mode, {ours.permissions:o}")
    if (
        ours.is_file
        and live.is_file
        and (ours.mode ^ live.mode) & ~0o111
        and not (base and base.node.permissions)
    ):
        return Note("replaced", name, f"its mode was {ours.permissions:o}, and is {live.permissions:o}")
    return _preset_lost(case, base.preset, theirs) if base and base.preset and not is_same else None


def _preset_lost(case: Case, preset: str, theirs: Node) -> Note | None:
    """Spec Kit renders a preset for the default agent alone."""
    new = case.context.new
    addons = new.layout.origin(case.path).installation.addons
    now = authorship(new, case.path, theirs, search=False).base
    if not any(each.key == preset and each.enabled for each in addons) or (now and now.preset):
        return None
    return Note(
        "reset", case.name, f"Spec Kit left out the preset {preset}; specify integration use AGENT adds it"
    )


def take_formatted(case: Case, theirs: Node) -> Fate:
    """The new version, in the user's formatting wherever upstream changed nothing."""
    context = case.context
    if context.holds_edits(case.path, case.base, case.ours, theirs):
        return merge(case, theirs)
    result = context.files.merge(case.name, case.base, case.ours, theirs)
    live = with_mode(theirs, result.data.permissions) if result.conflict else result.data
    return Fate(
        live=live, base=context.next_base(case.path, case.author.base, case.ours, theirs), unedited=True
    )


def keep_whole(case: Case, theirs: Node) -> Fate:
    context, ours = case.context, case.ours
    if context.old.same_text(ours, theirs) or context.holds_edits(case.path, case.base, ours, theirs):
        return merge(case, theirs)
    return _carried(case, theirs)


def ask(case: Case, theirs: Node) -> Fate:
    """The new version goes live, and a conflict says why the user's looks damaged."""
    return merge(case, theirs) if case.context.old.same_text(case.ours, theirs) else _carried(case, theirs)


def _carried(case: Case, theirs: Node) -> Fate:
    context, base = case.context, case.author.base
    assert base
    fate = carried(
        context.files, Edited(case.name, base.node, case.ours), case.name, theirs, context.transaction
    )
    return replace(fate, base=context.next_base(case.path, base, case.ours, theirs))


def merge(case: Case, theirs: Node) -> Fate:
    context, name, ours = case.context, case.name, case.ours
    base = case.base if case.base and case.base.is_file else None
    result, in_place = (
        context.files.merge(name, base, ours, theirs),
        context.holds_edits(case.path, base, ours, theirs),
    )
    live = result.data
    new_base = None if in_place else context.next_base(case.path, case.author.base, ours, theirs)
    if result.conflict and (in_place or case.author.state == "unknown") and _only_adds(case, ours, theirs):
        return Fate(live=with_mode(theirs, live.permissions))
    if result.conflict:
        conflict = OpenConflict(base, ours, theirs, live, result.conflict, context.transaction, result.code)
        return conflicted(context.files, name, conflict, live, new_base)
    if result.remark:
        return Fate(live=live, base=new_base, notes=[Note("replaced", name, result.remark)])
    if in_place and nodes.same(live, theirs):
        return Fate()
    return Fate(live=live, base=new_base, notes=[_note_on_merging(case, base, theirs, live)])


def _note_on_merging(case: Case, base: Node | None, theirs: Node, live: Node) -> Note:
    found, same_text = case.author.base, case.context.old.same_text
    if live.ref != case.ours.ref and found and not found.is_proved:
        return Note(
            "merged", case.name, f"{UNCONFIRMED}, so check that all your edits are there", codes.UNCONFIRMED
        )
    if live.ref != case.ours.ref:
        return Note("merged", case.name)
    if same_text(case.ours, theirs) or (base and same_text(base, theirs)):
        return Note(
            "kept", case.name, f"your edits; {case.context.actor} brought nothing new", codes.NOTHING_NEW
        )
    return Note("kept", case.name, f"yours already has, or overrides, what {case.context.actor} wrote")


def _only_adds(case: Case, *versions: Node) -> bool:
    """Whether each version only adds lines to the one before, so that the last loses nothing."""
    texts = [case.context.old.text(node) for node in versions]
    return all(old and new and not is_binary(old) and only_adds(old, new) for old, new in pairwise(texts))


def merge_entries(case: Case, theirs: Node) -> Fate | None:
    """For a settings file that a command edits in place, or that has entries from one that did."""
    old, recorded = case.context.old, case.author.base
    in_place = case.context.files.holds_edits(case.name, case.base, case.ours, theirs)
    texts = (old.text(case.base) if case.base else None, old.text(case.ours), old.text(theirs))
    is_partial = bool(recorded and recorded.is_entries)
    owned = settings_owner.ownership(case.name, *texts, in_place=in_place, is_partial=is_partial)
    if owned is None:
        return None
    base = case.context.bases[case.path] = old.stored(owned.base)
    fate = merge(
        replace(
            case,
            author=Authorship(
                "edited", Base(base, case.context.old.text(base), True, record=ledger.Base(base, True))
            ),
        ),
        theirs,
    )
    if owned.is_guess:
        note = Note(
            "replaced", case.name, f"{case.context.actor} put a new hook entry in the place of one like it"
        )
        fate = replace(fate, notes=[note])
    return replace(fate, base=old.stored(owned.later), base_is_entries=True) if in_place else fate


def drop_block(case: Case, theirs: Node) -> Fate | None:
    """For an instruction file from which an installer took one of its own marked blocks, and nothing else."""
    installer = case.context.installer
    mine, new = (lines_of(case.context.old.text(node)) for node in (case.ours, theirs))
    spans = [span for key, span in blocks(mine).items() if installer and key[0] in installer.kit.blocks]
    for span in spans:
        rest = mine[: span.start] + mine[span.stop :]
        if installer and list(filter(str.strip, rest)) == list(filter(str.strip, new)):
            detail = f"{installer.kit.title} took out its marked block, with all that was in it"
            return Fate(live=_in_users_style(case, theirs), notes=[Note("replaced", case.name, detail)])
    return None


def merge_again(case: Case, theirs: Node) -> Fate:
    """A conflict that is still open meets a newer version."""
    context, name, conflict, current = case.context, case.name, case.conflict, case.ours
    assert conflict
    files, same_text = context.files, context.old.same_text
    onto_current = files.merge(name, conflict.theirs, current, theirs)
    if not same_text(current, conflict.theirs) and context.holds_edits(
        case.path, conflict.theirs, current, theirs
    ):
        if _only_adds(case, current, theirs) or nodes.same(onto_current.data, theirs):
            return Fate(conflict=conflict)
        if onto_current.conflict:
            return kept(
                name, current, f"{case.context.actor} changed it, but it has an open conflict", conflict
            )
        return Fate(live=onto_current.data, conflict=conflict, notes=[Note("merged", name)])
    base = as_base(conflict.theirs, current, theirs)
    since = None if current == conflict.live else files.merge(name, conflict.live, current, conflict.ours)
    ours = since.data if since and not since.conflict else conflict.ours
    result = files.merge(name, conflict.base, ours, theirs)
    reason, code = (result.conflict, result.code) if result.conflict else (conflict.reason, conflict.code)
    again = OpenConflict(conflict.base, ours, theirs, result.data, reason, context.transaction, code)
    if since and since.conflict:
        # The user has edited the conflicting lines since. Those edits stay live where they can, but they
        # are left out of `again.live`, so that `resolve` still sees them as later edits.
        fate = conflicted(files, name, again, onto_current.data, base)
        if onto_current.conflict and same_text(onto_current.data, theirs):
            lost = Note("replaced", name, "your edits since the conflict do not fit the new version")
            return replace(fate, notes=[*fate.notes, lost])
        return fate
    if result.conflict:
        return conflicted(files, name, again, result.data, base)
    return Fate(live=result.data, base=base, notes=[Note("merged", name, "its conflict is gone")])
