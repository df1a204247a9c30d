"""Updating the extensions and presets, which Spec Kit does not update with the rest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from spk_snap.core.system import fs
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.speckit.bookkeeping import Addon, Bookkeeping
from spk_snap.kits.speckit.claimed import generic_folder

#: It needs a catalog, so it may fail where all else works.
FROM_CATALOGS = ["extension", "update"]


def updates(bookkeeping: Bookkeeping) -> list[list[str]]:
    """Those that come with Spec Kit are added again, which needs no catalog. That also turns them on."""

    def after_adding(kind: str, key: str, each: Addon, *options: str) -> list[list[str]]:
        priority = ["--priority", str(each.priority)] if each.priority else []
        return [[kind, "add", key, *options, *priority]] + [[kind, "disable", key]] * (not each.enabled)

    steps = []
    for key, each in bookkeeping.extensions.items():
        steps += after_adding("extension", key, each, "--force") if each.is_bundled else []
    for key, each in bookkeeping.presets.items():
        steps += [["preset", "remove", key], *after_adding("preset", key, each)] if each.is_bundled else []
    return steps + [FROM_CATALOGS] * bool(third_party(bookkeeping))


def third_party(bookkeeping: Bookkeeping) -> dict[str, str]:
    """The version of each extension that neither Spec Kit nor we bring."""
    return {
        key: each.version
        for key, each in bookkeeping.extensions.items()
        if not each.is_bundled and key != "snap"
    }


@contextmanager
def generic_commands_out_of_the_way(root: str) -> Iterator[None]:
    """For "generic", Spec Kit fails on an extension's command that is not as it wrote it.

    Those are removed meanwhile, and the merge gives the new ones their edits. Any that it does not write
    again come back.
    """
    files, folder, taken = FolderFiles(root), generic_folder(root), dict[str, tuple[bytes, int]]()
    for key, each in Bookkeeping(files).extensions.items() if folder else ():
        for path in files.glob(f"{folder}/speckit.{key}.*.md") + files.glob(
            f"{folder}/speckit-{key}-*/SKILL.md"
        ):
            data, place = files.read(path), os.path.join(root, path)
            if (
                data is not None
                and not os.path.islink(place)
                and each.hashes.get(path) != sha256(data).hexdigest()
            ):
                taken[place] = data, os.stat(place).st_mode & 0o777
                fs.unlink(place)
                if path.endswith("/SKILL.md") and not files.names(os.path.dirname(path)):
                    fs.remove_tree(os.path.dirname(place))
    yield
    for place, (data, mode) in taken.items():
        if not os.path.lexists(place):
            fs.make_folders(os.path.dirname(place))
            fs.write_file(place, data, mode=mode)


def remove_compiled_python(root: str, key: str) -> None:
    """Spec Kit copies its own with an extension. No snapshot holds it, so it would outlast a rollback."""
    fs.remove_tree(os.path.join(root, f".specify/extensions/{key}/scripts/python/__pycache__"))
