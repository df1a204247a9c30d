"""The `share` key of a source's config: which of its own files, and which sections, it hands on."""

from collections.abc import Callable
from typing import NamedTuple

from spk_snap.core.errors import ConfigError
from spk_snap.core.worktree.config import load_config
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.kit import is_instructions


class Section(NamedTuple):
    file: str
    heading: str


class Share:
    """Its patterns have gitignore's syntax, but each starts at the root, so that none takes too much."""

    def __init__(self, root: str) -> None:
        self._root = root
        #: The items of the form `CLAUDE.md#Heading`, by how they are written.
        self.sections: dict[str, Section] = {}
        self._patterns: list[str] = []
        try:
            config = load_config(root)
            for item in filter(None, config.share):
                file, _, heading = item.removeprefix("/").partition("#")
                if heading and is_instructions(file.strip()):
                    self.sections[item] = Section(file.strip(), heading)
                else:
                    self._patterns.append(item)
            self.has = _from_the_root(self._patterns)
            self.excludes = _matcher(config.exclude)
        except ConfigError as error:
            raise ConfigError(f"in the source, {root}: {error.message}", error.hint) from error

    def headings(self, name: str) -> list[str]:
        return [section.heading for section in self.sections.values() if section.file == name]

    def places(self) -> list[str]:
        """The files and folders to look in. After a leading `**` that would be the whole project."""
        files = FolderFiles(self._root)
        starts = [pattern.partition("**")[0].strip("/") for pattern in self._patterns]
        starts += [section.file for section in self.sections.values()]
        return [path for start in starts for path in files.glob(start)]

    def unmatched(self, names: list[str]) -> list[str]:
        taking = (pattern for pattern in self._patterns if not pattern.startswith("!"))
        return [pattern for pattern in taking if not any(map(_from_the_root([pattern]), names))]


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    from spk_snap.core.text.patterns import matcher  # It loads pathspec, which few projects need.

    return matcher(patterns)


def _from_the_root(patterns: list[str]) -> Callable[[str], bool]:
    anchored = [("!/" if each[0] == "!" else "/") + each.lstrip("!/") for each in patterns]
    try:
        return _matcher(anchored)
    except ConfigError as error:
        raise ConfigError(f"{CONFIG_NAME}: a pattern in share is not valid", error.hint) from error
