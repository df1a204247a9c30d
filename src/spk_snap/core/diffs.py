"""Differences between trees, as patches."""

from collections.abc import Iterable

from spk_snap.core import describe
from spk_snap.core.describe import in_both
from spk_snap.core.reporter import human_size
from spk_snap.core.results import Diff, FileDiff
from spk_snap.core.selection import Paths, Selection
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import ObjectStore
from spk_snap.core.store.records import Record
from spk_snap.core.store.trees import Difference
from spk_snap.core.text.patch import Version, file_patch, line_counts
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown

MAX_PATCHED = 32 << 20


def file_diff(
    workspace: Workspace, objects: ObjectStore, step: Difference, *, patch: bool = True
) -> FileDiff:
    """Without `patch`, only the lines are counted."""
    old, new, name = step.old_file, step.new_file, shown(step.path)
    text, lines = b"", None
    if (size := max(node.size for node in (old, new) if node)) <= MAX_PATCHED:
        before = Version(old.mode, nodes.read(objects, old)) if old else None
        after = Version(new.mode, nodes.read(objects, new)) if new else None
        text = file_patch(name.encode(errors="surrogateescape"), before, after) if patch else b""
        lines = line_counts(before.data if before else b"", after.data if after else b"")
    elif patch:
        workspace.reporter.notice(f"{name} differs, but at {human_size(size)} it is left out of the patch")
    return FileDiff(
        path=name,
        action=describe.action(old, new),
        old_mode=f"{old.mode:o}" if old else None,
        new_mode=f"{new.mode:o}" if new else None,
        added=lines[0] if lines else None,
        removed=lines[1] if lines else None,
        patch=text.decode(errors="surrogateescape"),
    )


def of_steps(workspace: Workspace, steps: Iterable[Difference], *, patch: bool = True) -> Diff:
    files = (step for step in steps if step.old_file or step.new_file)
    return Diff([file_diff(workspace, workspace.objects, step, patch=patch) for step in files])


def of_record(workspace: Workspace, record: Record, paths: Paths = ()) -> Diff:
    """What a snapshot changed; for a rolled-back transaction, what its command had done.

    For one that only saved, it is what changed since the one before it that covers as much.
    """
    selection, objects = Selection(workspace.root, paths), workspace.objects
    record = workspace.history.without_withheld(objects, record)
    if record.after:
        result = record.replaced if record.aborted else record.latest
        steps = workspace.compare(record.before.tree, result.tree, selection)
    else:
        older = (each for each in workspace.history.records() if each.id < record.id)
        previous = next((each for each in older if each.paths in ([], record.paths)), None)
        if previous:
            workspace.history.check_size(previous)
            previous = workspace.history.without_withheld(objects, previous)
        start = previous.latest.tree if previous else trees.EMPTY
        steps = in_both(
            workspace.compare(start, record.latest.tree, selection),
            workspace.cover(record.scope),
            workspace.cover((previous or record).scope),
        )
    return of_steps(workspace, [step for step in steps if selection.matches(step.path)])
