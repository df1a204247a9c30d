"""A base: what was shipped at a path, before the user's edits."""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.store import ledger
from spk_snap.core.store.nodes import Node
from spk_snap.kits.line import Line, read_lines


class Base(Struct, frozen=True, dict=True):
    #: Its stored form. The permissions are 0 where the shipped ones are not known.
    node: Node
    #: The bytes of that. None for a link, and for a file that is too large to be read whole.
    data: bytes | None
    #: One that is not proved is only the nearest that was found, and the user must hear of that.
    is_proved: bool
    #: The release that shipped it, if that is known better than from the project's own stamp.
    release: str = ""
    #: What a ledger should keep of it. None if it can be worked out again at any time.
    record: ledger.Base | None = None
    #: The add-on's file that it was rendered from, and the preset that this belongs to.
    made_from: str = ""
    preset: str = ""
    #: Whether the doubt about it holds alike for its whole folder, so that one note serves for all.
    is_named_by_folder: bool = False

    @cached_property
    def lines(self) -> list[Line]:
        return read_lines(self.data)

    @property
    def is_derived(self) -> bool:
        return self.record is None

    @property
    def is_entries(self) -> bool:
        """Whether it is only what commands added to a settings file."""
        return self.record is not None and self.record.source == "entries"


def without_mode(node: Node) -> Node:
    return replace(node, mode=node.mode & ~0o7777)


def has_own_mode(base: Node, ours: Node) -> bool:
    """Whether the user changed the file's mode. Gaining the execute bit is no edit."""
    return base.permissions not in (0, ours.permissions, ours.permissions & ~0o111)
