"""What a project's scope has to remember from one command to the next. It lies with the spare.

A path that was found once stays in the scope, so that its deletion shows as a change. And a folder to which a
variable once moved an agent stays that agent's, also for a command that is run without the variable.
"""

import os
import time
from contextlib import suppress

import msgspec

from spk_snap.api.agent_folders import moved_folders
from spk_snap.core.store.layout import Layout
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file


class Discoveries(msgspec.Struct):
    paths: list[str] = []
    #: Those of them that the last search did not find.
    gone: list[str] = []
    #: When the source tree was last searched.
    searched_at: float = 0
    #: Agents, each with a place.
    folders: list[tuple[str, str]] = []

    @classmethod
    def load(cls, spare: Layout) -> "Discoveries":
        known = cls()
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.json.decode(read_file(_place(spare), 16 << 20), type=cls)
        known.folders = list(dict.fromkeys([*known.folders, *moved_folders()]))
        return known

    def save(self, spare: Layout) -> None:
        with suppress(OSError, UnicodeError):
            data = msgspec.json.encode(self)
            if not os.path.exists(_place(spare)) or read_file(_place(spare), 16 << 20) != data:
                fs.write_file(_place(spare), data, spare.runtime, durable=False)

    def take_search(self, root: str, found: list[str]) -> None:
        self.gone = self.missing(root)
        self.paths, self.searched_at = sorted({*found, *self.gone}), time.time()

    def missing(self, root: str) -> list[str]:
        return [path for path in self.paths if not os.path.lexists(os.path.join(root, path))]


def _place(spare: Layout) -> str:
    return os.path.join(spare.runtime, "discoveries")
