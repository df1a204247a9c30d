"""`status`."""

import os
from bisect import bisect_left
from contextlib import suppress

from spk_snap.api.needs import Needs
from spk_snap.api.nested import mention_projects_below
from spk_snap.core import describe
from spk_snap.core.errors import DamagedError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.reporter import some
from spk_snap.core.results import Status
from spk_snap.core.scope import current_cover, tell_skipped
from spk_snap.core.store import orphans, trees
from spk_snap.core.store.trees import OUTSIDE
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import CONFIG_NAME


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
        if scan.leaving:
            workspace.reporter.notice(
                f"what lies behind a link out of the project is not saved: {some(sorted(scan.leaving), 3)}\n"
                f"To protect it, add the link's path to track in {CONFIG_NAME}."
            )
        for text in workspace.left_out():
            workspace.reporter.notice(text)
        cover, last = scan.cover, workspace.history.baseline()
        rules, steps = cover.scope.rules, describe.since(workspace, last, scan) if last else []
        _mention_excluded(workspace, cover)
        needs = Needs.now(workspace, cover, scan.tree)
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
            transaction=needs.transaction,
            conflicts=needs.conflicts,
            locked=workspace.locked_by(),
            read_only=workspace.config.read_only,
            lost_edits=needs.lost_edits,
            lost_text=needs.lost_text,
            lost_hooks=needs.lost_hooks,
            lost_in_home=needs.lost_in_home,
            findings=needs.findings(),
        )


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
