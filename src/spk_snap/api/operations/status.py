"""`status`."""

import os

from spk_snap.core.repo import describe, refs
from spk_snap.core.repo.diffs import since
from spk_snap.core.repo.markers import is_project
from spk_snap.core.repo.memory import Guard
from spk_snap.core.repo.refs import baseline
from spk_snap.core.repo.scope import current_cover, tell_skipped
from spk_snap.core.results import Status
from spk_snap.core.store.trees import OUTSIDE
from spk_snap.core.transaction.access import reading, rereads
from spk_snap.core.transaction.unwrapped import lost_edits
from spk_snap.core.workspace import Handle
from spk_snap.core.worktree.preview import Preview
from spk_snap.kits.lock_markers import locked_by
from spk_snap.merge.conflicts.open import OpenConflicts


@rereads
def status(handle: Handle) -> Status:
    if not is_project(handle.root):
        from spk_snap.core.repo.nested import mention_projects_below

        mention_projects_below(handle.root, handle.reporter, "status")
    with reading(handle) as workspace:
        refs.mention_predecessors(workspace)
        objects = Preview(workspace.store.objects)
        scan = workspace.look(current_cover(workspace), objects, new=True)
        tell_skipped(workspace, scan)
        cover, last = scan.cover, baseline(workspace)
        rules, steps = cover.scope.rules, since(workspace, objects, last, scan) if last else []
        return Status(
            root=workspace.root,
            store=workspace.store_path,
            spare=workspace.spare.layout.path if os.path.isdir(workspace.spare.layout.path) else None,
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
            transaction=describe.open_transaction(workspace),
            conflicts=OpenConflicts.now(workspace).waiting(),
            locked=locked_by(workspace.root, workspace.config),
            read_only=workspace.config.read_only,
            lost_edits=lost_edits(workspace, objects, scan),
            lost_text=Guard(workspace).catch_up(steps).lost(),
        )
