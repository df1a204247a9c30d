"""The paths that Spec Kit sends astray when it renders an extension's command, and where they should lead.

It puts `.specify/` or the extension's folder before a path by the path's first name alone. So a call of
one of its own scripts, or a path into the project's `docs`, can come to name nothing.
"""

import os
import re
from collections.abc import Callable, Collection
from functools import cache

from spk_snap.kits.speckit.installation import SpecKit

PATH = re.compile(r"\.specify/(?P<extension>extensions/[\w-]+/)?(?P<rest>[\w-]+/(?:[\w./-]*[\w/-])?)")
_ANY_PATH = re.compile(r"(?<![\w./-])(?:\./)?([\w.-]++/(?:[\w./-]*[\w/-])?)")
_FOLDER = re.compile(r"\.specify/extensions/[\w-]+/")


class Redirects:
    def __init__(self, kit: SpecKit, root: str) -> None:
        """What is not protected is looked for in the folder `root`."""
        self._kit, self._root = kit, root
        self._exists = cache(self._look_for)

    def _look_for(self, path: str) -> bool:
        files, path = self._kit.files, path.rstrip("/")
        if files.covers(path):
            return files.get(files.resolved(path)) is not None
        return os.path.exists(os.path.join(self._root, path))

    def in_command(self, name: str, text: str, earlier: Callable[[], str] = lambda: "") -> dict[str, str]:
        """The path that works, for each that went astray. `earlier` reads the command as it was before."""
        named = {found[0]: found for found in PATH.finditer(text)}
        doubtful = [
            found
            for path, found in named.items()
            if not self._exists(path) or (self._is_projects_folder(found, named) and earlier())
        ]
        sources = list(filter(_FOLDER.match, self._kit.sources_of(name))) if doubtful else []
        if not sources:
            return {}
        source, had = "".join(map(self._kit.files.text, sources)), set(_ANY_PATH.findall(earlier()))
        folder = _FOLDER.findall(sources[0])[0]
        redirected = (found for found in doubtful if found["rest"] in source and found[0] not in source)
        return {found[0]: path for found in redirected if (path := self._meant(found, folder, had))}

    def _is_projects_folder(self, found: re.Match[str], named: Collection[str]) -> bool:
        """For a bare `docs/`, which both have, in a command that names none of the extension's documents."""
        is_bare = bool(found["extension"]) and found["rest"].count("/") == 1 and found[0].endswith("/")
        if not (is_bare and self._exists(found["rest"])):
            return False
        return not any(
            path != found[0] and path.startswith(found[0]) and self._exists(path) for path in named
        )

    def _meant(self, found: re.Match[str], folder: str, had: set[str]) -> str | None:
        rest = found["rest"]
        others = [path for path in (folder + rest, f".specify/{rest}", rest) if path != found[0]]
        as_before = [path for path in others if path in had]
        if self._exists(found[0]):
            return rest if rest in as_before else None
        working = [path for path in (*as_before, *others) if self._exists(path)]
        # A file that the command is yet to write belongs where it was written before.
        return next(iter(working or (as_before if found["extension"] else ())), None)
