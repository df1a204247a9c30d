"""The plans that are refused whole, before any change."""

import os
import sys

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.store.trees import OUTSIDE, Difference, below
from spk_snap.core.system.spelling import Spellings, are_one_name, folded
from spk_snap.core.system.windows.names import objection
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import DEFAULT_STORE


def check_plan(cover: Coverage, plan: list[Difference]) -> None:
    check_reach(cover, plan)
    _check_names(cover, plan)


def check_reach(cover: Coverage, plan: list[Difference]) -> None:
    """Refuse a plan that reaches beyond its scope, as only a crafted tree's can."""
    for step in plan:
        node = step.new or step.old
        assert node
        hidden = cover.is_hidden(step.path, folder=node.is_folder)
        if hidden or not (step.path in cover.on_the_way or cover.is_under_root(step.path)):
            message = f"the snapshot holds {shown(step.path)}, which is outside what it protects"
            raise DamagedError(message, "If this store came from someone else, delete that snapshot.")
        if step.new_file and any(below(private, step.path) for private in cover.private):
            message = f"{shown(step.path)} would stop being a folder, but the store is inside it"
            raise RefusedError(message, "Restore the paths below it by name.")
        if step.old and step.old.is_link and _leads_to_store(cover, step.path):
            target = os.path.realpath(cover.place(step.path))
            message = f"{step.path} would stop being a link to {target}, but the store is behind it"
            raise RefusedError(message, "Run this in the folder where that snapshot was made.")


def _check_names(cover: Coverage, plan: list[Difference]) -> None:
    """A snapshot from another system may hold names that this one lacks, or cannot tell apart."""
    hint = "Restore the other paths by name. To get that file: spk-snap show REF PATH"
    added = [step.path for step in plan if step.old is None and not step.path.startswith(OUTSIDE)]
    going = {step.path for step in plan if step.new is None}
    on_disk, seen = Spellings(cover.root), dict[str, str]()
    for path in added:
        if sys.platform == "win32" and (why := objection(path.rpartition("/")[2])):
            raise RefusedError(f"{path} cannot be made here: {why}", hint)
        there = on_disk.of(path) if os.path.lexists(cover.place(path)) else path
        twins = {seen.setdefault(folded(path), path), there} - going - {path}
        for twin in twins:
            in_one_folder = twin.rpartition("/")[0] == path.rpartition("/")[0]
            if in_one_folder and are_one_name(os.path.dirname(cover.place(path)), twin, path):
                raise RefusedError(f"{twin} and {path} would be one file on this file system", hint)


def _leads_to_store(cover: Coverage, link: str) -> bool:
    """As in a git worktree that shares the main one's `.specify`."""
    folder, name = DEFAULT_STORE.split("/")
    return link == folder and os.path.join(os.path.realpath(cover.place(link)), name) in cover.own_folders
