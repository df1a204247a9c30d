"""Updating the extensions, presets and workflows, which Spec Kit does not update with the rest."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from spk_snap.core.system import fs
from spk_snap.core.system.fs import save
from spk_snap.core.system.programs import ask
from spk_snap.kits.files import Files, FolderFiles, first_text, parse_yaml, table
from spk_snap.kits.speckit.bookkeeping import WORKFLOWS, Bookkeeping, is_key, workflow_file
from spk_snap.kits.speckit.claimed import generic_folder

#: It needs a catalog, so it may fail where all else works.
FROM_CATALOGS = ["extension", "update"]
#: The one that every new project gets.
DEFAULT_WORKFLOW = "speckit"
_FIND_PACKAGE = "import importlib.util as u; print(u.find_spec('specify_cli').submodule_search_locations[0])"


def updates(bookkeeping: Bookkeeping) -> list[list[str]]:
    """Those that come with Spec Kit are added again, which needs no catalog. That also turns them on."""
    steps = []
    for addon in (*bookkeeping.extensions.values(), *bookkeeping.presets.values()):
        if not addon.is_bundled:
            continue
        kind, key = addon.kind, addon.key
        priority = ["--priority", str(addon.priority)] if addon.priority else []
        if kind == "preset":
            steps += [[kind, "remove", key], [kind, "add", key, *priority]]
        else:
            steps.append([kind, "add", key, "--force", *priority])
        if not addon.enabled:
            steps.append([kind, "disable", key])
    return [*steps, FROM_CATALOGS] if third_party(bookkeeping) else steps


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


def bundled_workflows(files: Files) -> list[str]:
    """A bundle installs the others from Spec Kit's own package, and records that path as their source."""
    entries = table(files.json(WORKFLOWS).get("workflows"))
    sources = {
        key: first_text(table(entry).get("source")).replace("\\", "/") for key, entry in entries.items()
    }
    return [
        key
        for key, source in sources.items()
        if is_key(key) and (source == "bundled" or "/core_pack/" in source)
    ]


def packaged_workflow(launcher: list[str], key: str) -> bytes | None:
    """A workflow as it is in the package that `launcher` runs. None if that cannot be found."""
    beside = os.path.dirname(os.path.realpath(shutil.which(launcher[0]) or ""))
    python = [*launcher[:-1], "python"] if launcher[1:] else [os.path.join(beside, "python")]
    folder = os.fsdecode((ask([*python, "-I", "-c", _FIND_PACKAGE]) or b"").strip())
    return FolderFiles(folder).read(f"core_pack/workflows/{key}/workflow.yml") if folder else None


def install_workflow(root: str, key: str, data: bytes) -> None:
    """Without a catalog, Spec Kit has no command that updates a workflow."""
    files = FolderFiles(root)
    if data == files.read(workflow_file(key)):
        return
    save(os.path.join(root, workflow_file(key)), data)
    registry, about = files.json(WORKFLOWS), table(parse_yaml(data.decode(errors="replace")).get("workflow"))
    registry["workflows"][key] |= {
        name: str(about[name]) for name in ("name", "version", "description") if name in about
    }
    save(os.path.join(root, WORKFLOWS), json.dumps(registry, indent=2).encode())
