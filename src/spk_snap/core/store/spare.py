"""The project's place in the user's state folder: the spare copy, and which records are trusted."""

import os
from contextlib import suppress

from spk_snap.core.store import codec, records
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.records import Record
from spk_snap.core.system import fs
from spk_snap.core.system.places import (
    folder_identity,
    has_birth_mark,
    project_state_folder,
    projects_folder,
    state_folder,
)
from spk_snap.core.system.reading import names_in, read_if_there


class Spare:
    """Keyed by the root's path and identity, so that a new clone at an old path starts afresh."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.place = project_state_folder(root)
        self.layout = Layout(os.path.join(self.place, folder_identity(root)))
        self.holder_file = os.path.join(self.layout.runtime, "holder")

    def in_use(self) -> bool:
        return bool(self.layout.ids("records")) or os.path.exists(self.layout.journal)

    def create(self) -> None:
        marker = os.path.join(self.place, "root")
        if not os.path.exists(marker):
            fs.make_folders(state_folder(), 0o700)
            fs.make_folders(self.place, 0o700)
            fs.write_file(marker, os.fsencode(self.root))
        self.layout.create()

    def announce(self, holder: str) -> None:
        """Say who has the lock, for the error that a second writer gets."""
        fs.write_file(self.holder_file, holder.encode(errors="replace")[:4096], durable=False)

    def withdraw(self) -> None:
        with suppress(OSError):
            fs.unlink(self.holder_file)

    def holder(self) -> str:
        with suppress(OSError):
            return (read_if_there(self.holder_file, 4096) or b"").decode(errors="replace")
        return ""

    def _voucher(self, ulid: str) -> str:
        return os.path.join(self.layout.path, f"{ulid}.voucher")

    def trust(self, record: Record, *, durable: bool = True) -> None:
        """Note that this user wrote the record here.

        The note is a copy of its own, since the spare also mirrors whatever arrives in the store.
        """
        fs.write_file(
            self._voucher(record.id),
            records.encode(record),
            self.layout.runtime,
            durable=durable,
            label="voucher",
        )

    def trusts(self, record: Record) -> bool:
        try:
            return records.decode(read_if_there(self._voucher(record.id), codec.MAX_SEALED) or b"") == record
        except (OSError, ValueError):
            return False

    def forget(self, ulid: str) -> None:
        fs.unlink(self._voucher(ulid))

    def predecessors(self) -> list[Layout]:
        """The spares of earlier folders at this path that still hold snapshots."""
        return [other for other in self.others() if other.ids("records")]

    def before_a_move(self) -> list[Layout]:
        """The spares of this very folder under its earlier paths."""
        return [other for other in self.others(moved=True) if other.ids("records")]

    def others(self, *, moved: bool = False) -> list[Layout]:
        """The spares that may once have been this project's: at its path, or with its identity."""
        if not moved:
            return self._others_in(self.place)
        identity = os.path.basename(self.layout.path)
        return self._others_in(projects_folder(), identity) if has_birth_mark(identity) else []

    def _others_in(self, folder: str, *below: str) -> list[Layout]:
        with suppress(OSError):
            others = (Layout(os.path.join(folder, name, *below)) for name in sorted(names_in(folder)))
            return [other for other in others if other.path != self.layout.path and os.path.isdir(other.path)]
        return []
