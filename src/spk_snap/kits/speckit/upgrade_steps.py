"""The commands that upgrade a project, and whether their result is sound."""

import glob
import os

from spk_snap.core.reporter import some
from spk_snap.core.system.programs import shell_error
from spk_snap.core.system.reading import read_file
from spk_snap.core.worktree.config import is_omitted
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.manifests import version_key
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.agents import GENERIC, Agents
from spk_snap.kits.speckit.bookkeeping import SCRIPT_FOLDERS, SHARED, Bookkeeping
from spk_snap.kits.speckit.obstacles import skipped

_SEVERAL_AGENTS = (0, 8, 5)
_INTEGRATION_FLAG = (0, 4, 4)


def script_type(root: str, bookkeeping: Bookkeeping, key: str) -> str:
    """The kind of script that an agent's commands call. The options may not say, or may be wrong."""
    files = FolderFiles(root)
    plans = "".join(files.text(pattern.replace("*", "plan")) for pattern in layouts.patterns_before(key))
    said = bookkeeping.script(key)
    if said and said not in SCRIPT_FOLDERS:
        return said
    kinds = bookkeeping.scripts or SCRIPT_FOLDERS
    return max(kinds, key=lambda kind: (f"scripts/{SCRIPT_FOLDERS[kind]}/" in plans, kind == said))


def upgrade_steps(root: str, bookkeeping: Bookkeeping, agents: Agents, version: str) -> list[list[str]]:
    """The arguments of each `specify` call, for the release `version`."""
    scripts = {key: script_type(root, bookkeeping, key) for key in agents.keys}

    def options(key: str, kind: str = "") -> list[str]:
        given = bookkeeping.integration_options(key)
        given = (
            f"--commands-dir {agents.generic_folder}" if key == GENERIC and agents.generic_folder else given
        )
        return [
            "--script",
            kind or scripts[key],
            *([f"--integration-options={given}"] if given else []),
        ]

    def init(key: str, kind: str = "") -> list[str]:
        flag = "--integration" if version_key(version) >= _INTEGRATION_FLAG else "--ai"
        return ["init", "--here", "--force", flag, key, *options(key, kind), "--ignore-agent-tools"]

    def install(key: str) -> list[str]:
        return ["integration", "install", key, "--force", *options(key)]

    if version_key(version) < _SEVERAL_AGENTS:
        return [init(key) for key in agents.keys]
    *others, default = agents.keys
    # A team on several systems has several kinds of script, and Spec Kit writes one kind at a time.
    more = [kind for kind in bookkeeping.scripts if kind not in scripts.values()]
    # The project's own default may be an agent that is skipped.
    is_in_order = any(
        key in bookkeeping.registered and key in bookkeeping.manifests
        for key in (default, bookkeeping.default)
    )
    if not is_in_order or agents.replaced.keys() & bookkeeping.registered:
        # `init` unregisters every other agent, so it comes first.
        steps = [*(init(default, kind) for kind in more), init(default), *map(install, others)]
        # It also renders the extensions' commands before it has noted the kind of script, and so for bash.
        is_wrong = bookkeeping.extensions and scripts[default] not in ("sh", bookkeeping.script(default))
        return [*steps, ["integration", "upgrade", default, "--force"]] if is_wrong else steps
    steps = []
    for key in agents.keys:
        if key not in bookkeeping.registered:
            steps.append(install(key))
        upgrade = ["integration", "upgrade", key, "--force"]
        kinds = [*more, scripts[key]] if key == default else [scripts[key]]
        is_as_recorded = kinds == [bookkeeping.script(key) or scripts[key]]
        steps += [upgrade] if is_as_recorded else [[*upgrade, "--script", kind] for kind in kinds]
    if bookkeeping.default in agents.gone:  # An extension's commands go to the default agent.
        steps += [["integration", "use", default], ["integration", "upgrade", default, "--force"]]
    return steps


def for_every_agent(root: str, keys: list[str], default: str) -> list[list[str]]:
    """Spec Kit gives an extension's commands to the default agent only, so each is that in turn.

    That takes the execute bit from scripts, which an upgrade gives back. `keys` has the default last,
    unless that is an agent which is skipped.
    """
    left = skipped(root, [*keys, default])
    served = [key for key in keys if key not in left]
    turns = [["integration", "use", key] for key in (*served, *left.keys() & {default})]
    return [*turns, ["integration", "upgrade", served[-1], "--force"]] if len(turns) > 1 else []


class Health:
    """What an upgrade must not break: the files that the manifests list, and the shell scripts."""

    def __init__(self, root: str, keys: list[str]) -> None:
        self._keys, self._bookkeeping = keys, Bookkeeping.of_folder(root)
        manifests = self._bookkeeping.manifests
        listed = (path for key in (*keys, SHARED) if key in manifests for path in manifests[key].files)
        self._missing = [path for path in listed if not os.path.isfile(os.path.join(root, path))]
        self._scripts: dict[str, bytes] = {}
        for path in sorted(glob.glob(".specify/**/scripts/**/*.sh", root_dir=root, recursive=True)):
            if os.path.isfile(place := os.path.realpath(os.path.join(root, path))):
                self._scripts[path] = read_file(place, 64 << 20)

    def _has_fault(self, path: str) -> bool:
        return path in self._missing or (
            path in self._scripts and bool(shell_error(path, self._scripts[path]))
        )

    def new_fault(self, earlier: "Health", version: str, omit: list[str]) -> str | None:
        """What the upgrade to `version` broke, if anything."""
        if version_key(version) >= _SEVERAL_AGENTS and (
            lost := [key for key in self._keys if key not in self._bookkeeping.registered]
        ):
            return f"{some(lost)} would no longer be registered"
        faults = dict.fromkeys(self._missing, "is in a manifest, but missing")
        for path, data in self._scripts.items():
            # Each question starts bash, and a script that has not changed can have no new fault.
            if data != earlier._scripts.get(path) and (error := shell_error(path, data)):
                faults[path] = f"does not parse: {error}"
        new = [
            f"{path} {fault}"
            for path, fault in faults.items()
            if not (earlier._has_fault(path) or is_omitted(path, omit))
        ]
        return some(new, 3) or None
