"""Spares whose project is no longer where it was. Each may be the only copy of a history."""

import os
from contextlib import suppress

from spk_snap.core.errors import DamagedError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter
from spk_snap.core.results import Orphan
from spk_snap.core.store import deletions
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store, read_record
from spk_snap.core.system import fs, git
from spk_snap.core.system.places import folder_identity, projects_folder
from spk_snap.core.system.reading import names_in, read_if_there


def find() -> list[Orphan]:
    found: list[Orphan] = []
    with suppress(OSError):
        for key in sorted(names_in(projects_folder())):
            with suppress(OSError):  # A project that we may not look at is not known to be gone.
                found += _orphans_in(os.path.join(projects_folder(), key))
    return found


def _orphans_in(place: str) -> list[Orphan]:
    root = os.fsdecode(read_if_there(os.path.join(place, "root"), 1 << 16) or b"")
    if not root:
        return []
    try:
        living = folder_identity(root)
    except (FileNotFoundError, NotADirectoryError):
        living = None
    spares = [Layout(os.path.join(place, name)) for name in sorted(names_in(place)) if name != living]
    return [
        Orphan(root, spare.path, len(spare.ids("records")), spare.size(), os.path.exists(spare.journal))
        for spare in spares
        if os.path.isdir(spare.path)
    ]


def delete(orphan: Orphan) -> None:
    # The records go first, so that a crash leaves none without its packs.
    layout = Layout(orphan.spare)
    layout.remove("records", layout.ids("records"))
    fs.remove_tree(orphan.spare)
    if names_in(place := os.path.dirname(orphan.spare)) == ["root"]:
        fs.remove_tree(place)


def related(spare: Spare) -> list[Orphan]:
    """Those of this very folder before a move, and those made at a commit that its repository has."""
    moved = {layout.path for layout in spare.before_a_move()}
    commits = {orphan: _commits(Layout(orphan.spare)) for orphan in find()}
    known = git.known_commits(spare.root, sorted({each for some in commits.values() for each in some}))
    return [orphan for orphan, some in commits.items() if orphan.spare in moved or known & some]


def _commits(layout: Layout) -> set[str]:
    """The newest may never have been pushed, so the oldest counts too."""
    ulids, found = layout.ids("records"), set()
    for ulid in {*ulids[:1], *ulids[-1:]}:
        with suppress(OSError, DamagedError):
            found.add(read_record(layout, ulid).commit)
    return {commit for commit in found if commit.isascii() and commit.isalnum()}


def with_more_history(store: Store, spare: Spare) -> list[Orphan]:
    """The related ones that hold a snapshot which this store never had."""
    found = related(spare)
    had = ids_ever_had(store) if found else set()
    return [orphan for orphan in found if not had.issuperset(Layout(orphan.spare).ids("records"))]


def ids_ever_had(store: Store) -> set[str]:
    removed = deletions.deleted(store.layouts).union(deletions.read(store.layout, deletions.DROPPED))
    return removed.union(*(layout.ids("records") for layout in store.layouts))


def mention(store: Store, spare: Spare, reporter: Reporter) -> None:
    for root in dict.fromkeys(orphan.root for orphan in with_more_history(store, spare)):
        lead = f"a folder of this repository that was at {root} left snapshots. To bring them in: "
        reporter.notice(Hint(lead, ["recover", "--from", root]))
