"""Reversing one change, touching only the paths that it changed."""

from contextlib import suppress
from itertools import takewhile
from typing import Literal

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError
from spk_snap.core.repo import refs
from spk_snap.core.reporter import quote, some
from spk_snap.core.results import Plan
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import Difference
from spk_snap.core.transaction.move import Goal, Move
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.kit import is_bookkeeping

TO_THE_PROMPT = f"To take back your agent's last turn: spk-snap restore {refs.PROMPT}"


def tell_passed_over(workspace: Workspace, ulid: str) -> bool:
    """Whether there are later transactions, which changed nothing. The user may have meant one of them."""
    later = [
        short(each.id) for each in refs.visible(workspace) if each.kind == "transaction" and each.id > ulid
    ]
    if later:
        workspace.reporter.notice(f"passing over {some(later)}, which left the protected files as they were")
    return bool(later)


def reverse(
    workspace: Workspace,
    record: Record,
    action: Literal["rollback", "undo"],
    force: bool,
    expect: Plan | None,
    caution: str = "",
    *,
    may_mean_later: bool = False,
) -> Plan:
    """`may_mean_later`: the user may be after a change made since, which no transaction recorded."""
    move = Move(workspace, action)
    objects = move.objects
    record = refs.trusted(workspace, objects, record)
    left, back = record.latest, record.replaced

    def choose(current: State) -> Goal:
        if current == left:
            return Goal(back, caution=caution)
        steps = list(trees.compare(objects, left.tree, back.tree))
        tree = trees.edit(objects, current.tree, {step.path: step.new for step in steps}, back.tree)
        expected = trees.TreeView(objects, left.tree)
        overwrites: list[str] = [
            shown(step.path)
            for step in trees.compare(objects, current.tree, tree)
            if (step.old_file or (step.new_file and not step.old))
            and _is_edited(step.path, step.old, expected.get(step.path))
        ]
        known = _reversed_ledger(
            objects, current.ledger, left.ledger, back.ledger, {step.path for step in steps}
        )
        goal = Goal(State(tree, known), overwrites, caution=caution)
        planned = {step.path for step in steps}
        since = trees.compare(objects, left.tree, current.tree)
        later = [
            step
            for step in since
            if step.old_file and step.path not in planned and _is_edited(step.path, step.new, step.old)
        ]
        ways_back = [_way_back(workspace, record, step) for step in later[:1]]
        if may_mean_later and refs.follows_a_prompt(workspace, record.id):
            ways_back.append(TO_THE_PROMPT)
        if not ways_back:
            return goal
        names = some([shown(step.path) for step in later])
        since_then = f"the later changes to {names}" if later else "what was done after a later prompt"
        passing, way_back = (
            f"this {action} reverses {short(record.id)}, and not {since_then}",
            "\n".join(ways_back),
        )
        if may_mean_later and not overwrites and not force:
            return replace(goal, caution=caution or passing, instead=way_back)
        workspace.reporter.notice(f"{passing}\n{way_back}")
        return goal

    return move.run(workspace.cover(record.scope), choose, record, force=force, expect=expect)


def _is_edited(path: str, now: Node | None, then: Node | None) -> bool:
    """Kits write their bookkeeping for its owner alone, and any git checkout changes that mode."""
    if now and then and now.is_file and then.is_file and is_bookkeeping(shown(path)):
        return now.ref != then.ref
    return not same(now, then)


def _way_back(workspace: Workspace, oldest: Record, change: Difference) -> str:
    """Names the newest snapshot with another version of that file, which may be a hook's."""

    def differs(record: Record) -> bool:
        with suppress(DamagedError):
            node = trees.TreeView(workspace.store.objects, record.latest.tree).get(change.path)
            return node is not None and not same(node, change.new)
        return False

    newer = takewhile(lambda record: record.id > oldest.id, refs.records(workspace))
    found = next(filter(differs, newer), oldest)
    ref = short(found.id) + (":after" if found.after else "")
    return f"To get back an earlier version: spk-snap restore {ref} {quote(shown(change.path))}"


def _reversed_ledger(
    objects: ObjectStore, current: bytes, left: bytes, back: bytes, paths: set[str]
) -> bytes:
    if current == left:
        return back
    now, old, new = (ledger.load(objects, each) for each in (current, left, back))

    def changed(path: str) -> bool:
        return path in paths or (old.bases.get(path), old.conflicts.get(path)) != (
            new.bases.get(path),
            new.conflicts.get(path),
        )

    return ledger.store(objects, now.taking(new, changed))
