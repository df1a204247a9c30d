"""`restore`: making files as they were in a snapshot."""

import os
from collections.abc import Callable

from spk_snap.core import describe, refs
from spk_snap.core.errors import DamagedError, NotFoundError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some
from spk_snap.core.results import Plan
from spk_snap.core.selection import Selection
from spk_snap.core.sessions import Sessions
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system.reading import within
from spk_snap.core.transaction import Transaction
from spk_snap.core.turns import author_of_changes
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.kits.kit import kits_for_restore, scope_of
from spk_snap.merge.conflicts.file_names import FOLDER
from spk_snap.merge.conflicts.open import filed_conflicts

_LEDGER_LOST = Hint(
    "the bases and conflicts are damaged, so they stay as they are. Run: ", ["verify", "--repair"]
)


def restore(
    workspace: Workspace, ref: str, selection: Selection, *, keep_new: bool, expect: Plan | None
) -> Plan:
    record = workspace.history.confined(workspace.objects, refs.find(workspace, ref))
    wanted, cover = refs.state_of(record, ref), workspace.cover(record.scope)
    labels = {"target": record.id, "paths": record.paths, "message": " ".join([ref, *selection.names])}
    with Transaction.start(workspace, "restore", cover, **labels) as transaction:
        objects, current = workspace.objects, transaction.before
        views = [TreeView(objects, state.tree) for state in (current, wanted)]
        for path in selection.paths:
            if not any(path.node_in(view, cover) for view in views):
                hint = Hint(
                    "To see what a restore would change: ", ["restore", short(record.id), "--dry-run"]
                )
                raise NotFoundError(f"snapshot {short(record.id)} does not hold {path.name}", hint)
        today = workspace.cover(scope_of(kits_for_restore(workspace.root, record.scope), workspace.config))
        steps = workspace.compare(current.tree, wanted.tree, selection)
        edits: dict[str, Node | None] = {}
        skipped: dict[str, str] = {}
        for step in steps:
            if not selection.matches(step.path):
                _check_is_no_link(workspace, step, selection, ref)
                continue
            if not (why := _why_left(step, today, keep_new)):
                edits[step.path] = step.new
            elif step.old_file or step.new_file:
                skipped[shown(step.path)] = why

        def is_restored(path: str) -> bool:
            return selection.matches(path) and cover.covers(path) and shown(path) not in skipped

        tree = wanted.tree
        if selection or len(edits) < len(steps):
            # A conflict file goes with the file that it is about, unless it is asked for by name.
            is_named = any(trees.below(name, FOLDER) for name in selection.names)
            for conflict_file, subject in filed_conflicts(workspace, objects, cover, current, wanted).items():
                if is_restored(subject):
                    edits[conflict_file] = views[1].get(conflict_file)
                    skipped.pop(shown(conflict_file), None)
                elif not is_named:
                    edits.pop(conflict_file, None)
            tree = trees.edit(objects, current.tree, edits, wanted.tree)
        after = State(tree, _restored_ledger(workspace, current.ledger, wanted.ledger, is_restored))
        warnings = describe.from_another_branch(record, transaction.record) + _whose_work(workspace, record)
        plan = Plan(
            action="restore",
            target=describe.snapshot(record),
            skipped=skipped,
            warnings=warnings if edits else [],
        )
        return transaction.change_to(after, plan, expect=expect)


def _check_is_no_link(workspace: Workspace, step: Difference, selection: Selection, ref: str) -> None:
    """A folder in its place would take all else that lies behind the link out of the project."""
    if not (step.old and step.old.is_link and step.new and step.new.is_folder):
        return
    folder = shown(step.path)
    target = os.path.realpath(os.path.join(workspace.root, folder))
    inside = [name for name in selection.names if trees.below(name, folder)]
    # No restore replaces a link to the store, and the plan's own check says so.
    if inside and os.path.isdir(target) and not within(workspace.store_path, target):
        hint = Hint(
            "To print a file: ", ["show", ref, inside[0]], ". To replace the link: ", ["restore", ref, folder]
        )
        raise RefusedError(f"{folder} is now a link, and was a folder in that snapshot", hint)


def _whose_work(workspace: Workspace, record: Record) -> list[str]:
    """A restore takes back everyone's work. That is worth saying where several sessions have been at it."""
    history, turns = workspace.history, Sessions(workspace.root).open_turns()
    later = [history.load(entry.id) for entry in history.rows() if entry.turn and entry.id > record.id]
    authors = {each.session: each.agent for each in later}
    if unsaved := author_of_changes(turns, None)[0]:
        authors[unsaved.session] = unsaved.agent
    if len({*authors, *turns, record.session} - {""}) < 2 or not authors:
        return []
    names = some([f"{agent} in session {session[:8]}" for session, agent in authors.items()])
    return [
        str(Hint(f"it takes back the work of {names}. To take back one turn alone: ", ["rollback", "ID"]))
    ]


def _why_left(step: Difference, today: Coverage, keep_new: bool) -> str:
    if today.policy(shown(step.path)) == "upstream":
        return "it is an upgrader's own file (policy upstream)"
    if keep_new and step.new is None:
        return "it was added since"
    if keep_new and step.old and step.old.is_folder and step.new_file:
        return "it is now a folder, whose files were added since"
    return ""


def _restored_ledger(
    workspace: Workspace, now: bytes, then: bytes, is_restored: Callable[[str], bool]
) -> bytes:
    if now == then:
        return now
    objects = workspace.objects
    try:
        return ledger.store(
            objects, ledger.load(objects, now).taking(ledger.load(objects, then), is_restored)
        )
    except DamagedError:
        workspace.reporter.notice(_LEDGER_LOST)
        return now
