"""What Spec Kit records of a project: its release, agents and add-ons. It may be old, damaged or anyone's."""

import re

from msgspec import Struct

from spk_snap.kits.files import Files, FolderFiles, first_text, table
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.manifests import Addon, entries

MANIFESTS = ".specify/integrations"
_SUFFIX = ".manifest.json"
SHARED = "speckit"
OPTIONS = ".specify/init-options.json"
RECORDS = (".specify/integration.json", OPTIONS)
HOOK_LIST = ".specify/extensions.yml"
WORKFLOWS = ".specify/workflows/workflow-registry.json"
#: The folder of each kind of script.
SCRIPT_FOLDERS = {"sh": "bash", "ps": "powershell", "py": "python"}


class Manifest(Struct, frozen=True):
    version: str
    #: The SHA-256 of each shipped file.
    files: dict[str, str]


def workflow_file(key: str) -> str:
    return f".specify/workflows/{key}/workflow.yml"


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[0] == MANIFESTS and path.endswith(_SUFFIX)


def is_key(value: str) -> bool:
    return bool(_key(value))


def _key(value: object) -> str:
    """Keys become arguments, so none may look like an option or a path."""
    return value if isinstance(value, str) and re.fullmatch(r"[a-z0-9][a-z0-9-]{0,60}", value) else ""


def _manifest(files: Files, path: str) -> Manifest:
    kit = spec_kit()
    listed = {
        name: digest for name, digest in entries(files, path, kit.manifests[0]) if name not in kit.settings
    }
    return Manifest(first_text(files.json(path).get("version")), listed)


def _addons(files: Files, kind: str) -> dict[str, Addon]:
    facts = spec_kit().addons[kind]
    folder = facts.folder
    entries = table(files.json(f"{folder}/.registry").get(f"{kind}s"))
    return {
        key: Addon(
            kind,
            key,
            first_text(entry.get("version")),
            f"{folder}/{key}",
            first_text(entry.get("manifest_hash")).removeprefix("sha256:"),
            key in facts.bundled and facts.sign in files.text(f"{folder}/{key}/{kind}.yml"),
            entry.get("enabled") is not False,
            priority if isinstance(priority := entry.get("priority"), int) else None,
            table(entry.get("registered_skills")) | table(entry.get("registered_commands")),
            table(entry.get("generic_artifact_hashes")),
        )
        for key, entry in zip(entries, map(table, entries.values()), strict=True)
        if _key(key)
    }


class Bookkeeping:
    def __init__(self, files: Files) -> None:
        state, self.options = map(files.json, RECORDS)
        self.version = first_text(self.options.get("speckit_version"), state.get("version"))
        named = (state.get("default_integration"), state.get("integration"), self.options.get("integration"))
        self.default = _key(first_text(*named, self.options.get("ai")))
        listed = state.get("installed_integrations")
        registered = listed if isinstance(listed, list) else [state.get("integration")]
        self.registered = [key for key in map(_key, registered) if key]
        self._settings = table(state.get("integration_settings"))
        self.manifests = {
            key: _manifest(files, f"{MANIFESTS}/{name}")
            for name in files.names(MANIFESTS)
            if name.endswith(_SUFFIX) and (key := _key(name.removesuffix(_SUFFIX)))
        }
        self.extensions, self.presets = _addons(files, "extension"), _addons(files, "preset")
        #: The kinds of script that are there, whatever the options say.
        self.scripts = [
            kind
            for kind, folder in SCRIPT_FOLDERS.items()
            if any(name.startswith("common.") for name in files.names(f".specify/scripts/{folder}"))
        ]

    @classmethod
    def of_folder(cls, root: str) -> "Bookkeeping":
        return cls(FolderFiles(root))

    def script(self, agent: str) -> str:
        return _key(first_text(table(self._settings.get(agent)).get("script"), self.options.get("script")))

    def integration_options(self, agent: str) -> str:
        return first_text(table(self._settings.get(agent)).get("raw_options"))

    @property
    def agents(self) -> list[str]:
        """Those that are registered or have a manifest. An `init --force` unregisters all but one."""
        return list(dict.fromkeys([*self.registered, *(key for key in self.manifests if key != SHARED)]))
