"""`diff` and `show --patch`."""

from spk_snap.core import refs
from spk_snap.core.describe import in_both
from spk_snap.core.diffs import of_record, of_steps
from spk_snap.core.errors import NotFoundError
from spk_snap.core.hints import Hint
from spk_snap.core.history import FIRST_STEP
from spk_snap.core.results import Diff
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import Paths, Selection
from spk_snap.core.store.trees import TreeView
from spk_snap.core.workspace import Workspace


def of_ref(workspace: Workspace, ref: str, paths: Paths) -> Diff:
    return of_record(workspace, refs.find(workspace, ref), paths)


def between(workspace: Workspace, old: str | None, new: str | None, paths: Paths, *, reverse: bool) -> Diff:
    """From the REF `old`, or the last snapshot, to the REF `new`, or the files as they are."""
    selection, objects = Selection(workspace.root, paths), workspace.objects
    record = refs.find(workspace, old) if old else workspace.history.baseline()
    if record is None:
        raise NotFoundError("there is no snapshot to compare with", FIRST_STEP)
    history = workspace.history
    record = (
        history.confined(objects, record) if old and not new else history.without_withheld(objects, record)
    )
    cover = workspace.cover(record.scope)
    before = (refs.state_of(record, old) if old else record.latest).tree
    if new:
        other = history.without_withheld(objects, refs.find(workspace, new))
        later, after = workspace.cover(other.scope), refs.state_of(other, new).tree
    else:
        scan = workspace.scan(cover if old else current_cover(workspace), new=not old)
        later, after = scan.cover, scan.tree
    for path in selection.paths:  # Otherwise a misspelt or unprotected path would seem to be unchanged.
        is_held = path.node_in(TreeView(objects, before), cover) or path.node_in(
            TreeView(objects, after), later
        )
        if not (is_held and path.is_looked_at(cover) and path.is_looked_at(later)):
            why = "only one of the two states covers it" if is_held else "neither state holds it"
            workspace.reporter.notice(
                Hint(f"{path.spellings[0]} was not compared: {why}. To see what is protected: ", ["status"])
            )
    if reverse:
        before, after = after, before
    steps = workspace.compare(before, after, selection)
    return of_steps(
        workspace, [step for step in in_both(steps, cover, later) if selection.matches(step.path)]
    )
