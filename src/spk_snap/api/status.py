"""`status`."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.api.nested import mention_projects_below
from spk_snap.core import describe
from spk_snap.core.errors import SpkSnapError
from spk_snap.core.memory import Guard
from spk_snap.core.opening import opened
from spk_snap.core.results import LostEdits, Status
from spk_snap.core.scope import current_cover, tell_skipped
from spk_snap.core.store.ids import new_id, short
from spk_snap.core.store.nodes import Node, same
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import OUTSIDE, TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.scan import Scan
from spk_snap.merge.conflicts.open import OpenConflicts


def status(workspace: Workspace) -> Status:
    mention_projects_below(workspace.root, workspace.reporter, "status")
    with opened(workspace):
        workspace.history.mention_earlier_history()
        scan = workspace.scan(current_cover(workspace), new=True)
        tell_skipped(workspace, scan)
        cover, last = scan.cover, workspace.history.baseline()
        rules, steps = cover.scope.rules, describe.since(workspace, last, scan) if last else []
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
            locked=workspace.locked_by(),
            read_only=workspace.config.read_only,
            lost_edits=_lost_edits(workspace, scan),
            lost_text=Guard(workspace).catch_up(steps).lost(),
        )


#: Every `init` and upgrade writes it anew.
_MANIFEST = ".specify/integrations/speckit.manifest.json"


def _states_before_upgrade(workspace: Workspace, manifest: Node) -> Iterator[str]:
    """The last states from before the manifest changed, unless a transaction of ours changed it."""
    entries = list(workspace.history.whole_entries())[::-1]
    start = max((at for at, each in enumerate(entries) if each.ledger is not None), default=0)
    entries = entries[start:]

    def is_current(at: int) -> bool:
        tree = workspace.store.record(entries[at].id).latest.tree
        return same(TreeView(workspace.store.objects, tree).get(_MANIFEST), manifest)

    if entries and is_current(0):
        return
    if entries:
        last = entries[bisect_left(range(len(entries)), True, key=is_current) - 1]
        yield short(last.id) + (":after" if last.ledger is not None else "")
    if os.path.lexists(os.path.join(workspace.root, ".git")):
        from spk_snap.core.system import git

        if git.differs_from_head(workspace.root, _MANIFEST):
            yield "git:HEAD"


def _lost_edits(workspace: Workspace, scan: Scan) -> LostEdits | None:
    """What an upgrade without spk-snap took. Finding that out is slow, so its signs are looked for first."""
    manifest = TreeView(workspace.objects, scan.tree).file(_MANIFEST)
    with suppress(SpkSnapError, FileNotFoundError):  # This is only advice.
        for source in (
            _states_before_upgrade(workspace, manifest) if manifest and not workspace.journal else ()
        ):
            if lost := _lost_from(workspace, scan, source):
                return lost
    return None


def _lost_from(workspace: Workspace, scan: Scan, source: str) -> LostEdits | None:
    from spk_snap.api.merging import after_carry

    now = State(scan.tree, workspace.store.current_ledger())
    done = after_carry(workspace, workspace.objects, scan.cover, now, source, [], new_id()).account
    paths = [note.path for note in done.notes]
    return LostEdits(done.releases[0] or None, done.releases[1] or None, paths, source) if paths else None
