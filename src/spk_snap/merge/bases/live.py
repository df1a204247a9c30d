"""The project as it is now, for a command that only reads."""

from spk_snap.core.scope import current_cover
from spk_snap.core.store import ledger
from spk_snap.core.store.trees import TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.merge.bases.evidence import Evidence


def as_it_is(workspace: Workspace) -> Evidence:
    scan = workspace.look(current_cover(workspace), new=True)
    objects = workspace.in_memory
    known = ledger.load(objects, workspace.store.current_ledger())
    return Evidence(workspace, TreeView(objects, scan.tree), scan.cover, known)
