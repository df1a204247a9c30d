"""What a fleet's operation does in one project."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.api.fleet.results import FleetAudit, FleetEntry
from spk_snap.api.fleet.runs import METADATA_KEY
from spk_snap.api.project import Project
from spk_snap.api.workspace import KitWorkspace
from spk_snap.core.errors import DamagedError, RefusedError, SpkSnapError, explain
from spk_snap.core.hints import Hint
from spk_snap.core.programs import NEEDS_ATTENTION
from spk_snap.core.reporter import Reporter, count, quote, some
from spk_snap.core.results import Plan, Upgrade
from spk_snap.core.store.ids import is_id
from spk_snap.core.store.layout import Layout
from spk_snap.core.store_folders import store_path
from spk_snap.core.worktree.config import load_config
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.kit import active_kits
from spk_snap.kits.speckit.agents import find_agents
from spk_snap.kits.speckit.bookkeeping import Bookkeeping


class Task(Struct, frozen=True, kw_only=True):
    action: Literal[
        "audit", "plan-upgrade", "rehearse", "upgrade", "plan-carry", "carry", "plan-rollback", "rollback"
    ]
    root: str = ""
    to: str | None = None
    extensions: bool = False
    require_clean: bool = False
    strict: bool = False
    source: str = ""
    run: str = ""
    #: What was agreed to. If the project now needs something else, nothing is done.
    upgrade: Upgrade | None = None
    carry: Plan | None = None
    rollback: Plan | None = None


class _Notices(Reporter):
    def __init__(self) -> None:
        self.lines: list[str] = []

    def notice(self, text: str) -> None:
        if text not in self.lines:
            self.lines.append(text)


def interrupted(root: str) -> FleetEntry:
    return FleetEntry(root=root, outcome="skipped", reason="interrupted", exit_code=1)


def command_in(root: str, words: str) -> str:
    return f"spk-snap -C {quote(root)} {words}"


def perform(task: Task, stopping: Callable[[], bool]) -> FleetEntry:
    """`stopping` tells whether a signal has asked us to start nothing more."""
    notices = _Notices()
    try:
        project = Project.open(task.root, reporter=notices, search=False)
        if task.action == "audit":
            entry = _audit(project, task.root)
        elif task.action == "plan-rollback":
            entry = _plan_rollback(project, task.root)
        elif barrier := _barrier(task.root):
            entry = FleetEntry(root=task.root, outcome="skipped", reason=barrier)
        elif task.action == "rollback":
            entry = _rollback(project, task)
        elif task.action in ("plan-carry", "carry"):
            entry = interrupted(task.root) if stopping() else _carry(project, task)
        else:
            entry = _upgrade(project, task, stopping)
    except (OSError, SpkSnapError) as cause:
        error = explain(cause)
        entry = FleetEntry(
            root=task.root,
            outcome="failed",
            reason=error.message,
            hint=Hint.from_text(error.hint).outside(task.root),
            exit_code=1,
        )
        if stopping() and isinstance(error, RefusedError):  # The signal also ended `specify --version`.
            entry = interrupted(task.root)
    return replace(entry, notices=notices.lines)


def _barrier(root: str) -> str | None:
    config = load_config(root)
    if config.read_only:
        return f"read-only (read_only = true in {CONFIG_NAME})"
    lock = KitWorkspace(root).locked_by()
    return lock and f"locked ({lock})"


def _audit(project: Project, root: str) -> FleetEntry:
    config, health = load_config(root), project.verify()
    edited = conflicts = None
    try:
        conflicts = [conflict.path for conflict in project.conflicts()]
        edited = [edit.path for edit in project.edits() if edit.state == "edited"]
    except DamagedError:
        if health.ok:
            raise
    bookkeeping = Bookkeeping.of_folder(root)
    is_gone = health.snapshots > 0 and not Layout(store_path(root, config)).ids("records")
    audit = FleetAudit(
        version=bookkeeping.version or None,
        agents=find_agents(root, bookkeeping).keys,
        kits=[kit.name for kit in active_kits(root) if not kit.always],
        edited=edited,
        conflicts=conflicts,
        store="damaged" if not health.ok else "gone" if is_gone else "ok" if health.snapshots else "none",
        snapshots=health.snapshots,
        locked=KitWorkspace(root).locked_by(),
        read_only=config.read_only,
    )
    entry = FleetEntry(root=root, outcome="audited", audit=audit)
    if not health.ok:
        return _needing_attention(entry, "the store is damaged", "To see how", "verify")
    if is_gone:
        return _needing_attention(entry, "the store was deleted", "To bring it back", "recover")
    if conflicts:
        return _needing_attention(entry, count(len(conflicts), "open conflict"), "To decide", "conflicts")
    return replace(entry, reason=_barrier(root) or "")


def _needing_attention(entry: FleetEntry, reason: str, aim: str, words: str) -> FleetEntry:
    return replace(
        entry, reason=reason, hint=f"{aim}: {command_in(entry.root, words)}", exit_code=NEEDS_ATTENTION
    )


def _upgrade(project: Project, task: Task, stopping: Callable[[], bool]) -> FleetEntry:
    def agree(plan: Upgrade) -> bool:
        agreed = task.upgrade
        if agreed and (plan.steps, plan.to_version) != (agreed.steps, agreed.to_version):
            raise RefusedError(
                "the project changed after the plan was made, so nothing was done", "Try again."
            )
        return agreed is not None and not stopping()

    result = project.upgrade(
        task.to,
        extensions=task.extensions,
        require_clean=task.require_clean,
        strict=task.strict,
        dry_run=task.action == "rehearse",
        confirm=agree,
        metadata={METADATA_KEY: task.run},
    )
    entry = FleetEntry(root=task.root, outcome="planned", upgrade=result, exit_code=result.exit_code)
    if result.outcome == "committed":
        entry = replace(entry, outcome="upgraded")
        if result.exit_code:
            return _needing_attention(entry, "it has open conflicts", "To decide", "conflicts")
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
    plan = project.carry(
        task.source, dry_run=task.carry is None, expect=task.carry, metadata={METADATA_KEY: task.run}
    )
    entry = FleetEntry(root=task.root, outcome="carried" if plan.applied else "planned", carry=plan)
    if not (plan.notes or plan.changes):
        entry = replace(entry, outcome="unchanged", reason=plan.message or "nothing to carry")
    if clashes := sum(note.action == "conflict" for note in plan.notes) + len(plan.waiting):
        if entry.outcome == "planned":
            return replace(entry, reason=count(clashes, "conflict"), exit_code=NEEDS_ATTENTION)
        return _needing_attention(entry, count(clashes, "conflict"), "To decide", "conflicts")
    return entry


def _plan_rollback(project: Project, root: str) -> FleetEntry:
    """For the project's newest fleet transaction. Whether that is of the last run is the caller's to say."""
    newest = next((each for each in project.snapshots() if _is_fleets(each.kind, each.metadata)), None)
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
        aim = "To roll back over that, saving it first"
        return _needing_attention(
            replace(entry, outcome="skipped"), reason, aim, f"rollback {newest.short_id}"
        )
    return entry


def _is_fleets(kind: str, metadata: dict[str, str]) -> bool:
    return kind == "transaction" and is_id(metadata.get(METADATA_KEY, ""))


def _rollback(project: Project, task: Task) -> FleetEntry:
    assert task.rollback and task.rollback.target
    done = project.rollback(task.rollback.target.id, expect=task.rollback)
    if not done.applied:
        return FleetEntry(root=task.root, outcome="unchanged", reason="rolled back already", rollback=done)
    entry = FleetEntry(root=task.root, outcome="rolled-back", rollback=done)
    if done.skipped:
        return _needing_attention(entry, f"left alone: {some(sorted(done.skipped), 3)}", "To look", "status")
    return entry
