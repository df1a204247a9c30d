"""`list`."""

import sys
from itertools import islice

from spk_snap.errors import UsageError
from spk_snap.repo import describe, refs
from spk_snap.repo.brief import brief_changes
from spk_snap.repo.repo import Handle
from spk_snap.repo.scope import PathArg, relative
from spk_snap.results import Listing
from spk_snap.transaction.access import reading, rereads


@rereads
def listing(handle: Handle, limit: int | None, path: PathArg | None, *, with_changes: bool = True) -> Listing:
    if limit is not None and limit < 0:
        raise UsageError("the limit cannot be negative", "For example: --limit 10")
    with reading(handle) as repo:
        refs.mention_predecessors(repo)
        records, total = refs.records(repo), len(refs.visible(repo))
        if path is not None:
            relative(repo.root, path)
            held = [r for r in records if any(refs.node_at(repo, r, state, path) for _, state in r.states())]
            records, total = iter(held), len(held)
        reversals = repo.store.catalog.reversals()
        newest = list(islice(records, limit and min(limit, sys.maxsize)))
        snapshots = [describe.snapshot(record, reversals.get(record.id)) for record in newest]
        changed = brief_changes(repo, newest) if with_changes else {}
        return Listing(snapshots, total, repo.store.layout.size(), changed)
