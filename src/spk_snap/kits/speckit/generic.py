"""The agent "generic", whose commands lie in a folder of the user's choice."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from spk_snap.core.system.reading import read_file

_OPTION = r"""--commands-dir[= ]+(?:"([^"]+)"|'([^']+)'|(\S+))"""


def installed_folder(root: str) -> str | None:
    with suppress(OSError):
        # Every snapshot asks, so the rare answer is ruled out before anything is parsed.
        if b"commands-dir" in read_file(os.path.join(root, ".specify/integration.json"), 1 << 20):
            from spk_snap.kits.speckit.bookkeeping import Bookkeeping

            return _folder_in(Bookkeeping.of_folder(root).integration_options("generic"))
    return None


def folders(root: str, command: Sequence[str]) -> list[str]:
    """The installed folder, and the one that `command` is about to install."""
    found = [installed_folder(root)]
    for word, following in zip(command, [*command[1:], ""], strict=False):
        option, equals, value = word.partition("=")
        if option in ("--ai-commands-dir", "--integration-options"):
            value = value if equals else following
            found.append(_folder_in(value) if option == "--integration-options" else _cleaned(value))
    return [folder for folder in found if folder]


def _folder_in(options: str) -> str | None:
    found = re.search(_OPTION, options)
    return _cleaned(found[1] or found[2] or found[3]) if found else None


def _cleaned(folder: str) -> str:
    return os.path.normpath(folder).replace(os.sep, "/")
