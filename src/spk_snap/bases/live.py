"""The project as it is now, for a command that only reads."""

from spk_snap.bases.evidence import Evidence
from spk_snap.repo.repo import Repo
from spk_snap.repo.scope import current_cover
from spk_snap.store import ledger
from spk_snap.store.trees import TreeView
from spk_snap.worktree.live import LiveObjects
from spk_snap.worktree.preview import Preview


def as_it_is(repo: Repo) -> Evidence:
    preview = Preview(repo.store.objects)
    scan = repo.look(current_cover(repo), preview, new=True)
    objects = LiveObjects(preview, scan)
    known = ledger.load(objects, repo.store.current_ledger())
    return Evidence(repo, TreeView(objects, scan.tree), scan.cover, known)
