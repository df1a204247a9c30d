"""Writing one of the user's files, as an editor would. Only for use inside a transaction."""

import errno
import os
import stat

from spk_snap.core.system import fs
from spk_snap.core.system.reading import lstat_if_there


def nearest_existing(path: str) -> str:
    while not os.path.exists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def can_save(path: str) -> bool:
    place = os.path.realpath(path)
    return all(os.access(nearest_existing(each), os.W_OK) for each in (place, os.path.dirname(place)))


def save(path: str, data: bytes) -> None:
    """Replace the file whole, behind any link to it, keeping its mode and owner."""
    place = os.path.realpath(path)
    folder, like, old = os.path.dirname(place), nearest_existing(place), lstat_if_there(place)
    fs.make_folders(folder)
    with fs.NewFile(folder, 0o600 if old else 0o666) as new:
        new.write(data)
        fs.give_to_owner(new.path, like)
        if old:
            fs.set_mode(new.path, stat.S_IMODE(old.st_mode))
        try:
            new.publish(place)
        except OSError as error:
            if not (old and error.errno == errno.EBUSY):
                raise
            fs.overwrite(place, [data])  # A bind mount.
