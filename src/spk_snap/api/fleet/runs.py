"""Which fleet upgrade was the last.

A transaction carries its run's id in its metadata. That is not enough: a run leaves nothing in a project
that it skips, and an older one would pass for the last. So the state folder notes it for every project,
and whether the run passed that project over.
"""

import os
from collections.abc import Container, Iterable

from xxhash import xxh3_64_hexdigest

from spk_snap.core.results import Snapshot
from spk_snap.core.store.ids import LENGTH, is_id
from spk_snap.core.system import fs
from spk_snap.core.system.places import state_folder
from spk_snap.core.system.reading import read_file

METADATA_KEY = "fleet-run"
_PASSED_OVER = " passed over"


def run_of(snapshot: Snapshot | None) -> str:
    """Empty unless a fleet run made it."""
    run = snapshot.metadata.get(METADATA_KEY, "") if snapshot and snapshot.kind == "transaction" else ""
    return run if is_id(run) else ""


def _place(root: str) -> str:
    return os.path.join(state_folder(), "fleet", xxh3_64_hexdigest(os.fsencode(root)))


def note(run: str, roots: Iterable[str], planned: Container[str]) -> None:
    fs.make_folders(state_folder(), 0o700)
    fs.make_folders(os.path.join(state_folder(), "fleet"), 0o700)
    for root in roots:
        fs.write_file(_place(root), (run if root in planned else run + _PASSED_OVER).encode())


def last_noted(roots: Iterable[str]) -> str:
    """Empty when no run has looked at any of these projects."""
    return max(filter(is_id, (_noted(root)[:LENGTH] for root in roots)), default="")


def passed_over(run: str, root: str) -> bool:
    return _noted(root) == run + _PASSED_OVER


def _noted(root: str) -> str:
    try:
        return read_file(_place(root), LENGTH + len(_PASSED_OVER)).decode(errors="replace")
    except OSError:
        return ""
