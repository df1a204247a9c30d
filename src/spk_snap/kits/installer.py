"""What a kit can tell about one run of its installer, beyond the files that it wrote."""

from collections.abc import Callable

from spk_snap.kits.kit import Kit
from spk_snap.kits.matching import Matcher
from spk_snap.results import Note


class Installer:
    """A kit that can tell more than nothing, as Spec Kit can, has a subclass. Paths are the kit's own."""

    #: Whether the command was the installer itself, so that all it wrote is shipped text.
    is_watched = False
    #: Whether it puts a file in the place of a link, where others write through the link.
    replaces_links = False
    #: Whether a file that it overwrites, and whose base is not known, becomes a conflict.
    unknown_is_conflict = False

    def __init__(self, kit: Kit) -> None:
        self.kit = kit

    def successors(self) -> dict[str, list[str]]:
        """For each file that took over from others, their paths."""
        return {}

    def retired(self, old: Matcher) -> list[str]:
        """The files that earlier releases shipped and this one does not, but leaves in place."""
        return []

    def losses(self) -> list[Note]:
        """What it took away besides the contents of files."""
        return []

    def advice(self, old: Matcher, new: Matcher, is_edited: Callable[[str], bool]) -> list[str]:
        """What the user should hear of, although no edit is at stake."""
        return []

    def is_repeat(self) -> bool:
        """Whether it installed the release, the agents and the add-ons that were there already."""
        return False
