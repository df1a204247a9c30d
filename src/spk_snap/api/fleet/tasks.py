"""What a fleet's operation does in one project."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.api.fleet.results import Action, FleetAudit, FleetEntry
from spk_snap.api.fleet.runs import METADATA_KEY, run_of
from spk_snap.api.project import Project
from spk_snap.api.workspace import KitWorkspace
from spk_snap.core.errors import DamagedError, RefusedError, SpkSnapError, explain
from spk_snap.core.hints import Hint
from spk_snap.core.programs import NEEDS_ATTENTION
from spk_snap.core.reporter import Notices, count, some
from spk_snap.core.results import Upgrade
from spk_snap.core.store.layout import Layout
from spk_snap.core.store_folders import store_path
from spk_snap.core.transaction import check_unchanged
from spk_snap.kits.kit import active_kits
from spk_snap.kits.speckit.agents import find_agents
from spk_snap.kits.speckit.bookkeeping import Bookkeeping

_TO_DECIDE = Hint("To decide: ", ["conflicts"])


class Task(Struct, frozen=True, kw_only=True):
    action: Action
    root: str = ""
    to: str | None = None
    extensions: bool = False
    require_clean: bool = False
    strict: bool = False
    #: Whether an upgrade is tried in a copy of the project.
    rehearse: bool = False
    source: str = ""
    run: str = ""
    #: The plan that was agreed to. With none, the task is to make one.
    agreed: FleetEntry | None = None


def interrupted(root: str) -> FleetEntry:
    return FleetEntry(root=root, outcome="skipped", reason="interrupted", exit_code=1)


def failed(root: str, reason: str, hint: str = "") -> FleetEntry:
    hint = Hint.from_text(hint).outside(root)
    return FleetEntry(root=root, outcome="failed", reason=reason, hint=hint, exit_code=1)


def perform(task: Task, stopping: Callable[[], bool]) -> FleetEntry:
    """`stopping` tells whether a signal has asked us to start nothing more."""
    notices = Notices()
    try:
        project = Project.open(task.root, reporter=notices, search=False)
        if task.action == "audit":
            entry = _audit(project, task.root)
        elif task.action == "rollback" and not task.agreed:
            entry = _plan_rollback(project, task.root)
        elif barrier := _barrier(task.root):
            entry = FleetEntry(root=task.root, outcome="skipped", reason=barrier)
        elif task.action == "rollback":
            entry = _rollback(project, task)
        elif task.action == "carry":
            entry = interrupted(task.root) if stopping() else _carry(project, task)
        else:
            entry = _upgrade(project, task, stopping)
    except (OSError, SpkSnapError) as cause:
        error = explain(cause)
        entry = failed(task.root, error.message, error.hint)
        if stopping() and isinstance(error, RefusedError):  # The signal also ended `specify --version`.
            entry = interrupted(task.root)
    return replace(entry, notices=notices.take())


def _barrier(root: str) -> str | None:
    workspace = KitWorkspace(root)
    if workspace.config.read_only:
        return f"read-only ({workspace.why_read_only()})"
    lock = workspace.locked_by()
    return lock and f"locked ({lock})"


def _audit(project: Project, root: str) -> FleetEntry:
    workspace, health = KitWorkspace(root), project.verify()
    edited = conflicts = None
    try:
        conflicts = [conflict.path for conflict in project.conflicts()]
        edited = [edit.path for edit in project.edits() if edit.state == "edited"]
    except DamagedError:
        if health.ok:
            raise
    bookkeeping = Bookkeeping.of_folder(root)
    is_gone = health.snapshots > 0 and not Layout(store_path(root, workspace.config)).ids("records")
    audit = FleetAudit(
        version=bookkeeping.version or None,
        agents=find_agents(root, bookkeeping).keys,
        kits=[kit.name for kit in active_kits(root) if not kit.always],
        edited=edited,
        conflicts=conflicts,
        store="damaged" if not health.ok else "gone" if is_gone else "ok" if health.snapshots else "none",
        snapshots=health.snapshots,
        locked=workspace.locked_by(),
        read_only=workspace.config.read_only,
    )
    entry = FleetEntry(root=root, outcome="audited", audit=audit)
    if not health.ok:
        return _needing_attention(entry, "the store is damaged", Hint("To see how: ", ["verify"]))
    if is_gone:
        return _needing_attention(entry, "the store was deleted", Hint("To bring it back: ", ["recover"]))
    if conflicts:
        return _needing_attention(entry, count(len(conflicts), "open conflict"), _TO_DECIDE)
    return replace(entry, reason=_barrier(root) or "")


def _needing_attention(entry: FleetEntry, reason: str, hint: Hint) -> FleetEntry:
    return replace(entry, reason=reason, hint=hint.outside(entry.root), exit_code=NEEDS_ATTENTION)


def _upgrade(project: Project, task: Task, stopping: Callable[[], bool]) -> FleetEntry:
    def agree(plan: Upgrade) -> bool:
        if agreed := task.agreed and task.agreed.upgrade:
            check_unchanged((agreed.steps, agreed.to_version), (plan.steps, plan.to_version))
        return agreed is not None and not stopping()

    result = project.upgrade(
        task.to,
        extensions=task.extensions,
        require_clean=task.require_clean,
        strict=task.strict,
        dry_run=task.rehearse,
        confirm=agree,
        metadata={METADATA_KEY: task.run},
    )
    entry = FleetEntry(root=task.root, outcome="planned", upgrade=result, exit_code=result.exit_code)
    if result.outcome == "committed":
        entry = replace(entry, outcome="upgraded")
        if result.exit_code:
            return _needing_attention(entry, "it has open conflicts", _TO_DECIDE)
        return entry
    if stopping():
        return replace(interrupted(task.root), upgrade=result if result.report else None)
    if result.outcome == "no-agent":
        return replace(entry, outcome="skipped", reason="no Spec Kit agent is installed")
    if result.reason:
        lead = "rolled back, because" if result.report else "it would be rolled back, because"
        return replace(entry, outcome="failed", reason=f"{lead} {result.reason}")
    return entry


def _carry(project: Project, task: Task) -> FleetEntry:
    if task.source == f"dir:{task.root}":
        return FleetEntry(root=task.root, outcome="skipped", reason="it is the source")
    agreed = task.agreed.carry if task.agreed else None
    plan = project.carry(task.source, dry_run=not agreed, expect=agreed, metadata={METADATA_KEY: task.run})
    entry = FleetEntry(root=task.root, outcome="carried" if plan.applied else "planned", carry=plan)
    if not (plan.notes or plan.changes):
        entry = replace(entry, outcome="unchanged", reason=plan.message or "nothing to carry")
    if clashes := sum(note.action == "conflict" for note in plan.notes) + len(plan.waiting):
        if entry.outcome == "planned":
            return replace(entry, reason=count(clashes, "conflict"), exit_code=NEEDS_ATTENTION)
        return _needing_attention(entry, count(clashes, "conflict"), _TO_DECIDE)
    return entry


def _plan_rollback(project: Project, root: str) -> FleetEntry:
    """For the project's newest fleet transaction. Whether that is of the last run is the caller's to say."""
    newest = next((each for each in project.snapshots() if run_of(each)), None)
    if newest is None:
        if not project.verify().ok:
            raise DamagedError("the store is damaged, so what the last fleet run did here is unknown")
        return FleetEntry(root=root, outcome="unchanged")
    plan = project.rollback(newest.id, dry_run=True)
    entry = FleetEntry(root=root, outcome="planned", rollback=plan)
    if not plan.changes:
        reason = "rolled back already" if plan.message else "nothing of the upgrade is left to reverse"
        return replace(entry, outcome="unchanged", reason=reason)
    if barrier := _barrier(root):
        return replace(entry, outcome="skipped", reason=barrier, exit_code=NEEDS_ATTENTION)
    if plan.overwrites:
        reason = (
            f"{count(len(plan.overwrites), 'file')} changed since the upgrade: {some(plan.overwrites, 3)}"
        )
        hint = Hint("To roll back over that, saving it first: ", ["rollback", newest.short_id])
        return _needing_attention(replace(entry, outcome="skipped"), reason, hint)
    return entry


def _rollback(project: Project, task: Task) -> FleetEntry:
    agreed = task.agreed and task.agreed.rollback
    assert agreed and agreed.target
    done = project.rollback(agreed.target.id, expect=agreed)
    if not done.applied:
        return FleetEntry(root=task.root, outcome="unchanged", reason="rolled back already", rollback=done)
    entry = FleetEntry(root=task.root, outcome="rolled-back", rollback=done)
    if done.skipped:
        return _needing_attention(
            entry, f"left alone: {some(sorted(done.skipped), 3)}", Hint("To look: ", ["status"])
        )
    return entry
