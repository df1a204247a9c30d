"""Making the folders of the store and the spare fit to write to."""

import errno
import os
import stat

from spk_snap.core.errors import ConfigError, RefusedError
from spk_snap.core.repo import owners
from spk_snap.core.reporter import Reporter
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.spare import Spare
from spk_snap.core.system import fs
from spk_snap.core.system.places import NOWHERE, state_folder
from spk_snap.core.system.reading import is_link, lstat_if_there, read_if_there, within
from spk_snap.core.worktree.names import DEFAULT_STORE

_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EIO)


def _owner_marker(layout: Layout, root: str) -> str | None:
    """The file that names the project of a store that lies outside it."""
    elsewhere = os.environ.get("SPK_SNAP_STORE") and not within(layout.path, root)
    return os.path.join(layout.path, "project") if elsewhere else None


def shared_root(root: str) -> str | None:
    """The folder to lock as well, when `.specify` links out of the project, as in some git worktrees."""
    name = os.path.dirname(DEFAULT_STORE)
    link = os.path.join(root, name)
    if not is_link(link) or within(target := os.path.realpath(link), root):
        return None
    folder = os.path.dirname(target) if os.path.basename(target) == name else target
    return folder if os.path.isdir(target) else None


def check(layout: Layout, root: str) -> None:
    layout.check()
    if marker := _owner_marker(layout, root):
        owner = os.fsdecode(read_if_there(marker, 1 << 16) or b"") or root
        if owner != root:
            hint = f"Give each project its own folder. If this is that project, moved, remove {marker}."
            raise ConfigError(f"SPK_SNAP_STORE names the store of another project, {owner}", hint)


def check_writable(layout: Layout) -> None:
    nearest = layout.runtime
    while not os.path.isdir(nearest):
        nearest = os.path.dirname(nearest)
    if not os.access(nearest, os.W_OK):
        hint = "Commands that read still work. To write, make it writable or set SPK_SNAP_STORE."
        raise RefusedError(f"cannot write snapshots: {nearest} is read-only", hint)


def build(layout: Layout, root: str) -> None:
    layout.create()
    owners.hand_over_store(layout, root)
    if (marker := _owner_marker(layout, root)) and not os.path.exists(marker):
        fs.write_file(marker, os.fsencode(root), layout.runtime)


def writable_spare(spare: Spare, holder: str, reporter: Reporter) -> Spare | None:
    """None when the state folder is closed to us. A full or failing disk is an error instead."""
    try:
        spare.create()
        spare.announce(holder)
    except OSError as error:
        if error.errno not in _DISK_TROUBLE:
            why = f"cannot write the state folder {state_folder()} ({error.strerror})"
            if within(state_folder(), NOWHERE):
                why = "this user has no home folder"
            reporter.notice(
                f"protection is reduced: {why}, so there is no spare copy, and recovery will ask first. "
                "Set SPK_SNAP_STATE_DIR to a folder you can write."
            )
            return None
        spare.withdraw()
        spare.create()  # Fails again, unless only the announcement did.
    return spare


def clear_way(layout: Layout, root: str, reporter: Reporter) -> None:
    """Undo what a command did to the store's folders: links and files in their place, and closed modes."""
    inner = [layout.shelf("packs"), layout.shelf("records"), layout.derived, layout.runtime]
    steps = [layout.path]
    while within(os.path.dirname(steps[0]), root) and os.path.dirname(steps[0]) != root:
        steps.insert(0, os.path.dirname(steps[0]))
    for path in steps + inner:
        info = lstat_if_there(path)
        if info is None:
            continue
        if stat.S_ISLNK(info.st_mode):
            reporter.notice(f"removed a link to {os.readlink(path)} from {path}, where the store belongs")
            fs.unlink(path)
        elif not stat.S_ISDIR(info.st_mode):
            aside = f"{path}.spk-snap-aside-{os.urandom(3).hex()}"
            reporter.notice(f"a file was where the store belongs, and is now {aside}")
            fs.rename(path, aside)
        elif info.st_mode & 0o500 != 0o500 or (within(path, layout.path) and not info.st_mode & 0o200):
            fs.chmod(path, stat.S_IMODE(info.st_mode) | 0o700)
