"""What an old project needs in order to go on working, once a release no longer does it by itself."""

import json
import os
import re

from msgspec import Struct

from spk_snap.core.results import Policy
from spk_snap.core.system import git
from spk_snap.core.system.fs import save
from spk_snap.kits.files import Files, FolderFiles, first_text, parse_yaml, table
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.manifests import version_key
from spk_snap.kits.speckit.bookkeeping import OPTIONS, Bookkeeping
from spk_snap.kits.speckit.inventory import inventory

FEATURE = ".specify/feature.json"
_GIT_CONFIG = ".specify/extensions/git/git-config.yml"
_SCRIPT_FOLDERS = (".specify/scripts/bash", ".specify/scripts/powershell", ".specify/scripts", "scripts")
#: From this release on, branches and the agent's context file are the work of extensions that are opt-in.
_OPT_IN = (0, 10, 0)
#: The last whose own command made the branch. After it, a project without the git extension chose so.
_LAST_TO_BRANCH = (0, 5, 1)
_WHY = {
    "git": "add the git extension, so that a new feature still gets a branch",
    "agent-context": "add the agent-context extension, so that the agent's context file is still updated",
}
_CONTEXT = "agent-context"
CONTEXT_CONFIG = f".specify/extensions/{_CONTEXT}/{_CONTEXT}-config.yml"
_DEFAULTS = f".specify/extensions/{_CONTEXT}/{_CONTEXT}-defaults.json"


class Needs(Struct, frozen=True):
    extensions: list[str] = []
    #: The folder of the feature whose branch is checked out.
    feature: str = ""
    timestamps: bool = False

    def in_release(self, version: str, installed: Bookkeeping) -> "Needs":
        lacking = [key for key in self.extensions if key not in installed.extensions]
        return Needs(lacking, self.feature, self.timestamps) if version_key(version) >= _OPT_IN else Needs()

    @property
    def steps(self) -> list[list[str]]:
        return [["extension", "add", key] for key in self.extensions]

    @property
    def words(self) -> list[str]:
        found = [_WHY[key] for key in self.extensions]
        if self.feature:
            found.append(f"set {FEATURE} to {self.feature}, since the branch no longer selects the feature")
        return found

    def write(self, root: str) -> None:
        """After the steps, and inside the transaction."""
        files = FolderFiles(root)
        if self.feature and files.read(FEATURE) is None:
            save(
                os.path.join(root, FEATURE), json.dumps({"feature_directory": self.feature}).encode() + b"\n"
            )
        if "agent-context" in self.extensions:
            _serve_every_agent(root)
        if self.timestamps and (options := files.json(OPTIONS)).get("feature_numbering") == "sequential":
            save(
                os.path.join(root, OPTIONS),
                json.dumps(options | {"feature_numbering": "timestamp"}, indent=2).encode(),
            )
        if self.timestamps and "git" in self.extensions and (config := files.read(_GIT_CONFIG)):
            save(
                os.path.join(root, _GIT_CONFIG),
                config.replace(b"\nbranch_numbering: sequential", b"\nbranch_numbering: timestamp"),
            )


def _script(files: Files, name: str) -> str:
    paths = (f"{folder}/{name}{suffix}" for folder in _SCRIPT_FOLDERS for suffix in (".sh", ".ps1"))
    return "".join(map(files.text, paths))


def goes_by_branch(files: Files) -> bool:
    """Whether the scripts take the checked-out branch for the feature."""
    return "--abbrev-ref" in _script(files, "common")


def needs_of(root: str) -> Needs:
    """Judged by what the project's scripts do today, since most old projects name no release."""
    files, bookkeeping = FolderFiles(root), Bookkeeping.of_folder(root)

    release, branch = version_key(bookkeeping.version), git.current_branch(root)
    if release >= _OPT_IN:
        return Needs()
    makes_branches = (
        "checkout -" in _script(files, "create-new-feature")
        and release <= _LAST_TO_BRANCH
        and branch is not None
    )
    keeps_context = bool(_script(files, "update-agent-context") or bookkeeping.options.get("context_file"))
    needs_feature = goes_by_branch(files) and files.read(FEATURE) is None
    return Needs(
        [key for key, wanted in (("git", makes_branches), ("agent-context", keeps_context)) if wanted],
        _feature_of(branch or "", files.names("specs")) if needs_feature else "",
        has_timestamps(bookkeeping),
    )


def has_timestamps(bookkeeping: Bookkeeping) -> bool:
    """`specify init` resets that choice."""
    return "timestamp" in map(bookkeeping.options.get, ("branch_numbering", "feature_numbering"))


def _feature_of(branch: str, folders: list[str]) -> str:
    """The folder with the branch's name, or else the only one with its number."""
    name = branch.rpartition("/")[2]
    number = re.match(r"[0-9]{8}-[0-9]{6}-|[0-9]{3,}-", name)
    fitting = [each for each in folders if number and each.startswith(number[0])]
    if name in fitting:
        return f"specs/{name}"
    return f"specs/{fitting[0]}" if len(fitting) == 1 else ""


def earliest_files(root: str) -> dict[str, Policy]:
    """The first releases kept their files outside `.specify`, where nothing is protected by default."""
    if os.path.isdir(os.path.join(root, ".specify/templates")) or not os.path.isfile(
        os.path.join(root, "templates/plan-template.md")
    ):
        return {}
    return {
        path: "merge"
        for path in fingerprints(spec_kit()).paths
        if not path.startswith(".") and os.path.isfile(os.path.join(root, path))
    }


def context_files(files: Files, bookkeeping: Bookkeeping) -> list[str] | None:
    """The agents' files of which the agent-context extension keeps a part current. None without it."""
    if _CONTEXT not in bookkeeping.extensions:
        return None
    config = parse_yaml(files.text(CONTEXT_CONFIG))
    if isinstance(listed := config.get("context_files"), list) and listed:
        return [name.removeprefix("./") for name in map(first_text, listed) if name]
    default = table(files.json(_DEFAULTS).get("agents")).get(bookkeeping.default)
    named = first_text(config.get("context_file"), default, bookkeeping.options.get("context_file"))
    return [named.removeprefix("./")] if named else []


def _serve_every_agent(root: str) -> None:
    """Each agent's plan command used to update that agent's file. The extension updates only one."""
    files = FolderFiles(root)
    defaults, config = table(files.json(_DEFAULTS).get("agents")), files.read(CONTEXT_CONFIG) or b""
    bookkeeping = Bookkeeping(files)
    # An agent stays on record when its folder is deleted.
    present = [key for key, agent in inventory(files, bookkeeping).items() if agent.commands]
    names = filter(None, (first_text(defaults.get(key)) for key in bookkeeping.agents if key in present))
    distinct = {os.path.realpath(os.path.join(root, name)): name for name in names}
    if len(distinct) > 1:
        listed = json.dumps(sorted(distinct.values())).encode()
        save(
            os.path.join(root, CONTEXT_CONFIG),
            config.replace(b"\ncontext_files: []", b"\ncontext_files: " + listed),
        )
