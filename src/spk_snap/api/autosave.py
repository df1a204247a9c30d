"""What the hook does when files may have changed: it saves them under their author, and tells of losses."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import takewhile

from msgspec.structs import replace

from spk_snap.api import unchanged
from spk_snap.api.doctor.causes import by_cause
from spk_snap.api.installers import merge_installer
from spk_snap.api.needs import Needs
from spk_snap.api.unwrapped import MANIFEST, lost_edits
from spk_snap.api.workspace import KitWorkspace
from spk_snap.core import losses
from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.found import Found
from spk_snap.core.hints import Hint
from spk_snap.core.opening import recover_unasked
from spk_snap.core.reporter import Alert, AlertForBoth, some
from spk_snap.core.results import Snapshot
from spk_snap.core.retention import save_caches
from spk_snap.core.scope import current_cover
from spk_snap.core.sessions import Event, OpenTurn, Sessions
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Loss, Record, State
from spk_snap.core.store.trees import Difference
from spk_snap.core.system import fs
from spk_snap.core.system.places import home_folder
from spk_snap.core.transaction import Transaction
from spk_snap.core.turns import as_step, author_of_changes, users_part
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.scan import Scan
from spk_snap.core.worktree.stat_hashes import ABSENT, UNSETTLED, Listed, stat_hash_at
from spk_snap.kits.kit import spec_kit
from spk_snap.merge.conflicts.file_names import FOLDER
from spk_snap.merge.conflicts.open import OpenConflicts

_MOST_TOLD = 3
#: Another hook, or a quick command, soon lets go of the lock.
_PATIENCE_SECONDS = 10


def autosave(workspace: KitWorkspace, event: Event) -> tuple[Snapshot | None, str]:
    """Returns the new snapshot, if one was needed, and the id of the one that shows the files now.

    It stands aside for a transaction, and says so. It never stores a state twice.
    """
    with workspace:
        watched = _stat_hashes(workspace.scope_inputs())  # Before any of them is read.
        sessions = Sessions(workspace.root)
        _plan_search(workspace, sessions, event)
        if why := _open(workspace):
            workspace.reporter.notice(Alert("nothing is saved, since " + why))
            return None, ""
        turns = sessions.open_turns()
        if event.command:
            merge_installer(workspace, sessions, turns, event)
        cover = current_cover(workspace)
        fields = {"expendable": True, "mid_turn": event.moment != "prompt"}
        with Transaction.start(workspace, "hook", cover, **fields) as transaction:
            newest, saved = workspace.history.newest_whole(), None
            if newest is None or newest.latest.tree != transaction.before.tree:
                found, (author, is_sure) = transaction.find_changes(), author_of_changes(turns, event)
                theirs = found and _after_the_users_part(transaction, found, turns, event)
                if theirs and theirs.steps and author and author.session:
                    transaction.record = as_step(
                        workspace, transaction.record, theirs, author, is_sure=is_sure
                    )
                earlier = newest.latest.tree if newest else trees.EMPTY
                saved, newest = transaction.save(), transaction.record
                _tell_of_changes(workspace, earlier, transaction.scan, found.steps if found else [])
            _tell_losses(workspace, sessions, newest)
            for turn in turns.values():
                if turn.reports_tools:
                    sessions.post(turn.session, "end", _cost_of_turn(workspace, turn, newest), replace=True)
        if saved is None:
            workspace.flush()
            save_caches(workspace)
        _leave_note(workspace, transaction.scan, newest.id, watched)
        return saved, newest.id


def _after_the_users_part(
    transaction: Transaction, found: Found, turns: dict[str, OpenTurn], event: Event
) -> Found | None:
    """What may be an agent's work. Where the user has changed other files too, that is saved first."""
    workspace, record = transaction.workspace, transaction.record
    users = {step.path for step in users_part(transaction.cover, found.steps, turns, event)}
    rest = {step.path: step for step in found.steps if step.path not in users}
    if not (users and rest):
        return found if rest else None
    edits = {path: step.old for path, step in rest.items()}
    tree = trees.edit(workspace.objects, record.before.tree, edits, found.since.latest.tree)
    cost = [loss for loss in record.losses or () if loss.path not in rest]
    between = replace(record, before=State(tree, record.before.ledger), losses=cost)
    Transaction(workspace, between, None).publish()
    transaction.update(id=workspace.store.next_id(after=between.id))
    return Found(between, list(rest.values()))


def _plan_search(workspace: KitWorkspace, sessions: Sessions, event: Event) -> None:
    """Only a tool that may reach a new instruction file waits for a search of the source tree."""
    if unchanged.may_reach_instructions(event):
        saved, began = sessions.start_of_call(event)
        workspace.all_known_at = began if saved else None
    elif event.moment == "prompt" or not workspace.discoveries.searched_at:
        workspace.search_holds_for = unchanged.SEARCH_HOLDS_SECONDS
    else:
        workspace.search_holds_for = float("inf")


def _open(workspace: Workspace) -> str:
    """Lock and load it. Returns why nothing can be saved now, if that is so."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not workspace.try_lock("spk-snap hook"):
        workspace.load()
        is_wrapping = workspace.journal is not None and workspace.journal.phase == "running"
        if is_wrapping or time.monotonic() > deadline:
            return "another spk-snap is changing this project"
        time.sleep(0.02)
    workspace.load()
    journal = workspace.journal
    if journal and journal.is_open:
        return journal.still_open().with_hint()
    if workspace.journal_damage or (journal and journal.phase == "running"):
        # Rolling back under the agent's feet is for the user to decide.
        raise RefusedError(
            "no snapshot, since a transaction was interrupted", Hint("To end it: ", ["recover"])
        )
    recover_unasked(workspace)  # A hook that was killed may have left a result half written.
    return (
        f"the project is read-only (read_only = true in {CONFIG_NAME})" if workspace.config.read_only else ""
    )


def _tell_losses(workspace: Workspace, sessions: Sessions, newest: Record) -> None:
    """Those that no end of a turn will tell of, each once."""
    told = sessions.told_up_to()
    rows = takewhile(lambda entry: entry.id > told, workspace.history.rows())
    untold = {loss for entry in rows if entry.is_prompt or not entry.turn for loss in entry.losses or ()}
    if untold:
        found = losses.standing_in(workspace, filter(untold.__contains__, losses.recorded(workspace)), newest)
        _tell(workspace, Needs.of_losses(workspace, found, newest.latest.tree), Alert)
    if newest.id != told:
        sessions.set_told(newest.id)


def _cost_of_turn(workspace: Workspace, turn: OpenTurn, newest: Record) -> str:
    """One line, or nothing for an ordinary turn."""
    entry = next((each for each in workspace.history.entries() if each.turn == turn.id), None)
    if not (entry and entry.losses):
        return ""
    found = losses.standing_in(workspace, entry.losses, newest)

    def names(is_meant: Callable[[Loss], bool]) -> str:
        return some([shown(loss.path) for loss in found if is_meant(loss)], _MOST_TOLD)

    parts = {
        "deleted": names(lambda loss: loss.kind in ("text", "deleted") and not loss.has),
        "removed most of the text of": names(lambda loss: loss.kind == "text" and bool(loss.has)),
        "removed spk-snap's hook from": names(lambda loss: loss.kind == "hook"),
    }
    cost = ", and ".join(f"{verb} {paths}" for verb, paths in parts.items() if paths)
    return Hint(f"this turn {cost}. To take the turn back: ", ["rollback", short(entry.id)]) if cost else ""


def _tell_of_changes(workspace: Workspace, earlier: Node, scan: Scan, steps: list[Difference]) -> None:
    """What only a change of certain files can bring about."""
    needs = Needs()
    if any(step.path == MANIFEST for step in steps):
        needs.lost_edits = lost_edits(workspace, scan.cover, scan.tree)
    # A teammate's conflict comes with a pull, which is not among the steps.
    with suppress(DamagedError, FileNotFoundError):
        now = trees.TreeView(workspace.objects, scan.tree).entries(FOLDER)
        if now and now.keys() - trees.TreeView(workspace.objects, earlier).entries(FOLDER).keys():
            needs.conflicts = OpenConflicts.now(workspace).waiting()
    _tell(workspace, needs, AlertForBoth)


def _tell(workspace: Workspace, needs: Needs, alert: type[Alert]) -> None:
    for what, step in by_cause(needs.findings(), _MOST_TOLD):
        workspace.reporter.notice(alert(Hint(what, " ", step)))


def _stat_hashes(places: Collection[str]) -> dict[str, int]:
    with suppress(OSError):
        return {place: stat_hash_at(place) for place in places}
    return dict.fromkeys(places, UNSETTLED)


def _leave_note(workspace: KitWorkspace, scan: Scan, newest: str, before: dict[str, int]) -> None:
    """Write the note that `unchanged.py` reads. Whatever decides the scope must be watched here.

    `newest` is the record that holds the scan's tree, and `before` has the hashes of the scope's inputs."""
    cover, store = scan.cover, workspace.store
    manifests = [each.file.rpartition("/")[0] for each in spec_kit().manifests]
    if store.spare is None:
        return
    if workspace.root != home_folder() and not all(cover.covers(path, folder=True) for path in manifests):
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
            child = trees.join(path, name)
            # A folder on the way changes with each file in it, and what counts there is watched by name.
            if not (child in cover.on_the_way and name in folder.subfolders):
                hashes[cover.place(child)] = seen.get(name, ABSENT)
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
            data = unchanged.encode(newest, workspace.discoveries.searched_at, hashes, targets, folders)
            fs.write_file(unchanged.place(workspace.root), data, store.spare.layout.runtime, durable=False)
