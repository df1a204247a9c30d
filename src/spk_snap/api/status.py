"""`status`."""

import os
from bisect import bisect_left
from contextlib import suppress

from spk_snap.api.nested import mention_projects_below
from spk_snap.api.unwrapped import lost_edits
from spk_snap.core import describe, losses
from spk_snap.core.errors import DamagedError, SpkSnapError
from spk_snap.core.found import losses_now
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.results import LostText, Status
from spk_snap.core.scope import current_cover, tell_skipped
from spk_snap.core.store import orphans, trees
from spk_snap.core.store.trees import OUTSIDE
from spk_snap.core.system.places import home_folder, project_state_folder
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.merge.conflicts.open import OpenConflicts


def status(workspace: Workspace) -> Status:
    mention_projects_below(workspace.root, workspace.reporter, "status")
    with opened(workspace):
        workspace.history.mention_earlier_history()
        if workspace.store.catalog.entries or not (
            workspace.spare.predecessors() or workspace.spare.before_a_move()
        ):
            orphans.mention(workspace.store, workspace.spare, workspace.reporter)
        scan = workspace.scan(current_cover(workspace), new=True)
        tell_skipped(workspace, scan)
        for text in workspace.left_out():
            workspace.reporter.notice(text)
        cover, last = scan.cover, workspace.history.baseline()
        rules, steps = cover.scope.rules, describe.since(workspace, last, scan) if last else []
        _mention_excluded(workspace, cover)
        lost = losses_now(workspace, cover, scan.tree)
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
            lost_edits=lost_edits(workspace, cover, scan.tree),
            lost_text=[
                losses.as_lost_text(workspace, loss, scan.tree) for loss in lost if loss.kind == "text"
            ],
            lost_hooks=[shown(loss.path) for loss in lost if loss.kind == "hook"],
            lost_in_home=_lost_in_home(workspace),
        )


def _lost_in_home(project: Workspace) -> list[LostText]:
    root = home_folder()
    if project.root == root or not os.path.isdir(project_state_folder(root)):
        return []
    from spk_snap.api.home import HomeWorkspace  # Only for those whose home is saved.

    try:
        with opened(HomeWorkspace(root)) as home:
            return home.lost_memory_of(project.root)
    except SpkSnapError as error:
        project.reporter.notice(
            Hint(
                f"the memory in your home folder was not checked: {error.message}. See: ",
                ["--home", "status"],
            )
        )
        return []


def _mention_excluded(workspace: Workspace, cover: Coverage) -> None:
    """Look into the last snapshot from before the newest pattern was added."""
    store, patterns = workspace.store, set(workspace.config.exclude)
    if not patterns:
        return
    ulids = [entry.id for entry in store.catalog.entries if not entry.partial and entry.kind != "ledger"]
    with suppress(DamagedError):
        if at := bisect_left(ulids, True, key=lambda ulid: patterns <= set(store.record(ulid).scope.exclude)):
            held: list[str] = []
            for path, node in trees.walk(store.objects, store.record(ulids[at - 1]).latest.tree):
                is_named = bool(held) and trees.below(path, held[-1])
                if not is_named and cover.is_hidden(path, folder=node.is_folder):
                    held.append(path)
            if held:
                lead = "older snapshots still hold what is now excluded. If it is secret: "
                workspace.reporter.notice(Hint(lead, ["forget", *map(shown, held[:5])]))
