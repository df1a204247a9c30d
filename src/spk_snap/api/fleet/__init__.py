"""Many projects at once: audit them, upgrade them, and roll that upgrade back."""

from spk_snap.api.fleet.api import Fleet
from spk_snap.api.fleet.results import FleetAudit, FleetEntry, FleetResult

__all__ = ["Fleet", "FleetAudit", "FleetEntry", "FleetResult"]
