"""`rollback` and `undo`: reversing one change, touching only the paths that it changed."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Literal

from spk_snap.core import describe, refs
from spk_snap.core.describe import GIT_COMMIT, git_commit_in_words
from spk_snap.core.errors import BusyError, DamagedError, NotFoundError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.history import History
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Note, Plan
from spk_snap.core.scope import current_cover
from spk_snap.core.sessions import Sessions
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.transaction import Transaction, check_consent
from spk_snap.core.turns import as_step, author_of_changes, without_turn
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import is_among, worktrees_in
from spk_snap.core.worktree.coverage import shown

_TO_THE_PROMPT = Hint("To make all as it was before your agent's last turn: ", ["restore", refs.PROMPT])
_TO_A_CHECKPOINT = Hint("To go back to a checkpoint: ", ["restore", "NAME"])
_ASK_AFTER_SECONDS = 3600


def rollback(
    workspace: Workspace, ref: str | None, *, force: bool = False, expect: Plan | None = None
) -> Plan:
    """End the open transaction, or reverse the newest one or `ref`."""
    history, journal = workspace.history, workspace.journal
    if journal and journal.is_open:
        ulid = journal.record.id
        if ref and ref.upper() not in (ulid, short(ulid)):
            raise BusyError(
                f"transaction {short(ulid)} is open", Hint("End it first: ", ["commit"], ", or rollback")
            )
        return _abort_open(workspace, force=force, expect=expect)
    reversals = history.reversals()
    record = refs.find_one(workspace, ref) if ref else _newest_transaction(history, reversals)
    if record is None:
        return Plan(action="rollback", message="no transaction has changed anything")
    if record.turn:
        record = history.newest_of_turn(record.turn.id) or record
        return _take_back(workspace, record, "rollback", force=force, expect=expect)
    _refuse_unless_transaction(record)
    reversed_by = reversals.get(record.id)
    if record.aborted == (reversed_by is None):
        return _already_rolled_back(workspace, record, reversals)
    if not ref:
        _tell_passed_over(workspace, record.id)
    if (commit := record.metadata.get(GIT_COMMIT, "")).isalnum():
        workspace.reporter.notice(git_commit_in_words(commit))
    target_is_init = not ref and record.command[:2] == ["spk-snap", "init"]
    if reversed_by:  # A rollback that was undone is made again by reversing that undo.
        record = history.load(reversed_by)
    return _reverse(workspace, record, "rollback", force=force, expect=expect, may_mean_later=target_is_init)


def undo(workspace: Workspace, *, force: bool = False, expect: Plan | None = None) -> Plan:
    """Reverse the newest change of any kind."""
    if workspace.recovered and workspace.recovered.aborted:
        # The user meant the crash, not its recovery, which they have not seen yet.
        message = Hint(
            "recovery has just rolled that back\nTo reverse the recovery, run ", ["undo"], " again."
        )
        return Plan(action="undo", target=describe.snapshot(workspace.recovered), message=str(message))
    if turn := _unsaved_turn(workspace):
        return _take_back(workspace, turn, "undo", force=force, expect=expect)
    history = workspace.history
    entry = history.newest_change()
    history.check_readable_since(entry)
    if entry is None:
        hint = _TO_THE_PROMPT if refs.follows_a_prompt(workspace) else _TO_A_CHECKPOINT
        raise NotFoundError("there is nothing to undo", hint)
    if entry.turn:
        return _take_back(workspace, history.load(entry.id), "undo", force=force, expect=expect)
    caution = ""
    if _tell_passed_over(workspace, entry.id) and entry.aborted:
        caution = f"this undo would bring back the work of {short(entry.id)}, an earlier command that failed"
    record = history.load(entry.id)
    return _reverse(
        workspace, record, "undo", force=force, expect=expect, may_mean_later=True, caution=caution
    )


def _unsaved_turn(workspace: Workspace) -> Record | None:
    """The step that no hook has saved, because the turn was interrupted or has only a prompt hook."""
    author, _ = author_of_changes(Sessions(workspace.root).open_turns(), None)
    if author is None or not workspace.has_store():
        return None
    change = workspace.history.newest_change()
    if not author.calls and change and not change.turn and change.time > author.began:
        return None  # The user has run a command of ours since that prompt, so the turn is over.
    cover = current_cover(workspace)
    transaction = Transaction.start(workspace, "hook", cover, expendable=True, mid_turn=True)
    found = transaction.find_changes()
    if not (found and found.steps):
        return None
    transaction.record = as_step(workspace, transaction.record, found, author, is_sure=False)
    if workspace.is_writable:
        transaction.save()
    return transaction.record


def _take_back(
    workspace: Workspace,
    turn: Record,
    action: Literal["rollback", "undo"],
    *,
    force: bool,
    expect: Plan | None,
) -> Plan:
    """Only the turn's own changes go. Where someone has edited the same file since, the two are merged."""
    turn = workspace.history.confined(workspace.objects, turn)
    assert turn.turn
    with Transaction.start(workspace, action, workspace.cover(turn.scope), target=turn.id) as transaction:
        before = transaction.before
        tree, merged, clashes = without_turn(workspace, turn, before.tree)
        warnings = describe.from_another_branch(turn, transaction.record)
        if turn.id in (reversals := workspace.history.reversals()):
            if tree == before.tree:
                return _already_rolled_back(workspace, turn, reversals, list(map(shown, clashes)))
            warnings.append("it was taken back before, but these files have its changes")
        if turn.turn.unsure:
            names = some(turn.turn.unsure)
            warnings.append(f"some of the changes to {names} may be yours or another session's")
        skipped: dict[str, str] = {}
        earlier = TreeView(workspace.objects, turn.before.tree)
        for path in clashes:
            aim = "To get it as it was" if earlier.get(path) else "To remove it all the same"
            why = Hint(f"it was changed there since. {aim}: ", ["restore", short(turn.id), shown(path)])
            skipped[shown(path)] = str(why)
        plan = Plan(
            action=action,
            target=describe.snapshot(turn),
            notes=[Note("merged", shown(path), "the later edits stay") for path in merged],
            skipped=skipped,
            warnings=warnings,
        )
        # Whoever types `undo` has not named the turn, and may have something else in mind.
        asks = not force and (action == "undo" or bool(warnings))
        question = f"this {action} takes back a turn of {turn.agent or 'your agent'}" if asks else ""
        return transaction.change_to(State(tree, before.ledger), plan, expect=expect, question=question)


def _reverse(
    workspace: Workspace,
    record: Record,
    action: Literal["rollback", "undo"],
    *,
    force: bool,
    expect: Plan | None,
    may_mean_later: bool,
    caution: str = "",
) -> Plan:
    """`may_mean_later`: the user may be after a change made since, which no transaction recorded."""
    record = workspace.history.confined(workspace.objects, record)
    cover = workspace.cover(record.scope)
    with Transaction.start(workspace, action, cover, target=record.id, paths=record.paths) as transaction:
        after, overwrites, passed_over = record.replaced, list[str](), list[Difference]()
        instead = ""
        if transaction.before != record.latest:
            after, overwrites, passed_over = _around_later_edits(workspace, record, transaction.before)
            what, ways_back = _later_work_in_words(workspace, record, passed_over, may_mean_later)
            passing = f"this {action} reverses {short(record.id)}, and not {what}"
            if ways_back and may_mean_later and not overwrites and not force:
                caution, instead = caution or passing, ways_back
            elif ways_back:
                workspace.reporter.notice(passing + "\n" + ways_back)
        if overwrites:
            edited = f"{count(len(overwrites), 'file')} edited since: {some(overwrites)}"
            caution = f"this {action} would overwrite {edited}"
        plan = Plan(action=action, target=describe.snapshot(record), overwrites=overwrites)
        return transaction.change_to(
            after, plan, expect=expect, question="" if force else caution, instead=instead
        )


def _around_later_edits(
    workspace: Workspace, record: Record, current: State
) -> tuple[State, list[str], list[Difference]]:
    """The state with `record` reversed; the later edits that this overwrites; and those that it leaves."""
    objects, left, back = workspace.objects, record.latest, record.replaced
    edits = {step.path: step.new for step in workspace.compare(left.tree, back.tree)}
    tree, expected = trees.edit(objects, current.tree, edits, back.tree), TreeView(objects, left.tree)

    def is_edited(path: str, now: Node | None, then: Node | None) -> bool:
        # Kits write their bookkeeping for its owner alone, and any git checkout changes that mode.
        if now and then and now.is_file and then.is_file and workspace.is_bookkeeping(shown(path)):
            return now.ref != then.ref
        return not same(now, then)

    steps = workspace.compare(current.tree, tree)
    worktrees = worktrees_in(workspace.cover(record.scope), steps)
    overwrites: list[str] = [
        shown(step.path)
        for step in steps
        if (step.old_file or (step.new_file and not step.old))
        and not is_among(step.path, worktrees)
        and is_edited(step.path, step.old, expected.get(step.path))
    ]
    passed_over = [
        step
        for step in workspace.compare(left.tree, current.tree)
        if step.old_file and step.path not in edits and is_edited(step.path, step.new, step.old)
    ]
    known = _reversed_ledger(objects, current.ledger, left.ledger, back.ledger, set(edits))
    return State(tree, known), overwrites, passed_over


def _reversed_ledger(
    objects: ObjectStore, current: bytes, left: bytes, back: bytes, paths: set[str]
) -> bytes:
    if current == left:
        return back
    now, old, new = (ledger.load(objects, each) for each in (current, left, back))

    def is_changed(path: str) -> bool:
        has_other_base = old.bases.get(path) != new.bases.get(path)
        return path in paths or has_other_base or old.conflicts.get(path) != new.conflicts.get(path)

    return ledger.store(objects, now.taking(new, is_changed))


def _later_work_in_words(
    workspace: Workspace, record: Record, later: list[Difference], may_mean_later: bool
) -> tuple[str, str]:
    """What was done since `record`, and how to take that back instead. The second is empty if nothing was."""
    to_the_prompt = may_mean_later and refs.follows_a_prompt(workspace, record.id)
    if not later:
        return "what was done after a later prompt", _TO_THE_PROMPT if to_the_prompt else ""
    ways_back = _to_an_earlier_version(workspace, record, later[0])
    if to_the_prompt:
        ways_back += "\n" + _TO_THE_PROMPT
    return f"the later changes to {some([shown(step.path) for step in later])}", ways_back


def _to_an_earlier_version(workspace: Workspace, oldest: Record, change: Difference) -> str:
    """Names the newest snapshot with another version of that file, which may be a hook's."""

    def differs(record: Record) -> bool:
        with suppress(DamagedError):
            node = TreeView(workspace.objects, record.latest.tree).get(change.path)
            return node is not None and not same(node, change.new)
        return False

    newer = takewhile(lambda record: record.id > oldest.id, workspace.history.records())
    ref = refs.to_latest(next(filter(differs, newer), oldest))
    return Hint("To get back an earlier version: ", ["restore", ref, shown(change.path)])


def _tell_passed_over(workspace: Workspace, ulid: str) -> bool:
    """Whether there are later transactions, which changed nothing. The user may have meant one of them."""
    later = [each.id for each in workspace.history.entries() if each.kind == "transaction" and each.id > ulid]
    if later:
        names = some([short(each) for each in later])
        workspace.reporter.notice(f"passing over {names}, which left the protected files as they were")
    return bool(later)


def _newest_transaction(history: History, reversals: dict[str, str]) -> Record | None:
    entries = list(history.entries())
    for entry in entries:
        if entry.kind == "transaction" and (entry.changed or entry.aborted):
            history.check_readable_since(entry)
            return history.load(entry.id)
        if entry.kind == "restore" and entry.changed and entry.id not in reversals:
            hint = Hint(
                "To reverse it: ", ["undo"], ". To reverse a transaction before it: ", ["rollback", "ID"]
            )
            raise RefusedError(f"the newest change is a restore ({short(entry.id)}), not a transaction", hint)
    history.check_readable_since(None)
    if any(entry.kind == "transaction" for entry in entries):
        return None
    next_step = _TO_A_CHECKPOINT if entries else Hint("To run one: ", ["wrap", "--", "COMMAND"])
    if turn := next((entry for entry in history.rows() if entry.turn and entry.id not in reversals), None):
        next_step = Hint("To take back your agent's last turn: ", ["rollback", short(turn.id)])
    raise NotFoundError("there is no transaction to roll back", next_step)


def _refuse_unless_transaction(record: Record) -> None:
    if record.kind == "transaction":
        return
    name = short(record.id)
    hint = Hint("To go back to it: ", ["restore", name])
    if record.after:
        hint = Hint(
            "To go back to before it: ", ["restore", name], "\nTo reverse the newest change: ", ["undo"]
        )
    kind = "an undo" if record.kind == "undo" else f"a {record.kind}"
    raise RefusedError(f"{record.name or name} is {kind}, not a transaction", hint)


def _already_rolled_back(
    workspace: Workspace, record: Record, reversals: dict[str, str], changed_since: Sequence[str] = ()
) -> Plan:
    message = f"{short(record.id)} is rolled back already"
    if record.aborted and (kept := describe.between(workspace, record.before, record.latest)):
        message += f", but for {some([change.path for change in kept])}"
    if changed_since:
        lead = f"\nTo get {some(list(changed_since))} as before it, without the later changes: "
        message += Hint(lead, ["restore", short(record.id), *changed_since])
    for entry in workspace.history.rows():
        stands = entry.kind == record.kind and entry.changed and entry.aborted == (entry.id in reversals)
        if entry.id < record.id and stands:
            message += Hint("\nTo roll back the one before it: ", ["rollback", short(entry.id)])
            break
    target = describe.snapshot(record, reversals.get(record.id))
    return Plan(action="rollback", target=target, message=str(message))


def why_ask_to_end(workspace: Workspace) -> str:
    """Why the open transaction may not be ended unasked. A forgotten one would take a day's work with it."""
    assert workspace.journal
    record = workspace.journal.record
    if not workspace.trusts_journal:
        return f"nothing shows that you began transaction {short(record.id)} in this folder"
    if (hours := (time.time() - record.time) / _ASK_AFTER_SECONDS) > 1:
        return (
            f"transaction {short(record.id)} has been open for {hours:.1f} hours, and covers every edit since"
        )
    return ""


def _abort_open(workspace: Workspace, *, force: bool, expect: Plan | None) -> Plan:
    question = "" if force else why_ask_to_end(workspace)
    with Transaction.resume(workspace) as transaction:
        if question or expect or not workspace.is_locked:
            written = State(transaction.written())
            plan = Plan(action="rollback", changes=describe.between(workspace, written, transaction.before))
            if not workspace.is_locked:
                return plan
            check_consent(plan, expect, question)
        transaction.abort("spk-snap rollback ended it")
        record = transaction.record
        snapshot = describe.snapshot(record)
        return Plan(
            action="rollback",
            target=snapshot,
            changes=describe.between(workspace, record.replaced, record.latest),
            applied=True,
            snapshot=snapshot,
            skipped=transaction.left,
        )
