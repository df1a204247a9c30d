"""Our Spec Kit extension, `snap`: its files, and mending what `specify extension add --dev` leaves."""

import glob
import json
import os
import re
from typing import Any

from spk_snap.api.setup.files import read
from spk_snap.api.setup.texts import DATA, packaged
from spk_snap.core.system import fs
from spk_snap.core.system.fs import save
from spk_snap.core.system.reading import is_link, names_in, within
from spk_snap.core.text import lines as text
from spk_snap.kits.files import parse_yaml
from spk_snap.kits.speckit.bookkeeping import MANIFESTS, RECORDS, Bookkeeping
from spk_snap.kits.speckit.claimed import generic_folder
from spk_snap.kits.speckit.layouts import agents

ID = "snap"
FOLDER = f".specify/extensions/{ID}"
MANIFEST = f"{FOLDER}/extension.yml"
REGISTRY = ".specify/extensions/.registry"
_COMMAND = re.compile(r"/speckit[.-]snap[.-](checkpoint|reconcile)[./]")


def _write(root: str, path: str, data: bytes) -> None:
    save(os.path.join(root, path), data)


def is_ours(path: str) -> bool:
    return path.startswith(f"{FOLDER}/") or _COMMAND.search(path) is not None


def _packaged_files() -> dict[str, bytes]:
    commands = [f"commands/{name}" for name in sorted(names_in(os.path.join(DATA, ID, "commands")))]
    return {path: packaged(f"{ID}/{path}") for path in ("extension.yml", *commands)}


def stage(folder: str) -> None:
    """specify copies modes along with files, and an installed package may be read-only."""
    for path, data in _packaged_files().items():
        _write(folder, path, data)


def version() -> str:
    return str(parse_yaml(packaged(f"{ID}/extension.yml").decode())["extension"]["version"])


def command_files(root: str, agent: str | None = None) -> list[str]:
    """Our commands as they are rendered for one agent, or for any."""
    known = [each for key, each in agents().items() if agent in (None, key)]
    patterns = {pattern for each in known for pattern in each.globs + each.legacy}
    if agent in (None, "generic") and (folder := generic_folder(root)):
        patterns |= {f"{glob.escape(folder)}/speckit{end}" for end in (".*.md", "-*/SKILL.md")}
    # Forge spells an extension's commands with hyphens, and the core's with dots.
    patterns |= {pattern.replace("speckit.*", "speckit-*") for pattern in patterns}
    found = {path.replace(os.sep, "/") for each in patterns for path in glob.glob(each, root_dir=root)}
    return sorted(filter(is_ours, found))


def unlink_commands(root: str) -> None:
    """`--dev` makes links into a cache. Files also work in a Windows checkout, and upgrades write files."""
    cache = os.path.realpath(os.path.join(root, FOLDER, ".specify-dev"))
    for path in command_files(root):
        place = os.path.join(root, path)
        if is_link(place) and within(os.path.realpath(place), cache):
            fs.write_file(place, read(root, path) or b"", mode=0o666)
    fs.remove_tree(cache)


def own_files(root: str) -> list[str]:
    """All that lies in its folder."""
    found = glob.glob(f"{FOLDER}/**", root_dir=root, recursive=True, include_hidden=True)
    return sorted(path.replace(os.sep, "/") for path in found)


def is_as_packaged(path: str, data: bytes) -> bool:
    shipped = _packaged_files().get(path.removeprefix(f"{FOLDER}/"))
    return shipped is not None and text.same_text(data, shipped)


def _registry(root: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """All of it, and our entry."""
    registry = json.loads(read(root, REGISTRY) or b"{}")
    return registry, registry["extensions"][ID]


def registry_text(root: str, registry: dict[str, Any]) -> bytes:
    return text.restyle(json.dumps(registry, indent=2).encode(), read(root, REGISTRY) or b"")


def copy_skeleton(root: str, copy: str) -> None:
    """Enough of a project for `specify integration use` to render our commands, and nothing else."""
    manifests = Bookkeeping.of_folder(root).manifests
    for path in (*RECORDS, *(f"{MANIFESTS}/{key}.manifest.json" for key in manifests)):
        if (data := read(root, path)) is not None:
            _write(copy, path, data)
    for folder in {os.path.dirname(path) for each in manifests.values() for path in each.files}:
        fs.make_folders(os.path.join(copy, folder))
    for path, shipped in _packaged_files().items():
        _write(copy, f"{FOLDER}/{path}", read(root, f"{FOLDER}/{path}") or shipped)
    registry, entry = _registry(root)
    _write(copy, REGISTRY, registry_text(copy, registry | {"extensions": {ID: entry}}))


def take_commands(root: str, copy: str, agent: str) -> None:
    """Bring an agent's commands over from the skeleton, and register them so that specify can remove them."""
    for path in command_files(copy, agent):
        if not os.path.lexists(os.path.join(root, path)):
            _write(root, path, read(copy, path) or b"")
    (registry, entry), theirs = _registry(root), _registry(copy)[1]
    if commands := theirs.get("registered_commands", {}).get(agent):
        entry.setdefault("registered_commands", {})[agent] = commands
    if agent == "generic" and (hashes := theirs.get("generic_artifact_hashes")):
        entry["generic_artifact_hashes"] = hashes  # Without them, specify takes the files for the user's.
    skills = [*entry.get("registered_skills", []), *theirs.get("registered_skills", [])]
    entry["registered_skills"] = list(dict.fromkeys(skills))
    _write(root, REGISTRY, registry_text(root, registry))
