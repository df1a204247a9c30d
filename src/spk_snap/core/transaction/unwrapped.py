"""Noticing an upgrade that ran without spk-snap. Finding out what it took is slow, so signs come first."""

import os
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.core.errors import SpkSnapError
from spk_snap.core.results import LostEdits
from spk_snap.core.store.ids import new_id, short
from spk_snap.core.store.nodes import Node, same
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.preview import Preview
from spk_snap.core.worktree.scan import Scan

#: Every `init` and upgrade writes it anew.
_MANIFEST = ".specify/integrations/speckit.manifest.json"


def _sources(workspace: Workspace, manifest: Node) -> Iterator[str]:
    """The last states from before the manifest changed, unless a transaction of ours changed it."""
    entries = [each for each in workspace.store.catalog.entries if not each.partial and each.kind != "ledger"]
    start = max((at for at, each in enumerate(entries) if each.ledger is not None), default=0)
    entries = entries[start:]

    def is_current(at: int) -> bool:
        tree = workspace.store.record(entries[at].id).latest.tree
        return same(TreeView(workspace.store.objects, tree).get(_MANIFEST), manifest)

    if entries and is_current(0):
        return
    if entries:
        from bisect import bisect_left

        last = entries[bisect_left(range(len(entries)), True, key=is_current) - 1]
        yield short(last.id) + (":after" if last.ledger is not None else "")
    if os.path.lexists(os.path.join(workspace.root, ".git")):
        from spk_snap.core.system import git

        if git.differs_from_head(workspace.root, _MANIFEST):
            yield "git:HEAD"


def lost_edits(workspace: Workspace, preview: Preview, scan: Scan) -> LostEdits | None:
    """`scan` has just looked at the project, with `preview`."""
    manifest = TreeView(preview, scan.tree).file(_MANIFEST)
    with suppress(SpkSnapError, FileNotFoundError):  # This is only advice.
        for source in _sources(workspace, manifest) if manifest and not workspace.journal else ():
            if lost := _lost_from(workspace, preview, scan, source):
                return lost
    return None


def _lost_from(workspace: Workspace, preview: Preview, scan: Scan, source: str) -> LostEdits | None:
    from spk_snap.api.merging import after_carry
    from spk_snap.core.worktree.preview import LiveObjects

    now = State(scan.tree, workspace.store.current_ledger())
    done = after_carry(workspace, LiveObjects(preview, scan), scan.cover, now, source, [], new_id()).account
    paths = [note.path for note in done.notes]
    return LostEdits(done.releases[0] or None, done.releases[1] or None, paths, source) if paths else None
