"""From a project's root to its store."""

import os

from spk_snap.core.errors import ConfigError
from spk_snap.core.system.places import NOWHERE, expand_home
from spk_snap.core.system.reading import names_in, within
from spk_snap.core.worktree.config import Config
from spk_snap.core.worktree.names import CONFIG_NAME, DEFAULT_STORE


def store_path(root: str, config: Config) -> str:
    """The store's folder, with every link above it resolved."""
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
