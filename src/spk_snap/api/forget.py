"""`forget`: removing files or a text from the whole history."""

import os
from contextlib import closing, suppress
from functools import partial

from spk_snap.core.errors import DamagedError, RefusedError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.opening import opened
from spk_snap.core.results import Forgotten
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import Selection
from spk_snap.core.store import nodes, orphans, repack, trees
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import Record, is_safe_path
from spk_snap.core.store.scrub import Scrubber, Secret, replace_history
from spk_snap.core.store.store import Store
from spk_snap.core.system import fs, git
from spk_snap.core.system.places import state_folder
from spk_snap.core.system.reading import names_in, pieces
from spk_snap.core.workspace import Workspace
from spk_snap.merge.conflicts import file_format
from spk_snap.merge.conflicts.file_names import is_conflict_file

_SHORTEST = 6
_RESOLVING = ("resolve-", "decided-")


def forget(workspace: Workspace, selection: Selection, text: str | None, *, dry_run: bool) -> Forgotten:
    secret = _secret(selection, text)
    with opened(workspace, "read" if dry_run else "change", "spk-snap forget"):
        store, applied = workspace.store, workspace.is_writable
        files, changes = _rewritten(store, workspace.objects, secret)
        live = _live_files(workspace, secret)
        in_git = _in_git(workspace.root, secret, sorted({*files, *live}))
        elsewhere = _forget_in_earlier_spares(workspace, secret, apply=applied)
        if applied:
            replace_history(store, changes)
            for layout in store.layouts:
                elsewhere += _scrub_scratch_files(layout.runtime, secret)
            # A replay is seeded with the project's files, and is made again when it is needed.
            fs.remove_tree(os.path.join(state_folder(), "replays"))
            elsewhere += [store.layout.file("packs", ulid) for ulid in store.held_packs]
            for layout in store.layouts:
                undeleted = (name for name in names_in(layout.runtime) if name.endswith(fs.NOT_DELETED))
                elsewhere += [os.path.join(layout.runtime, name) for name in undeleted]
        return Forgotten(
            snapshots=[old.id for old, _ in changes if old.kind != "ledger"],
            files=sorted(files),
            live=live,
            in_git=in_git,
            elsewhere=elsewhere,
            applied=not dry_run,
        )


def _secret(selection: Selection, text: str | None) -> Secret:
    if bool(selection) == (text is not None):
        raise UsageError("forget takes either paths or a text", "Name the files, or give -S TEXT.")
    if text is not None and len(text.strip()) < _SHORTEST:
        hint = f"Give at least {_SHORTEST} characters, since every match is replaced for good."
        raise UsageError("the text is too short to forget", hint)
    if not all(map(is_safe_path, selection.names)):
        raise UsageError("only files and folders inside the project can be forgotten", "Name one of them.")
    return Secret((each for path in selection.paths for each in path.spellings if each), text)


def _rewritten(
    store: Store, objects: ObjectStore, secret: Secret
) -> tuple[set[str], list[tuple[Record, Record]]]:
    """The files that hold it, and the old and new form of each record that changes."""
    old = [store.record(entry.id) for entry in store.catalog.entries]
    try:
        repack.plan_gc(store, old)
    except DamagedError as error:
        hint = Hint("Run ", ["verify", "--repair"], ", and delete the snapshots that it cannot mend.")
        raise DamagedError("nothing was forgotten, because the store is damaged", hint) from error
    scrubber = Scrubber(objects, secret, partial(_is_conflict_with, store, secret))
    new = scrubber.history(old)
    return scrubber.files, [(a, b) for a, b in zip(old, new, strict=True) if a != b]


def _is_conflict_with(store: Store, secret: Secret, path: str, node: Node) -> bool:
    return is_conflict_file(path) and _conflict_holds(store, secret, nodes.read(store.objects, node))


def _conflict_holds(store: Store, secret: Secret, content: bytes) -> bool:
    scratch = MemoryObjects(store.objects)
    with suppress(ValueError):
        path, conflict = file_format.parse(scratch, content)
        sides = filter(None, (conflict.base, conflict.ours, conflict.theirs, conflict.live))
        if secret.has_path(path) or any(secret.is_in(nodes.read(scratch, side)) for side in sides):
            return True
    return secret.is_in(content)


def _live_files(workspace: Workspace, secret: Secret) -> list[str]:
    scan, objects = workspace.look(current_cover(workspace), partly=True), workspace.in_memory
    found = {path for path in secret.paths if os.path.lexists(os.path.join(workspace.root, path))}
    for path, node in trees.walk(objects, scan.tree):
        if node.is_file and is_conflict_file(path):
            if _conflict_holds(workspace.store, secret, nodes.read(objects, node)):
                found.add(path)
        elif secret.text and not node.is_folder and secret.is_in(nodes.read(objects, node)):
            found.add(trees.shown(path))
    if secret.text:
        found.update(git.files_with_secret(workspace.root, max(secret.text.splitlines(), key=len)))
    return sorted(found)


def _in_git(root: str, secret: Secret, paths: list[str]) -> list[str]:
    tracked = git.ever_tracked(root, paths) if paths else []
    return [path for path in tracked if not secret.text or any(map(secret.is_in, git.versions(root, path)))]


def _forget_in_earlier_spares(workspace: Workspace, secret: Secret, *, apply: bool) -> list[str]:
    """Rewrite those that are copies of this history. Returns the related ones that may still hold it."""
    ours, left = set(workspace.store.layout.ids("records")), []
    related = {orphan.spare for orphan in orphans.related(workspace.spare)}
    for orphan in orphans.find():
        layout = Layout(orphan.spare)
        is_ours = not ours.isdisjoint(layout.ids("records"))
        is_copy = is_ours and not orphan.unfinished
        if not is_ours and orphan.spare not in related:
            continue
        with closing(Store(layout, None)) as store:
            try:
                if is_copy and apply:
                    layout.check()
                    replace_history(store, _rewritten(store, store.objects, secret)[1])
                    fs.sweep(layout.runtime)
                    left += _scrub_scratch_files(layout.runtime, secret)
                elif not is_copy and any(_rewritten(store, MemoryObjects(store.objects), secret)):
                    left.append(orphan.spare)
            except (DamagedError, RefusedError):
                left.append(orphan.spare)
    return left


def _scrub_scratch_files(runtime: str, secret: Secret) -> list[str]:
    """Take the text out of files being resolved, and of what waits to be said to an agent.

    Returns those that may be of a forgotten path. They stay, as they may hold unsaved work.
    """
    agents = os.path.join(runtime, "agents")
    places = [os.path.join(runtime, name) for name in names_in(runtime) if name.startswith(_RESOLVING)]
    for place in (*places, *(os.path.join(agents, name) for name in names_in(agents))):
        with suppress(FileNotFoundError):
            if secret.is_in(data := b"".join(pieces(place))):
                fs.write_file(place, secret.removed_from(data), runtime)
    return places if secret.paths else []
