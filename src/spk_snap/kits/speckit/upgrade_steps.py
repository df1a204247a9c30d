"""The commands that upgrade a project, and whether their result is sound."""

import glob
import os

from spk_snap.kits.files import FolderFiles
from spk_snap.kits.manifests import version_key
from spk_snap.kits.speckit.agents import GENERIC, Agents
from spk_snap.kits.speckit.bookkeeping import SHARED, Bookkeeping
from spk_snap.kits.speckit.layouts import all_patterns
from spk_snap.kits.speckit.unreachable import skipped
from spk_snap.platform.programs import shell_error
from spk_snap.platform.reading import read_file
from spk_snap.reporter import some
from spk_snap.worktree.config import is_omitted

_SEVERAL_AGENTS = (0, 8, 5)
_COMMON = {"sh": "bash/common.sh", "ps": "powershell/common.ps1", "py": "python/common.py"}
_INTEGRATION_FLAG = (0, 4, 4)


def _kinds_present(root: str) -> list[str]:
    return [
        kind
        for kind, common in _COMMON.items()
        if os.path.isfile(os.path.join(root, ".specify/scripts", common))
    ]


def _script_type(root: str) -> str:
    """For a project that does not say. With several kinds of script, the commands show which they call."""
    kinds, files = _kinds_present(root) or ["sh"], FolderFiles(root)
    plans = (
        "".join(files.text(pattern.replace("*", "plan")) for pattern in all_patterns()) if kinds[1:] else ""
    )
    return max(kinds, key=lambda kind: plans.count(f"scripts/{os.path.dirname(_COMMON[kind])}/"))


def upgrade_steps(root: str, bookkeeping: Bookkeeping, agents: Agents, version: str) -> list[list[str]]:
    """The arguments of each `specify` call, for the release `version`."""
    script = _script_type(root)

    def options(key: str, kind: str = "") -> list[str]:
        given = bookkeeping.integration_options(key)
        given = (
            f"--commands-dir {agents.generic_folder}" if key == GENERIC and agents.generic_folder else given
        )
        return [
            "--script",
            kind or bookkeeping.script(key) or script,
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
    own = bookkeeping.script(default) or script
    more = [kind for kind in _kinds_present(root) if kind not in (own, *map(bookkeeping.script, others))]
    # The project's own default may be an agent that is skipped.
    is_in_order = any(
        key in bookkeeping.registered and key in bookkeeping.manifests
        for key in (default, bookkeeping.default)
    )
    if not is_in_order or agents.replaced.keys() & bookkeeping.registered:
        # `init` unregisters every other agent, so it comes first.
        return [*(init(default, kind) for kind in more), init(default), *map(install, others)]
    steps = []
    for key in agents.keys:
        if key not in bookkeeping.registered:
            steps.append(install(key))
        upgrade = ["integration", "upgrade", key, "--force"]
        steps += (
            [[*upgrade, "--script", kind] for kind in (*more, own)] if more and key == default else [upgrade]
        )
    return steps


def extension_updates(bookkeeping: Bookkeeping) -> list[list[str]]:
    """Those that come with Spec Kit are added again, which needs no catalog."""
    steps = [
        ["extension", "add", key, "--force", *(["--priority", str(each.priority)] if each.priority else [])]
        for key, each in bookkeeping.extensions.items()
        if each.is_bundled and each.enabled
    ]
    from_catalogs = [
        key for key, each in bookkeeping.extensions.items() if not each.is_bundled and key != "snap"
    ]
    return steps + [["extension", "update"]] * bool(from_catalogs)


def for_every_agent(root: str, keys: list[str], default: str) -> list[list[str]]:
    """Spec Kit gives an extension's commands to the default agent only, so each is that in turn.

    That takes the execute bit from scripts, which an upgrade gives back. `keys` has the default last,
    unless that is an agent which is skipped.
    """
    left = skipped(root, [*keys, default])
    served = [key for key in keys if key not in left]
    turns = [["integration", "use", key] for key in (*served, *left.keys() & {default})]
    return [*turns, ["integration", "upgrade", served[-1], "--force"]] if len(turns) > 1 else []


def faults(root: str, keys: list[str]) -> dict[str, str]:
    """By path: shell scripts that do not parse, and files that a manifest lists but are missing."""
    manifests = Bookkeeping.of_folder(root).manifests
    listed = [path for key in (*keys, SHARED) if key in manifests for path in manifests[key].files]
    broken = {p: "is in a manifest, but missing" for p in listed if not os.path.isfile(os.path.join(root, p))}
    for path in sorted(glob.glob(".specify/**/scripts/**/*.sh", root_dir=root, recursive=True)):
        place = os.path.realpath(os.path.join(root, path))
        if os.path.isfile(place) and (error := shell_error(path, read_file(place, 64 << 20))):
            broken[path] = f"does not parse: {error}"
    return broken


def fault_in(
    root: str, keys: list[str], version: str, earlier: dict[str, str], omit: list[str]
) -> str | None:
    """What the upgrade broke, if anything. `earlier` are the faults that it started with."""
    bookkeeping = Bookkeeping.of_folder(root)
    if version_key(version) >= _SEVERAL_AGENTS and (
        lost := [key for key in keys if key not in bookkeeping.registered]
    ):
        return f"{some(lost)} would no longer be registered"
    new = [
        f"{path} {fault}"
        for path, fault in faults(root, keys).items()
        if path not in earlier and not is_omitted(path, omit)
    ]
    return some(new, 3) or None
