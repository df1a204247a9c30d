"""The one journaled apply. Commit, rollback, restore, undo, resolve and recovery all end here."""

import time
from collections.abc import Callable

from spk_snap.core.errors import BusyError, SpkSnapError, explain
from spk_snap.core.repo.journal import Journal
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.reporter import some
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system.signals import HeldSignals
from spk_snap.core.worktree.apply import UnchangeableError, is_among
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.scan import Scan

_ATTEMPTS = 3


def conclude(
    workspace: LockedRepo, record: Record, source: Node, plan: list[Difference] | None = None
) -> dict[str, str]:
    """Take the project from `source`, which was just scanned, to `record.after`, and publish the record.

    `plan` is their difference, if the caller has it. Returns what could not be made as planned.
    """
    assert record.after

    def write_journal() -> None:
        workspace.write_journal(
            Journal(phase="applying", record=record, store=workspace.store.layout.path, source=source)
        )

    with HeldSignals(deliver=True) as signals:
        left = make_live(workspace, record, source, record.after.tree, write_journal, plan)
        publish(workspace, record)
        if signals.first:
            workspace.reporter.notice(
                f"interrupted while writing files, so {short(record.id)} was finished first"
            )
    return left


def publish(workspace: LockedRepo, record: Record) -> None:
    """Write the record. Trouble after that is no failure: the next command does what is left."""
    workspace.flush()
    workspace.store.publish(record)
    try:
        workspace.store.mirror("records", record.id)
        if workspace.journal and workspace.journal.record.id == record.id:
            workspace.clear_journal()
    except (OSError, SpkSnapError) as error:
        workspace.reporter.notice(
            f"{short(record.id)} is saved, but tidying up failed: {explain(error).message}"
        )


def make_live(
    workspace: LockedRepo,
    record: Record,
    source: Node,
    target: Node,
    ready: Callable[[], None] = lambda: None,
    plan: list[Difference] | None = None,
) -> dict[str, str]:
    """Apply the difference. `ready` is called once nothing is missing, before the first change.

    A path that cannot be changed stops nothing else: UnchangeableError comes last.
    """
    cover, objects = workspace.cover(record.scope), workspace.store.objects
    intended = plan = plan or list(trees.compare(objects, source, target))
    announced, refused, left = False, dict[str, str](), dict[str, str]()
    for attempt in range(1, _ATTEMPTS + 1):
        if not plan:
            break
        from spk_snap.core.worktree.apply import (
            Apply,  # Most snapshots change no file.
            NotAsScanned,
        )

        workspace.flush()
        try:
            with Apply(cover, objects, plan, workspace.store.layout.runtime, workspace.reporter) as apply:
                apply.prepare()
                if not announced:
                    ready()
                    announced = True
                apply.run()
            refused |= apply.refused
            left = {shown(path): why for path, why in apply.left.items() if why}
            for path, why in left.items():
                workspace.reporter.notice(f"{path}: {why}")
            break
        except NotAsScanned as moved:
            if attempt == _ATTEMPTS:
                hint = "Stop the program that writes it, then try again."
                raise BusyError(f"{shown(moved.path)} keeps changing", hint) from None
        workspace.cache.clear()
        scan = workspace.scan(cover, partly=True)
        current = scan.tree
        intended, unreadable = without_unsaved(intended, scan)
        refused |= unreadable
        if foreign := foreign_paths(objects, intended, current):
            rescue(workspace, record, current, foreign)
        plan = list(trees.compare(objects, current, finished(objects, intended, current, target)))
        plan = without_unsaved(plan, scan)[0]
    if refused:
        if not announced:
            ready()
        raise UnchangeableError(refused)
    return left


def without_unsaved(plan: list[Difference], scan: Scan) -> tuple[list[Difference], dict[str, str]]:
    """What has no copy is not touched. Returns the other steps, and the paths that hold these up."""
    rest = [step for step in plan if not is_among(step.path, scan.unsaved)]
    held = [path for path in scan.unsaved if any(trees.below(step.path, path) for step in plan)]
    return rest, dict.fromkeys(held, "it cannot be read")


def foreign_paths(objects: ObjectStore, plan: list[Difference], current: Node) -> list[str]:
    """The planned paths that hold neither their source nor their target."""
    view, found = TreeView(objects, current), []
    for step in plan:
        node = view.get(step.path)
        if node is None:
            known = not (step.old and step.new) or step.old.is_folder != step.new.is_folder
        elif node.is_folder:
            planned = [each for each in (step.old, step.new) if each and each.is_folder]
            # A folder that is to become a file must hold nothing new.
            known = bool(planned) and not (step.new_file and _has_more(objects, step, node))
        else:
            known = same(node, step.old) or same(node, step.new)
        if not known:
            found.append(step.path)
    return found


def _has_more(objects: ObjectStore, step: Difference, folder: Node) -> bool:
    return any(each.new_file for each in trees.compare(objects, step.old, folder, step.path))


def finished(objects: ObjectStore, plan: list[Difference], current: Node, target: Node) -> Node:
    """`current` with the plan carried out. Parents get their modes back, in case one was left unlocked."""
    view = TreeView(objects, target)
    edits = {up: node for step in plan for up in trees.parents(step.path) if (node := view.get(up))}
    return trees.edit(objects, current, {**edits, **{step.path: step.new for step in plan}}, target)


def rescue(workspace: LockedRepo, during: Record, tree: Node, paths: list[str]) -> None:
    """Keep changes that arrived after `during` took its snapshots, before they are overwritten."""
    record = Record(
        id=workspace.store.next_id(after=during.id),
        kind="rescue",
        outcome="saved",
        time=time.time(),
        scope=during.scope,
        before=State(tree, during.before.ledger),
        message=f"changes made during {short(during.id)}",
        paths=during.paths,
    )
    publish(workspace, record)
    names = some([shown(path) for path in paths])
    workspace.reporter.notice(
        f"{names} changed meanwhile; that version is saved as snapshot {short(record.id)}"
    )
