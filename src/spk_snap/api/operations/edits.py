"""`edits`: which protected files the user has changed, and what their rewrites lack of upstream's."""

from collections.abc import Sequence

from spk_snap.core.errors import NotFoundError
from spk_snap.core.hints import Hint
from spk_snap.core.repo.scope import PathArg, relative, selector
from spk_snap.core.results import Edit, UpstreamChange
from spk_snap.core.transaction.access import reading
from spk_snap.core.workspace import Handle
from spk_snap.merge.bases.live import as_it_is
from spk_snap.merge.listing import list_edits
from spk_snap.merge.rewrites import all_behind, upstream_change


def edits(handle: Handle, *, patch: bool, paths: Sequence[PathArg] = ()) -> list[Edit]:
    with reading(handle) as workspace:
        found = list_edits(workspace, selector(workspace.root, paths), patch)
    for path in paths:
        if not any(map(selector(handle.root, [path]), (edit.path for edit in found))):
            raise _not_protected(relative(handle.root, path))
    return found


def upstream(handle: Handle, paths: Sequence[PathArg]) -> list[UpstreamChange]:
    with reading(handle) as workspace:
        evidence, selected = as_it_is(workspace), selector(workspace.root, paths)
        for path in paths:
            name = relative(workspace.root, path)
            if name and not evidence.view.get(evidence.layout.tree_path(evidence.layout.path_of(name))):
                raise _not_protected(name)
        behind = [each for each in all_behind(evidence) if selected(each.name)]
        return [upstream_change(workspace, evidence, each) for each in behind]


def _not_protected(name: str) -> NotFoundError:
    hint = Hint("To see what is protected: ", ["status"])
    return NotFoundError(f"there is no protected file at {name}", hint)
