"""`verify`, and `verify --repair`."""

import os
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from spk_snap.core.errors import ConfigError, DamagedError, RefusedError, SpkSnapError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import load_recovered
from spk_snap.core.results import Damage, Verification
from spk_snap.core.scope import current_cover
from spk_snap.core.store.repair import mend_contents, mend_formats, move_non_files_aside
from spk_snap.core.store.verify import examine, is_hidden_from_git, only_in_spare
from spk_snap.core.workspace import Workspace


def verify(workspace: Workspace, *, repair: bool) -> Verification:
    with workspace:
        load_recovered(workspace)
        found = _examine(workspace)
        if not is_hidden_from_git(workspace.store.layout):
            ignore_file = os.path.join(workspace.store_path, ".gitignore")
            workspace.reporter.notice(
                f"{ignore_file} has changed, so git may see the snapshots. "
                "Remove it, and the next snapshot writes it again."
            )
        if found.ok or not repair:
            return found
        if workspace.journal is None:
            workspace.check_allowed()
    with workspace:
        workspace.lock("spk-snap verify --repair")
        return _repair(workspace)


def _examine(workspace: Workspace) -> Verification:
    store, problems = workspace.store, []
    try:
        workspace.check_store()
    except DamagedError as error:
        problems.append(error.message)
    if workspace.journal_damage:
        problems.append(f"{workspace.journal_damage.message}. {workspace.journal_damage.hint}")
    layout, spare = store.layout, store.spare.layout if store.spare else None
    if workspace.is_store_gone():
        layout, spare = workspace.spare.layout, None
        if not workspace.busy:
            workspace.reporter.notice(
                Hint("the store is gone, so its spare copy is checked. To bring it back: ", ["recover"])
            )
    # An unfinished transaction has no record yet, and its saved files matter most.
    unfinished = None
    if workspace.journal and not workspace.busy and not store.has_record(workspace.journal.record.id):
        unfinished = workspace.journal.record
    found = examine(layout, spare, workspace.reporter, workspace.history.check_size, unfinished)
    problems += found.problems
    damage = found.damage
    has_journal = any(os.path.lexists(each.journal) for each in store.layouts)
    if unfinished and not has_journal and not store.has_record(unfinished.id):
        damage = [each for each in damage if each.snapshot != unfinished.id]  # It was discarded meanwhile.
    return replace(found, ok=not problems and not damage, problems=problems, damage=damage)


def _repair(workspace: Workspace) -> Verification:
    lost = []
    if workspace.store.spare and not workspace.is_store_gone():
        lost = only_in_spare(workspace.store.layout, workspace.spare.layout)
    done = mend_formats(workspace.store)
    workspace.check_store()
    done += move_non_files_aside(workspace.store)
    workspace.open_for_writing()
    done += [f"{path} is back" for path in lost if os.path.exists(path)]
    result = mend_contents(
        workspace.store,
        workspace.reporter,
        partial(_examine, workspace),
        partial(_store_working_files, workspace),
        has_journal=workspace.journal is not None,
    )
    return replace(result, repaired=done + result.repaired)


def _store_working_files(workspace: Workspace, damage: list[Damage]) -> None:
    """A scan with no cache stores every object that is not there whole."""
    scopes = []
    with suppress(SpkSnapError):
        scopes.append(current_cover(workspace).scope)
    for each in damage:
        with suppress(DamagedError, FileNotFoundError):
            record = workspace.store.record(each.snapshot)
            scopes.append(workspace.history.confined(workspace.store.objects, record).scope)
    for index, scope in enumerate(scopes):
        if scope not in scopes[:index]:
            workspace.cache.clear()
            try:
                workspace.scan(workspace.cover(scope))
            except (ConfigError, RefusedError) as error:
                workspace.reporter.notice(f"some working files could not be used: {error.message}")
    workspace.flush()
