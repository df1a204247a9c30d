"""Updating the bundled workflows. Without a catalog, Spec Kit has no command for that."""

import json
import os
import shutil

from spk_snap.core.system.fs import save
from spk_snap.core.system.programs import ask
from spk_snap.kits.files import Files, FolderFiles, first_text, table
from spk_snap.kits.speckit.bookkeeping import WORKFLOWS, is_key, workflow_file
from spk_snap.kits.speckit.yaml_text import parsed

#: The one that every new project gets.
DEFAULT = "speckit"
_FIND_PACKAGE = "import importlib.util as u; print(u.find_spec('specify_cli').submodule_search_locations[0])"


def bundled(files: Files) -> list[str]:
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


def packaged(launcher: list[str], key: str) -> bytes | None:
    """A workflow as it is in the package that `launcher` runs. None if that cannot be found."""
    beside = os.path.dirname(os.path.realpath(shutil.which(launcher[0]) or ""))
    python = [*launcher[:-1], "python"] if launcher[1:] else [os.path.join(beside, "python")]
    folder = os.fsdecode((ask([*python, "-I", "-c", _FIND_PACKAGE]) or b"").strip())
    return FolderFiles(folder).read(f"core_pack/workflows/{key}/workflow.yml") if folder else None


def install(root: str, key: str, data: bytes) -> None:
    files = FolderFiles(root)
    if data == files.read(workflow_file(key)):
        return
    save(os.path.join(root, workflow_file(key)), data)
    registry, about = files.json(WORKFLOWS), table(parsed(data.decode(errors="replace")).get("workflow"))
    registry["workflows"][key] |= {
        name: str(about[name]) for name in ("name", "version", "description") if name in about
    }
    save(os.path.join(root, WORKFLOWS), json.dumps(registry, indent=2).encode())
