"""Applying an edit to a file. Every merge comes through here, and every conflict is made here."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import fault_in, fault_in_whole
from spk_snap.core import codes
from spk_snap.core.store import nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.lines import same_text
from spk_snap.merge import content
from spk_snap.merge.bases.base import has_own_mode
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import Choice, Hunk, Reason, Side, commands

#: The version of a path at which there is no file. It is never stored.
ABSENT = Node(0, b"")


class Edit(Struct, frozen=True):
    """A base and the user's version of it. Their modes count, and either may be `ABSENT`."""

    #: The file in which the edit was made. That tells its format.
    name: str
    #: None if nobody knows what the file began as.
    base: Node | None
    ours: Node
    #: Whether so little of the base is left that the user's text is to be taken whole.
    is_rewrite: bool = False
    #: How the file was harmed, if it looks like no person's work.
    damage: str = ""


class Applied(Struct, frozen=True):
    #: The edit and the file that took it, both in that file's format.
    edit: Edit
    onto: Node
    #: What goes into the project, also while a conflict is open.
    live: Node
    conflict: OpenConflict | None = None
    #: What the user must be told about a clean merge.
    remark: str = ""
    #: The edited keys that this format has no place for.
    left_out: Sequence[str] = ()


class Merged(NamedTuple):
    """The content merge's result, as a stored file."""

    node: Node
    reason: Reason | None = None
    hunks: Sequence[Hunk] = ()
    remark: str = ""


class DoesNotFit(Exception):
    """The edit has no place in that file, not even as a conflict. The message says why."""


class Merger(Struct, frozen=True):
    objects: ObjectStore
    #: The snapshot that its conflicts name.
    transaction: str = ""
    #: For a carry, where the edits come from. The file that takes them is then "ours", and stays in force.
    source: str = ""
    #: False only where the caller puts the whole state to the audit afterwards.
    audits: bool = True

    def apply(self, edit: Edit, onto: Node, name: str = "") -> Applied:
        """`onto` with the edit. `name` is that of `onto`, if it is another file. Raises DoesNotFit."""
        name = name or edit.name
        if not (edit.ours.is_file and onto.is_file):
            return Applied(edit, onto, self._one_of(edit, onto))
        if edit.damage:
            harm = Reason(codes.DAMAGED, f"your file {edit.damage}, as after a sync or a write that failed")
            return Applied(replace(edit, name=name), onto, onto, self.conflict(edit, onto, onto, harm))
        if edit.base and not edit.base.is_file:
            edit = replace(edit, base=None)
        moved, onto, left_out = self.converted(edit, onto, name)
        if edit.is_rewrite:
            live = moved.ours if name == edit.name else self._under_front_matter(moved, onto)
            return Applied(replace(moved, ours=live), onto, live, left_out=left_out)
        sides, theirs = self._carried(moved, onto) if self.source else (moved, onto)
        live, reason, _, remark = self.merge(sides, theirs)
        if self.audits and not reason:
            fault = self.fault(sides, theirs, live, Due(theirs=bool(sides.base)))
            if fault:
                live, reason = self.whole_side(sides, theirs), unverified(name, fault)
        if not reason:
            return Applied(moved, onto, live, None, remark, left_out)
        if self.source and (content.is_script(name) or not sides.base):
            live = sides.ours  # Half of a script may not run, and the source's may be of another release.
        return Applied(moved, onto, live, self.conflict(sides, theirs, live, reason), left_out=left_out)

    def conflict(self, edit: Edit, theirs: Node, live: Node, reason: Reason) -> OpenConflict:
        """An edit that waits to be applied."""
        return OpenConflict(
            edit.base, edit.ours, theirs, live, reason.text, self.transaction, reason.code, self.source
        )

    def whole_side(self, edit: Edit, theirs: Node) -> Node:
        """What goes live where no merge is trusted. An old script may not run beside new ones."""
        return theirs if content.is_script(edit.name) and not self.source else edit.ours

    def cleanly(self, edit: Edit, onto: Node, name: str = "") -> Node | None:
        """None unless the edit can be applied without a conflict."""
        try:
            applied = self.apply(edit, onto, name)
        except DoesNotFit:
            return None
        return None if applied.conflict else applied.live

    def merge(
        self, edit: Edit, theirs: Node, code: str = "", choices: Side | Sequence[Choice] | None = None
    ) -> Merged:
        """For three files of one format. `code` is that of the open conflict whose versions they are."""
        base, ours, mode = edit.base, edit.ours, merged_mode(edit, theirs)
        if (result := self.result(edit, theirs, code)) is None:
            if theirs.ref in (ours.ref, base and base.ref):
                return Merged(with_mode(ours, mode))
            whole = theirs if choices == "theirs" else ours
            return Merged(with_mode(whole, mode), Reason(codes.NOT_TEXT, "too large to merge"))
        if choices is not None:
            result = result.decided(choices)
        node = nodes.store_bytes(self.objects, result.data, mode)
        return Merged(node, result.reason, result.hunks, result.remark)

    def result(self, edit: Edit, theirs: Node, code: str = "") -> content.Result | None:
        """The content merge itself, of which nothing is stored. None if a file is too large to read."""
        if not is_readable(edit.base, edit.ours, theirs):
            return None
        base = self.read(edit.base) if edit.base else None
        return content.merge(edit.name, base, self.read(edit.ours), self.read(theirs), code)

    def fault(self, edit: Edit, theirs: Node, result: Node, due: Due) -> str | None:
        """What the audit finds in one merged file."""
        base, ours = edit.base, edit.ours
        if not is_readable(base, ours, theirs, result):
            return fault_in_whole(base and base.ref, ours.ref, theirs.ref, result.ref, due)
        old, mine = self.read(base) if base else None, self.read(ours)
        form = content.format_of(edit.name, start=mine)
        return fault_in(form, old, mine, self.read(theirs), self.read(result), due)

    def converted(self, edit: Edit, onto: Node, name: str) -> tuple[Edit, Node, list[str]]:
        """The edit and `onto` in the format of `name`, and the keys that were left out. Raises DoesNotFit."""
        if edit.name == name or not (edit.base and is_readable(edit.base, edit.ours, onto)):
            return replace(edit, name=name), onto, []
        versions = edit.base, edit.ours, onto
        try:
            texts, left_out = commands.converted(edit.name, name, *map(self.read, versions))
        except ValueError as error:
            raise DoesNotFit(str(error)) from error
        modes = [node.permissions for node in versions]
        base, ours, onto = (nodes.store_bytes(self.objects, *each) for each in zip(texts, modes, strict=True))
        return replace(edit, name=name, base=base, ours=ours), onto, left_out

    def _one_of(self, edit: Edit, onto: Node) -> Node:
        """A link and a deletion have no parts to merge, so at most one side may have changed."""
        if self._is_same(edit.base, edit.ours) or self._is_same(edit.ours, onto):
            return onto
        if self._is_same(edit.base, onto):
            return edit.ours
        raise DoesNotFit("one side changed it, and the other deleted it or made it a link")

    def _is_same(self, base: Node | None, version: Node) -> bool:
        if base is None or not self.same_text(base, version):
            return False
        return not (base.is_file and has_own_mode(base, version))

    def _under_front_matter(self, edit: Edit, onto: Node) -> Node:
        """A skill needs its front matter, even where the rewritten command had none."""
        if not edit.base or commands.form_of(edit.name) != ".md":
            return edit.ours
        data = commands.with_front_matter(*map(self.read, (edit.base, edit.ours, onto)))
        return nodes.store_bytes(self.objects, data, edit.ours.permissions)

    def _carried(self, edit: Edit, onto: Node) -> tuple[Edit, Node]:
        """The sides of a carry. What a formatter did in the source is not brought along."""
        base, theirs = edit.base, edit.ours
        if base and is_readable(base, theirs, onto):
            old, new = content.without_formatters_work(edit.name, *map(self.read, (base, theirs, onto)))
            base = nodes.store_bytes(self.objects, old, 0)
            theirs = nodes.store_bytes(self.objects, new, theirs.permissions)
        return Edit(edit.name, base, onto), theirs

    def read(self, node: Node) -> bytes:
        return nodes.read(self.objects, node)

    def same_text(self, first: Node, second: Node) -> bool:
        """Whether they differ at most in their modes and line endings."""
        if first.ref == second.ref:
            return first.is_link == second.is_link
        return is_readable(first, second) and same_text(self.read(first), self.read(second))


def waiting_edit(name: str, conflict: OpenConflict) -> Edit:
    """An open conflict is an edit that is not yet applied to `conflict.theirs`."""
    return Edit(name, conflict.base, conflict.ours)


def unverified(name: str, fault: str) -> Reason:
    """For a conflict that the audit opened. The tests set a variable that makes it an error."""
    if os.environ.get("SPK_SNAP_STRICT_AUDIT"):
        raise AssertionError(f"the audit refused {name}: {fault}")
    return Reason(codes.UNVERIFIED, f"the result did not pass its check, because {fault}")


def is_readable(*versions: Node | None) -> bool:
    """Whether each that there is can be read whole."""
    return all(node.is_file and node.size <= MAX_TEXT for node in versions if node)


def merged_mode(edit: Edit, theirs: Node) -> int:
    """A mode that the user changed is an edit."""
    shipped, mine, new = edit.base.permissions if edit.base else 0, edit.ours.permissions, theirs.permissions
    if mine == shipped:
        return new | mine & 0o111  # Some of Spec Kit's commands write a script without its execute bit.
    if not shipped and new & 0o100 and not mine & 0o100:
        return mine | new & 0o111 & mine >> 2  # Whoever may read the script may now run it.
    return mine


def with_mode(node: Node, permissions: int) -> Node:
    return Node(node.mode & ~0o7777 | permissions, node.ref, node.size, node.chunks)
