"""`resolve`: for whole conflicts, for single hunks, in an editor, and for a rewrite that is behind."""

import os
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from spk_snap.core.codes import UNDECIDED
from spk_snap.core.errors import NotFoundError, RefusedError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Conflict, Plan
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import NamedPath, PathArg, Selection
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases.evidence import MAX_TEXT, as_it_is
from spk_snap.merge.conflicts import decisions
from spk_snap.merge.conflicts.open import OpenConflicts
from spk_snap.merge.conflicts.resolving import Decision, Resolving, choice_of, marked_copy, with_hunks_decided
from spk_snap.merge.content import Side, is_script
from spk_snap.merge.rewrites import CatchingUp, all_behind

_HOLDER = "spk-snap resolve"
_SIDES: dict[str, Side] = {"ours": "ours", "theirs": "theirs"}


def resolve(
    workspace: Workspace, path: PathArg, side: str | None, answer: bytes | None, *, strict: bool = False
) -> Plan:
    if (side is None) == (answer is None):
        raise UsageError(
            "resolve needs one choice", 'Give the side, "ours" or "theirs", or the merged content.'
        )
    return _resolve_or_catch_up(workspace, [path], _side(side) or answer, strict)


def resolve_all(workspace: Workspace, side: str | None, paths: Sequence[PathArg]) -> Plan:
    return _resolve_or_catch_up(workspace, paths, _side(side), strict=False)


def _side(side: str | None) -> Side | None:
    if side is not None and side not in _SIDES:
        raise UsageError("resolve needs one choice", 'The side for a whole file is "ours" or "theirs".')
    return _SIDES[side] if side else None


def _resolve_or_catch_up(
    workspace: Workspace, paths: Sequence[PathArg], decision: Decision, strict: bool
) -> Plan:
    """A path that has no conflict may be a rewrite that lacks upstream's changes."""
    try:
        return _resolve(workspace, paths, decision, strict)
    except NotFoundError as error:
        if len(paths) > 1:
            error.hint = Hint(error.hint, "\nTo bring a rewrite up to date, name one PATH at a time.")
            raise
        if decision is not None and paths and (plan := _catch_up(workspace, paths[0], decision, strict)):
            return plan
        with opened(workspace):
            names = [each.name for each in all_behind(as_it_is(workspace))]
        if behind := list(filter(Selection(workspace.root, paths).matches, names)):
            error.hint = f"These lack upstream's changes. Name one PATH at a time: {some(behind)}"
        raise


def _resolve(
    workspace: Workspace, paths: Sequence[PathArg], decision: Decision, strict: bool, how: str = "file"
) -> Plan:
    with opened(workspace, "change", _HOLDER):
        found, root = OpenConflicts.now(workspace), workspace.root
        keys = [found.only(root, paths[0])] if isinstance(decision, bytes) else found.select(root, paths)
        work = Resolving(workspace, found, keys, decision, strict)
        if not work.keys:
            message = "" if keys else "there are no conflicts"
            return Plan(action="resolve", skipped=work.skipped, message=message)
        plan = work.finish(_commit(workspace, work, work.keys, _option(decision, how)))
        remarks = [plan.message, *_missing_functions(workspace, plan)]
        return replace(plan, message="; ".join(filter(None, remarks)))


def _missing_functions(workspace: Workspace, plan: Plan) -> list[str]:
    """The side that was chosen may call what the upgrade took out of another script."""
    if not (
        scripts := [each.path for each in plan.changes if is_script(each.path) and each.action != "removed"]
    ):
        return []
    from spk_snap.api.examine import doctor

    found = doctor(workspace, Selection(workspace.root, scripts))
    return [f"{each.path} will fail: {each.message}" for each in found if each.code == "missing-function"]


def _option(decision: Decision, how: str = "file") -> str:
    """As the user would have typed it."""
    if decision is None:
        return ""
    return f" --{how if isinstance(decision, bytes) else decision}"


def _commit(workspace: Workspace, work: Resolving | CatchingUp, keys: list[str], option: str) -> Plan:
    cover = current_cover(workspace)
    if beyond := [shown(key) for key in keys if not cover.covers(key)]:
        cover = current_cover(workspace, more=dict.fromkeys(beyond, "merge"))
    what = shown(keys[0]) if len(keys) == 1 else count(len(keys), "file")
    with Transaction.start(workspace, "resolve", cover, message=what + option) as transaction:
        after = work.choose(workspace.objects, cover, transaction.before)
        return transaction.change_to(after, Plan(action="resolve"))


def _catch_up(workspace: Workspace, path: PathArg, decision: Side | bytes, strict: bool) -> Plan | None:
    """None if `path` is no rewrite that is behind, or has a conflict."""
    with opened(workspace, "change", _HOLDER):
        names, seen = NamedPath(workspace.root, path).spellings, as_it_is(workspace)
        behind = next((each for each in all_behind(seen) if each.name in names), None)
        if behind is None or behind.name in OpenConflicts.now(workspace).waiting():
            return None
        work = CatchingUp(workspace, seen, behind, decision, strict)
        plan = _commit(workspace, work, [behind.name], _option(decision))
        return replace(plan, resolved=[behind.name], message=work.remark or plan.message)


def decide(
    workspace: Workspace,
    path: PathArg,
    side: str | None,
    text: bytes | None,
    hunks: Sequence[int],
    strict: bool = False,
) -> Conflict:
    choice = choice_of(side, text)
    with opened(workspace, "change", _HOLDER):
        found = OpenConflicts.now(workspace)
        key = found.only(workspace.root, path)
        view, choices = with_hunks_decided(workspace, found, key, choice, hunks, strict)
        workspace.open_for_writing()
        decisions.save(workspace, view, choices)
        return found.view(workspace, key)


def resolve_hunks(
    workspace: Workspace,
    path: PathArg,
    side: str | None,
    text: bytes | None,
    hunks: Sequence[int],
    strict: bool,
) -> Plan:
    """Decide them, and resolve the file if no other is left."""
    view = decide(workspace, path, side, text, hunks, strict)
    if left := [str(hunk.number) for hunk in view.hunks if not hunk.decided]:
        message = f"the file changes once all are decided; {count(len(left), 'hunk')} left: {some(left, 20)}"
        return Plan(action="resolve", skipped={view.path: UNDECIDED}, message=message)
    plan = _resolve(workspace, [path], None, strict)
    if not plan.resolved:
        raise RefusedError(plan.skipped[view.path], "What you decided is kept.")
    return plan


def resolve_in_editor(workspace: Workspace, path: PathArg, edit: Callable[[str], None]) -> Plan:
    """The marked copy stays under `runtime/` until it is accepted, so no work on it is lost."""
    with opened(workspace, "change", _HOLDER):
        found = OpenConflicts.now(workspace)
        copy, marked = marked_copy(workspace, found, found.only(workspace.root, path))
        workspace.open_for_writing()
        if not os.path.isfile(copy) or os.path.islink(copy):
            fs.write_file(copy, marked)
    edit(copy)
    try:
        plan = _resolve(workspace, [path], read_file(copy, MAX_TEXT), strict=False, how="edit")
    except RefusedError as error:
        error.hint = Hint(error.hint, f"\nYour work is kept in {copy}, and --edit opens it again.")
        raise
    fs.unlink(copy)
    return plan
