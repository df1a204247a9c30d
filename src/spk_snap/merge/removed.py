"""The fates of a file that the command removed. `fate.py` chooses among them."""

from spk_snap.core import codes
from spk_snap.core.results import Note
from spk_snap.core.store.trees import below
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases.base import has_own_mode
from spk_snap.merge.context import Case, Context
from spk_snap.merge.outcome import MAYBE_EDITED, Fate, kept


def remove(case: Case) -> Fate:
    base = case.author.base
    assert base
    if has_own_mode(base.node, case.ours):
        return keep_edited(case)
    return Fate(retired=True, unedited=base.is_proved)


def remove_if_shipped(case: Case) -> Fate:
    if folder := uninstalled_folder(case.context, case.path):
        return Fate(retired=True, notes=[Note("removed", folder, MAYBE_EDITED)])
    if case.context.installer and case.context.old.layout.origin(case.path).ships:
        return Fate(retired=True, notes=[Note("removed", case.name, MAYBE_EDITED)])
    return kept(case.name, case.ours, f"{case.deed}, but it may be your own")


def keep_edited(case: Case) -> Fate:
    context, detail = case.context, f"{case.deed}, but you had edited it"
    if context.installer and not context.new.view.get(case.path):
        return kept(case.name, case.ours, f"{detail}; it may be out of use now", code=codes.RETIRED)
    return kept(case.name, case.ours, detail)


def keep_own(case: Case) -> Fate:
    return kept(case.name, case.ours, f"{case.deed}, but it is your own")


def keep_conflicted(case: Case) -> Fate:
    return kept(case.name, case.ours, f"{case.deed}, but it has an open conflict", case.conflict)


def uninstalled_folder(context: Context, path: str) -> str | None:
    """For a file of an add-on that the command took out: the add-on's folder, if the file is in it."""
    addon, left = context.old.layout.origin(path).addon, context.new.layout.origin(path)
    folders = [each.folder for each in left.installation.addons]
    if not (context.installer and addon and addon.folder not in folders):
        return None
    return addon.folder if below(shown(path), addon.folder) else shown(path)
