"""Applying each path's policy to a successful command's work."""

from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.reconciled import Account
from spk_snap.core.results import Note
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import same
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system import git
from spk_snap.core.worktree.config import is_omitted
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.merge import checked, fate, follow, removed, renames, retire
from spk_snap.merge.bases.authorship import authorship, is_blank
from spk_snap.merge.bases.ledgers import shipped_paths
from spk_snap.merge.callers import broken_calls
from spk_snap.merge.context import Context
from spk_snap.merge.next_ledger import earlier_bases, next_ledger
from spk_snap.merge.next_lock import next_lock
from spk_snap.merge.outcome import MAYBE_EDITED, UNCONFIRMED, Fate, Fates, Outcome, kept

_AS_COMMITTED = (
    "no manifest lists its files, so those that are as they were first committed count as the kit's; "
    "an edit from before that commit is not in force"
)


def merge_tree(
    context: Context, steps: list[Difference], written: Collection[str], omit: list[str]
) -> Outcome:
    """`steps` are the command's changes, and `written` all the paths that it wrote."""
    before, installer = context.old.view, context.installer
    fates = _decide(context, steps, omit)
    more = _displaced(context, steps, fates, fates.applied(before.root))

    def is_audited(path: str) -> bool:
        is_left_out = is_omitted(shown(path), omit) and not before.get(path)
        return (context.is_merged(path) or _is_kept(context, path)) and not is_left_out

    replaces_edits = checked.check(context, fates, more, is_audited)
    after = fates.applied(before.root)
    warnings = _warnings(context, installer, steps, after) if installer else []
    earlier = earlier_bases(context)
    ledger = next_ledger(context, earlier, fates, set(written) - {step.path for step in steps})
    lock = next_lock(context, ledger, fates) if installer else None
    more += _returned(context, steps, fates, shipped_paths(context.old, earlier))
    notes = list(dict.fromkeys(note for each in fates.values() for note in each.notes)) + more
    notes += installer.losses() if installer else []
    unedited = {path for path, each in fates.items() if each.unedited}
    is_repeat = bool(installer and installer.is_repeat() and lock and not lock.has_changed)
    account = Account(
        notes=notes,
        warnings=warnings,
        unedited=sum(bool(new := after.get(path)) and not same(new, before.get(path)) for path in unedited),
        expendable=not (notes or replaces_edits) and _replaces_only(steps, unedited),
        is_idle=is_repeat and not _has_news(context, after, notes),
    )
    return Outcome(tree=after.root, ledger=ledger, earlier_bases=earlier, account=account, lock=lock)


def _replaces_only(steps: list[Difference], unedited: set[str]) -> bool:
    return all(step.path in unedited or is_bookkeeping(shown(step.path)) for step in steps if step.old_file)


def _decide(context: Context, steps: list[Difference], omit: list[str]) -> Fates:
    """First each changed path by itself. Then edits follow their files, and retired files go."""
    fates, installer = Fates(context.new.view), context.installer
    fates.update({step.path: found for step in steps if (found := _by_policy(context, step, omit))})
    if installer:
        follow.follow_layouts(context, fates, installer.successors())
    renames.follow_renames(context, fates, steps)
    if installer:
        retire.retire(context, fates, installer.retired(context.old.matcher), installer.kit.title)
    retire.check_rewrites(context, fates, context.actor)
    _name_guesses(context, fates)
    return fates


def _name_guesses(context: Context, fates: Fates) -> None:
    """Whatever decided a fate, no text goes without a word because of a base that is only a guess."""
    for target, source in context.moved_from.items():
        if source in context.guessed:
            notes = [
                replace(note, detail=f"{note.detail}; {UNCONFIRMED}", code=codes.UNCONFIRMED)
                if note.code == codes.MOVED
                else note
                for note in fates[target].notes
            ]
            fates[target] = replace(fates[target], notes=notes)
    for path in sorted((context.guessed.keys() & fates.keys()).difference(context.moved_from.values())):
        fate, ours, live = fates[path], context.old.view.file(path), fates.live(path)
        if fate.notes or not ours or (live and context.old.same_text(ours, live)):
            continue
        if live and not fate.live and not fate.base:
            continue  # The command edited the user's file in place.
        action: Literal["replaced", "removed"] = "replaced" if live else "removed"
        name = shown(path) if live else removed.uninstalled_folder(context, path) or shown(path)
        note = Note(action, name, f"{UNCONFIRMED}, so {MAYBE_EDITED}", codes.UNCONFIRMED)
        if context.guessed[path].is_named_by_folder:
            note = Note("replaced", shown(path).rpartition("/")[0], _AS_COMMITTED, codes.UNCONFIRMED)
        fates[path] = replace(fate, notes=[note], unedited=False)


def _by_policy(context: Context, step: Difference, omit: list[str]) -> Fate | None:
    path, ours, theirs = step.path, step.old_file, step.new_file
    if _is_kept(context, path):
        return _keep(context, step)
    if not context.is_merged(path):
        return None
    if not step.old and theirs and is_omitted(shown(path), omit) and _is_shipped(context, path):
        return Fate(retired=True, base=context.next_base(path, None, theirs, theirs))
    if ours and theirs:
        return fate.of_changed(context, path, ours, theirs)
    if ours:
        deed = f"{context.actor} put a folder in its place" if step.new else f"{context.actor} removed it"
        return fate.of_removed(context, path, ours, deed)
    return fate.of_added(context, path, theirs) if theirs else None


def _is_shipped(context: Context, path: str) -> bool:
    origin = context.new.layout.origin(path)
    return origin.ships or origin.addon is not None or path in context.old.ledger.bases


def _is_kept(context: Context, path: str) -> bool:
    return context.new.layout.cover.policy(path) == "keep"


def _keep(context: Context, step: Difference) -> Fate | None:
    path, old = step.path, step.old
    if old is None:
        return None
    if step.new_file and old.is_file and is_blank(context.old, path, old):
        context.bases[path] = old
        return None
    if old.is_folder and not step.new and old.files + old.folders:
        return Fate(live=old, conflict=context.conflicts.get(path))  # Each entry has its own note.
    detail = (
        f"{context.actor} {'changed' if step.new else 'removed'} {'this folder' if old.is_folder else 'it'}"
    )
    return kept(shown(path), old, detail, context.conflicts.get(path))


def _displaced(context: Context, steps: list[Difference], fates: Fates, after: TreeView) -> list[Note]:
    """An added file may have lost its place to something that was put back. It then has no fate."""
    notes = []
    for step in steps:
        path, node, live = step.path, step.new_file, after.get(step.path)
        if step.old_file or not node or _is_kept(context, path) or fates.of(path).retired:
            continue
        if live is None or live.is_folder:
            fates.pop(path, None)
        if live and live.is_folder:
            detail = f"{context.actor} put a {'link' if node.is_link else 'file'} in this folder's place"
            notes.append(Note("kept", shown(path), detail))
    return notes


def _returned(context: Context, steps: list[Difference], fates: Fates, shipped: set[str]) -> list[Note]:
    """For the shipped files that the user had deleted, and that the command brought back."""
    added = (step.path for step in steps if step.new_file and not step.old and step.path in fates)

    def was_deleted(path: str) -> bool:
        """No manifest lists the files of an add-on, or those of an old project."""
        origin = context.old.layout.origin(path)
        is_unlisted = origin.installation.kit.fingerprints and (
            origin.addon or not origin.installation.listed
        )
        return path in shipped or bool(is_unlisted and context.old.matcher.was_deleted(origin.name))

    back = [path for path in added if not (fates[path].notes or fates[path].retired) and was_deleted(path)]
    if not back:
        return []
    # A clone lacks all of an agent's files if git ignores them, and nobody has deleted those.
    present = {path.partition("/")[0] for path in shipped if context.old.view.get(path)}
    absent = [path for path in back if path in shipped and path.partition("/")[0] not in present]
    never_here = (git.ignored(context.old.root, absent) if absent else None) or set()
    detail = f"you had deleted it; to keep it out, add it to omit in {CONFIG_NAME}"
    return [Note("returned", shown(path), detail) for path in back if path not in never_here]


def _warnings(context: Context, installer: Installer, steps: list[Difference], after: TreeView) -> list[str]:
    old = context.old

    def is_edited(name: str) -> bool:
        node = old.view.file(path := old.layout.tree_path(old.layout.path_of(name)))
        return node is not None and authorship(old, path, node, search=False).state == "edited"

    changed = {step.path: [step.old_file] for step in steps if step.old_file and step.new_file}
    return installer.advice(old.matcher, context.new.matcher, is_edited) + broken_calls(
        old.objects, after, changed
    )


def _has_news(context: Context, after: TreeView, notes: list[Note]) -> bool:
    """New stamps in the kit's records, returned files and add-ons' commands in a new frame are no news."""
    old, returned = context.old, {note.path for note in notes if note.action == "returned"}

    def is_news(step: Difference) -> bool:
        name, was, now = shown(step.path), step.old_file, step.new_file
        if not (was or now) or is_bookkeeping(name) or name in returned:
            return False
        installation = old.layout.origin(step.path).installation
        return not (was and now and (was.ref == now.ref or installation.sources_of(name)))

    return any(map(is_news, trees.compare(old.objects, old.view.root, after.root)))
