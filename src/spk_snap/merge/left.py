"""What becomes of a file that takes no new version: memory, and what was removed, moved or retired."""

from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.results import Note
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import Difference, below
from spk_snap.kits.calls import SCRIPTS
from spk_snap.kits.files import name_of
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.layout import Layout
from spk_snap.merge import settings
from spk_snap.merge.apply import with_mode
from spk_snap.merge.bases.authorship import is_blank
from spk_snap.merge.edits import Command, Found
from spk_snap.merge.outcome import MAYBE_EDITED, Fate, Fates, given_up, kept
from spk_snap.merge.routes import Route


def of_memory(command: Command, step: Difference, old: Node) -> Fate:
    """It goes back, unless it was still the empty form."""
    conflict = command.conflicts.get(step.path)
    if step.new_file and old.is_file and is_blank(command.old, step.path, old):
        return Fate(judged_by=old, conflict=conflict)
    if old.is_folder and not step.new and old.files + old.folders:
        return Fate(live=old, conflict=conflict)  # Each entry has its own note.
    deed = f"{'changed' if step.new else 'removed'} {'this folder' if old.is_folder else 'it'}"
    return kept(step.path, old, f"{command.actor} {deed}", conflict)


def of_removed(command: Command, step: Difference, ours: Node) -> Fate:
    path, name, found = step.path, name_of(step.path), command.find(step.path, ours)
    deed = f"{command.actor} {'put a folder in its place' if step.new else 'removed it'}"
    if found.conflict:
        return kept(path, ours, f"{deed}, but it has an open conflict", found.conflict)
    if settings.is_all_installers(name, command.old.text(ours)):
        return Fate(retired=True, judged_by=ours)
    uninstalled = _uninstalled_folder(command, path)
    if found.is_unedited:
        return given_up(found, "removed", uninstalled)
    if found.author.state == "own" or (found.author.state == "unknown" and listed_kind(name)):
        return kept(path, ours, f"{deed}, but it is your own")
    if found.author.state != "unknown" and command.installer and not step.new:
        return kept(
            path, ours, f"{deed}, but you had edited it; it may be out of use now", code=codes.RETIRED
        )
    if found.author.state != "unknown":
        return kept(path, ours, f"{deed}, but you had edited it")
    if uninstalled or (command.installer and command.before.origin(path).ships):
        note = Note("removed", uninstalled or name, MAYBE_EDITED)
        return Fate(retired=True, notes=[note], excuse=codes.MAYBE_EDITED)
    return kept(path, ours, f"{deed}, but it may be your own")


def _uninstalled_folder(command: Command, path: str) -> str | None:
    """For a file of an add-on that the command took out: the add-on's folder, if the file is in it."""
    addon, left = command.before.origin(path).addon, command.after.origin(path).installation.addons
    if not (command.installer and addon) or any(each.folder == addon.folder for each in left):
        return None
    return addon.folder if below(path, addon.folder) else name_of(path)


def of_unmoved(command: Command, route: Route, why: str) -> Fate:
    """The source of a route whose target did not take its edits."""
    found, detail = command.found[route.source], f"your edits are not in {name_of(route.target)}: {why}"
    if route.kind == "layout":
        detail = f"from an earlier layout; {detail}"
    return kept(route.source, found.edit.ours, detail, found.conflict, codes.OLD_LAYOUT)


def of_moved(command: Command, route: Route, fates: Fates) -> Fate:
    """The source of a route, whose edits have arrived. A file that is still shipped must not go missing."""
    found, new = command.found[route.source], command.after.get(route.source)
    origin = command.after.origin(route.source)
    fate = given_up(found, "removed") if found.is_unedited else Fate(retired=True)
    is_command = bool(origin.digest and origin.installation.role(origin.name))
    if new and (is_command if route.kind == "layout" else new.is_link):  # It now points to the other file.
        return replace(fate, retired=False, base=new, unedited=False)
    if route.kind == "rename" and new and new.is_file and origin.digest:
        return _as_shipped(command, found, fates)
    return fate


def _as_shipped(command: Command, found: Found, fates: Fates) -> Fate:
    """A renamed file that a manifest still lists loses its edits, unless something else names it."""
    path, calls = found.path, _result(command, fates).calls
    shipped = command.new.listed_form(path, found.edit.base) if found.edit.base else None
    outside = command.after.calls_outside([path])
    if not shipped or outside is None or any(calls.mentions(path)) or any(outside.mentions(path)):
        return Fate(conflict=found.conflict)
    return Fate(live=with_mode(shipped, found.edit.ours.permissions))


def of_retired(command: Command, path: str) -> Fate:
    """It goes, unless it was edited."""
    ours = command.before.file(path)
    assert ours
    found = command.find(path, ours)
    if found.is_unedited:
        return given_up(found, "removed")
    if found.author.state in ("own", "unknown"):
        return Fate()
    detail = f"{command.actor} no longer has this file, and you had edited it"
    return Fate(notes=[Note("kept", found.edit.name, detail, codes.RETIRED)], conflict=found.conflict)


def still_called(command: Command, fates: Fates, retired: list[str]) -> dict[str, Fate]:
    """Those of the retired files that must stay, because a file that stays calls them.

    A script whose edits followed it to a new name is among them while it is called by the old one.
    """
    moved = [path for fate in fates.values() for path in fate.arrivals if path.endswith(SCRIPTS)]
    going = {path: command.found[path].edit.ours for path in (*retired, *moved) if fates.of(path).retired}
    staying: dict[str, Fate] = {}
    while going and (called := _callers(command, Fates(fates.layout, fates | staying), list(going))):
        for path, caller in called.items():
            why = (
                f"{name_of(caller)} uses it" if caller else "git cannot tell whether a file of yours uses it"
            )
            detail = f"{command.actor} no longer has this file, but {why}"
            staying[path] = kept(path, going.pop(path), detail, code=codes.STILL_CALLED)
    return staying


def _callers(command: Command, fates: Fates, paths: list[str]) -> dict[str, str]:
    """A caller among the user's files, for each of these that has one. It is "" where git cannot tell."""
    calls, found = _result(command, fates).calls, {}

    def is_users(caller: str) -> bool:
        fate, was, now = fates.of(caller), command.before.file(caller), fates.live(caller)
        is_as_before = was and now and was.ref == now.ref
        return bool(fate.live or is_as_before) and not command.before.origin(caller).addon

    scripts = [path for path in paths if path.endswith(SCRIPTS)]
    outside = command.after.calls_outside(scripts)
    for path in paths:
        callers = list(filter(is_users, calls.callers(path)))
        if path in scripts:
            callers += [""] if outside is None else outside.callers(path)
        if callers:
            found[path] = callers[0]
    return found


def _result(command: Command, fates: Fates) -> Layout:
    return Layout(fates.applied(command.before.tree), command.after.cover)
