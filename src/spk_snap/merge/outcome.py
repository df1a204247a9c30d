"""What a merge decides: for one file, and for the project."""

from typing import Literal

from msgspec import Struct

from spk_snap.core import codes
from spk_snap.core.reconciled import Account
from spk_snap.core.results import Note
from spk_snap.core.store import trees
from spk_snap.core.store.ledger import Base, Ledger, OpenConflict
from spk_snap.core.store.nodes import Node, same
from spk_snap.kits.files import name_of
from spk_snap.kits.layout import Layout
from spk_snap.merge.apply import Edit, Merger
from spk_snap.merge.bases.lock import Lock
from spk_snap.merge.conflicts.view import in_force, side_of
from spk_snap.merge.edits import Found

MAYBE_EDITED = "it may have held edits of yours"
UNCONFIRMED = "its base is not confirmed"
_AS_COMMITTED = (
    "no manifest lists its files, so those that are as they were first committed count as the kit's; "
    "an edit from before that commit is not in force"
)


class Fate(Struct, frozen=True, kw_only=True):
    """What becomes of one file."""

    #: What goes live. None leaves the path as the command left it, unless the file is `retired`.
    live: Node | None = None
    #: The new base. None leaves the base as it was, unless the file is `retired`.
    base: Node | None = None
    #: Whether that base is only what commands added to a settings file.
    base_is_entries: bool = False
    #: Whether the file goes, with its base.
    retired: bool = False
    #: The conflict that is open afterwards.
    conflict: OpenConflict | None = None
    notes: list[Note] = []
    #: For the audit: the code by which the notes admit that one side's change is not in force.
    excuse: str = ""
    #: For the audit: the base that the file was judged by, if that is not the one which was found for it.
    judged_by: Node | None = None
    #: For the audit: the command's file as the merge took it, if that was converted or ungarbled first.
    read_as: Node | None = None
    #: The edits that came from other paths, each in this file's format.
    arrivals: dict[str, Edit] = {}
    #: Whether the file that it replaces was a proved base, which holds nothing of the user's.
    unedited: bool = False
    #: For a rewrite that stays whole: its base and the new version.
    rewrite_of: tuple[Node, Node] | None = None


def kept(path: str, ours: Node, detail: str, conflict: OpenConflict | None = None, code: str = "") -> Fate:
    """The user's version goes back in place."""
    note = Note("kept", name_of(path), detail, code)
    return Fate(live=ours, conflict=conflict, notes=[note], excuse=code or codes.PUT_BACK)


def conflicted(merger: Merger, path: str, conflict: OpenConflict, live: Node | None = None) -> Fate:
    live = live or conflict.live
    note = Note("conflict", name_of(path), in_force(conflict, side_of(merger, conflict, live)), conflict.code)
    return Fate(live=live, conflict=conflict, notes=[note])


def given_up(found: Found, action: Literal["replaced", "removed"], folder: str | None = None) -> Fate:
    """For a file that is the same as its base. No text goes unnamed on the word of a guess."""
    if not (found.author.base and found.is_guess):
        return Fate(unedited=True, retired=action == "removed")
    name = found.edit.name
    note = Note(action, folder or name, f"{UNCONFIRMED}, so {MAYBE_EDITED}", codes.UNCONFIRMED)
    if found.author.base.is_named_by_folder:
        note = Note("replaced", name.rpartition("/")[0], _AS_COMMITTED, codes.UNCONFIRMED)
    return Fate(notes=[note], excuse=codes.MAYBE_EDITED, retired=action == "removed")


class Fates(dict[str, Fate]):
    """By path. A file that has none stays as it is in `layout`."""

    def __init__(self, layout: Layout, known: dict[str, Fate] | None = None) -> None:
        super().__init__(known or {})
        self.layout = layout

    def of(self, path: str) -> Fate:
        return self.get(path, Fate())

    def live(self, path: str) -> Node | None:
        fate = self.of(path)
        return None if fate.retired else fate.live or self.layout.file(path)

    def notes(self) -> list[Note]:
        """Several files may share the note on their folder."""
        return list(dict.fromkeys(note for _, fate in sorted(self.items()) for note in fate.notes))

    def conflicts(self, earlier: dict[str, OpenConflict]) -> dict[str, OpenConflict]:
        """Those that are open afterwards."""
        known = earlier | {path: fate.conflict for path, fate in self.items()}
        return {path: conflict for path, conflict in known.items() if conflict}

    def applied(self, like: Node) -> trees.TreeView:
        """The tree once they are carried out. A folder that comes back takes its mode from `like`."""
        view, fates = self.layout.view, self.layout.by_tree_path(self)
        changes: dict[str, Node | None] = {
            path: fate.live
            for path, fate in fates.items()
            if fate.live and not same(fate.live, view.get(path))
        }
        for path, fate in fates.items():
            if fate.retired and view.get(path) and not view.entries(path):
                changes |= dict.fromkeys([path, *trees.parents(path)])  # A folder goes only once it is empty.
        return trees.TreeView(view.objects, trees.edit(view.objects, view.root, changes, like))


class Outcome(Struct, frozen=True, kw_only=True):
    tree: Node
    #: The bases and the open conflicts that go with `tree`.
    ledger: Ledger
    #: The bases of the state before, with those that had to be looked for.
    earlier_bases: dict[str, Base]
    account: Account
    #: The lock that goes with `tree`. None leaves the file as it is there.
    lock: Lock | None = None
