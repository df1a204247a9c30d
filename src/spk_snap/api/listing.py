"""Which snapshots there are, and which paths they hold."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from spk_snap.core import describe
from spk_snap.core.errors import DamagedError, RefusedError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some
from spk_snap.core.results import Listing, Snapshot
from spk_snap.core.selection import NamedPath, PathArg
from spk_snap.core.store import trees
from spk_snap.core.store.records import Record
from spk_snap.core.store.trees import TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown


def listing(
    workspace: Workspace, limit: int | None, path: PathArg | None, since: float, *, with_changes: bool
) -> Listing:
    if limit is not None and limit < 0:
        raise UsageError("the limit cannot be negative", "For example: --limit 10")
    history = workspace.history
    history.mention_earlier_history()
    records: Iterator[Record] = (record for record in history.records(steps=False) if record.time >= since)
    total = sum(entry.time >= since for entry in history.rows())
    if path is not None:
        named = NamedPath(workspace.root, path)
        held = [record for record in records if _holds(workspace, record, named)]
        records, total = iter(held), len(held)
    reversals = history.reversals()
    newest = list(islice(records, limit and min(limit, sys.maxsize)))
    snapshots = [describe.snapshot(record, reversals.get(record.id)) for record in newest]
    changed = describe.brief_changes(workspace, newest) if with_changes else {}
    return Listing(snapshots, total, workspace.store.layout.size(), changed)


def turns(workspace: Workspace, limit: int | None, session: str | None) -> list[Snapshot]:
    history = workspace.history
    reversals = history.reversals()
    found = (each for each in history.records(steps=False) if each.turn and session in (None, each.session))
    return [describe.snapshot(record, reversals.get(record.id)) for record in islice(found, limit)]


def _holds(workspace: Workspace, record: Record, path: NamedPath) -> bool:
    cover, record = (
        workspace.cover(record.scope),
        workspace.history.without_withheld(workspace.objects, record),
    )
    return any(path.node_in(TreeView(workspace.objects, state.tree), cover) for _, state in record.states())


def locate(workspace: Workspace, path: NamedPath, ending: str) -> str:
    """`path` if a snapshot holds it, or if no saved path has this ending. Else the one that has."""
    records = []
    for record in workspace.history.records():
        with suppress(DamagedError, RefusedError):  # The command that takes the path will say so.
            if _holds(workspace, record, path):
                return path.name
            workspace.history.check_size(record)
            records.append(workspace.history.without_withheld(workspace.objects, record))
    ending = "/" + ending.replace(os.sep, "/").strip("/")
    found = sorted(name for name in _saved_paths(workspace, records) if f"/{name}".endswith(ending))
    if len(found) > 1:
        raise UsageError(f"{ending[1:]} fits {len(found)} paths", f"Give more of the path: {some(found)}")
    return found[0] if found else path.name


def _saved_paths(workspace: Workspace, records: list[Record]) -> set[str]:
    found: set[str] = set()
    previous, unread = None, len(list(workspace.history.entries())) - len(records)
    for tree in (state.tree for record in records for _, state in record.states()):
        try:
            found.update(shown(step.path) for step in trees.compare(workspace.objects, previous, tree))
            previous = tree
        except DamagedError:
            unread += 1
    if unread:
        workspace.reporter.notice(
            Hint("some snapshots could not be searched for it. To see why: ", ["verify"])
        )
    return found
