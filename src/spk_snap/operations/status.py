"""`status`."""

import os

from spk_snap.conflicts.open import OpenConflicts
from spk_snap.kits.lock_markers import locked_by
from spk_snap.repo import describe, refs
from spk_snap.repo.diffs import since
from spk_snap.repo.markers import is_project
from spk_snap.repo.memory import Guard
from spk_snap.repo.refs import baseline
from spk_snap.repo.repo import Handle
from spk_snap.repo.scope import current_cover, tell_skipped
from spk_snap.results import Status
from spk_snap.store.trees import OUTSIDE
from spk_snap.transaction.access import reading, rereads
from spk_snap.transaction.unwrapped import lost_edits
from spk_snap.worktree.preview import Preview


@rereads
def status(handle: Handle) -> Status:
    if not is_project(handle.root):
        from spk_snap.repo.nested import mention_projects_below

        mention_projects_below(handle.root, handle.reporter, "status")
    with reading(handle) as repo:
        refs.mention_predecessors(repo)
        objects = Preview(repo.store.objects)
        scan = repo.look(current_cover(repo), objects, new=True)
        tell_skipped(repo, scan)
        cover, last = scan.cover, baseline(repo)
        rules, steps = cover.scope.rules, since(repo, objects, last, scan) if last else []
        return Status(
            root=repo.root,
            store=repo.store_path,
            spare=repo.spare.layout.path if os.path.isdir(repo.spare.layout.path) else None,
            protected={
                path: policy
                for path, policy in sorted(rules.items())
                if not path.startswith(OUTSIDE)
                and os.path.lexists(cover.place(path))
                and cover.covers(path, folder=True)
            },
            files=scan.tree.files,
            size=scan.tree.size,
            last=describe.snapshot(last) if last else None,
            changes=describe.changes(steps),
            transaction=describe.open_transaction(repo),
            conflicts=OpenConflicts.now(repo).waiting(),
            locked=locked_by(repo.root, repo.config),
            read_only=repo.config.read_only,
            lost_edits=lost_edits(repo, objects, scan),
            lost_text=Guard(repo).catch_up(steps).lost(),
        )
