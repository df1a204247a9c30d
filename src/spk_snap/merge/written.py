"""What becomes of a file that a command wrote, once the user's edits are applied to it."""

from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import lines_of, restyle
from spk_snap.kits.files import name_of
from spk_snap.kits.kit import listed_kind
from spk_snap.merge import content, settings
from spk_snap.merge.apply import Applied, DoesNotFit, Edit, is_readable, merged_mode, waiting_edit, with_mode
from spk_snap.merge.bases.authorship import Authorship, authorship
from spk_snap.merge.bases.base import Base, without_mode
from spk_snap.merge.content import BASH, Reason, kit_blocks
from spk_snap.merge.edits import Command, Found, classified
from spk_snap.merge.in_place import holds_edits, is_in_place, loses_no_line, ungarbled
from spk_snap.merge.outcome import MAYBE_EDITED, UNCONFIRMED, Fate, conflicted, given_up, kept


def with_own_edits(command: Command, path: str, theirs: Node) -> Fate:
    """The fate of `path`, at which the command left `theirs`."""
    ours, conflict = command.steps[path].old_file, command.conflicts.get(path)
    if command.is_omitted(path):
        return Fate(retired=True, base=_next_base(command, path, None, theirs, theirs))
    if ours is None and conflict and theirs.is_file and conflict.live.is_file:
        return _applied_again(command, command.find(path, conflict.live), conflict, theirs)
    if ours is None:
        return Fate(base=_next_base(command, path, None, without_mode(theirs), theirs), conflict=conflict)
    if ours.is_file and theirs.is_file:
        return _written_over(command, path, ours, theirs)
    if theirs.is_file and not conflict and (fate := _in_place_of_link(command, path, theirs)):
        return fate
    found = command.find(path, ours, theirs)
    if found.author.is_unedited or (found.author.state == "unknown" and not listed_kind(found.edit.name)):
        return _taken(command, found, theirs)
    what = "a link" if theirs.is_link else "a file"
    return kept(path, ours, f"{command.actor} put {what} in its place", conflict)


def with_edits_of(command: Command, found: Found, path: str, theirs: Node, fate: Fate) -> Fate:
    """`path` holds `theirs` by `fate`. This is its fate with another file's edits too. Raises DoesNotFit."""
    merger, name = command.merger, name_of(path)
    edit = _all_edits(command, found, found.conflict) if found.conflict else found.edit
    if edit is None or fate.conflict or (found.conflict and not edit.base):
        raise DoesNotFit("it has an open conflict")
    if not edit.base:
        raise DoesNotFit("it has no base")
    edit, was = classified(merger, edit), command.before.file(path)
    if fate.notes or (was and not command.find(path, was, command.after.file(path)).author.is_unedited):
        edit = replace(edit, is_rewrite=False)  # It would take the place of other edits.
    elif was and edit.is_rewrite:
        raise DoesNotFit("you rewrote it, but that file was there beside it, and stays")
    applied = merger.apply(edit, theirs, name)
    if applied.left_out:
        raise DoesNotFit(f"{name} has no place for {some(list(applied.left_out))}")
    detail, code = f"with your edits from {edit.name}", codes.MOVED
    if found.is_guess:
        detail, code = f"{detail}; {UNCONFIRMED}", codes.UNCONFIRMED
    result = _fate_of(command, applied, Note("merged", name, detail, code), f" from {edit.name}")
    return replace(
        result,
        base=None if theirs.ref == found.edit.ours.ref else fate.base,  # A mere move ships nothing new.
        judged_by=fate.judged_by,
        read_as=applied.onto if theirs == command.after.file(path) else fate.read_as,
        arrivals=fate.arrivals | {found.path: applied.edit},
        rewrite_of=result.rewrite_of or fate.rewrite_of,
    )


def with_mode_of(ours: Node, theirs: Node, fate: Fate) -> Fate:
    """A file that takes over from an unedited one is no more open to reading or writing than that was."""
    closed = theirs.permissions & ~ours.permissions & 0o666
    if not closed or fate.conflict:
        return fate
    unreadable = closed & 0o444
    return replace(fate, live=with_mode(theirs, theirs.permissions & ~closed & ~(unreadable >> 2)))


def _fate_of(command: Command, applied: Applied, if_merged: Note, source: str = "") -> Fate:
    edit, live = applied.edit, applied.live
    if applied.conflict:
        return conflicted(command.merger, edit.name, applied.conflict)
    if edit.is_rewrite and edit.base:
        detail = f"you rewrote it, so your text{source} stays whole"
        whole = kept(edit.name, live, detail, code=codes.REWRITTEN)
        return replace(whole, rewrite_of=(edit.base, applied.onto))
    if applied.remark:
        return Fate(live=live, notes=[Note("replaced", edit.name, applied.remark)], excuse=codes.KITS_PART)
    return Fate(live=live, notes=[if_merged])


def _written_over(command: Command, path: str, ours: Node, theirs: Node) -> Fate:
    merger = command.merger
    if not command.installer and ours.ref != theirs.ref and merger.same_text(ours, theirs):
        return Fate(conflict=command.conflicts.get(path))  # It was run in order to change the line endings.
    found = command.find(path, ours, theirs)
    if not (mended := ungarbled(command, found.edit, theirs)):
        return _by_author(command, found, theirs)
    fate = _by_author(command, found, mended)
    note = Note("kept", found.edit.name, f"your text outside ASCII, which {command.actor} wrote back garbled")
    is_named = fate.excuse or any(each.action in ("conflict", "replaced") for each in fate.notes)
    notes = fate.notes if is_named else [note]
    return replace(fate, live=fate.live or mended, notes=notes, read_as=mended)


def _by_author(command: Command, found: Found, theirs: Node) -> Fate:
    kind, state = listed_kind(found.edit.name), found.author.state
    if not found.conflict and kind == "settings" and (fate := _by_entries(command, found, theirs)):
        return fate
    if not found.conflict and kind == "instructions" and (fate := _without_block(command, found, theirs)):
        return fate
    found = replace(found, edit=_with_shell_endings(command, found.edit, theirs))
    if found.conflict:
        return _applied_again(command, found, found.conflict, theirs)
    if state == "untouched" or (state == "unknown" and not kind and not command.installer):
        return _taken(command, found, theirs)
    return _applied(command, found, theirs)


def _applied(command: Command, found: Found, theirs: Node) -> Fate:
    merger, edit, state = command.merger, found.edit, found.author.state
    in_place = is_in_place(command, found.path, edit, theirs)
    if state == "edited" and command.installer and not merger.same_text(edit.ours, theirs):
        edit = classified(merger, edit)
        edit = replace(edit, is_rewrite=edit.is_rewrite and not in_place)
    applied = merger.apply(edit, theirs)
    live = applied.live
    if state == "formatted" and not in_place:
        # The user's formatting stays wherever upstream changed nothing, and is never worth a conflict.
        return _taken(
            command, found, theirs, with_mode(theirs, live.permissions) if applied.conflict else live
        )
    may_add = in_place or state == "unknown"
    if applied.conflict and may_add and not edit.damage and loses_no_line(command, edit.ours, theirs):
        return Fate(live=with_mode(theirs, live.permissions))
    if in_place and not (applied.conflict or applied.remark) and nodes.same(live, theirs):
        return Fate()
    fate = _fate_of(command, applied, _note_on_merging(command, found, theirs, live))
    if in_place and not edit.damage:
        return fate
    return replace(fate, base=_next_base(command, found.path, found.author.base, edit.ours, theirs))


def _note_on_merging(command: Command, found: Found, theirs: Node, live: Node) -> Note:
    edit, is_same = found.edit, command.merger.same_text
    if live.ref != edit.ours.ref and found.is_guess:
        detail = f"{UNCONFIRMED}, so check that all your edits are there"
        return Note("merged", edit.name, detail, codes.UNCONFIRMED)
    if live.ref != edit.ours.ref:
        return Note("merged", edit.name)
    source = found.author.base.made_from if found.author.base else ""
    if source and not is_same(edit.ours, theirs) and loses_no_line(command, edit.ours, theirs):
        # Nothing tells a line that was deleted here from one that was added there.
        return Note("kept", edit.name, f"without the lines that only {source} has")
    if is_same(edit.ours, theirs) or (edit.base and is_same(edit.base, theirs)):
        return Note("kept", edit.name, f"your edits; {command.actor} brought nothing new", codes.NOTHING_NEW)
    detail = f"yours already has, or overrides, what {command.actor} wrote"
    return Note("kept", edit.name, detail, codes.OVERRIDDEN)


def _all_edits(command: Command, found: Found, conflict: OpenConflict) -> Edit | None:
    """The edit that waits in a conflict, with what the user has done since. None if those two clash."""
    edit, current = waiting_edit(found.edit.name, conflict), found.edit.ours
    if current == conflict.live:
        return edit
    ours = command.merger.cleanly(Edit(edit.name, conflict.live, current), conflict.ours)
    return replace(edit, ours=ours) if ours else None


def _applied_again(command: Command, found: Found, conflict: OpenConflict, theirs: Node) -> Fate:
    """A conflict that is still open meets a newer version."""
    merger, name, current = command.merger, found.edit.name, found.edit.ours
    as_it_is = merger.apply(found.edit, theirs)
    if not merger.same_text(current, conflict.theirs) and is_in_place(
        command, found.path, found.edit, theirs
    ):
        if loses_no_line(command, current, theirs) or nodes.same(as_it_is.live, theirs):
            return Fate(conflict=conflict)
        if not as_it_is.conflict:
            return Fate(live=as_it_is.live, conflict=conflict, notes=[Note("merged", name)])
        if not command.installer:
            return kept(name, current, f"{command.actor} changed it, but it has an open conflict", conflict)
        # The kit has changed the disputed place once more, so that is now its side of the conflict.
        theirs = merger.merge(Edit(name, current, theirs), conflict.theirs, choices="ours").node
    edit, base = _all_edits(command, found, conflict), _as_base(conflict.theirs, current, theirs)
    applied = merger.apply(edit or waiting_edit(name, conflict), theirs)
    if edit:
        return replace(_fate_of(command, applied, Note("merged", name, "its conflict is gone")), base=base)
    # The user has edited the conflicting lines since. Those edits stay live where they can, but they are
    # left out of the conflict's own live version, so that `resolve` still sees them as later edits.
    reason = Reason(conflict.code, conflict.reason)
    again = applied.conflict or merger.conflict(applied.edit, theirs, applied.live, reason)
    fate = replace(conflicted(merger, name, again, as_it_is.live), base=base)
    if as_it_is.conflict and merger.same_text(as_it_is.live, theirs):
        lost = Note("replaced", name, "your edits since the conflict do not fit the new version")
        return replace(fate, notes=[*fate.notes, lost], excuse=codes.LATER_EDITS)
    return fate


def _taken(command: Command, found: Found, theirs: Node, live: Node | None = None) -> Fate:
    """The new version of a file in whose text no edit is known."""
    live = live or _in_users_style(command, found, theirs)
    base = _next_base(command, found.path, found.author.base, found.edit.ours, theirs)
    fate = _named_on_taking(command, found, theirs, live)
    return replace(fate, live=live, base=base, unedited=fate.unedited and bool(base or command.installer))


def _named_on_taking(command: Command, found: Found, theirs: Node, live: Node) -> Fate:
    name, ours, base = found.edit.name, found.edit.ours, found.author.base
    is_same = command.merger.same_text(ours, live)
    if not is_same and not base:
        return Fate(notes=[Note("replaced", name, MAYBE_EDITED)], excuse=codes.MAYBE_EDITED)
    if not is_same and found.is_guess:
        return given_up(found, "replaced")
    if live.is_file and found.has_own_mode:
        detail = f"with your mode, {ours.permissions:o}"
        return Fate(
            notes=[Note("kept", name, detail, codes.NOTHING_NEW) if is_same else Note("merged", name, detail)]
        )
    is_mode_known = found.edit.base is not None and found.edit.base.permissions != 0
    if ours.is_file and live.is_file and (ours.mode ^ live.mode) & ~0o111 and not is_mode_known:
        detail = f"its mode was {ours.permissions:o}, and is {live.permissions:o}"
        return Fate(notes=[Note("replaced", name, detail)], excuse=codes.MAYBE_EDITED)
    if base and base.preset and not is_same and _lacks_preset(command, found.path, base.preset, theirs):
        use = ["wrap", "--", "specify", "integration", "use", command.after.agent_of(found.path) or "AGENT"]
        detail = str(Hint(f"Spec Kit left out the preset {base.preset}; to add it: ", use))
        return Fate(notes=[Note("reset", name, detail)])
    return Fate(unedited=base is not None and base.is_proved)


def _in_users_style(command: Command, found: Found, theirs: Node) -> Node:
    """With the user's line endings and mode."""
    merger, base, ours, live = command.merger, found.author.base, found.edit.ours, theirs
    if not (ours.is_file and theirs.is_file):
        return theirs
    if base is None and ours.ref == theirs.ref:
        return theirs  # The command only changed the mode.
    # A base that was worked out from hashes may not have the shipped file's last byte.
    shipped = base if base and not base.is_derived else None
    if merger.same_text(ours, theirs):
        live = ours
    elif is_readable(ours, theirs) and not (shipped and shipped.node.ref == ours.ref):
        data = restyle(merger.read(theirs), merger.read(ours), shipped.data if shipped else None)
        live = command.old.stored(data)
    return with_mode(live, merged_mode(found.edit, theirs))


def _lacks_preset(command: Command, path: str, preset: str, theirs: Node) -> bool:
    """Spec Kit renders a preset for the default agent alone."""
    now = authorship(command.new, path, theirs, search=False).base
    is_enabled = any(each.key == preset and each.enabled for each in command.after.addons)
    return is_enabled and not (now and now.preset)


def _in_place_of_link(command: Command, path: str, theirs: Node) -> Fate | None:
    """Where an installer puts a file in the place of a link, the link's target is the user's version."""
    target = command.before.resolved(path)
    ours = command.before.file(target)
    if not (command.installer and command.installer.replaces_links and ours):
        return None
    fate = _written_over(command, path, with_mode(ours, theirs.permissions), theirs)
    edit = Edit(name_of(path), fate.judged_by or command.found[path].edit.base or ours, ours)
    fate = replace(fate, arrivals={path: edit})
    if fate.notes or command.before.origin(target).addon:
        return fate
    return replace(fate, notes=[Note("reset", edit.name, f"it was a link to {name_of(target)}")])


def _with_shell_endings(command: Command, edit: Edit, theirs: Node) -> Edit:
    """A shell script does not run with the CRLF that a checkout on Windows gives it."""
    if content.format_of(edit.name) is not BASH or not is_readable(edit.ours, theirs):
        return edit
    mine, new = command.merger.read(edit.ours), command.merger.read(theirs)
    if not new or b"\r\n" not in mine or b"\r\n" in new:
        return edit
    return replace(
        edit, ours=nodes.store_bytes(command.old.objects, restyle(mine, new), edit.ours.permissions)
    )


def _by_entries(command: Command, found: Found, theirs: Node) -> Fate | None:
    """For a settings file that a command edits in place, or that has entries from one that did."""
    old, edit, known = command.old, found.edit, found.author.base
    in_place = holds_edits(command, edit, theirs)
    texts = known.data if known else None, old.text(edit.ours), old.text(theirs)
    owned = settings.ownership(
        edit.name, *texts, in_place=in_place, is_partial=bool(known and known.is_entries)
    )
    if owned is None:
        return None
    base = old.stored(owned.base)
    author = Authorship("edited", Base(base, owned.base, is_proved=True))
    fate = replace(
        _applied(command, Found(found.path, replace(edit, base=base), author), theirs), judged_by=base
    )
    if owned.is_guess and not fate.conflict:
        note = Note(
            "replaced", edit.name, f"{command.actor} put a new hook entry in the place of one like it"
        )
        fate = replace(fate, notes=[note])
    return replace(fate, base=old.stored(owned.later), base_is_entries=True) if in_place else fate


def _without_block(command: Command, found: Found, theirs: Node) -> Fate | None:
    """For an instruction file from which an installer took one of its own marked blocks, and nothing else."""
    own_blocks = command.installer.kit.blocks if command.installer else ()
    mine, new = (lines_of(command.old.text(node)) for node in (found.edit.ours, theirs))
    for key, span in kit_blocks(mine).items():
        rest = mine[: span.start] + mine[span.stop :]
        if key[0] in own_blocks and list(filter(str.strip, rest)) == list(filter(str.strip, new)):
            detail = f"{command.actor} took out its marked block, with all that was in it"
            live, note = _in_users_style(command, found, theirs), Note("replaced", found.edit.name, detail)
            return Fate(live=live, notes=[note], excuse=codes.KITS_PART)
    return None


def _next_base(command: Command, path: str, base: Base | None, ours: Node, theirs: Node) -> Node | None:
    """None where the shipped file is known and `theirs` is not it: a `sed` or an editor wrote that."""
    new, installer, origin = command.new, command.installer, command.after.origin(path)
    # The fingerprints cannot judge a later release's text, and need not judge a command just rendered.
    is_settled = (
        installer
        and installer.has_shipped(origin, is_changed=True)
        and (origin.installation.role(origin.name) or new.is_beyond_table(origin))
    )
    if theirs.is_file and not is_settled and not new.listed_form(path, theirs):
        now = authorship(new, path, theirs, search=False)
        is_known = now.base and now.base.is_derived and now.base.is_proved
        if not now.is_unedited and (is_known or (base and base.is_proved and not installer)):
            return None
    known = command.found.get(path)
    return _as_base(known.edit.base if known and base else None, ours, theirs)


def _as_base(base: Node | None, ours: Node, theirs: Node) -> Node:
    """A file written in place keeps the user's mode, which says nothing about the shipped one."""
    if theirs.is_file and theirs.mode == ours.mode:
        return with_mode(theirs, base.permissions if base else 0)
    return theirs
