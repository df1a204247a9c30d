"""`verify`, and `verify --repair`."""

import os
from contextlib import suppress

from msgspec.structs import replace

from spk_snap.core.errors import ConfigError, DamagedError, RefusedError, SpkSnapError
from spk_snap.core.repo import refs
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.scope import current_cover
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Damage, Verification
from spk_snap.core.store import deletions
from spk_snap.core.store import repair as mending
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.objects import Objects, PackSet
from spk_snap.core.store.store import read_record
from spk_snap.core.store.verify import (
    Tracer,
    damaged_packs,
    foreign_files,
    is_hidden_from_git,
    is_record_whole,
)
from spk_snap.core.system import fs
from spk_snap.core.transaction.access import check_allowed, opened, settled
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.coverage import shown


def verify(handle: Handle, *, repair: bool) -> Verification:
    with opened(settled, handle) as workspace:
        found = _examine(workspace)
        if not is_hidden_from_git(workspace.store.layout):
            workspace.reporter.notice(
                f"{os.path.join(workspace.store_path, '.gitignore')} has changed, so git may see the snapshots. "
                "Remove it, and the next snapshot writes it again."
            )
        if found.ok or not repair:
            return found
        if workspace.journal is None:
            check_allowed(workspace, "change")
    with opened(LockedRepo.acquire, handle) as locked:
        return _repair(locked)


def _examine(workspace: Workspace) -> Verification:
    layout, problems = workspace.store.layout, []
    try:
        workspace.check_store()
    except DamagedError as error:
        problems.append(error.message)
    if workspace.journal_damage:
        problems.append(f"{workspace.journal_damage.message}. {workspace.journal_damage.hint}")
    spare = workspace.store.spare.layout if workspace.store.spare else None
    if workspace.is_store_gone():
        if not workspace.busy:
            workspace.reporter.notice(
                "the store is gone, so its spare copy is checked. To bring it back: spk-snap recover"
            )
        layout, spare = workspace.spare.layout, None
    ulids = layout.ids("records")
    objects = Objects(layout)
    try:
        problems += [f"{layout.file('packs', ulid)} is damaged" for ulid in damaged_packs(objects.stored)]
        problems += [
            f"{layout.file('records', u)} is damaged" for u in ulids if not is_record_whole(layout, u)
        ]
        if spare:
            problems += _spare_problems(layout, spare, objects.stored)
        tracer = Tracer(objects)
        damage, snapshots = _trace(workspace, layout, ulids, tracer)
        damage += _trace_journal(workspace, tracer)
        packs = len(objects.stored.packs)
    finally:
        objects.close()
    ok = not problems and not damage
    return Verification(
        ok=ok,
        snapshots=snapshots,
        packs=packs,
        problems=problems,
        damage=damage,
        foreign=foreign_files(layout),
    )


def _only_in_spare(layout: Layout, spare: Layout) -> list[str]:
    return [
        layout.file(shelf, ulid)
        for shelf, ulids in deletions.lost(layout, spare).items()
        for ulid in ulids
        # In this order: a writer removes from the spare first.
        if not os.path.exists(layout.file(shelf, ulid)) and os.path.exists(spare.file(shelf, ulid))
    ]


def _spare_problems(layout: Layout, spare: Layout, checked: PackSet) -> list[str]:
    problems = [f"{path} is missing; the spare copy has it" for path in _only_in_spare(layout, spare)]
    packs = PackSet(spare)
    try:
        problems += [f"{spare.file('packs', ulid)} is damaged" for ulid in damaged_packs(packs, checked)]
    finally:
        packs.close()
    damaged = [
        u for u in spare.ids("records") if not is_record_whole(spare, u) and is_record_whole(layout, u)
    ]
    return problems + [f"{spare.file('records', ulid)} is damaged" for ulid in damaged]


def _trace(
    workspace: Workspace, layout: Layout, ulids: list[str], tracer: Tracer
) -> tuple[list[Damage], int]:
    damage, snapshots = [], 0
    for done, ulid in enumerate(ulids):
        workspace.reporter.progress("Verifying", done, len(ulids))
        found = None
        try:
            record = read_record(layout, ulid)
            snapshots += record.kind != "ledger"
            found = tracer.damage(record)
            refs.check_size(workspace, record)
        except RefusedError as error:
            workspace.reporter.notice(f"{error.message}\n{error.hint}")
        except FileNotFoundError:
            continue
        except DamagedError as error:
            found = Damage(ulid, [], error.message)
        if found and os.path.lexists(layout.file("records", ulid)):  # else deleted and collected meanwhile
            damage.append(replace(found, paths=[shown(path) for path in found.paths]))
    workspace.reporter.progress("Verifying", len(ulids), len(ulids))
    return damage, snapshots


def _trace_journal(workspace: Workspace, tracer: Tracer) -> list[Damage]:
    """An unfinished transaction has no record yet, and its way back matters most."""
    if workspace.journal is None or workspace.busy or workspace.store.has_record(workspace.journal.record.id):
        return []
    found = tracer.damage(workspace.journal.record)
    if found is None or not workspace.has_journal_file():
        return []
    return [replace(found, paths=[shown(path) for path in found.paths])]


def _repair(workspace: LockedRepo) -> Verification:
    lost = (
        _only_in_spare(workspace.store.layout, workspace.spare.layout)
        if workspace.store.spare and not workspace.is_store_gone()
        else []
    )
    done = mending.mend_format(workspace.store.layout)
    if workspace.store.spare:
        done += mending.mend_format(workspace.spare.layout)
    workspace.check_store()
    for layout in workspace.store.layouts:
        done += mending.clear_impostors(layout)
    workspace.open_for_writing("spk-snap verify --repair")
    done += [f"{path} is back" for path in lost if os.path.exists(path)]
    done += mending.mend_records(workspace.store)
    packs = mending.mend_packs(workspace.store)
    if packs:
        done.append(f"rebuilt {count(len(packs), 'pack')} from what could be read")
    workspace.store.close()
    result = _examine(workspace)
    if result.damage and mending.reread_set_aside(workspace.store):
        done.append("read more of a pack that had been set aside")
        result = _examine(workspace)
    if result.damage:
        unread = sum(len(each.paths) for each in result.damage)
        _store_working_files(workspace, result.damage)
        result = _examine(workspace)
        if sum(len(each.paths) for each in result.damage) != unread:
            done.append("stored again what the project's own files still hold")
    unmended = bool(result.damage)
    if result.damage and workspace.journal is None:
        mended, paths = mending.mend_ledger(workspace.store)
        done += mended
        if paths:
            workspace.reporter.notice(
                f"a base or a conflict's version is lost for {some(list(map(shown, paths)), 20)}"
            )
        result = _examine(workspace)
    for ulid in packs:
        aside = mending.set_aside_path(workspace.store.layout, ulid)
        if unmended:
            workspace.reporter.notice(
                f"the damaged pack is kept as {aside}, until a gc finds nothing missing"
            )
        else:
            fs.unlink(aside)
    return replace(result, repaired=done)


def _store_working_files(workspace: LockedRepo, damage: list[Damage]) -> None:
    """A scan with no cache stores every object that is not there whole."""
    scopes = []
    with suppress(SpkSnapError):
        scopes.append(current_cover(workspace).scope)
    for each in damage:
        with suppress(DamagedError, FileNotFoundError):
            scopes.append(
                refs.trusted(workspace, workspace.store.objects, workspace.store.record(each.snapshot)).scope
            )
    for index, scope in enumerate(scopes):
        if scope not in scopes[:index]:
            workspace.cache.clear()
            try:
                workspace.scan(workspace.cover(scope))
            except (ConfigError, RefusedError) as error:
                workspace.reporter.notice(f"some working files could not be used: {error.message}")
    workspace.flush()
