"""Finding the projects below some folders. Nothing here writes."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from spk_snap.api.nested import candidates, is_real, walk
from spk_snap.core.errors import NotFoundError, UsageError
from spk_snap.core.selection import PathArg

_NO_PROJECT = "not a project"


def discover(folders: Sequence[PathArg], include: Sequence[str]) -> dict[str, str | None]:
    """Each project's root with None, and each folder worth a mention with why it is skipped."""
    hint = "Name the folders that hold your projects."
    if not folders:
        raise UsageError("no folder is named", hint)
    found: dict[str, str | None] = {}
    for folder in folders:
        if not os.path.isdir(folder):
            raise NotFoundError(f"there is no folder {os.fspath(folder)}", hint)
        top = os.path.realpath(folder)
        found |= {place: why for place, why in _survey(top).items() if _is_included(place, top, include)}
    if not found:
        hint = "A pattern is matched against a project's folder name, and its path below the named folder."
        raise NotFoundError(f"no project matches {', '.join(include)}", hint)
    return dict(sorted(found.items()))


def _is_included(place: str, top: str, patterns: Sequence[str]) -> bool:
    names = (os.path.basename(place), os.path.relpath(place, top).replace(os.sep, "/"))
    return not patterns or any(fnmatchcase(name, each.rstrip("/")) for each in patterns for name in names)


def _survey(top: str) -> dict[str, str | None]:
    """Of the folders that are no project, only `top` and those right below it are worth a mention."""
    found = dict(walk(top))
    if top in found:
        return found
    if not found:
        return {top: _NO_PROJECT}
    fruitful = {os.path.relpath(place, top).partition(os.sep)[0] for place in found}
    for entry in candidates(top):
        if entry.name not in fruitful and os.path.isdir(entry.path):
            found[entry.path] = _NO_PROJECT if is_real(entry) else "a link, which is not followed"
    return found
