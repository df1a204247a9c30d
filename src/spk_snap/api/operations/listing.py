"""`list`."""

import sys
from itertools import islice

from spk_snap.core.errors import UsageError
from spk_snap.core.repo import describe, refs
from spk_snap.core.repo.brief import brief_changes
from spk_snap.core.repo.scope import PathArg, relative
from spk_snap.core.results import Listing
from spk_snap.core.transaction.access import reading, rereads
from spk_snap.core.workspace import Handle


@rereads
def listing(handle: Handle, limit: int | None, path: PathArg | None, *, with_changes: bool = True) -> Listing:
    if limit is not None and limit < 0:
        raise UsageError("the limit cannot be negative", "For example: --limit 10")
    with reading(handle) as workspace:
        refs.mention_predecessors(workspace)
        records, total = refs.records(workspace), len(refs.visible(workspace))
        if path is not None:
            relative(workspace.root, path)
            held = [
                r for r in records if any(refs.node_at(workspace, r, state, path) for _, state in r.states())
            ]
            records, total = iter(held), len(held)
        reversals = workspace.store.catalog.reversals()
        newest = list(islice(records, limit and min(limit, sys.maxsize)))
        snapshots = [describe.snapshot(record, reversals.get(record.id)) for record in newest]
        changed = brief_changes(workspace, newest) if with_changes else {}
        return Listing(snapshots, total, workspace.store.layout.size(), changed)
