"""What is known while the fates of a command's files are decided."""

from msgspec import Struct

from spk_snap.audit.states import Move
from spk_snap.core.store import ledger
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.merge.bases.authorship import Authorship, authorship
from spk_snap.merge.bases.base import Base, without_mode
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.stored import FileMerger, with_mode


class Context:
    """`old` and `new` know the project before and after the command. `installer` is the one that it ran."""

    def __init__(self, old: Evidence, new: Evidence, transaction: str, installer: Installer | None) -> None:
        self.old = old
        self.new = new
        self.transaction = transaction
        self.installer = installer
        #: How a sentence for the user names the command.
        self.actor = installer.kit.title if installer else "the command"
        self.files = FileMerger(old.objects)
        self.conflicts = old.ledger.conflicts
        #: What each search for a base gave, for the ledger of the state before the command.
        self.found: dict[str, ledger.Base | None] = {}
        #: The bases that are only guesses.
        self.guessed: dict[str, Base] = {}
        #: For the audit: the base that each fate was decided by, and the edits that went to another file.
        self.bases: dict[str, Node] = {}
        self.moves: list[Move] = []

    @property
    def moved_from(self) -> dict[str, str]:
        return {move.target: move.source for move in self.moves if move.target != move.source}

    def role_of(self, path: str) -> str:
        """What a file is for, whatever the agent and the layout."""
        origin = self.old.layout.origin(path)
        return origin.installation.role(origin.name) or "/".join(origin.name.split("/")[-2:])

    def is_merged(self, path: str) -> bool:
        return self.new.layout.cover.policy(path) == "merge" and not is_bookkeeping(shown(path))

    def authorship(self, path: str, ours: Node, successor: Node | None = None) -> Authorship:
        old = self.old
        author = authorship(
            old,
            path,
            ours,
            search=ours.is_file and (bool(self.installer) or old.layout.origin(path).ships),
            successor=old.text(successor) if successor else None,
            onto=self.new,
        )
        if not (author.base and author.base.is_derived):
            self.found[path] = author.base.record if author.base else None
        if author.base:
            self.bases[path] = author.base.node
            self.guessed.pop(path, None)
            self.guessed |= {} if author.base.is_proved else {path: author.base}
        # Any other command was run in order to change the user's files.
        return Authorship("unknown") if author.state == "own" and not self.installer else author

    def next_base(self, path: str, base: Base | None, ours: Node, theirs: Node) -> Node | None:
        """None where the shipped file is known and `theirs` is not it: a `sed` or an editor wrote that."""
        origin = self.new.layout.origin(path)
        # The fingerprints cannot judge a later release's text, and need not judge a command just rendered.
        is_settled = (
            self.installer
            and self.installer.has_shipped(origin, is_changed=True)
            and (origin.installation.role(origin.name) or self.new.is_beyond_table(origin))
        )
        if theirs.is_file and not is_settled and not self.new.listed_form(path, theirs):
            now = authorship(self.new, path, theirs, search=False)
            is_known = now.base and now.base.is_derived and now.base.is_proved
            if not now.is_unedited and (is_known or (base and base.is_proved and not self.installer)):
                return None
        return as_base(base.node if base else None, ours, theirs)

    def holds_edits(self, path: str, base: Node | None, ours: Node, theirs: Node) -> bool:
        """Whether the command edited the user's file in place, where it might have shipped a new one."""
        is_shipped = not self.files.is_baseless(shown(path)) and self.new.listed_form(path, theirs)
        return not is_shipped and self.files.holds_edits(shown(path), base, ours, theirs)


class Case(Struct, frozen=True):
    """One file that was there before the command, and that the command changed or removed."""

    context: Context
    path: str
    ours: Node
    author: Authorship
    #: What the command did, as the start of a sentence for the user.
    deed: str

    @property
    def name(self) -> str:
        return shown(self.path)

    @property
    def conflict(self) -> OpenConflict | None:
        return self.context.conflicts.get(self.path)

    @property
    def base(self) -> Node | None:
        return self.author.base.node if self.author.base else None


def as_base(base: Node | None, ours: Node, theirs: Node) -> Node:
    """A file written in place keeps the user's mode, which says nothing about the shipped one."""
    if theirs.is_file and theirs.mode == ours.mode:
        return with_mode(theirs, base.permissions) if base else without_mode(theirs)
    return theirs
