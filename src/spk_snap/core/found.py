"""The changes that a scan finds since the last snapshot, apart from git's own work.

A switch, pull, stash or rebase is nobody's change: git has both the old and the new version of each file.
"""

from contextlib import suppress
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core import describe
from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.losses import holder_after, judge, recorded, standing
from spk_snap.core.results import Policy
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Loss, Record
from spk_snap.core.store.trees import OUTSIDE, Difference
from spk_snap.core.system.git_folders import GitHead, git_head, moves_since
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage


class Found(Struct, frozen=True):
    since: Record
    steps: list[Difference]


def changes_since_last(workspace: Workspace, cover: Coverage, tree: Node, head: GitHead) -> Found | None:
    """None if there is no earlier snapshot, or it cannot be read."""
    with suppress(DamagedError, RefusedError, FileNotFoundError):
        last = workspace.history.baseline()
        if last and not last.imported:
            steps = workspace.compare(last.latest.tree, tree)
            new: dict[str, Policy] = dict.fromkeys(workspace.arrivals(last.scope), "track")
            looked_at = workspace.cover(replace(last.scope, rules=last.scope.rules | new))
            seen = _with_moves(describe.in_both(steps, looked_at, cover), steps)
            return Found(last, _without_gits_work(workspace, last, head, seen) if seen else [])
    return None


def _with_moves(seen: list[Difference], steps: list[Difference]) -> list[Difference]:
    """A file that is newly protected is a change too, if it is one that has just gone from elsewhere."""
    if len(seen) == len(steps):
        return seen
    gone = {step.old.ref for step in seen if step.old and step.old.is_file and not step.new}
    paths = {step.path for step in seen}
    return [
        step for step in steps if step.path in paths or (step.new and not step.old and step.new.ref in gone)
    ]


def _without_gits_work(
    workspace: Workspace, last: Record, head: GitHead, steps: list[Difference]
) -> list[Difference]:
    commits, made = moves_since(workspace.root, last.time, last.commit)
    if head.stash != last.stash:
        commits += [head.commit, last.commit]
    if not commits:
        return steps
    from spk_snap.core.system import git  # It starts programs, and few changes follow a move of git's.

    tops = sorted({step.path.partition("/")[0] for step in steps if not step.path.startswith(OUTSIDE)})
    stashes = [each + part for each in (head.stash, last.stash) if each for part in ("", "^3")]
    wanted = {*commits, *stashes, *chain(*made)}
    listings = {each: git.blobs_at(workspace.root, each, tops) for each in wanted if each}
    checked_out = [listing for each, listing in listings.items() if each in commits and listing is not None]

    def is_among(node: Node | None, blobs: set[str | None]) -> bool:
        """None stands for no file."""
        if node is None:
            return None in blobs
        real = set(filter(None, blobs))
        return bool(real) and git.is_one_of(nodes.read(workspace.objects, node), real)

    def is_in_git(path: str, node: Node | None) -> bool:
        places = checked_out if node is None else filter(None, listings.values())
        return is_among(node, {listing.get(path) for listing in places})

    def is_newly_committed(path: str, node: Node | None) -> bool:
        """Git has that version only because someone has just made it."""
        versions = ([(listings[each] or {}).get(path) for each in pair] for pair in made)
        return is_among(node, {new for old, new in versions if new != old})

    def is_gits(step: Difference) -> bool:
        has_both = is_in_git(step.path, step.old_file) and is_in_git(step.path, step.new_file)
        return has_both and not is_newly_committed(step.path, step.new_file)

    others = {step.path for step in steps if (step.old_file or step.new_file) and not is_gits(step)}
    others |= {up for path in others for up in trees.parents(path)}
    return [step for step in steps if step.path in others]


def losses_now(workspace: Workspace, cover: Coverage, tree: Node) -> list[Loss]:
    """The losses that stand in `tree`, which is the files as they are: recorded ones, and those since."""
    verdicts = recorded(workspace)
    found = (
        None if workspace.journal else changes_since_last(workspace, cover, tree, git_head(workspace.root))
    )
    if found:
        verdicts += judge(workspace, cover, found.steps, holder_after(found.since), rewrites=True)
    return standing(workspace, verdicts, cover, tree)
