"""What an upgrade will do: which `specify`, for which agents, with which steps."""

import os
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.api.nested import name_them, projects_below
from spk_snap.api.upgrade.work import UpgradeWork
from spk_snap.core.errors import ProgramError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.programs import Failure
from spk_snap.core.reporter import command_line
from spk_snap.core.results import Upgrade
from spk_snap.core.system import git
from spk_snap.core.system.programs import find_program
from spk_snap.core.transaction import Reviewer
from spk_snap.core.workspace import Workspace
from spk_snap.kits import launchers
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.launchers import version_of
from spk_snap.kits.manifests import version_key
from spk_snap.kits.speckit import addons, continuity, obstacles, upgrade_steps
from spk_snap.kits.speckit.agents import Agents, find_agents, for_release, moved_plan_command
from spk_snap.kits.speckit.bookkeeping import Bookkeeping
from spk_snap.kits.speckit.obstacles import sign_of_a_fork

INSTALLER = ["specify"]
LATEST = "latest"


class Options(Struct, frozen=True, kw_only=True):
    to: str | None
    integrations: list[str]
    extensions: bool
    require_clean: bool
    strict: bool
    check: str | None
    review: Reviewer | None
    dry_run: bool
    confirm: Callable[[Upgrade], bool] | None
    metadata: Mapping[str, str] | None


def plan(workspace: Workspace, to: str | None, options: Options) -> tuple[Upgrade, UpgradeWork | None]:
    root, bookkeeping = workspace.root, Bookkeeping.of_folder(workspace.root)
    if not options.integrations and (sign := sign_of_a_fork(root, bookkeeping)):
        hint = Hint("Wrap the fork's own upgrade: ", ["wrap", "--", "COMMAND"], "\n")
        hint += Hint("To change to Spec Kit itself: ", ["upgrade", "--integration", "KEY"])
        raise RefusedError(f"this project comes from a fork of Spec Kit ({sign}), so it is left alone", hint)
    submodules = obstacles.submodules(root)
    obstacles.check_checkout(root, submodules)
    found = _agents(root, bookkeeping, options.integrations)
    if not found.keys:
        return Upgrade(
            outcome="no-agent", from_version=bookkeeping.version or None, warnings=found.warnings
        ), None
    unsaved = git.unsaved_work(root)
    if unsaved and options.require_clean:
        raise RefusedError(" and ".join(unsaved), "Commit and push first, or leave out --require-clean.")
    launcher, version = _specify(_latest(bookkeeping.version) if to == LATEST else to)
    if not to and version_key(version) < version_key(bookkeeping.version):
        hint = Hint("Upgrade it (specify self upgrade), or: ", ["upgrade", "--to", bookkeeping.version])
        raise RefusedError(
            f"the specify at hand is {version}, older than this project's {bookkeeping.version}", hint
        )
    agents = for_release(found, version)
    work = _work(root, bookkeeping, agents, launcher, version, extensions=options.extensions)
    successors = [
        f"serve {old}, which Spec Kit has retired, as {new}" for old, new in agents.replaced.items()
    ]
    modules = [f"{path} is a git submodule, so its part is committed there" for path in submodules]
    planned = Upgrade(
        outcome="planned",
        from_version=bookkeeping.version or None,
        to_version=version,
        agents=agents.keys,
        steps=[launcher + step for step in work.steps],
        warnings=agents.warnings + unsaved + modules,
        extras=successors
        + work.needs.words
        + [f"update the {key} workflow, unless it is current" for key in work.workflows],
    )
    return planned, work


def _agents(root: str, bookkeeping: Bookkeeping, named: list[str]) -> Agents:
    """Those to upgrade, with a warning for all that may be expected and is not among them."""
    found = find_agents(root, bookkeeping, named)
    if not found.keys and (projects := projects_below(root)):
        found.warnings.append(". ".join(name_them(projects, "upgrade")))
    elif (
        not (found.keys or found.gone)
        and os.path.isdir(os.path.join(root, ".specify"))
        and (moved := moved_plan_command(root))
    ):
        path, key = moved
        found.warnings.append(
            str(
                Hint(
                    f"{path} looks like {key}'s plan command, but Spec Kit would not find it there. "
                    "Such files will stay as they are. To install new ones too: ",
                    ["upgrade", "--integration", key],
                )
            )
        )
    target = os.environ.get(variable := spec_kit().target.variable)
    if target and (other := os.path.realpath(target)) != root:
        hint = Hint("For that one: ", ["-C", other, "upgrade"])
        found.warnings.append(f"{variable} names {other}, but this is about {root}. {hint}")
    for key, warning in obstacles.skipped(root, found.keys).items():
        found.keys.remove(key)
        found.warnings.append(warning)
    return found


def _work(
    root: str,
    bookkeeping: Bookkeeping,
    agents: Agents,
    launcher: list[str],
    version: str,
    *,
    extensions: bool,
) -> UpgradeWork:
    needs = continuity.needs_of(root).in_release(version, bookkeeping)
    needs = replace(needs, timestamps=continuity.has_timestamps(bookkeeping))
    added = needs.steps + (addons.updates(bookkeeping) if extensions else [])
    # Upgrading an agent that is not the default one takes a preset's text from it.
    with_presets = {key for each in bookkeeping.presets.values() if each.enabled for key in each.agents}
    served = [key for key in agents.keys if added or key in with_presets or key == agents.keys[-1]]
    steps = upgrade_steps.upgrade_steps(root, bookkeeping, agents, version) + added
    steps += upgrade_steps.for_every_agent(root, served, bookkeeping.default) if added or served[1:] else []
    workflows = addons.bundled_workflows(FolderFiles(root)) if extensions else []
    return UpgradeWork(launcher, steps, needs, list(agents.replaced), workflows)


def soundness(planned: Upgrade, workspace: Workspace) -> Callable[[str], None]:
    """A check of the upgraded project, which forgives the faults that it has now."""
    earlier, omit = upgrade_steps.Health(workspace.root, planned.agents), workspace.config.omit

    def check(upgraded: str) -> None:
        now = upgrade_steps.Health(upgraded, planned.agents)
        if fault := now.new_fault(earlier, planned.to_version or "", omit):
            raise Failure(f"the result is not sound: {fault}")

    return check


def _specify(to: str | None) -> tuple[list[str], str]:
    """How to run the wanted `specify`, and its version."""
    if to is None:
        try:
            find_program("specify")
        except ProgramError as error:
            raise RefusedError(error.message, f"{error.hint}, or name a version with --to VERSION") from error
    at_hand = version_of(INSTALLER)
    if at_hand and to in (None, at_hand):
        return INSTALLER, at_hand
    if to is None:
        raise RefusedError(
            "specify --version gives no version", "Reinstall it: uv tool install --force specify-cli"
        )
    launcher = launchers.launcher(command, to) if (command := spec_kit().replay) else None
    if launcher is None:
        raise RefusedError(f"--to {to} needs uv, which is not installed", "Install it: pip install uv")
    if version_of(launcher) is None:
        raise RefusedError(
            f"Spec Kit {to} cannot be fetched", f"To see why, run: {command_line(launcher)} --version"
        )
    return launcher, to


def _latest(installed: str) -> str:
    """The newest release in the package index. Every step then names it, so that all run the same one."""
    command = spec_kit().replay
    pinned = launchers.launcher(command, LATEST) if command else None
    if pinned is None:
        raise RefusedError(f"--to {LATEST} needs uv, which is not installed", "Install it: pip install uv")
    launcher = [word.replace(f"=={LATEST}", f"@{LATEST}") for word in pinned]
    if not (version := version_of(launcher)):
        hint = f"To see why, run: {command_line(launcher)} --version"
        raise RefusedError("the latest Spec Kit cannot be fetched", hint)
    if version_key(version) < version_key(installed):
        raise RefusedError(
            f"the latest Spec Kit in the package index is {version}, older than this project's {installed}",
            Hint("To go back to it: ", ["upgrade", "--to", version]),
        )
    return version
