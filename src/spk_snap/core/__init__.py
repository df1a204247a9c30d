"""Snapshots and transactions. Nothing here knows of a kit, an agent or a merge."""
