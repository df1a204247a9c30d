"""What is different after an upgrade, for someone who uses the project every day."""

from collections.abc import Iterator

from spk_snap.api.doctor import branching
from spk_snap.api.doctor.commands import Agent, role_of
from spk_snap.api.doctor.ignored import left_out
from spk_snap.api.doctor.subject import Subject
from spk_snap.core.reporter import some
from spk_snap.core.results import Remark
from spk_snap.core.system import git
from spk_snap.kits.speckit import continuity
from spk_snap.kits.speckit.hook_list import HOOK_LIST


def differences(before: Subject, after: Subject) -> list[Remark]:
    """A first install makes nothing different."""
    if not (before.commands.agents or before.files.names(".specify/scripts")):
        return []
    parts = (_command_names, _feature, _default_agent, _hooks, _ignored)
    return [remark for part in parts for remark in part(before, after)]


def _pairs(before: Subject, after: Subject) -> Iterator[tuple[Agent, Agent]]:
    """Each agent, with what it was before."""
    for new in after.commands.agents:
        earlier = (old for old in before.commands.agents if new.key in (old.key, old.layout.successor))
        if old := next(earlier, None):
            yield old, new


def _command_names(before: Subject, after: Subject) -> Iterator[Remark]:
    renamed: dict[tuple[str, str], list[str]] = {}
    for old, new in _pairs(before, after):
        role = min(old.paths.keys() & new.paths.keys(), key=lambda role: (role != "plan", role), default=None)
        if role and old.names[role] != new.names[role]:
            renamed.setdefault((old.sign + old.names[role], new.sign + new.names[role]), []).append(new.key)
    if renamed:
        is_for_all = [len(keys) for keys in renamed.values()] == [len(after.commands.agents)]
        changes = (
            f"{old} is now {new}" + f" in {some(keys)}" * (not is_for_all)
            for (old, new), keys in renamed.items()
        )
        yield Remark("command-names", f"The commands have new names: {'; '.join(changes)}, and so on.")


def _feature(before: Subject, after: Subject) -> Iterator[Remark]:
    """Where the file was there already, it came before the branch."""
    went_by_branch = continuity.goes_by_branch(before.files) and before.read(continuity.FEATURE) is None
    if not went_by_branch or continuity.goes_by_branch(after.files):
        return
    message = f"The branch no longer selects the feature: {continuity.FEATURE} does."
    variable = "set SPECIFY_FEATURE_DIRECTORY=specs/NAME."
    if isinstance(now := after.files.json(continuity.FEATURE).get("feature_directory"), str):
        yield Remark(
            "feature-selection", f"{message} It names {now}.", f"To switch, edit that file, or {variable}"
        )
    else:
        yield Remark(
            "feature-selection", f"{message} None is selected yet.", f"To work on an earlier one, {variable}"
        )


def _default_agent(before: Subject, after: Subject) -> Iterator[Remark]:
    old, new = before.spec_kit.bookkeeping.default, after.spec_kit.bookkeeping.default
    if old and new and old != new:
        can_return = old in after.spec_kit.bookkeeping.registered
        hint = f"To change it back: spk-snap wrap -- specify integration use {old}" * can_return
        yield Remark("default-agent", f"The default agent is now {new}, and was {old}.", hint)
    elif new and not old and len(after.commands.agents) > 1:
        hint = "For another: spk-snap wrap -- specify integration use AGENT"
        yield Remark("default-agent", f"The default agent is {new}.", hint)


def _hooks(before: Subject, after: Subject) -> Iterator[Remark]:
    had = {(hook.event, hook.command) for hook in before.hooks if hook.enabled}
    added = [hook for hook in after.hooks if hook.enabled and (hook.event, hook.command) not in had]
    keys = sorted(
        after.spec_kit.bookkeeping.extensions.keys() - before.spec_kit.bookkeeping.extensions.keys()
    )
    new = f"New extension{'s' * (len(keys) > 1)}: {some(keys)}." if keys else ""
    if not added:
        yield from [Remark("extensions", new)] * bool(new)
        return
    branches = branching.branching_hooks(after)
    first = min(added, key=lambda hook: (hook not in branches, not hook.is_forced))
    deed = (
        "makes a branch"
        if first in branches
        else f"{'runs' if first.is_forced else 'offers'} {_as_typed(after, first.command)}"
    )
    which = f"One of {len(added)} new hooks" if added[1:] else "A new hook"
    message = f"{new} {which} {deed} {first.when}{', unasked' * first.is_forced}.".lstrip()
    yield Remark("hooks", message, f"To turn one off, set enabled: false in {HOOK_LIST}.")


def _as_typed(subject: Subject, command: str) -> str:
    role = role_of(command)
    return next(
        (each.sign + each.names[role] for each in subject.commands.agents if role in each.paths), command
    )


def _ignored(before: Subject, after: Subject) -> Iterator[Remark]:
    """Where git tracked their forerunners, `ignored.check` has a finding instead."""
    had = {path for agent in before.commands.agents for path in agent.paths.values()}
    new = [path for agent in after.commands.agents for path in agent.paths.values() if path not in had]
    ignored = (git.ignored(after.workspace.root, new) or set()) if new else set()
    if ignored and (private := ignored - set(left_out(after))):
        folders = some(sorted({"/".join(path.split("/")[:2]) for path in private}))
        yield Remark(
            "ignored-files", f"Git ignores the new commands in {folders}, so a clone will not have them."
        )
