"""Writing the note that `unchanged.py` reads. Whatever decides the scope must be watched here."""

import os
from collections.abc import Collection
from contextlib import suppress

from spk_snap.core.repo import unchanged
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.store import trees
from spk_snap.core.system import fs
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.scan import Scan
from spk_snap.core.worktree.stat_hashes import ABSENT, UNSETTLED, Listed, stat_hash_at
from spk_snap.kits.kit import DATA, all_kits, spec_kit


def inputs(root: str) -> dict[str, int]:
    """The prints of what decides the scope and may lie outside it. Take them before any of it is read."""
    config = os.path.join(root, CONFIG_NAME)
    places = [config, os.path.realpath(config), *(os.path.join(DATA, name) for name in os.listdir(DATA))]
    places += [os.path.join(root, path) for kit in all_kits() if not kit.always for path in kit.present]
    return prints_of(places)


def prints_of(places: Collection[str]) -> dict[str, int]:
    with suppress(OSError):
        return {place: stat_hash_at(place) for place in places}
    return dict.fromkeys(places, UNSETTLED)


def leave_note(workspace: LockedRepo, scan: Scan, newest: str, before: dict[str, int]) -> None:
    """`newest` is the record that holds the scan's tree, and `before` is from `inputs`."""
    cover, store = scan.cover, workspace.store
    manifests = [each.file.rpartition("/")[0] for each in spec_kit().manifests]
    if store.spare is None:
        return
    if not all(cover.covers(path, folder=True) for path in manifests):
        return
    prints, folders, links = dict[str, int](), list[Listed](), set[str]()
    for key, folder in scan.folders.items():
        path = os.fsdecode(key).removesuffix("/")
        links.update(trees.join(path, name) for name in folder.links)
        if not key.endswith(b"/"):
            folders.append((os.fsencode(cover.place(path)), folder.names, folder.hashes))
            continue
        seen = folder.hashes_by_name()
        for name in map(os.fsencode, cover.on_the_way.get(path, ())):
            prints[cover.place(trees.join(path, name))] = seen.get(name, ABSENT)
    links |= {path for path in cover.scope.rules if not links.isdisjoint(trees.parents(path))}
    targets = {place: os.path.realpath(place) for place in map(cover.place, links)}
    # Each writer replaces the holder file, so a snapshot that is added or deleted voids the note.
    ours = [store.spare.holder_file, os.path.join(store.layout.path, "format")]
    for layout in store.layouts:
        ours += [layout.journal, layout.file("records", newest)]
        ours += [layout.file("packs", ulid) for ulid in layout.ids("packs")]
    with suppress(OSError):  # Only speed depends on it.
        prints |= {place: stat_hash_at(place) for place in ours}
        if all(prints.setdefault(place, was) == was for place, was in before.items()):
            data = unchanged.encode(prints, targets, folders)
            fs.write_file(unchanged.place(workspace.root), data, store.spare.layout.runtime, durable=False)
