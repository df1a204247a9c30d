"""The conflicts that another project has resolved. Its files alone cannot tell them from edits of its own."""

import os
from contextlib import closing, suppress
from typing import NamedTuple

from spk_snap.core.errors import SpkSnapError
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.store import read_record
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import DEFAULT_STORE
from spk_snap.merge.apply import Merger, is_readable
from spk_snap.merge.conflicts.open import StateConflicts


class Decided(NamedTuple):
    path: str
    ours: bytes
    theirs: bytes


def decided_in(workspace: Workspace, cover: Coverage) -> list[Decided]:
    """What the snapshots in that project's own folder tell. They are only read, and may be damaged."""
    layout, found = Layout(os.path.join(cover.root, DEFAULT_STORE)), []
    with suppress(SpkSnapError, OSError), closing(Objects(layout)) as stored:
        layout.check()
        objects = MemoryObjects(stored)
        read = Merger(objects).read
        for record in (read_record(layout, ulid) for ulid in layout.ids("records")):
            if record.kind != "resolve" or not record.after:
                continue
            was, left = (
                StateConflicts(workspace, objects, cover, each).open for each in (record.before, record.after)
            )
            found += [
                Decided(shown(path), read(conflict.ours), read(conflict.theirs))
                for path, conflict in was.items()
                if path not in left and not conflict.source and is_readable(conflict.ours, conflict.theirs)
            ]
    return found
