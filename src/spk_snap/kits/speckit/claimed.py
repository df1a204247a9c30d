"""Where Spec Kit has files beyond the usual paths: "generic" and a catalog's agents keep them anywhere."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

import msgspec

from spk_snap.core.store.records import is_safe_path
from spk_snap.core.system.reading import names_in, read_file
from spk_snap.core.text.lines import decode
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.launch import values_of
from spk_snap.kits.speckit.command import recognise

_FOLDER_OPTION = r"""--commands-dir[= ]+(?:"([^"]+)"|'([^']+)'|(\S+))"""


def claimed_paths(root: str, is_protected: Callable[[str], bool]) -> list[str]:
    """What to protect besides. Every snapshot asks, so one question settles a whole protected folder."""
    found: set[str] = set()
    settled: dict[str, bool] = {}
    for path in _listed(root):
        top = path.partition("/")[0]
        if top not in settled:
            settled[top] = is_protected(top)
        if not settled[top] and is_safe_path(path) and not is_protected(path):
            found.add(_with_its_neighbours(path))
    return sorted(found)


def likely_paths(command: Sequence[str]) -> list[str]:
    """The folder named after an agent that `specify` is to install, and that we do not know."""
    if not (invocation := recognise(command)):
        return []
    from spk_snap.kits.speckit.layouts import agents

    words = [part for word in invocation.arguments for part in word.split("=")]
    verbs = ("install", "switch") if words[:1] == ["integration"] else ("--integration",)
    named = [key for verb, key in pairwise(words) if verb in verbs and re.fullmatch(r"\w[\w-]*", key)]
    return [f".{key}" for key in named if key not in agents()]


def _with_its_neighbours(path: str) -> str:
    """The folder of commands, where those of extensions are in no manifest. Any other file stands alone."""
    folder, is_command, _ = path.partition("/speckit")
    return folder if is_command else path


def _listed(root: str) -> list[str]:
    manifest = spec_kit().manifests[0]
    folder, _, suffix = manifest.file.partition("*")
    paths: list[str] = []
    with suppress(OSError):
        for name in names_in(os.path.join(root, folder)):
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
                if name.endswith(suffix):
                    data = read_file(os.path.realpath(os.path.join(root, folder, name)), 8 << 20)
                    paths += msgspec.json.decode(decode(data))[manifest.path].keys()
    return [path.replace("\\", "/") for path in paths]


def generic_folder(root: str) -> str | None:
    """The folder of the user's choice in which the agent "generic" has its commands."""
    with suppress(OSError):
        # Every snapshot asks, so the rare answer is ruled out before anything is parsed.
        if b"commands-dir" in read_file(os.path.join(root, ".specify/integration.json"), 1 << 20):
            from spk_snap.kits.speckit.bookkeeping import Bookkeeping

            return _folder_in(Bookkeeping.of_folder(root).integration_options("generic"))
    return None


def generic_folders(root: str, command: Sequence[str]) -> list[str]:
    """The installed folder, and the one that `command` is about to install."""
    given = map(_folder_in, values_of(command, "--integration-options"))
    found = (generic_folder(root), *given, *map(_cleaned, values_of(command, "--ai-commands-dir")))
    return [folder for folder in found if folder]


def _folder_in(options: str) -> str | None:
    found = re.search(_FOLDER_OPTION, options)
    return _cleaned(found[1] or found[2] or found[3]) if found else None


def _cleaned(folder: str) -> str:
    return os.path.normpath(folder).replace(os.sep, "/")
