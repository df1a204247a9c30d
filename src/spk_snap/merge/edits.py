"""Finding the user's edits in the files that a command has touched."""

import posixpath
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import is_binary, lines_of
from spk_snap.core.worktree.config import is_omitted
from spk_snap.kits import thresholds
from spk_snap.kits.files import name_of
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.kits.line import read_lines
from spk_snap.kits.text.likeness import compared
from spk_snap.merge.apply import Edit, Merger, is_readable, with_mode
from spk_snap.merge.bases.authorship import Authorship, authorship, is_formatted
from spk_snap.merge.bases.base import has_own_mode
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.content import format_of


class Found(Struct, frozen=True):
    """A file as it was before the command."""

    path: str
    #: While a conflict is open, its base is the version that was last shipped.
    edit: Edit
    author: Authorship
    conflict: OpenConflict | None = None

    @property
    def has_own_mode(self) -> bool:
        return self.edit.base is not None and has_own_mode(self.edit.base, self.edit.ours)

    @property
    def is_unedited(self) -> bool:
        return self.author.is_unedited and not self.has_own_mode

    @property
    def is_guess(self) -> bool:
        return self.author.base is not None and not self.author.base.is_proved


class Command:
    """What a command did. `old` and `new` know the project before and after it, by the user's paths."""

    def __init__(
        self, old: Evidence, new: Evidence, installer: Installer | None, transaction: str, omit: list[str]
    ) -> None:
        self.old, self.new = old, new
        self.before, self.after = old.layout, new.layout
        #: The one that it was, or ran. Any other command was run in order to change the user's files.
        self.installer = installer
        #: How a sentence for the user names the command.
        self.actor = installer.kit.title if installer else "the command"
        self.merger = Merger(old.objects, transaction, audits=False)
        self.conflicts = old.conflicts
        self.steps = {step.path: step for step in self.before.changes_to(self.after)}
        #: The latest answer of `find` for each path.
        self.found: dict[str, Found] = {}
        self._answers: dict[tuple[str, Node, Node | None], Found] = {}
        self._omit = omit

    @cached_property
    def retired(self) -> list[str]:
        """The files that the kit no longer ships, but leaves in place. It may have changed their modes."""
        found = []
        for name in self.installer.retired() if self.installer else ():
            path = self.before.path_of(name)
            was, now = self.before.file(path), self.after.file(path)
            if (
                was
                and now
                and was.ref == now.ref
                and self.is_merged(path)
                and not self.after.origin(path).digest
            ):
                found.append(path)
        return found

    def is_merged(self, path: str) -> bool:
        return self.after.policy(path) == "merge" and not is_bookkeeping(name_of(path))

    def is_memory(self, path: str) -> bool:
        return self.after.policy(path) == "keep"

    def is_omitted(self, path: str) -> bool:
        """Whether it is a shipped file that the user has deleted, and has asked to keep out."""
        if self.before.get(path) or not is_omitted(name_of(path), self._omit) or not self.is_merged(path):
            return False
        origin = self.after.origin(path)
        return origin.ships or origin.addon is not None or self.old.recorded(path) is not None

    def role_of(self, path: str) -> str:
        """What a file is for, whatever the agent and the layout."""
        origin = self.before.origin(path)
        return origin.installation.role(origin.name) or "/".join(origin.name.split("/")[-2:])

    @cached_property
    def earlier_roles(self) -> set[str]:
        return {self.role_of(path) for path, node in self.before.nodes.items() if node.is_file}

    def find(self, path: str, ours: Node, theirs: Node | None = None) -> Found:
        """`theirs` is the file that is to get the edits. It has the text of many lines of the base."""
        if (path, ours, theirs) not in self._answers:
            self._answers[path, ours, theirs] = self._search(path, ours, theirs)
        self.found[path] = self._answers[path, ours, theirs]
        return self.found[path]

    def _search(self, path: str, ours: Node, theirs: Node | None) -> Found:
        if conflict := self.conflicts.get(path):
            return Found(path, Edit(name_of(path), conflict.theirs, ours), Authorship("edited"), conflict)
        author = authorship(
            self.old,
            path,
            ours,
            search=ours.is_file and (bool(self.installer) or self.before.origin(path).ships),
            successor=self.old.text(theirs) if theirs else None,
            onto=self.new,
        )
        if author.state == "own" and not self.installer:
            author = Authorship("unknown")
        base = author.base.node if author.base else None
        if base and theirs and not base.permissions and self._has_lost_execute_bit(path, ours, theirs):
            base = with_mode(base, ours.permissions | theirs.permissions & 0o111)
        return Found(path, Edit(name_of(path), base, ours), author)

    def _has_lost_execute_bit(self, path: str, ours: Node, theirs: Node) -> bool:
        """No hash tells a shipped mode. But a checkout that drops the bit drops it from the whole folder."""
        if ours.permissions & 0o100 or not (ours.is_file and theirs.is_file and theirs.permissions & 0o100):
            return False
        folder = posixpath.dirname(path)
        beside = (posixpath.join(folder, name) for name in self.before.names(folder))
        shipped = (self.before.file(each) for each in beside if self.before.origin(each).ships)
        return any(node and node.permissions & 0o100 for node in shipped)


def classified(merger: Merger, edit: Edit) -> Edit:
    """The same edit, marked if it is damage or a rewrite. Neither is merged line by line."""
    if not (edit.base and is_readable(edit.base, edit.ours)):
        return edit
    base, mine = merger.read(edit.base), merger.read(edit.ours)
    if damage := _damage_in(base, mine):
        return replace(edit, damage=damage)
    return replace(edit, is_rewrite=_is_rewrite(edit.name, base, mine))


def _is_rewrite(path: str, base: bytes | None, mine: bytes | None) -> bool:
    """Whether most of a shipped template's or command's lines gave way to others, as in a translation."""
    if mine is None or not format_of(path).holds_prose:
        return False
    added, gone, shipped = compared(base, mine)
    is_other = shipped > thresholds.SHORT_FILE_LINES and gone > shipped * thresholds.REWRITE_SHARE
    return is_other and added > 0 and not is_formatted(path, base, mine)


def _damage_in(base: bytes | None, mine: bytes | None) -> str | None:
    """How a shipped text was harmed, where no editor leaves a file so, but a sync tool or a full disk may."""
    old, new = read_lines(base), lines_of(mine)
    if mine is None or len(old) <= thresholds.SHORT_FILE_LINES:
        return None
    if is_binary(mine):
        return "is no longer text"
    if not "".join(new).strip():
        return "is empty"
    if mine.endswith(b"\n") or len(new) >= len(old) or new[:-1] != old[: len(new) - 1]:
        return None
    whole = old[len(new) - 1]
    is_cut = not isinstance(whole, str) or (whole != new[-1] and whole.startswith(new[-1]))
    return "ends in the middle of a line" if is_cut else None
