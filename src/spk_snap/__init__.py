"""Snapshots and transactions for the files that people put weeks into.

Only the names in `__all__` are public. They load on first use, so that the command starts fast.
"""

__version__ = "1.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spk_snap.api.fleet import Fleet, FleetAudit, FleetEntry, FleetResult
    from spk_snap.api.project import Project
    from spk_snap.core.errors import (
        BusyError,
        ConfigError,
        DamagedError,
        DecisionNeededError,
        NotFoundError,
        ProgramError,
        RefusedError,
        SpkSnapError,
        StorageError,
        UsageError,
    )
    from spk_snap.core.reporter import Reporter
    from spk_snap.core.results import (
        Block,
        Change,
        Changed,
        Collected,
        Conflict,
        ConflictHunk,
        ConsentError,
        Damage,
        Deletion,
        Diff,
        Edit,
        Exported,
        FileDiff,
        Finding,
        Forgotten,
        Listing,
        LostEdits,
        LostText,
        Note,
        OpenTransaction,
        Orphan,
        Orphans,
        Page,
        Plan,
        Remark,
        RemovalStep,
        Report,
        Run,
        Setup,
        SetupStep,
        Snapshot,
        Status,
        Told,
        Transferred,
        Uninstall,
        Upgrade,
        UpstreamChange,
        Verification,
        Version,
    )
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        modules = ("core.errors", "core.reporter", "core.results", "api.project", "api.fleet")
        for module in modules if name in __all__ else ():
            if found := getattr(import_module(f"spk_snap.{module}"), name, None):
                return found
        raise AttributeError(f"module 'spk_snap' has no attribute {name!r}")


__all__ = [
    "Block",
    "BusyError",
    "Change",
    "Changed",
    "Collected",
    "ConfigError",
    "Conflict",
    "ConflictHunk",
    "ConsentError",
    "Damage",
    "DamagedError",
    "DecisionNeededError",
    "Deletion",
    "Diff",
    "Edit",
    "Exported",
    "FileDiff",
    "Finding",
    "Fleet",
    "FleetAudit",
    "FleetEntry",
    "FleetResult",
    "Forgotten",
    "Listing",
    "LostEdits",
    "LostText",
    "NotFoundError",
    "Note",
    "OpenTransaction",
    "Orphan",
    "Orphans",
    "Page",
    "Plan",
    "ProgramError",
    "Project",
    "RefusedError",
    "Remark",
    "RemovalStep",
    "Report",
    "Reporter",
    "Run",
    "Setup",
    "SetupStep",
    "Snapshot",
    "SpkSnapError",
    "Status",
    "StorageError",
    "Told",
    "Transferred",
    "Uninstall",
    "Upgrade",
    "UpstreamChange",
    "UsageError",
    "Verification",
    "Version",
    "__version__",
]
