"""Removing the files that a kit no longer ships, and finding the user's files that still need them."""

import re

from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.store import trees
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.system import git
from spk_snap.core.text.lines import decode
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.kit import listed_kind
from spk_snap.merge.context import Context
from spk_snap.merge.outcome import Fate, Fates, kept
from spk_snap.merge.transfer import conflicted

_SCRIPT = re.compile(rb"\.specify/[\w./-]*scripts/[\w./-]+\.(?:sh|ps1|py)")
_SCRIPTS = (".sh", ".ps1", ".py")
_RUN = re.compile(r"/(scripts|commands|hooks|workflows|rules|agents|skills)/|\.(sh|ps1|py)$")
#: A setting that allows an agent to run a script does not run it.
_PERMISSION = re.compile(r'"\w+\([^"\n]*\)"')


def retire(context: Context, fates: Fates, names: list[str], kit: str) -> None:
    """`names` are the files that the kit with this title no longer ships. Edited ones stay."""
    going = {}
    for name in names:
        path = context.old.layout.tree_path(context.old.layout.path_of(name))
        ours = context.old.view.file(path)
        if (
            not (ours and fates.live(path) and context.is_merged(name))
            or context.new.layout.origin(path).digest
        ):
            continue
        author = context.authorship(path, ours)
        if author.is_unedited:
            going[path] = ours
        elif author.state == "edited" and not fates.of(path).notes:
            note = Note("kept", name, f"{kit} no longer has this file, and you had edited it", codes.RETIRED)
            fates[path] = replace(fates.of(path), notes=[note])
    fates.update(dict.fromkeys(going, Fate(retired=True, unedited=True)))
    # A script whose edits followed it to a new name is also kept while it is called by the old one.
    for path in context.moved_from.values():
        is_script = path.endswith(_SCRIPTS) and fates.of(path).retired
        going |= {path: node} if is_script and (node := context.old.view.file(path)) else {}
    while called := _still_called(context, fates, going):
        for path, caller in called.items():
            why = f"{shown(caller)} uses it" if caller else "git cannot tell whether a file of yours uses it"
            detail = f"{kit} no longer has this file, but {why}"
            fates[path] = kept(shown(path), going.pop(path), detail, code=codes.STILL_CALLED)


def _still_called(context: Context, fates: Fates, going: dict[str, Node]) -> dict[str, str]:
    """Retired files that a remaining file of the user's still calls, each with its caller, if that is known.

    A rewrite does not count as a caller: `check_rewrites` makes it a conflict.
    """
    old, new, found = context.old, context.new, dict[str, str]()
    tails = {path: "/".join(shown(path).split("/")[-2:]) for path in going}
    for caller, _ in trees.walk(old.objects, new.view.root) if going else ():
        node, fate, origin = fates.live(caller), fates.of(caller), old.layout.origin(caller)
        is_users = fate.live or (node and (was := old.view.file(caller)) and was.ref == node.ref)
        if node and is_users and context.is_merged(caller) and not fate.rewrite_of and not origin.addon:
            is_run = (
                origin.installation.role(shown(caller)) or listed_kind(shown(caller)) or _RUN.search(caller)
            )
            text = _PERMISSION.sub("", decode(old.text(node) or b"")) if is_run else ""
            found |= {path: caller for path, tail in tails.items() if tail in text}
    # Such as a Makefile. Prose out there only tells of the file.
    callers = git.files_with(old.root, list(tails.values())) if going else []
    if callers is None:
        return {path: "" for path in going if path.endswith(_SCRIPTS)} | found
    for caller in callers:
        if not (caller.endswith((".md", ".txt")) or old.layout.cover.covers(caller)):
            text = FolderFiles(old.root).text(caller)
            found |= {
                path: caller for path, tail in tails.items() if tail in text and path.endswith(_SCRIPTS)
            }
    return found


def check_rewrites(context: Context, fates: Fates, kit: str) -> None:
    """A rewrite that was kept whole becomes a conflict if it calls a script that is gone."""
    old = context.old
    for path, fate in fates.items():
        if not (fate.rewrite_of and fate.live):
            continue
        names = dict.fromkeys(each.decode() for each in _SCRIPT.findall(old.text(fate.live) or b""))
        places = {name: old.layout.tree_path(old.layout.path_of(name)) for name in names}
        if gone := [name for name, place in places.items() if old.view.file(place) and not fates.live(place)]:
            base, theirs = fate.rewrite_of
            reason = f"you rewrote it, and it calls {some(gone, 2)}, which {kit} no longer has"
            conflict = OpenConflict(
                base, fate.live, theirs, fate.live, reason, context.transaction, codes.CALLS_GONE
            )
            fates[path] = conflicted(context.files, shown(path), conflict, fate.live, fate.base)
