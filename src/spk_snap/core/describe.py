"""Turning records and trees into what callers see."""

import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

from spk_snap.core.codes import with_code
from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.results import Change, Changed, OpenTransaction, Report, Snapshot
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import Difference
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.scan import Scan

#: The key of a record's metadata for a git commit that its command made.
GIT_COMMIT = "git_commit"


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def snapshot(record: Record, reversed_by: str | None = None) -> Snapshot:
    assert record.kind != "ledger"
    return Snapshot(
        id=record.id,
        short_id=short(record.id),
        kind=record.kind,
        outcome=record.outcome,
        time=iso_time(record.time),
        name=record.name,
        message=record.message,
        metadata=record.metadata,
        command=record.command,
        paths=record.paths,
        files=record.before.tree.files,
        size=record.before.tree.size,
        exit_code=record.exit_code,
        target=record.target,
        reversed_by=reversed_by,
        agent=record.agent or None,
        session=record.session or None,
        branch=record.branch or None,
        commit=record.commit or None,
    )


def changes(differences: Iterable[Difference]) -> list[Change]:
    """A folder that comes or goes with its entries is implied by them."""
    found = []
    for step in differences:
        node = step.new or step.old
        assert node
        if node.is_folder and not (step.old and step.new) and node.files + node.folders:
            continue
        found.append(
            Change(
                shown(step.path),
                action(step.old, step.new),
                "folder" if node.is_folder else "link" if node.is_link else "file",
            )
        )
    return found


def between(workspace: Workspace, old: State, new: State) -> list[Change]:
    return changes(workspace.compare(old.tree, new.tree))


def action(old: Node | None, new: Node | None) -> Literal["added", "modified", "removed"]:
    return "modified" if old and new else "added" if new else "removed"


def report(workspace: Workspace, record: Record, reversed_by: str | None = None) -> Report:
    result = record.replaced if record.aborted else record.latest
    not_back = between(workspace, record.before, record.latest) if record.aborted else []
    return Report(
        snapshot=snapshot(record, reversed_by),
        changes=between(workspace, record.before, result),
        notes=[with_code(note) for note in record.notes],
        unedited=record.unedited,
        reason=record.reason,
        skipped={change.path: "it was left as it is" for change in not_back},
        kit=record.kit,
        findings=record.findings,
        differences=record.differences,
        steps=record.steps,
    )


def open_transaction(workspace: Workspace) -> OpenTransaction | None:
    if workspace.journal is None:
        return None
    record = workspace.journal.record
    return OpenTransaction(
        record.id,
        short(record.id),
        "open" if workspace.journal.is_open else "running" if workspace.busy else "interrupted",
        iso_time(record.time),
        record.command,
        record.message,
    )


_NAMED = 5
#: A folder with more files below it is not looked into.
_LARGEST_FOLDER = 2000


def brief_changes(workspace: Workspace, records: list[Record]) -> dict[str, Changed]:
    """What each snapshot changed, at a cost that does not grow with the size of the project."""
    whole = [entry.id for entry in workspace.history.whole_entries()][::-1]
    known, found = {record.id: record for record in records}, {}
    for record in records:
        with suppress(DamagedError, RefusedError, FileNotFoundError):
            if record.after:
                found[record.id] = _changed(workspace, record, record.before.tree, record)
            elif (at := bisect_left(whole, record.id)) and not record.imported:
                earlier = known.get(whole[at - 1]) or workspace.store.record(whole[at - 1])
                found[record.id] = _changed(workspace, earlier, earlier.latest.tree, record)
    return found


def _changed(workspace: Workspace, earlier: Record, start: Node, record: Record) -> Changed:
    workspace.history.check_size(earlier)
    workspace.history.check_size(record)
    paths = list(_paths(workspace.store.objects, start, record.latest.tree, ""))
    if earlier.scope != record.scope:  # What only one of them covers was just not looked at.
        covers = [workspace.cover(each.scope) for each in (earlier, record)]
        paths = [path for path in paths if all(cover.covers(path.rstrip("/")) for cover in covers)]
    names: list[str] = [shown(path) for path in paths]
    if len(names) > 1:
        names.sort(key=lambda name: (not name.endswith("/"), workspace.is_bookkeeping(name)))
    return Changed(names[:_NAMED], len(names))


def _paths(objects: ObjectStore, old: Node | None, new: Node | None, path: str) -> Iterator[str]:
    if same(old, new):
        return
    sides = [node for node in (old, new) if node]
    if path and max(node.files for node in sides) > _LARGEST_FOLDER:
        yield path + "/"
        return
    if not all(node.is_folder for node in sides):
        yield path
    before, after = trees.unshared(objects, old, new, path)
    for name in sorted((before.keys() | after.keys()) - trees.LITTER):
        yield from _paths(objects, before.get(name), after.get(name), trees.join(path, name))


def git_commit_in_words(commit: str) -> str:
    return (
        f"the command also made the git commit {commit}, which a rollback does not take back. "
        f"To see it: git show --stat {commit}"
    )


def in_both(steps: Iterable[Difference], *covers: Coverage) -> list[Difference]:
    """What only one of two scopes covers has not changed; it was just not looked at."""
    if covers[0].scope == covers[1].scope:
        return [step for step in steps if not covers[0].withheld.has(step.path)]
    return [step for step in steps if all(cover.covers(step.path) for cover in covers)]


def since(workspace: Workspace, record: Record, now: Scan) -> list[Difference]:
    steps = workspace.compare(record.latest.tree, now.tree)
    return in_both(steps, workspace.cover(record.scope), now.cover)


def from_another_branch(saved: Record, now: Record) -> list[str]:
    """A warning, if `saved` was made on another branch than the one that is checked out."""
    if not (saved.branch and now.commit) or saved.branch == now.branch:
        return []
    here = f"you are on {now.branch}" if now.branch else "you are on no branch"
    return [f"{short(saved.id)} was saved on the branch {saved.branch}, and {here}"]
