"""What a kit can tell about one run of its installer, beyond the files that it wrote."""

import posixpath
from collections.abc import Callable, Collection

from spk_snap.core.results import Note
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.installation import Installation, Origin


class Installer:
    """A kit that can tell more than its JSON file does, as Spec Kit can, has a subclass.

    Paths are the kit's own.
    """

    #: Whether it puts a file in the place of a link, where others write through the link.
    replaces_links = False

    def __init__(
        self,
        before: Installation,
        after: Installation,
        written: Collection[str],
        arguments: tuple[str, ...] = (),
    ) -> None:
        """`written` are the paths that it wrote, changed or not."""
        self.written = set(map(shown, written))
        self.kit = after.kit
        self.before, self.after = before, after
        #: Those with which a replay can run the same command.
        self.arguments = arguments

    def has_shipped(self, origin: Origin, is_changed: bool) -> bool:
        """Whether what it wrote there is its own text. Some write the user's files back as they were."""
        return is_changed and origin.installation.kit is self.kit and origin.ships

    def successors(self) -> dict[str, list[str]]:
        """For each file that took over from others, their paths."""
        before, after, found = self.before.files, self.after.files, dict[str, list[str]]()
        for folder, later in self.kit.moved_folders.items():
            for path, node in before.walk(folder):
                target = later + path.removeprefix(folder)
                is_left = (
                    node.is_file
                    and after.get(path) in (node, None)
                    and path not in self.written
                    and self.before.ships(path)
                )
                if is_left and after.get(target) and not before.get(target):
                    found.setdefault(target, []).append(path)
        return found

    def unlisted(self) -> list[str]:
        """The files that it no longer writes or lists, in folders that it still fills."""
        folders = set(map(posixpath.dirname, self.after.listed))
        gone = self.before.listed.keys() - self.after.listed.keys() - self.written
        return sorted(name for name in gone if posixpath.dirname(name) in folders)

    def retired(self) -> list[str]:
        """The files that earlier releases shipped and this one does not, but leaves in place."""
        return self.unlisted()

    def losses(self) -> list[Note]:
        """What it took away besides the contents of files."""
        return []

    def advice(self, is_edited: Callable[[str], bool]) -> list[str]:
        """What the user should hear of, although no edit is at stake."""
        return []

    def is_repeat(self) -> bool:
        """Whether it installed the release, the agents and the add-ons that were there already."""
        return False
