"""`resolve`."""

import os
from collections.abc import Callable, Sequence

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from spk_snap.core.codes import UNDECIDED
from spk_snap.core.errors import NotFoundError, RefusedError, UsageError
from spk_snap.core.repo.scope import PathArg, current_cover
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Plan
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import State
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file
from spk_snap.core.transaction.access import writing
from spk_snap.core.transaction.move import Goal, Move
from spk_snap.core.workspace import Handle
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.callers import broken_calls
from spk_snap.merge.conflicts import decisions
from spk_snap.merge.conflicts.open import OpenConflicts, StateConflicts
from spk_snap.merge.conflicts.resolution import Resolution
from spk_snap.merge.conflicts.view import describe
from spk_snap.merge.content import Side, merge
from spk_snap.merge.stored import FileMerger

_HOLDER = "spk-snap resolve"


def resolve(
    handle: Handle,
    path: PathArg,
    side: str | None,
    answer: bytes | None,
    how: str = "file",
    *,
    strict: bool = False,
) -> Plan:
    if (side is None) == (answer is None):
        raise UsageError(
            "resolve needs one choice", 'Give the side, "ours" or "theirs", or the merged content.'
        )
    return _resolve_or_catch_up(handle, [path], side, answer, side or how, strict)


def resolve_all(handle: Handle, side: str | None, paths: Sequence[PathArg], *, strict: bool = False) -> Plan:
    return _resolve_or_catch_up(handle, paths, side, None, side, strict)


def _resolve_or_catch_up(
    handle: Handle,
    paths: Sequence[PathArg],
    side: str | None,
    answer: bytes | None,
    how: str | None,
    strict: bool,
) -> Plan:
    """A path that has no conflict may be a rewrite that lacks upstream's changes."""
    try:
        return _resolve(handle, paths, _side(side), answer, how, strict)
    except NotFoundError as error:
        from spk_snap.api.operations.upstream import (
            behind_at,  # Slow to load.
            catch_up,
        )

        if len(paths) > 1:
            error.hint += "\nTo bring a rewrite up to date, name one PATH at a time."
        elif how and paths and (plan := catch_up(handle, paths[0], side, answer, strict)):
            return plan
        elif behind := behind_at(handle, paths):
            error.hint = f"These lack upstream's changes. Name one PATH at a time: {some(behind)}"
        raise


def _side(side: str | None) -> Side | None:
    if side is None:
        return None
    if side not in ("ours", "theirs"):
        raise UsageError("resolve needs one choice", 'The side for a whole file is "ours" or "theirs".')
    return "ours" if side == "ours" else "theirs"


def _resolve(
    handle: Handle,
    paths: Sequence[PathArg],
    side: Side | None,
    answer: bytes | None,
    how: str | None,
    strict: bool,
) -> Plan:
    """With neither a side nor an answer, the files that are not ready are skipped. Else it is all or none."""
    with writing(handle, _HOLDER) as workspace:
        found = OpenConflicts.now(workspace)
        keys = found.select(workspace.root, paths)
        if answer is not None:
            keys = [found.only(workspace.root, paths[0])]
        views = {key: describe(found.objects, shown(key), found.open[key]) for key in keys}
        choices = {key: decisions.load(workspace, view) for key, view in views.items()}
        skipped = {views[key].path: UNDECIDED for key in keys if not (how or all(choices[key]))}
        keys = [key for key in keys if views[key].path not in skipped]
        if not keys:
            return Plan(
                action="resolve", skipped=skipped, message="" if skipped else "there are no conflicts"
            )
        workspace.open_for_writing(_HOLDER)
        move, cover = Move(workspace, "resolve"), current_cover(workspace)
        if beyond := [key for key in keys if not cover.covers(key)]:
            cover = current_cover(workspace, more=dict.fromkeys(map(shown, beyond), "merge"))
        objects, ended, remarks = move.objects, dict[str, Node](), list[str]()

        def end(key: str, live: Node | None) -> Node:
            resolution = Resolution(objects, shown(key), found.open[key], strict=strict)
            picks = [each or side for each in choices[key]]
            node = resolution.onto(
                live, resolution.by_choices(picks) if answer is None else resolution.by_text(answer)
            )
            if side and (kept := sum(each not in (None, side) for each in choices[key])):
                remarks.append(f"{shown(key)} keeps what was decided earlier for {count(kept, 'hunk')}")
            if resolution.remark:
                remarks.append(f"in {shown(key)}, " * (len(keys) > 1) + resolution.remark)
            return node

        def choose(current: State) -> Goal:
            waiting, view = (
                StateConflicts(workspace, objects, cover, current),
                trees.TreeView(objects, current.tree),
            )
            for key in keys:
                if waiting.open.get(key) != found.open[key]:
                    raise RefusedError(f"the conflict in {shown(key)} changed meanwhile", "Try again.")
                try:
                    _check_way(view, key)
                    ended[key] = end(key, view.get(key))
                except RefusedError as error:
                    if how:
                        raise
                    skipped[shown(key)] = f"{error.message}. {error.hint}"
            tree = trees.edit(objects, current.tree, ended, current.tree)
            versions = {key: [found.open[key].ours, found.open[key].theirs] for key in ended}
            broken = broken_calls(objects, trees.TreeView(objects, tree), versions)
            if broken and strict:
                hint = "Choose otherwise for a hunk, or leave out --strict. The project is unchanged."
                raise RefusedError(f"with that choice, {'; '.join(broken)}", hint)
            remarks.extend(broken)
            left = {path: each for path, each in waiting.open.items() if path not in ended}
            return Goal(
                waiting.write(tree, ledger.load(objects, current.ledger).bases, left), skipped=skipped
            )

        what = shown(keys[0]) if len(keys) == 1 else count(len(keys), "file")
        plan = move.run(cover, choose, None, message=f"{what} --{how}" if how else what)
        for key in ended:
            decisions.forget(workspace, views[key])
        return replace(plan, resolved=[shown(key) for key in ended], message="; ".join(remarks))


def _check_way(view: trees.TreeView, key: str) -> None:
    """Writing the file must not take the place of a link or a file above it."""
    for folder in trees.parents(key):
        if (node := view.get(folder)) and not node.is_folder:
            raise RefusedError(
                f"{shown(key)} cannot be written, because {shown(folder)} is not a folder",
                "Make it one again, or delete the conflict's file to drop the conflict.",
            )


def resolve_in_editor(handle: Handle, path: PathArg, edit: Callable[[str], None]) -> Plan:
    """The marked copy stays under `runtime/` until it is accepted, so no work on it is lost."""
    with writing(handle, _HOLDER) as workspace:
        found = OpenConflicts.now(workspace)
        key = found.only(workspace.root, path)
        name, conflict, files = shown(key), found.open[key], FileMerger(found.objects)
        if describe(found.objects, name, conflict).binary:
            raise RefusedError(f"{name} is not text", "Choose --ours, --theirs or --file.")
        workspace.open_for_writing(_HOLDER)
        mark = xxh3_64_hexdigest(conflict.ours.ref + conflict.theirs.ref)[:8]
        copy = os.path.join(workspace.store.layout.runtime, f"resolve-{mark}-{name.rpartition('/')[2]}")
        if not os.path.isfile(copy) or os.path.islink(copy):
            base = files.read(conflict.base) if conflict.base else None
            ours, theirs = files.read(conflict.ours), files.read(conflict.theirs)
            fs.write_file(copy, merge(name, base, ours, theirs, conflict.code).marked())
    edit(copy)
    try:
        plan = resolve(handle, path, None, read_file(copy, MAX_TEXT), "edit")
    except RefusedError as error:
        error.hint += f"\nYour work is kept in {copy}, and --edit opens it again."
        raise
    fs.unlink(copy)
    return plan
