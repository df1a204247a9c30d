"""Running a merge on a stored state: reading its bases and conflicts first, and storing them after."""

from collections.abc import Sequence

from spk_snap.api.doctor.aftermath import with_aftermath
from spk_snap.api.doctor.mending import with_working_paths
from spk_snap.core.errors import NotFoundError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.reconciled import Reconciled
from spk_snap.core.store import ledger, nodes
from spk_snap.core.store.ledger import Ledger, OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import EMPTY, TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.scan import Scan
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.layout import installer_of
from spk_snap.merge.bases.authorship import is_blank, template_for
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.conflicts.open import StateConflicts
from spk_snap.merge.edits import Command
from spk_snap.merge.outcome import Outcome
from spk_snap.merge.pipeline import merge_command


def after_command(
    workspace: Workspace, objects: ObjectStore, record: Record, raw: Scan, command: Sequence[str]
) -> Reconciled:
    """`raw` is what `command` left of the state `record.before`."""
    old, conflicts = _opened(workspace, objects, raw.cover, record.before)
    new = Evidence(workspace, TreeView(objects, raw.tree), raw.cover, Ledger())
    installer = installer_of(command, old.layout, new.layout, raw.written)
    is_spec_kit = installer and installer.kit is new.layout.spec_kit.kit
    if (
        is_spec_kit
        and (mended := with_working_paths(old.layout, new.layout, workspace.root)) is not new.layout
    ):
        new = Evidence(workspace, mended.view, raw.cover, Ledger())
        installer = installer_of(command, old.layout, new.layout, raw.written)
    old.precedes(new, installer)
    ran = Command(old, new, installer, record.id, workspace.config.omit)
    for path in filter(ran.is_merged, ran.steps):
        conflicts.check(path)
        _check_not_from_carry(path, ran.conflicts.get(path))
    outcome = merge_command(ran, raw.written)
    if installer:
        outcome = with_aftermath(outcome, workspace, old, new, installer)
    return _stored(outcome, conflicts)


def _check_not_from_carry(path: str, conflict: OpenConflict | None) -> None:
    """A file has one conflict at a time, and that of a carry cannot take in a third version."""
    if conflict and conflict.source:
        raise RefusedError(
            f"{path} has an open conflict with {conflict.source}, and the command changed it too",
            Hint("Decide that first, and then run the command again: ", ["resolve", path]),
        )


def after_carry(
    workspace: Workspace,
    objects: ObjectStore,
    cover: Coverage,
    now: State,
    source: str,
    names: list[str],
    transaction: str,
) -> Reconciled:
    """The state `now` with the edits of `source`. With `names`, only those of these files."""
    from spk_snap.merge.carry.merging import carry_edits
    from spk_snap.merge.carry.sources import open_source  # Slow to load, and an upgrade needs neither.

    here, conflicts = _opened(workspace, objects, cover, now)
    conflicts.check()
    opened = open_source(workspace, source, here)
    for name in names:
        if not any(each.layout.get(name) for each in (here, opened.evidence)):
            hint = "Name a path from the project's root."
            raise NotFoundError(f"neither {source} nor this project has {name}", hint)
    return _stored(carry_edits(opened, here, names, transaction), conflicts)


def is_empty_form(workspace: Workspace, cover: Coverage, path: str, node: Node) -> bool:
    """It equals the project's own template for it, or one that some release shipped."""
    template, data = template_for(shown(path)), nodes.read(workspace.objects, node)
    if template != shown(path) and FolderFiles(workspace.root).read(template) == data:
        return True
    return is_blank(Evidence(workspace, TreeView(workspace.objects, EMPTY), cover, Ledger()), path, node)


def _opened(
    workspace: Workspace, objects: ObjectStore, cover: Coverage, state: State
) -> tuple[Evidence, StateConflicts]:
    conflicts = StateConflicts(workspace, objects, cover, state)
    known = Ledger(ledger.load(objects, state.ledger).bases, conflicts.open)
    return Evidence(workspace, TreeView(objects, state.tree), cover, known), conflicts


def _stored(outcome: Outcome, conflicts: StateConflicts) -> Reconciled:
    objects, bases = conflicts.objects, outcome.ledger.bases
    tree = outcome.lock.into(TreeView(objects, outcome.tree)) if outcome.lock else outcome.tree
    return Reconciled(
        after=conflicts.write(tree, bases, outcome.ledger.conflicts),
        ledger_before=ledger.store(objects, Ledger(outcome.earlier_bases, conflicts.in_ledger)),
        ledger_raw=ledger.store(objects, Ledger(bases, conflicts.in_ledger)),
        account=outcome.account,
    )
