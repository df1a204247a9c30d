"""What a failed command left that cannot be saved: unreadable, or nested past the limit."""

from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView, below, parents
from spk_snap.core.system import fs
from spk_snap.core.system.fs import noting_refusal
from spk_snap.core.worktree.apply import move_aside
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.scan import Scan


def clear_away(workspace: LockedRepo, scan: Scan, before: Node) -> None:
    """Move it to the project's root. Among the protected paths, it would stop every later snapshot."""
    cover, known, stays = scan.cover, TreeView(workspace.store.objects, before), dict[str, str]()

    def is_new(folder: str) -> bool:
        ours = any(below(private, folder) for private in cover.private)
        return cover.is_under_root(folder) and known.get(folder) is None and not ours

    # A new folder goes whole: its depths may be past what a path can name.
    tops = {[path, *filter(is_new, parents(path))][-1]: error for path, error in scan.unsaved.items()}
    for path, error in tops.items():
        with noting_refusal(path, stays):
            name = move_aside(cover.place(path), workspace.root)
            fs.sync_paths([workspace.root], "debris removal")
            workspace.reporter.notice(f"{error.message}\nSo {shown(path)} is moved aside, to {name}")
    for path, why in stays.items():
        workspace.reporter.notice(f"{tops[path].message}\n{shown(path)} cannot be moved aside either: {why}")
