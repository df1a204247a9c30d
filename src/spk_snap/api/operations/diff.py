"""`diff`: comparing states, and the project as it is."""

from collections.abc import Sequence

from spk_snap.core.errors import NotFoundError
from spk_snap.core.repo import refs
from spk_snap.core.repo.diffs import in_both, live, of_steps, stored
from spk_snap.core.repo.refs import baseline
from spk_snap.core.repo.scope import PathArg, current_cover, selector, spellings
from spk_snap.core.results import Diff
from spk_snap.core.store import trees
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.transaction.access import reading, rereads
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.preview import Preview


@rereads
def diff(
    handle: Handle, old: str | None, new: str | None, paths: Sequence[PathArg], *, reverse: bool
) -> Diff:
    with reading(handle) as workspace:
        objects, selected = Preview(workspace.store.objects), selector(workspace.root, paths)
        record = refs.find(workspace, old) if old else baseline(workspace)
        if record is None:
            raise NotFoundError("there is no snapshot to compare with", refs.FIRST_STEP)
        if old and not new:
            record = refs.trusted(workspace, objects, record)
        cover, before = (
            workspace.cover(record.scope),
            (refs.state_of(record, old) if old else record.latest).tree,
        )
        if new:
            other = refs.find(workspace, new)
            later, after = workspace.cover(other.scope), refs.state_of(other, new).tree
        else:
            scan = workspace.look(cover if old else current_cover(workspace), objects, new=not old)
            later, after = scan.cover, scan.tree
        readers = [stored(objects), stored(objects) if new else live(later)]
        found = in_both(trees.compare(objects, before, after), cover, later)
        found = [step for step in found if selected(step.path)]
        _tell_uncompared(
            workspace, paths, [(cover, TreeView(objects, before)), (later, TreeView(objects, after))]
        )
        if reverse:
            found, readers = [Difference(step.path, step.new, step.old) for step in found], readers[::-1]
        return of_steps(workspace, found, *readers)


def _tell_uncompared(
    workspace: Workspace, paths: Sequence[PathArg], sides: list[tuple[Coverage, TreeView]]
) -> None:
    """Without this, a misspelt or unprotected path would seem to be unchanged."""
    for path in paths:
        names = spellings(workspace.root, path)
        held = any(view.get(cover.behind_links(name)) for cover, view in sides for name in names)
        looked_at = all(
            any(cover.is_under_root(name) or name in cover.on_the_way for name in names) for cover, _ in sides
        )
        if not (held and looked_at):
            why = "only one of the two states covers it" if held else "neither state holds it"
            workspace.reporter.notice(
                f"{names[0]} was not compared: {why}. To see what is protected: spk-snap status"
            )
