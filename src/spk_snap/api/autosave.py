"""The snapshot that an agent's hook takes."""

import os
from collections.abc import Collection
from contextlib import suppress

from spk_snap.api import unchanged
from spk_snap.core import refs
from spk_snap.core.errors import RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.memory import Guard, in_words
from spk_snap.core.reporter import Alert
from spk_snap.core.results import Snapshot
from spk_snap.core.retention import save_caches
from spk_snap.core.scope import current_cover
from spk_snap.core.store import trees
from spk_snap.core.system import fs
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.scan import Scan
from spk_snap.core.worktree.stat_hashes import ABSENT, UNSETTLED, Listed, stat_hash_at
from spk_snap.kits.kit import DATA, all_kits, spec_kit

_MOST_TOLD = 3


def autosave(workspace: Workspace) -> Snapshot | None:
    """Stands aside for a transaction or another writer, never recovers, and never stores a state twice."""
    with workspace:
        watched = _scope_inputs(workspace.root)
        if not workspace.try_lock("spk-snap hook"):
            return None
        workspace.load()
        # During a transaction the config may be half written.
        if workspace.journal.is_open if workspace.journal else workspace.config.read_only:
            return None
        if workspace.journal or workspace.journal_damage:
            # Nobody is at work on it. To stay silent would leave every prompt from now on without a snapshot.
            raise RefusedError(
                "no snapshot, since a transaction was interrupted", Hint("To end it: ", ["recover"])
            )
        if workspace.is_store_gone():
            raise RefusedError(
                f"the store at {workspace.store_path} is gone", Hint("To bring it back: ", ["recover"])
            )
        with Transaction.start(workspace, "hook", current_cover(workspace), expendable=True) as transaction:
            newest, saved = workspace.history.newest_whole(), None
            if newest is None or newest.latest.tree != transaction.before.tree:
                newest, saved = transaction.record, transaction.save()
            elif newest.kind != "hook":
                refs.mark_prompt(workspace.store, newest.id)
            watched |= _tell_of_lost_text(workspace)
        if saved is None:
            save_caches(workspace)
        _leave_note(workspace, transaction.scan, newest.id, watched)
        return saved


def _tell_of_lost_text(workspace: Workspace) -> dict[str, int]:
    """Returns the stat hashes of the files that text has moved to, for the idle hook to watch."""
    guard = Guard(workspace).catch_up()
    untold = guard.take_untold()
    for lost in untold[:_MOST_TOLD]:
        workspace.reporter.notice(Alert("\n".join(in_words(lost))))
    if untold[_MOST_TOLD:]:
        workspace.reporter.notice(Alert(Hint("more files lost their text too. To see them: ", ["status"])))
    guard.save()
    return _stat_hashes(guard.moved_to())


def _scope_inputs(root: str) -> dict[str, int]:
    """The stat hashes of what decides the scope and may lie outside it. Take them before it is read."""
    config = os.path.join(root, CONFIG_NAME)
    places = [config, os.path.realpath(config), *(os.path.join(DATA, name) for name in os.listdir(DATA))]
    places += [os.path.join(root, path) for kit in all_kits() if not kit.always for path in kit.present]
    return _stat_hashes(places)


def _stat_hashes(places: Collection[str]) -> dict[str, int]:
    with suppress(OSError):
        return {place: stat_hash_at(place) for place in places}
    return dict.fromkeys(places, UNSETTLED)


def _leave_note(workspace: Workspace, scan: Scan, newest: str, before: dict[str, int]) -> None:
    """Write the note that `unchanged.py` reads. Whatever decides the scope must be watched here.

    `newest` is the record that holds the scan's tree, and `before` is from `_scope_inputs`."""
    cover, store = scan.cover, workspace.store
    manifests = [each.file.rpartition("/")[0] for each in spec_kit().manifests]
    if store.spare is None:
        return
    if not all(cover.covers(path, folder=True) for path in manifests):
        return
    hashes, folders, links = dict[str, int](), list[Listed](), set[str]()
    for key, folder in scan.folders.items():
        path = os.fsdecode(key).removesuffix("/")
        links.update(trees.join(path, name) for name in folder.links)
        if not key.endswith(b"/"):
            folders.append((os.fsencode(cover.place(path)), folder.names, folder.hashes))
            continue
        seen = folder.hashes_by_name()
        for name in map(os.fsencode, cover.on_the_way.get(path, ())):
            hashes[cover.place(trees.join(path, name))] = seen.get(name, ABSENT)
    links |= {path for path in cover.scope.rules if not links.isdisjoint(trees.parents(path))}
    targets = {place: os.path.realpath(place) for place in map(cover.place, links)}
    # Each writer replaces the holder file, so a snapshot that is added or deleted voids the note.
    ours = [store.spare.holder_file, os.path.join(store.layout.path, "format")]
    for layout in store.layouts:
        ours += [layout.journal, layout.file("records", newest)]
        ours += [layout.file("packs", ulid) for ulid in layout.ids("packs")]
    with suppress(OSError):  # Only speed depends on it.
        hashes |= {place: stat_hash_at(place) for place in ours}
        if all(hashes.setdefault(place, was) == was for place, was in before.items()):
            data = unchanged.encode(hashes, targets, folders)
            fs.write_file(unchanged.place(workspace.root), data, store.spare.layout.runtime, durable=False)
