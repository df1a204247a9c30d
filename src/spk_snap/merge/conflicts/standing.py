"""A conflict as it stands in the project now: whether its file was edited since, and what is decided."""

import os

from msgspec.structs import replace

from spk_snap.core.results import Conflict, ConflictHunk
from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import ObjectStore
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import same_text
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import holds
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.conflicts import decisions
from spk_snap.merge.conflicts.open import OpenConflicts
from spk_snap.merge.conflicts.since import origin_of
from spk_snap.merge.conflicts.view import describe, in_force, is_by_hunk
from spk_snap.merge.content import Choice, Replacement
from spk_snap.merge.outcome import Live

#: Hunks are worked out anew, and the release that wrote the conflict may have merged less.
_MERGES_NOW = "nothing in it clashes any more: --ours and --theirs both give the changes of both sides"


def as_it_stands(workspace: Workspace, found: OpenConflicts, key: str) -> Conflict:
    conflict = found.open[key]
    view = describe(found.objects, shown(key), conflict)
    choices = decisions.load(workspace, view)
    return replace(
        _in_force_now(found.objects, os.path.join(workspace.root, view.path), conflict, view),
        reason=_MERGES_NOW if is_by_hunk(conflict) and not (view.binary or view.hunks) else view.reason,
        file=found.file_of(key),
        hunks=list(map(_with_choice, view.hunks, choices)),
        decided=None if view.hunks or not choices[0] else "ours" if choices[0] == "ours" else "theirs",
    )


def _with_choice(hunk: ConflictHunk, choice: Choice) -> ConflictHunk:
    if isinstance(choice, Replacement):
        return replace(hunk, decided="edited", text=choice.text)
    return replace(hunk, decided=choice)


def _in_force_now(objects: ObjectStore, place: str, conflict: OpenConflict, view: Conflict) -> Conflict:
    """One whole side may have been written over the file. Other line endings are no edit."""
    place, live = os.path.realpath(place), conflict.live
    try:
        if holds(place, live):
            return view
        current = read_file(place, MAX_TEXT)
    except OSError:
        return replace(view, edited_since=True, in_force="the file is gone, or cannot be read")
    if live.size <= MAX_TEXT and same_text(current, nodes.read(objects, live)):
        return view
    origin = origin_of(objects, conflict, current)
    side: Live = view.live if origin == live else "theirs" if origin == conflict.theirs else "ours"
    return replace(view, edited_since=True, live=side, in_force=in_force(conflict, side))
