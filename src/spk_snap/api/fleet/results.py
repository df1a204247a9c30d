"""What a fleet's operations return and `--json` prints. Fields may be added; none is removed or renamed."""

from typing import Literal

from msgspec import Struct

from spk_snap.core.results import Plan, Upgrade

Action = Literal["audit", "upgrade", "carry", "rollback"]


class FleetAudit(Struct, frozen=True, kw_only=True):
    #: Spec Kit's version and agents.
    version: str | None
    agents: list[str]
    #: The other kits, by name.
    kits: list[str]
    #: Shipped files that were edited, and open conflicts. None when a damaged store hides them.
    edited: list[str] | None
    conflicts: list[str] | None
    #: "gone": it was deleted, and its spare copy is whole.
    store: Literal["none", "ok", "damaged", "gone"]
    snapshots: int
    #: What locks the project, if anything does.
    locked: str | None
    read_only: bool


class FleetEntry(Struct, frozen=True, kw_only=True):
    """What happened in one folder."""

    root: str
    outcome: Literal[
        "audited", "planned", "upgraded", "carried", "rolled-back", "unchanged", "skipped", "failed"
    ]
    #: Why it was left as it is, or what needs attention; and the next step.
    reason: str = ""
    hint: str = ""
    #: 0; 1 for a failure; 3 when it needs attention.
    exit_code: int = 0
    notices: list[str] = []
    audit: FleetAudit | None = None
    upgrade: Upgrade | None = None
    rollback: Plan | None = None
    carry: Plan | None = None


class FleetResult(Struct, frozen=True, kw_only=True):
    action: Action
    entries: list[FleetEntry]
    #: The id of the fleet upgrade or carry that was made, or is rolled back.
    run: str | None = None
    #: False for an audit, a dry run, a declined plan, and when there was nothing to do.
    applied: bool = False
    #: The signal that interrupted it.
    signal: int | None = None
    #: What the command exits with: 1 if a project failed, else 3 if one needs attention.
    exit_code: int = 0
