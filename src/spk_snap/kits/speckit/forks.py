"""Telling a fork of Spec Kit, whose files an upgrade would replace with another product's."""

import os

from spk_snap.kits.files import FolderFiles
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import Bookkeeping


def sign_of_a_fork(root: str, bookkeeping: Bookkeeping) -> str | None:
    """What shows that a fork made this project, in words."""
    if "+" in bookkeeping.version and ".dev" not in bookkeeping.version:
        return f"its version is {bookkeeping.version}"
    table = fingerprints(spec_kit())
    listed = [path for each in bookkeeping.manifests.values() for path in each.files]
    if bookkeeping.version in table.releases and not bookkeeping.presets:
        shipped = set(map(layouts.command_name, table.paths))
        if extra := [
            path for path in listed if layouts.owners(path) and layouts.command_name(path) not in shipped
        ]:
            return f"its manifest lists {extra[0]}, which Spec Kit {bookkeeping.version} does not have"
    return _other_prefix(root) if os.path.isdir(os.path.join(root, ".specify")) else None


def _other_prefix(root: str) -> str | None:
    """Forks give Spec Kit's commands a prefix of their own, such as `sp.plan`."""
    files = FolderFiles(root)
    patterns = sorted(each for each in layouts.all_patterns() if "speckit" in each)
    if any(files.read(each.replace("*", "plan")) is not None for each in patterns):
        return None
    for pattern in patterns:
        for path in files.glob(pattern.replace("*", "plan").replace("speckit", "*")):
            if all(files.read(name.join(path.rsplit("plan", 1))) for name in ("specify", "tasks")):
                return f"its commands are named like {path}"
    return None
