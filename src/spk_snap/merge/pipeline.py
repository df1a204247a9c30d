"""The merge after a command: find the edits, route them, apply each, audit the result, and record it."""

from collections.abc import Collection

from msgspec.structs import replace

from spk_snap.audit.states import Move, Verdict, Write, audit
from spk_snap.core import codes
from spk_snap.core.reconciled import Account
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import same
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system import git
from spk_snap.core.text.lines import decode
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.calls import scripts_in
from spk_snap.kits.files import name_of
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.speckit.layouts import pattern_of
from spk_snap.merge import left, record, written
from spk_snap.merge.apply import DoesNotFit, Edit, unverified
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.callers import broken_calls
from spk_snap.merge.content import Reason, format_of
from spk_snap.merge.edits import Command
from spk_snap.merge.outcome import Fate, Fates, Outcome, conflicted, kept
from spk_snap.merge.routes import Route, find_routes


def merge_command(command: Command, written_paths: Collection[str]) -> Outcome:
    """`written_paths` are the tree's paths that the command wrote, changed or not."""
    installer, routes = command.installer, find_routes(command)
    fates = _decide(command, routes)
    fates.update(_rewrites_that_break(command, fates))
    deleted = _deleted(command, routes)
    verdict = _audit(command, fates, deleted)
    fates.update(_refusals(command, routes, fates, verdict))

    after = fates.applied(command.before.tree)
    earlier = record.earlier_bases(command)
    ledger = record.next_ledger(command, earlier, fates, written_paths)
    lock = record.next_lock(command, ledger, fates) if installer else None
    notes = fates.notes() + list(_returned(deleted, fates).values())
    notes += installer.losses() if installer else []
    unedited = {path for path, fate in fates.items() if fate.unedited}
    replaced = (path for path, step in command.steps.items() if step.old_file)
    is_plain = all(path in unedited or is_bookkeeping(name_of(path)) for path in replaced)
    is_repeat = bool(installer and installer.is_repeat() and lock and not lock.has_changed)
    account = Account(
        notes=notes,
        warnings=_warnings(command, installer, fates, after) if installer else [],
        unedited=sum(
            bool(new := fates.live(path)) and not same(new, command.before.get(path)) for path in unedited
        ),
        expendable=is_plain and not (notes or verdict.replaces_edits),
        is_idle=is_repeat and not _has_news(command, after, notes),
    )
    return Outcome(tree=after.root, ledger=ledger, earlier_bases=earlier, account=account, lock=lock)


def _decide(command: Command, routes: list[Route]) -> Fates:
    """First the files that take edits, and then those that are left, which depend on them."""
    fates, missed = _apply_all(command, routes)
    targets = {route.target for route in routes}
    leaving = {route.source: route for route in routes if route.source not in targets}
    for path, route in leaving.items():
        fates[path] = missed.get(path) or left.of_moved(command, route, fates)
    for route in routes:
        link = command.before.get(route.alias) if route.alias else None
        if link and link.is_link and route.source in leaving and fates[route.source].retired:
            fates[route.alias] = Fate(retired=True)
    for path, step in command.steps.items():
        if path not in fates and step.old and command.is_memory(path):
            fates[path] = left.of_memory(command, step, step.old)
        elif path not in fates and step.old_file and not step.new_file and command.is_merged(path):
            fates[path] = left.of_removed(command, step, step.old_file)
    retired = {path: left.of_retired(command, path) for path in command.retired if path not in fates}
    fates.update(retired)
    if command.installer:
        fates.update(left.still_called(command, fates, list(retired)))
    fates.update(_displaced(command, fates))
    return fates


def _apply_all(command: Command, routes: list[Route]) -> tuple[Fates, dict[str, Fate]]:
    """The fate of each target, and that of each source whose edits did not fit."""
    fates, missed = Fates(command.after), dict[str, Fate]()
    for route in routes:
        source, target = route.source, route.target
        if route.kind == "same path":
            theirs = command.after.get(target)
            assert theirs
            fates[target] = written.with_own_edits(command, target, theirs)
            continue
        ours, theirs = command.before.file(source), fates.live(target)
        assert ours
        found = command.find(source, ours, command.after.file(target) if theirs else None)
        try:
            if theirs and not found.is_unedited:
                fates[target] = written.with_edits_of(command, found, target, theirs, fates.of(target))
            elif theirs and not command.before.get(target):
                fates[target] = written.with_mode_of(ours, theirs, fates.of(target))
            elif not found.is_unedited:
                raise DoesNotFit("that file is not there")
        except DoesNotFit as error:
            missed.setdefault(source, left.of_unmoved(command, route, str(error)))
    return fates, missed


def _displaced(command: Command, fates: Fates) -> dict[str, Fate]:
    """The added files that lose their place to something that is put back."""
    after, found = fates.applied(command.before.tree), {}
    for path, step in command.steps.items():
        live = after.get(command.after.tree_path(path))
        if step.old_file or not step.new_file or command.is_memory(path) or fates.of(path).retired:
            continue
        if live is None:
            found[path] = Fate(conflict=command.conflicts.get(path))
        elif live.is_folder:
            detail = (
                f"{command.actor} put a {'link' if step.new_file.is_link else 'file'} in this folder's place"
            )
            found[path] = Fate(notes=[Note("kept", name_of(path), detail)], excuse=codes.PUT_BACK)
    return found


def _rewrites_that_break(command: Command, fates: Fates) -> dict[str, Fate]:
    """A rewrite that is kept whole becomes a conflict if it calls a script that the kit has given up."""
    before, found = command.before, {}

    def is_gone(place: str) -> bool:
        only_stays = fates.of(place).excuse == codes.STILL_CALLED
        return bool(before.file(place)) and (only_stays or not fates.live(place))

    for path, fate in fates.items():
        if not (fate.rewrite_of and fate.live):
            continue
        called = scripts_in(decode(command.old.text(fate.live) or b""))
        if gone := [name for name in called if is_gone(before.path_of(name))]:
            (base, theirs), merger = fate.rewrite_of, command.merger
            text = f"you rewrote it, and it calls {some(gone, 2)}, which {command.actor} no longer has"
            edit = Edit(name_of(path), base, fate.live)
            conflict = merger.conflict(edit, theirs, fate.live, Reason(codes.CALLS_GONE, text))
            found[path] = replace(conflicted(merger, path, conflict), base=fate.base, arrivals=fate.arrivals)
    return found


def _audit(command: Command, fates: Fates, deleted: list[str]) -> Verdict:
    layout = command.after

    def is_audited(place: str) -> bool:
        path = layout.shown_path(place)
        return (command.is_merged(path) or command.is_memory(path)) and not command.is_omitted(path)

    bases = {path: found.edit.base for path, found in command.found.items() if found.edit.base}
    bases |= {path: fate.judged_by for path, fate in fates.items() if fate.judged_by}
    excuses = {path: fate.excuse for path, fate in fates.items() if fate.excuse and fate.notes}
    excuses |= dict.fromkeys(_returned(deleted, fates), codes.RETURNED)
    return audit(
        Write(
            before=command.before.view,
            written=Fates(layout, {path: Fate(live=fates[path].read_as) for path in fates}).applied(
                layout.tree
            ),
            after=fates.applied(command.before.tree),
            bases=layout.by_tree_path(bases),
            deleted=set(map(layout.tree_path, deleted)),
            moves=[
                Move(layout.tree_path(source), layout.tree_path(path), edit.base, edit.ours)
                for path, fate in fates.items()
                for source, edit in fate.arrivals.items()
                if edit.base
            ],
            earlier_conflicts=command.old.ledger.conflicts,
            conflicts=layout.by_tree_path(fates.conflicts(command.conflicts)),
            excuses=layout.by_tree_path(excuses),
            is_audited=is_audited,
            format_of=lambda path, data: format_of(shown(path), start=data),
            role_of=command.role_of,
            read=command.old.text,
        )
    )


def _refusals(command: Command, routes: list[Route], fates: Fates, verdict: Verdict) -> dict[str, Fate]:
    """A file that fails the audit becomes a conflict, and the rest goes on."""
    found = {}
    for place, fault in verdict.faults.items():
        path = command.after.shown_path(place)
        fate, reason = fates.of(path), unverified(name_of(path), fault)
        ours, arrivals = command.before.file(path), list(fate.arrivals.values())
        if ours:
            known = command.found.get(path)
            base = fate.judged_by or (known.edit.base if known else None)
            found[path] = _refused(command, path, Edit(name_of(path), base, ours), reason, fate)
        elif len(arrivals) == 1 and place not in verdict.wrong_roles:
            found[path] = _refused(command, path, replace(arrivals[0], name=name_of(path)), reason, fate)
        else:
            found[path] = Fate(base=fate.base, conflict=command.conflicts.get(path))
        if ours or not found[path].conflict:
            moved = (
                each for each in routes if each.target == path != each.source and each.source in fate.arrivals
            )
            found |= {route.source: left.of_unmoved(command, route, reason.text) for route in moved}
    return found


def _refused(command: Command, path: str, edit: Edit, reason: Reason, fate: Fate) -> Fate:
    """A conflict between the two whole files where there are two. Otherwise the user's."""
    merger, theirs, earlier = command.merger, command.after.file(path), command.conflicts.get(path)
    if earlier or not theirs or not command.is_merged(path) or edit.ours == theirs:
        return kept(path, edit.ours, reason.text, earlier, codes.UNVERIFIED)
    live = merger.whole_side(edit, theirs) if command.before.file(path) else theirs
    return replace(conflicted(merger, path, merger.conflict(edit, theirs, live, reason)), base=fate.base)


def _deleted(command: Command, routes: list[Route]) -> list[str]:
    """The shipped files that the user had deleted, and that the command wrote again, in any layout."""
    before, targets = command.before, {route.target for route in routes if route.kind != "same path"}
    moves = {(pattern_of(each.source), pattern_of(each.target)) for each in routes if each.kind == "layout"}

    def was_shipped(path: str) -> bool:
        role = None if path in targets else command.after.origin(path).role
        earlier = [old.replace("*", role) for old, new in moves if role and new == pattern_of(path)]
        return any(command.old.was_shipped(each) for each in (path, *earlier) if not before.get(each))

    added = (path for path, step in command.steps.items() if step.new_file and not step.old)
    back = [path for path in added if command.is_merged(path) and was_shipped(path)]
    # A clone lacks all of an agent's files if git ignores them, and nobody has deleted those.
    present = {path.partition("/")[0] for path in before.listed_paths() if before.get(path)} if back else ()
    absent = [path for path in back if path.partition("/")[0] not in present]
    never_here = (git.ignored(before.root, absent) if absent else None) or set()
    return [path for path in back if path not in never_here]


def _returned(deleted: list[str], fates: Fates) -> dict[str, Note]:
    """A deletion is the one edit that is not applied, because a kit may need its file. So it is named."""
    detail = f"you had deleted it; to keep it out, add it to omit in {CONFIG_NAME}"
    back = (path for path in deleted if path in fates and not (fates[path].notes or fates[path].retired))
    return {path: Note("returned", name_of(path), detail) for path in back}


def _warnings(command: Command, installer: Installer, fates: Fates, after: TreeView) -> list[str]:
    old, before = command.old, command.before

    def is_edited(name: str) -> bool:
        node = before.file(path := before.path_of(name))
        return node is not None and authorship(old, path, node, search=False).state == "edited"

    changed = {path: step.old_file for path, step in command.steps.items() if step.old_file and step.new_file}
    warnings = installer.advice(is_edited)
    others = [path for path in changed if not path.startswith(".specify/")]  # `doctor` judges those.
    warnings += broken_calls(after, {before.tree_path(path): [changed[path]] for path in others})
    runnable = [
        name_of(path)
        for path, was in changed.items()
        if (now := fates.live(path)) and now.permissions & ~was.permissions & 0o100
    ]
    if runnable:
        warnings.append(f"{command.actor} made these files executable: {some(runnable, 3)}")
    return warnings


def _has_news(command: Command, after: TreeView, notes: list[Note]) -> bool:
    """New stamps in the kit's records, returned files and add-ons' commands in a new frame are no news."""
    returned = {note.path for note in notes if note.action == "returned"}

    def is_news(step: Difference) -> bool:
        name, was, now = shown(step.path), step.old_file, step.new_file
        if not (was or now) or is_bookkeeping(name) or name in returned:
            return False
        installation = command.before.origin(name).installation
        return not (was and now and (was.ref == now.ref or installation.sources_of(name)))

    return any(map(is_news, trees.compare(after.objects, command.before.tree, after.root)))
