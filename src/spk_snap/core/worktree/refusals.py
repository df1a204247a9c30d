"""Paths that the file system will not let us change: held open, mounted, read-only or someone else's."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from spk_snap.core.errors import StorageError
from spk_snap.core.reporter import some
from spk_snap.core.store.trees import parents
from spk_snap.core.system import fs
from spk_snap.core.worktree.coverage import shown


class UnchangeableError(StorageError):
    """A plan is carried out but for some paths. Its journal stays, so the next command tries them again."""

    def __init__(self, refused: dict[str, str]) -> None:
        self.names = some([f"{shown(path)} ({why})" for path, why in sorted(refused.items())], 20)
        super().__init__(
            f"all else is done, but this cannot be changed: {self.names}",
            "Close the program that holds it, or make it writable. Then, to finish: spk-snap recover\n"
            "To finish without it: spk-snap recover --accept",
        )


@contextmanager
def noting_refusal(path: str, refused: dict[str, str]) -> Iterator[None]:
    """A refusal ends the block, and nothing more."""
    try:
        yield
    except OSError as error:
        if not fs.is_refusal(error):
            raise
        refused[path] = error.strerror or str(error)


def is_among(path: str, tops: Collection[str]) -> bool:
    """Whether `path` is one of `tops`, or lies below one."""
    return bool(tops) and any(each in tops for each in (path, *parents(path)))


def move_aside(place: str, folder: str) -> str:
    """What we have no copy of is never destroyed. Returns its new name in `folder`."""
    name = f"{os.path.basename(place)[:60]}.spk-snap-aside-{os.urandom(3).hex()}"
    fs.rename(place, os.path.join(folder, name))
    return name
