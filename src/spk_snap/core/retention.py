"""Dropping snapshots: the expired ones after each write, and all of them on request."""

import os
import time
from contextlib import suppress
from itertools import islice, pairwise

from spk_snap.core import losses
from spk_snap.core.errors import DamagedError, SpkSnapError, explain
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, human_size, some
from spk_snap.core.store import repack, trees
from spk_snap.core.store.catalog import Entry, summarize
from spk_snap.core.store.ids import short
from spk_snap.core.store.layout import FIXED_FILES, FOLDERS, SHELVES
from spk_snap.core.store.records import Record
from spk_snap.core.store.repack import merge_small_packs
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.locks import LOCK_FILE
from spk_snap.core.system.reading import names_in
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.config import Retention, load_config
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.names import DEFAULT_STORE

_DAY = 86400
# After a holiday thousands may expire at once, and no one prompt should wait for them all.
_MOST_IN_PASSING = 200
#: The steps of a turn, but for its last, go sooner than other snapshots.
_STEP_DAYS = 7
_WORTH_TELLING = 20 << 20


def expired(workspace: Workspace, rules: Retention, most: int | None = None) -> list[Record]:
    catalog, now = workspace.store.catalog, time.time()
    groups: dict[str, list[Entry]] = {}
    rows = {entry.id for entry in workspace.history.rows()}
    for entry in reversed(catalog.entries):
        if entry.turn and entry.id not in rows:
            groups.setdefault("step", []).append(entry)
        elif entry.name or entry.expendable or entry.kind == "ledger":
            groups.setdefault("named" if entry.name else entry.kind, []).append(entry)
    named = groups.pop("named", [])
    holder = catalog.ledger_holder()
    going = [entry for entry in groups.pop("ledger", []) if entry is not holder]
    oldest_step = now - min(rules.keep_days, _STEP_DAYS) * _DAY
    going += [entry for entry in groups.pop("step", [])[rules.keep_last :] if entry.time < oldest_step]
    oldest = now - rules.keep_days * _DAY
    going += [entry for group in groups.values() for entry in group[rules.keep_last :] if entry.time < oldest]
    if rules.max_checkpoints:
        going += named[rules.max_checkpoints :]
        named = named[: rules.max_checkpoints]
    if rules.max_checkpoint_days:
        going += [entry for entry in named if entry.time < now - rules.max_checkpoint_days * _DAY]
    going = _not_spared(workspace, going) if going else []
    # An earlier step that outlived the last one would stand for its turn.
    turns = {entry.turn for entry in going if entry.turn and entry.id in rows}
    listed = {entry.id for entry in going}
    going += [entry for entry in reversed(catalog.entries) if entry.turn in turns and entry.id not in listed]
    confirmed = (_confirmed(workspace.store, entry) for entry in reversed(going))
    return list(islice(filter(None, confirmed), most))[::-1]


def _not_spared(workspace: Workspace, going: list[Entry]) -> list[Entry]:
    """The last full copy of a text stays, with the verdict that names it, until the text is back."""
    history, last = workspace.history, workspace.history.baseline()
    verdicts = losses.standing_in(workspace, losses.recorded(workspace), last) if last else []
    verdicts = [loss for loss in verdicts if loss.kind != "hook"]
    named = {entry.id for entry in going if entry.name}  # The user's own limit yields only to a real loss.
    held = {loss.snapshot for loss in verdicts if loss.kind == "text" or loss.snapshot not in named}
    wanted = {loss for loss in verdicts if loss.snapshot in held}
    held |= {entry.id for entry in history.rows() if not wanted.isdisjoint(entry.losses or ())}
    held |= {entry.id for entry in (history.newest_change(), workspace.store.catalog.entries[-1]) if entry}
    entries, ids = list(history.whole_entries()), {entry.id for entry in going}
    for newer, older in pairwise(entries):
        if newer.losses is None and older.id in ids and _has_lost_text(workspace, older.id, newer.id):
            held |= {older.id, newer.id}
    turns = {entry.turn for entry in entries if entry.id in held and entry.turn}
    held |= {entry.id for entry in history.rows() if entry.turn in turns}
    return [each for each in going if each.id not in held]


def _has_lost_text(workspace: Workspace, older: str, newer: str) -> bool:
    """Whether text was lost between two snapshots of release 1.0, which recorded no verdicts."""
    with suppress(DamagedError, FileNotFoundError):
        old, new = workspace.store.record(older), workspace.store.record(newer)
        steps = list(trees.compare(workspace.objects, old.latest.tree, new.before.tree))
        found = losses.judge(workspace, workspace.cover(new.scope), steps, losses.holder_after(old))
        return any(loss.kind == "text" for loss in found)
    return False


def _confirmed(store: Store, entry: Entry) -> Record | None:
    """The catalog is only a cache, and nothing is deleted on its word."""
    try:
        record = store.record(entry.id)
    except (DamagedError, FileNotFoundError):
        return None
    return record if summarize(record) == entry else None


def drop_expired(workspace: Workspace, rules: Retention, most: int | None = None) -> list[Record]:
    """Returns the snapshots among what it dropped."""
    going = expired(workspace, rules, most)
    if going:
        workspace.store.delete_records([record.id for record in going])
    return [record for record in going if record.kind != "ledger"]


def tidy(workspace: Workspace, rescan: Coverage | None = None) -> None:
    """After a write that has succeeded, so trouble here is only a notice. `rescan` renews the stat cache."""
    if workspace.journal:
        return
    try:
        if rescan:
            workspace.scan(rescan, partly=True)
        # Read afresh: the command may have changed the config.
        if dropped := drop_expired(workspace, load_config(workspace.root).retention, _MOST_IN_PASSING):
            names = some([record.name or short(record.id) for record in dropped])
            workspace.reporter.notice(f"retention dropped {count(len(dropped), 'old snapshot')}: {names}")
            _free_space(workspace)
        save_caches(workspace)
    except (OSError, SpkSnapError) as error:
        workspace.reporter.notice(f"tidying up was skipped: {explain(error).message}")


def save_caches(workspace: Workspace) -> None:
    workspace.flush()
    with suppress(OSError):  # Only speed depends on any of this.
        if merge_small_packs(workspace.store):
            workspace.cache.rely_on_current_packs(changed=True)
        workspace.cache.save()
        workspace.store.catalog.save()


def _free_space(workspace: Workspace) -> None:
    if not repack.is_due(workspace.store):
        return
    workspace.flush()
    # What the stat cache refers to stays, or the next scan would have to read every file.
    finished = repack.reclaim(workspace.store, workspace.cache.nodes())
    workspace.cache.rely_on_current_packs(changed=True)
    if not finished and (size := workspace.store.layout.size()) > _WORTH_TELLING:
        workspace.reporter.notice(
            Hint(f"the store takes {human_size(size)}. To free what is not needed: ", ["gc"])
        )


def remove_store(workspace: Workspace) -> None:
    """Remove the store and the spare. At every step, what is left is a whole store with less in it.

    Files in the store's folder that are not ours stay, and the folder with them.
    """
    assert workspace.journal is None
    store, spare = workspace.store.layout, workspace.spare
    workspace.store.close()
    # A journal that a power cut brought back, with its record gone, would be carried out again.
    fs.sync_paths([layout.runtime for layout in workspace.store.layouts], "journal removal")
    for shelf in reversed(SHELVES):
        for layout in workspace.store.layouts:
            layout.remove(shelf, layout.ids(shelf))
    fs.remove_tree(spare.layout.path)
    for name in (*FOLDERS, "project", *FIXED_FILES):
        fs.remove_tree(os.path.join(store.path, name))
    with suppress(OSError):
        if not any(os.path.isdir(os.path.join(spare.place, name)) for name in names_in(spare.place)):
            for name in sorted(names_in(spare.place), key=lambda name: name == LOCK_FILE):
                fs.unlink(os.path.join(spare.place, name))  # The lock last: Windows refuses while it is open.
            fs.rmdir(spare.place)
    with suppress(OSError):
        fs.rmdir(store.path)
    with suppress(OSError):  # Left empty, it would make any folder look like a project.
        fs.rmdir(os.path.join(workspace.root, os.path.dirname(DEFAULT_STORE)))
    if os.name == "nt" and os.path.lexists(lock := os.path.join(spare.place, LOCK_FILE)):
        workspace.close()  # Windows removes no open file, so this also cannot take another process's lock.
        with suppress(OSError):
            fs.unlink(lock)
            fs.rmdir(spare.place)
