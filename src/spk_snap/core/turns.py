"""An agent's turn: the changes that were made while its session's tools ran.

Each step of a turn is saved as a record of the whole turn so far. Its `after` is the project as it was then,
and its `before` is the same without the turn's changes. The newest such record stands for the turn, so a turn
needs no closing, and one that was interrupted is as whole as any other.
"""

import os
import time
from collections.abc import Mapping

from msgspec.structs import replace

from spk_snap.core.found import Found
from spk_snap.core.losses import Holder, judge
from spk_snap.core.sessions import Event, OpenTurn
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record, State, Turn
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system.reading import within
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import is_among
from spk_snap.core.worktree.coverage import Coverage, shown

#: A tool that has not ended after this long may belong to an agent that is gone.
_SURE_FOR_NANOSECONDS = 600 * 10**9


def author_of_changes(turns: Mapping[str, OpenTurn], event: Event | None) -> tuple[OpenTurn | None, bool]:
    """Whose turn the unsaved changes belong to, and whether that is sure. None stands for the user."""
    own = turns.get(event.session) if event else None
    ends_a_tool = event is not None and event.moment in ("after", "failed")
    at_work = [turn for turn in turns.values() if turn.calls or (turn is own and ends_a_tool)]
    if not at_work:
        # With only a prompt hook, all that follows a prompt may be the agent's.
        silent = [turn for turn in turns.values() if not turn.reports_tools]
        return (silent[-1] if silent else None), False
    author = own if own in at_work else max(at_work, key=lambda turn: max(turn.calls.values()))
    assert author
    if len(at_work) > 1 or event is None:
        return author, False
    if author is own:  # A tool that has not ended may have been refused, and the user has had time to edit.
        return author, ends_a_tool
    return author, time.time_ns() - max(author.calls.values()) < _SURE_FOR_NANOSECONDS


def users_part(
    cover: Coverage, steps: list[Difference], turns: Mapping[str, OpenTurn], event: Event
) -> list[Difference]:
    """What was changed beside the one file of the only tool at work, as while it waited for permission."""
    calls = [turn.session for turn in turns.values() for _ in turn.calls]
    if not event.file or event.moment not in ("after", "failed") or calls != [event.session]:
        return []
    places = os.path.normpath(event.file), os.path.realpath(event.file)

    def is_the_tools(step: Difference) -> bool:
        place = os.path.normcase(cover.place(step.path)).casefold()
        return any(within(os.path.normcase(each).casefold(), place) for each in places)

    return [step for step in steps if not is_the_tools(step)]


def as_step(workspace: Workspace, record: Record, found: Found, author: OpenTurn, *, is_sure: bool) -> Record:
    """`record`, which has just saved the changes `found`, as the next step of a turn."""
    objects, now = workspace.objects, record.before
    start = found.since.latest.tree
    if found.steps != workspace.compare(start, now.tree):  # The rest is not the turn's, so it stays.
        start = trees.edit(objects, now.tree, {step.path: step.old for step in found.steps}, start)
    unsure: set[str] = (
        set() if is_sure else {shown(step.path) for step in found.steps if step.old_file or step.new_file}
    )
    so_far = workspace.history.newest_of_turn(author.id)
    if so_far and so_far.turn:
        start, _, clashes = without_turn(workspace, so_far, start)
        # Where someone else has changed the same lines, the two can no longer be told apart.
        earlier = TreeView(objects, so_far.before.tree)
        start = trees.edit(objects, start, {path: earlier.get(path) for path in clashes}, so_far.before.tree)
        unsure |= {*so_far.turn.unsure, *map(shown, clashes)}
    step = replace(
        record,
        kind="turn",
        outcome="committed",
        before=State(start, now.ledger),
        after=now,
        turn=Turn(author.id, sorted(unsure)),
        agent=author.agent,
        session=author.session,
        mid_turn=record.mid_turn or author.reports_tools,
    )
    changes = workspace.compare(start, now.tree)
    cover, own_files = workspace.cover(step.scope), author.reports_tools
    cost = judge(
        workspace, cover, changes, Holder(step.id), rewrites=True, turn=author.id, own_files=own_files
    )
    return replace(step, losses=cost)


def without_turn(workspace: Workspace, turn: Record, current: Node) -> tuple[Node, list[str], list[str]]:
    """`current` without the turn's changes; the files where that took a merge; and those left as they are."""
    objects, now = workspace.objects, TreeView(workspace.objects, current)
    if current == turn.latest.tree:
        return turn.before.tree, [], []
    edits: dict[str, Node | None] = {}
    merged, clashes = [], []
    for step in workspace.compare(turn.latest.tree, turn.before.tree):
        node, left, back = now.get(step.path), step.old, step.new
        if any(each and each.is_folder for each in (left, back)):
            if _folder_can_go_back(objects, step, node):
                edits[step.path] = back
            elif not (node and node.is_folder and (back is None or back.is_folder)):
                clashes.append(step.path)
        elif same(node, left) or same(node, back):
            edits[step.path] = back
        elif node and left and back and (clean := workspace.merge_file(shown(step.path), left, node, back)):
            edits[step.path] = clean
            merged.append(step.path)
        else:
            clashes.append(step.path)
    edits = {path: node for path, node in edits.items() if not is_among(path, clashes)}
    return trees.edit(objects, current, edits, turn.before.tree), merged, clashes


def _folder_can_go_back(objects: ObjectStore, step: Difference, node: Node | None) -> bool:
    """For a path that is a folder on one side. Nothing that someone else has put there may go with it."""
    if node is None:
        return step.old is None
    if not node.is_folder:
        return same(node, step.old)
    if step.new and step.new.is_folder:
        return True
    return not any(
        each.new for each in trees.compare(objects, step.old, node, step.path) if each.path != step.path
    )
