"""`edits`: which protected files the user has changed, and what their rewrites lack of upstream's."""

from spk_snap.core.errors import NotFoundError
from spk_snap.core.hints import Hint
from spk_snap.core.results import Edit, UpstreamChange
from spk_snap.core.selection import Selection
from spk_snap.core.workspace import Workspace
from spk_snap.merge.bases.evidence import as_it_is
from spk_snap.merge.listing import list_edits


def edits(workspace: Workspace, selection: Selection, *, patch: bool) -> list[Edit]:
    found = list_edits(workspace, selection.matches, patch)
    for path in selection.paths:
        if not any(path.matches(edit.path) for edit in found):
            raise _not_protected(path.name)
    return found


def upstream(workspace: Workspace, selection: Selection) -> list[UpstreamChange]:
    from spk_snap.merge.rewrites import all_behind, upstream_change  # Slow to load.

    evidence = as_it_is(workspace)
    for name in selection.names:
        if name and not evidence.view.get(evidence.layout.tree_path(evidence.layout.path_of(name))):
            raise _not_protected(name)
    behind = [each for each in all_behind(evidence) if selection.matches(each.name)]
    return [upstream_change(workspace, evidence, each) for each in behind]


def _not_protected(name: str) -> NotFoundError:
    hint = Hint("To see what is protected: ", ["status"])
    return NotFoundError(f"there is no protected file at {name}", hint)
