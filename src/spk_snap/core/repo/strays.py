"""Journals that only another spare holds, because the store is gone and the folder's path or identity
has changed: it was renamed or made anew, or an overlay copied it up. Nothing vouches for them."""

import os
from contextlib import suppress

from msgspec import Struct

from spk_snap.core.repo import journal
from spk_snap.core.repo.journal import DamagedJournalError, Journal
from spk_snap.core.store import deletions
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store


class Stray(Struct, frozen=True):
    journal: Journal
    spare: Layout


def find(spare: Spare, store: Store) -> Stray | None:
    """The newest that is unfinished. It stays where it is when it ends, since two folders may claim it."""
    others = spare.others()
    if not (os.path.isdir(spare.layout.path) and _has_records(store.layout)):
        others += spare.others(moved=True)  # It looks at every project, so only when it may matter.
    found = []
    for other in others:
        with suppress(OSError, DamagedJournalError):
            if (entry := journal.read(other)) and not _has_ended(entry.record.id, store, others):
                found.append(Stray(entry, other))
    return max(found, key=lambda each: each.journal.record.id, default=None)


def _has_ended(ulid: str, store: Store, others: list[Layout]) -> bool:
    elsewhere = any(os.path.exists(other.file("records", ulid)) for other in others)
    return elsewhere or store.has_had_record(ulid) or ulid in deletions.deleted(others)


def _has_records(layout: Layout) -> bool:
    with suppress(OSError), os.scandir(layout.shelf("records")) as entries:
        return any(entries)
    return False


def adopt(stray: Stray, store: Store) -> None:
    """Bring it into the store, with its history. The spare gets no copy, which would vouch for it."""
    deletions.note_deleted(store.layouts, deletions.deleted([stray.spare]))
    lost = deletions.lost(store.layout, stray.spare)
    store.take(stray.spare, "packs", lost["packs"])
    journal.write([store.layout], stray.journal)
    store.take(stray.spare, "records", lost["records"])
