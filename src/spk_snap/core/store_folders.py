"""The folders of the store and the spare: finding them, and making them fit to write to."""

import errno
import os
import stat
import sys
from contextlib import suppress

from spk_snap.core.errors import ConfigError, RefusedError
from spk_snap.core.reporter import Reporter, quote
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.trees import OUTSIDE
from spk_snap.core.system import fs
from spk_snap.core.system.places import NOWHERE, expand_home, home_folder, project_state_folder, state_folder
from spk_snap.core.system.reading import is_folder, is_link, lstat_if_there, names_in, read_if_there, within
from spk_snap.core.worktree.config import Config
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.names import CONFIG_NAME, DEFAULT_STORE
from spk_snap.core.worktree.survey import survey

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
    hand_over_store(layout, root)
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


def _is_root_in(folder: str) -> bool:
    """Running as root in a user's project, as with sudo or in a container, must not lock that user out."""
    return sys.platform != "win32" and os.geteuid() == 0 and os.stat(folder).st_uid != 0


def check_open_to_us(layout: Layout) -> None:
    if sys.platform == "win32" or os.access(layout.path, os.R_OK | os.X_OK) or not os.path.isdir(layout.path):
        return
    if (owner := os.stat(layout.path).st_uid) != os.geteuid():
        place = quote(layout.path)
        share = f"chmod -R g+rwX {place} && find {place} -type d -exec chmod g+s {{}} +"
        ask = f"Its owner can open it to its group: {share}" if owner else "To get it back: sudo spk-snap gc"
        hint = f"{ask}\nFor a store of your own, set SPK_SNAP_STORE."
        raise RefusedError(f"the store at {layout.path} belongs to another user", hint)


def hand_over_store(layout: Layout, root: str) -> None:
    """It may have been rebuilt in a folder of root's, or written by a release that kept its files."""
    if not (within(layout.path, root) and _is_root_in(root)):
        return
    for folder, _, names in os.walk(layout.path):
        for place in (folder, *(os.path.join(folder, name) for name in names)):
            if os.lstat(place).st_uid == 0:
                fs.give_to_owner(place, root)


def owned_by_root(cover: Coverage) -> set[str]:
    """As root in a user's project: the protected paths in it that are root's alone."""
    if not _is_root_in(cover.root):
        return set()
    return {
        path
        for path, info in survey(cover)
        if info.st_uid == 0 and (is_folder(info) or info.st_nlink == 1) and not path.startswith(OUTSIDE)
    }


def hand_over_new(cover: Coverage, earlier: set[str]) -> None:
    """Give the project's owner what has become root's since `earlier`."""
    for path in owned_by_root(cover) - earlier:
        fs.give_to_owner(cover.place(path), cover.root)


def store_path(root: str, config: Config) -> str:
    """The store's folder, with every link above it resolved."""
    return _home_store(root, config) if root == home_folder() else _project_store(root, config)


def _home_store(root: str, config: Config) -> str:
    """In the state folder, unless an earlier release has made one. SPK_SNAP_STORE may be any project's."""
    with suppress(ConfigError, OSError):
        earlier = Layout(_project_store(root, config))
        marker = _owner_marker(earlier, root)
        is_ours = (
            read_if_there(marker, 1 << 16) == os.fsencode(root)
            if marker
            else not os.environ.get("SPK_SNAP_STORE")
        )
        if is_ours and earlier.ids("records"):
            return earlier.path
    return os.path.join(state_folder(), "home", os.path.basename(project_state_folder(root)))


def _project_store(root: str, config: Config) -> str:
    elsewhere = os.environ.get("SPK_SNAP_STORE")
    named = os.path.join(root, expand_home(elsewhere) if elsewhere else config.store)
    if named == NOWHERE:
        raise ConfigError(
            "SPK_SNAP_STORE starts with ~, but there is no such home folder", "Give a full path."
        )
    parent, name = os.path.split(os.path.normpath(named))
    path = os.path.join(os.path.realpath(parent), name)
    if not elsewhere and config.store == DEFAULT_STORE:
        return path
    source = "SPK_SNAP_STORE" if elsewhere else f"store in {CONFIG_NAME}"
    if not elsewhere and not within(path, root):
        raise ConfigError(f"{source} leads out of the project, to {path}", "Set SPK_SNAP_STORE for that.")
    names = set(names_in(path))
    if within(root, path) or (names - {"lost+found"} and not names & {"format", "packs"}):
        raise ConfigError(f"{source} names {path}, which holds other files", "Name a new or empty folder.")
    return path
