"""Making files as they were in a snapshot."""

from collections.abc import Sequence

from spk_snap.core.errors import DamagedError, NotFoundError
from spk_snap.core.repo import refs
from spk_snap.core.repo.scope import PathArg, relative, selector, spellings
from spk_snap.core.results import Plan
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.transaction.access import accessing
from spk_snap.core.transaction.move import Goal, Move
from spk_snap.core.workspace import Handle
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.kits.kit import kits_for_restore, scope_of
from spk_snap.merge.conflicts.file_names import FOLDER
from spk_snap.merge.conflicts.open import filed_conflicts

_LEDGER_LOST = "the bases and conflicts are damaged, so they stay as they are. Run: spk-snap verify --repair"


def restore(
    handle: Handle, ref: str, paths: Sequence[PathArg], *, keep_new: bool, dry_run: bool, expect: Plan | None
) -> Plan:
    with accessing(handle, f"spk-snap restore {ref}", dry_run=dry_run) as workspace:
        move = Move(workspace, "restore")
        objects = move.objects
        record = refs.trusted(workspace, objects, refs.find(workspace, ref))
        wanted, cover = refs.state_of(record, ref), workspace.cover(record.scope)
        today = workspace.cover(scope_of(kits_for_restore(workspace.root, record.scope), workspace.config))
        selected = selector(workspace.root, paths)
        above = {
            up for path in paths for name in spellings(workspace.root, path) for up in trees.parents(name)
        }

        def matters(folder: str) -> bool:
            return selected(folder) or shown(folder) in above

        def choose(current: State) -> Goal:
            views = [TreeView(objects, state.tree) for state in (current, wanted)]
            for path in paths:
                names = [
                    each
                    for name in spellings(workspace.root, path)
                    for each in (name, cover.behind_links(name))
                ]
                if not any(view.get(name) for view in views for name in names):
                    hint = (
                        f"To see what a restore would change: spk-snap restore {short(record.id)} --dry-run"
                    )
                    raise NotFoundError(
                        f"snapshot {short(record.id)} does not hold {relative(workspace.root, path)}", hint
                    )
            edits: dict[str, Node | None] = {}
            skipped: dict[str, str] = {}
            whole = not paths
            steps = move.steps(current, wanted, matters)
            for step in steps:
                why = _why_left(step, today, keep_new) if selected(step.path) else ""
                if why is None:
                    edits[step.path] = step.new
                elif why and (step.old_file or step.new_file):
                    skipped[shown(step.path)] = why
                whole &= why is None

            def is_restored(path: str) -> bool:
                return selected(path) and cover.covers(path) and shown(path) not in skipped

            if not whole:
                # A conflict file goes with the file that it is about, unless it is asked for by name.
                by_name = any(trees.below(relative(workspace.root, path), FOLDER) for path in paths)
                for place, path in filed_conflicts(workspace, objects, cover, current, wanted).items():
                    if is_restored(path):
                        edits[place] = views[1].get(place)
                        skipped.pop(shown(place), None)
                    elif not by_name:
                        edits.pop(place, None)
            tree = wanted.tree if whole else trees.edit(objects, current.tree, edits, wanted.tree)
            known = current.ledger
            if known != wanted.ledger:
                try:
                    now, then = ledger.load(objects, known), ledger.load(objects, wanted.ledger)
                except DamagedError:
                    workspace.reporter.notice(_LEDGER_LOST)
                else:
                    known = ledger.store(objects, now.taking(then, is_restored))
            return Goal(State(tree, known), skipped=skipped, steps=steps if whole else [])

        message = " ".join([ref, *(relative(workspace.root, path) for path in paths)])
        return move.run(cover, choose, record, message=message, expect=expect)


def _why_left(step: Difference, today: Coverage, keep_new: bool) -> str | None:
    path = shown(step.path)
    if today.policy(path) == "upstream":
        return "it is an upgrader's own file (policy upstream)"
    if keep_new and step.new is None:
        return "it was added since"
    if keep_new and step.old and step.old.is_folder and step.new_file:
        return "it is now a folder, whose files were added since"
    return None
