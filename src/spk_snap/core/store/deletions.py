"""What was removed on purpose, so that another user's or machine's spare does not bring it back.

An id is listed only once its file is durably gone. A list that cannot be read counts as empty: the worst
that follows is that something returns.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from spk_snap.core.store import codec
from spk_snap.core.store.ids import is_id
from spk_snap.core.store.layout import SHELVES, Layout, Shelf
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file

#: Snapshots that someone deleted. The spare has this list too, and nothing leaves it.
DELETED = "deleted"
#: Packs and expendable records that upkeep removed. Only the store has it, and only the newest.
DROPPED = "dropped"
_MOST_DROPPED = 4000


def read(layout: Layout, name: str) -> list[str]:
    with suppress(OSError, ValueError):
        body = codec.unseal(read_file(os.path.join(layout.runtime, name), codec.MAX_SEALED), copies=1)
        return [each for each in codec.decode(body, list[str]) if is_id(each)]
    return []


def write(layout: Layout, name: str, ulids: list[str], *, durable: bool = True) -> None:
    data = codec.seal(codec.encode(ulids), copies=1)
    fs.write_file(os.path.join(layout.runtime, name), data, durable=durable)


def deleted(layouts: Iterable[Layout]) -> set[str]:
    return {ulid for layout in layouts for ulid in read(layout, DELETED)}


def note_deleted(layouts: list[Layout], ulids: Iterable[str]) -> bool:
    """Returns False if the disk would not take it. Deleting has to work on a full one."""
    known = sorted(deleted(layouts).union(ulids))
    try:
        for layout in reversed(layouts):
            if read(layout, DELETED) != known:
                write(layout, DELETED, known)
    except OSError:
        return False
    return True


def note_dropped(layout: Layout, ulids: list[str]) -> None:
    if ulids:
        with suppress(OSError):
            write(layout, DROPPED, [*read(layout, DROPPED), *ulids][-_MOST_DROPPED:], durable=False)


def lost(layout: Layout, spare: Layout) -> dict[Shelf, list[str]]:
    """What only `spare` has, and was not removed on purpose."""
    only = {shelf: set(spare.ids(shelf)).difference(layout.ids(shelf)) for shelf in SHELVES}
    if any(only.values()):
        dropped = set(read(layout, DROPPED))
        only["records"] -= dropped | deleted([layout, spare])
        # Whoever dropped the packs could not know what a lost record or journal needs.
        if not only["records"] and not os.path.exists(spare.journal):
            only["packs"] -= dropped
    return {shelf: sorted(ulids) for shelf, ulids in only.items()}
