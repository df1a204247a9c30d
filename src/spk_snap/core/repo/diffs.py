"""Differences between trees, as patches."""

from collections.abc import Callable, Iterable, Sequence

from spk_snap.core.repo import describe, refs
from spk_snap.core.repo.scope import PathArg, selector
from spk_snap.core.reporter import human_size
from spk_snap.core.results import Diff, FileDiff
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import Record
from spk_snap.core.store.trees import Difference
from spk_snap.core.system.reading import pieces
from spk_snap.core.text.patch import Version, file_patch, line_counts
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.scan import Scan

MAX_PATCHED = 32 << 20


Reader = Callable[[str, Node], bytes]


def stored(objects: ObjectStore) -> Reader:
    return lambda _, node: nodes.read(objects, node)


def live(cover: Coverage) -> Reader:
    return lambda path, node: node.ref if node.is_link else b"".join(pieces(cover.place(path)))


def in_both(steps: Iterable[Difference], *covers: Coverage) -> list[Difference]:
    """What only one of two scopes covers has not changed; it was just not looked at."""
    if covers[0].scope == covers[1].scope:
        return list(steps)
    return [step for step in steps if all(cover.covers(step.path) for cover in covers)]


def since(workspace: Workspace, objects: ObjectStore, record: Record, now: Scan) -> list[Difference]:
    return in_both(
        trees.compare(objects, record.latest.tree, now.tree), workspace.cover(record.scope), now.cover
    )


def file_diff(
    workspace: Workspace, step: Difference, read_old: Reader, read_new: Reader, *, patch: bool = True
) -> FileDiff:
    """Without `patch`, only the lines are counted."""
    old, new, name = step.old_file, step.new_file, shown(step.path)
    text, lines = b"", None
    if (size := max(node.size for node in (old, new) if node)) <= MAX_PATCHED:
        before = Version(old.mode, read_old(step.path, old)) if old else None
        after = Version(new.mode, read_new(step.path, new)) if new else None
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


def of_steps(
    workspace: Workspace,
    steps: Iterable[Difference],
    read_old: Reader,
    read_new: Reader,
    *,
    patch: bool = True,
) -> Diff:
    return Diff(
        [
            file_diff(workspace, step, read_old, read_new, patch=patch)
            for step in steps
            if step.old_file or step.new_file
        ]
    )


def of_record(workspace: Workspace, record: Record, paths: Sequence[PathArg] = ()) -> Diff:
    """What a snapshot changed; for a rolled-back transaction, what its command had done."""
    objects, result = workspace.store.objects, record.replaced if record.aborted else record.latest
    selected = selector(workspace.root, paths)
    steps = [step for step in trees.compare(objects, record.before.tree, result.tree) if selected(step.path)]
    return of_steps(workspace, steps, stored(objects), stored(objects))


def since_previous(workspace: Workspace, record: Record, paths: Sequence[PathArg]) -> Diff:
    """For a snapshot that only saved: what changed since the one before it that covers as much."""
    objects, selected = workspace.store.objects, selector(workspace.root, paths)
    older = (
        each for each in refs.records(workspace) if each.id < record.id and each.paths in ([], record.paths)
    )
    if previous := next(older, None):
        refs.check_size(workspace, previous)
    steps = trees.compare(objects, previous.latest.tree if previous else None, record.latest.tree)
    found = in_both(steps, workspace.cover(record.scope), workspace.cover((previous or record).scope))
    return of_steps(
        workspace, [step for step in found if selected(step.path)], stored(objects), stored(objects)
    )
