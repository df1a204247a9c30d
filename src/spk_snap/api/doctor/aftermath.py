"""What an installer's work means for the owner: the findings that are new, and what is different now."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from spk_snap.api.doctor import checks
from spk_snap.api.doctor.called_commands import branching_hooks
from spk_snap.api.doctor.edits import caller_of
from spk_snap.api.doctor.ignored import left_out
from spk_snap.api.doctor.subject import Subject, files_beside
from spk_snap.core import codes
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some
from spk_snap.core.results import Finding, Note, Remark
from spk_snap.core.store.trees import TreeView
from spk_snap.core.system import git
from spk_snap.core.workspace import Workspace
from spk_snap.kits.installer import Installer
from spk_snap.kits.speckit import continuity, layouts
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST
from spk_snap.kits.speckit.inventory import AgentInUse
from spk_snap.kits.speckit.layouts import command_name
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.outcome import Outcome
from spk_snap.merge.rewrites import remember_overrides

_USE = ["wrap", "--", "specify", "integration", "use"]


def with_aftermath(
    outcome: Outcome, workspace: Workspace, old: Evidence, new: Evidence, installer: Installer
) -> Outcome:
    """`old` is the project before the installer ran, and `new` as the installer left it."""
    account = replace(outcome.account, kit=installer.kit.title)
    if installer.kit is not new.layout.spec_kit.kit or account.is_idle:
        return replace(outcome, account=account)
    view = TreeView(old.objects, outcome.tree)
    view = TreeView(old.objects, outcome.lock.into(view)) if outcome.lock else view
    merged = Evidence(workspace, view, new.layout.cover, outcome.ledger)
    lock = merged.lock = outcome.lock or merged.lock
    remember_overrides(old, merged)
    beside = files_beside(old.layout.cover)
    before = Subject(workspace, old, beside)
    after = Subject(workspace, merged, beside, earlier=before)
    account = replace(
        account,
        notes=[_if_still_used(note, after, account.kit) for note in account.notes],
        findings=list(_new_findings(before, after)),
        differences=_differences(before, after),
    )
    return replace(outcome, account=account, lock=lock)


def _if_still_used(note: Note, after: Subject, kit: str) -> Note:
    """An edit in a retired file keeps its effect while something calls that file."""
    if note.code != codes.RETIRED or not (caller := caller_of(after, note.path)):
        return note
    return replace(
        note, code=codes.STILL_CALLED, detail=f"{kit} no longer has this file, but {caller} uses it"
    )


def _new_findings(before: Subject, after: Subject) -> Iterator[Finding]:
    for check in checks.CHECKS:
        found = checks.findings(check(after))
        known = Counter(map(_identity, checks.findings(check(before)) if found else ()))
        for finding in found:
            known[_identity(finding)] -= 1
            if known[_identity(finding)] < 0:
                yield finding


def _identity(finding: Finding) -> tuple[str, str, str]:
    """A finding is the same one when its line has moved, or its command has."""
    return finding.code, command_name(finding.path) or finding.path, finding.message


def _differences(before: Subject, after: Subject) -> list[Remark]:
    """What someone who uses the project every day will notice. A first install makes nothing different."""
    if not (before.agents or before.layout.names(".specify/scripts")):
        return []
    parts = (_command_names, _feature, _default_agent, _hooks, _ignored)
    return [remark for part in parts for remark in part(before, after)]


def _pairs(before: Subject, after: Subject) -> Iterator[tuple[AgentInUse, AgentInUse]]:
    """Each agent, with what it was before."""
    for new in after.agents:
        earlier = (old for old in before.agents if new.key in (old.key, old.facts.successor))
        if old := next(earlier, None):
            yield old, new


def _command_names(before: Subject, after: Subject) -> Iterator[Remark]:
    renamed: dict[tuple[str, str], list[str]] = {}
    for old, new in _pairs(before, after):
        role = min(
            old.commands.keys() & new.commands.keys(), key=lambda role: (role != "plan", role), default=None
        )
        if role and old.names[role] != new.names[role]:
            renamed.setdefault((old.sign + old.names[role], new.sign + new.names[role]), []).append(new.key)
    if renamed:
        is_for_all = [len(keys) for keys in renamed.values()] == [len(after.agents)]
        changes = (
            f"{old} is now {new}" if is_for_all else f"{old} is now {new} in {some(keys)}"
            for (old, new), keys in renamed.items()
        )
        yield Remark("command-names", f"The commands have new names: {'; '.join(changes)}, and so on.")


def _feature(before: Subject, after: Subject) -> Iterator[Remark]:
    """Where the file was there already, it came before the branch."""
    went_by_branch = continuity.goes_by_branch(before.layout) and not before.has(continuity.FEATURE)
    if not went_by_branch or continuity.goes_by_branch(after.layout):
        return
    message = f"The branch no longer selects the feature: {continuity.FEATURE} does."
    variable = "set SPECIFY_FEATURE_DIRECTORY=specs/NAME."
    if isinstance(now := after.layout.json(continuity.FEATURE).get("feature_directory"), str):
        yield Remark(
            "feature-selection", f"{message} It names {now}.", f"To switch, edit that file, or {variable}"
        )
    else:
        yield Remark(
            "feature-selection", f"{message} None is selected yet.", f"To work on an earlier one, {variable}"
        )


def _default_agent(before: Subject, after: Subject) -> Iterator[Remark]:
    old, new = before.bookkeeping.default, after.bookkeeping.default
    if old and new and old != new:
        can_return = old in after.bookkeeping.registered
        hint = str(Hint("To change it back: ", [*_USE, old])) if can_return else ""
        yield Remark("default-agent", f"The default agent is now {new}, and was {old}.", hint)
    elif new and not old and len(after.agents) > 1:
        hint = str(Hint("For another: ", [*_USE, "AGENT"]))
        yield Remark("default-agent", f"The default agent is {new}.", hint)


def _hooks(before: Subject, after: Subject) -> Iterator[Remark]:
    had = {(hook.event, hook.command) for hook in before.hooks if hook.enabled}
    added = [hook for hook in after.hooks if hook.enabled and (hook.event, hook.command) not in had]
    keys = sorted(after.bookkeeping.extensions.keys() - before.bookkeeping.extensions.keys())
    new = f"{'New extensions' if keys[1:] else 'New extension'}: {some(keys)}." if keys else ""
    if not added:
        if new:
            yield Remark("extensions", new)
        return
    branches = branching_hooks(after)
    first = min(added, key=lambda hook: (hook not in branches, not hook.is_forced))
    deed = (
        "makes a branch"
        if first in branches
        else f"{'runs' if first.is_forced else 'offers'} {_as_typed(after, first.command)}"
    )
    which = f"One of {len(added)} new hooks" if added[1:] else "A new hook"
    message = f"{new} {which} {deed} {first.when}{', unasked' if first.is_forced else ''}.".lstrip()
    yield Remark("hooks", message, f"To turn one off, set enabled: false in {HOOK_LIST}.")


def _as_typed(subject: Subject, command: str) -> str:
    role = layouts.role_of(command)
    return next((each.sign + each.names[role] for each in subject.agents if role in each.commands), command)


def _ignored(before: Subject, after: Subject) -> Iterator[Remark]:
    """Where git tracked their forerunners, `ignored.check` has a finding instead."""
    had = {path for agent in before.agents for path in agent.commands.values()}
    new = [path for agent in after.agents for path in agent.commands.values() if path not in had]
    ignored = (git.ignored(after.workspace.root, new) or set()) if new else set()
    if ignored and (private := ignored - set(left_out(after))):
        folders = some(sorted({"/".join(path.split("/")[:2]) for path in private}))
        yield Remark(
            "ignored-files", f"Git ignores the new commands in {folders}, so a clone will not have them."
        )
