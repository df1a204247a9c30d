"""Noticing an upgrade that ran without spk-snap."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.core.errors import SpkSnapError
from spk_snap.core.results import LostEdits
from spk_snap.core.store.ids import new_id, short
from spk_snap.core.store.nodes import Node, same
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage

#: Every `init` and upgrade writes it anew.
MANIFEST = ".specify/integrations/speckit.manifest.json"


def _states_before_upgrade(workspace: Workspace, manifest: Node) -> Iterator[str]:
    """The last states from before the manifest changed, unless a transaction of ours changed it."""
    entries = list(workspace.history.whole_entries())[::-1]
    start = max(
        (at for at, each in enumerate(entries) if each.ledger is not None and not each.turn), default=0
    )
    entries = entries[start:]

    def is_current(at: int) -> bool:
        tree = workspace.store.record(entries[at].id).latest.tree
        return same(TreeView(workspace.store.objects, tree).get(MANIFEST), manifest)

    if entries and is_current(0):
        return
    if entries:
        last = entries[bisect_left(range(len(entries)), True, key=is_current) - 1]
        yield short(last.id) + (":after" if last.ledger is not None else "")
    if os.path.lexists(os.path.join(workspace.root, ".git")):
        from spk_snap.core.system import git

        if git.differs_from_head(workspace.root, MANIFEST) and git.tracked(workspace.root, [".specify"]):
            yield "git:HEAD"


def lost_edits(workspace: Workspace, cover: Coverage, tree: Node) -> LostEdits | None:
    """What an upgrade without spk-snap took. Finding that out is slow, so its signs are looked for first."""
    manifest = TreeView(workspace.objects, tree).file(MANIFEST)
    with suppress(SpkSnapError, FileNotFoundError):  # This is only advice.
        for source in (
            _states_before_upgrade(workspace, manifest) if manifest and not workspace.journal else ()
        ):
            if lost := _lost_from(workspace, cover, tree, source):
                return lost
    return None


def _lost_from(workspace: Workspace, cover: Coverage, tree: Node, source: str) -> LostEdits | None:
    from spk_snap.api.merging import after_carry

    now = State(tree, workspace.store.current_ledger())
    done = after_carry(workspace, workspace.objects, cover, now, source, [], new_id()).account
    paths = [note.path for note in done.notes]
    return LostEdits(done.releases[0] or None, done.releases[1] or None, paths, source) if paths else None
