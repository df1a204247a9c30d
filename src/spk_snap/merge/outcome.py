"""What a merge decides: for one file, and for the project."""

from typing import Literal

from msgspec import Struct

from spk_snap.core.reconciled import Account
from spk_snap.core.results import Note
from spk_snap.core.store import trees
from spk_snap.core.store.ledger import Base, Ledger, OpenConflict
from spk_snap.core.store.nodes import Node, same
from spk_snap.core.store.trees import TreeView
from spk_snap.merge.bases.lock import Lock

Live = Literal["ours", "theirs", "mixed"]
#: What is in force while a conflict is open.
IN_FORCE: dict[Live, str] = {
    "theirs": "your edit is not in force; upstream's file is",
    "ours": "your file is in force, without upstream's changes",
    "mixed": "your text is in force where both changed, with upstream's other changes",
}
MAYBE_EDITED = "it may have held edits of yours"
UNCONFIRMED = "its base is not confirmed"


class Fate(Struct, frozen=True, kw_only=True):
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
    #: Whether the file that it replaces was a confirmed base, which holds nothing of the user's.
    unedited: bool = False
    #: For a file that got the edits of another: that one's base and text, in this file's format.
    edits: tuple[Node, Node] | None = None
    #: For a rewrite that stays whole: its base and the new version.
    rewrite_of: tuple[Node, Node] | None = None


def kept(name: str, ours: Node, detail: str, conflict: OpenConflict | None = None, code: str = "") -> Fate:
    """The user's version goes back in place."""
    return Fate(live=ours, conflict=conflict, notes=[Note("kept", name, detail, code)])


class Fates(dict[str, Fate]):
    """By path. A file that has none stays as it is in `view`."""

    def __init__(self, view: TreeView) -> None:
        self.view = view

    def of(self, path: str) -> Fate:
        return self.get(path, Fate())

    def live(self, path: str) -> Node | None:
        fate = self.of(path)
        return None if fate.retired else fate.live or self.view.file(path)

    def applied(self, like: Node) -> TreeView:
        """The tree once they are carried out. A folder that comes back takes its mode from `like`."""
        view = self.view
        edits: dict[str, Node | None] = {
            path: fate.live
            for path, fate in self.items()
            if fate.live and not same(fate.live, view.get(path))
        }
        for path, fate in self.items():
            if fate.retired and view.get(path) and not view.entries(path):
                edits |= dict.fromkeys([path, *trees.parents(path)])  # A folder goes only once it is empty.
        return TreeView(view.objects, trees.edit(view.objects, view.root, edits, like))


class Outcome(Struct, frozen=True, kw_only=True):
    tree: Node
    #: The bases and the open conflicts that go with `tree`.
    ledger: Ledger
    #: The bases of the state before, with those that had to be looked for.
    earlier_bases: dict[str, Base]
    account: Account
    #: The lock that goes with `tree`. None leaves the file as it is there.
    lock: Lock | None = None
