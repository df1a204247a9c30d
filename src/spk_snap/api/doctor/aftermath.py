"""What an installer's work means for the owner: what it broke, and what is different now."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from spk_snap.api.doctor import checks, mending
from spk_snap.api.doctor.causes import IGNORED, MOVED, gravest_first
from spk_snap.api.doctor.subject import CALLED, Mend, Subject, files_beside
from spk_snap.core import codes
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Finding, Note, Remark
from spk_snap.core.store.trees import TreeView
from spk_snap.core.system import git
from spk_snap.core.workspace import Workspace
from spk_snap.kits.calls import SCRIPTS
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit import continuity, layouts
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST
from spk_snap.kits.speckit.inventory import AgentInUse
from spk_snap.kits.speckit.layouts import command_name
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.outcome import Outcome
from spk_snap.merge.rewrites import remember_overrides

_UNCALLED = "no command runs this script any longer"
_WITHOUT_USE = (codes.RETIRED, codes.UNCALLED)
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
    found = list(_new_findings(before, after))
    mends = [each for each in found if isinstance(each, Mend) and _may_mend(each, after)]
    changes = {}
    for path, mended in mending.by_file(mends).items():
        changes[path] = mending.with_lines(old.objects, after.nodes[path], mended)
    notes = [note for each in account.notes for note in _by_its_use(each, before, after, account.kit)]
    notes = _with_scripts_of_the_old_kind(notes, before, after)
    notes += [Note("merged", path, "it named a file that has moved", codes.MENDED) for path in changes]
    left = checks.findings(each for each in found if not (isinstance(each, Mend) and _may_mend(each, after)))
    account = replace(
        account,
        notes=notes,
        findings=gravest_first(left),
        differences=_differences(before, after, left),
        expendable=account.expendable and not changes,
    )
    tree = after.layout.changed(changes).tree if changes else outcome.tree
    return replace(outcome, tree=tree, account=account, lock=lock)


def _may_mend(mend: Mend, after: Subject) -> bool:
    """A command must find its files. Memory, instructions and guides change only when their owner agrees."""
    path, layout = mend.finding.path, after.layout
    is_command = path in after.nodes and layout.policy(path) == "merge" and not listed_kind(path)
    is_free = path not in after.evidence.conflicts and "README" not in path
    return mend.finding.code == MOVED and is_command and is_free


def _by_its_use(note: Note, before: Subject, after: Subject, kit: str) -> Iterator[Note]:
    """A script or template, and so an edit in it, has an effect for as long as calls lead to it."""
    is_edit = note.action in ("merged", "kept") and note.path.endswith(SCRIPTS) and note.code != codes.RETIRED
    is_retired = note.code in (codes.RETIRED, codes.STILL_CALLED)
    if not (CALLED.fullmatch(note.path) and (is_edit or is_retired)):
        yield note
    elif (user := after.user_of(note.path)) is not None:
        detail = f"{kit} no longer has this file, but {user} uses it"
        yield replace(note, code=codes.STILL_CALLED, detail=detail) if is_retired and user else note
    elif note.code == codes.STILL_CALLED:
        return  # It only stays with a script that has no effect itself, and has a note to say so.
    elif is_edit and before.user_of(note.path):
        yield replace(note, code=codes.UNCALLED, detail=_UNCALLED)
    else:
        yield note


def _with_scripts_of_the_old_kind(notes: list[Note], before: Subject, after: Subject) -> list[Note]:
    """When the commands change to another shell, the edits in the scripts that they ran lose their effect."""
    if before.bookkeeping.options.get("script") == after.bookkeeping.options.get("script"):
        return notes
    told = {note.path for note in notes if note.action == "conflict" or note.code in _WITHOUT_USE}
    edited = (each.path for each in before.scripts if each.path not in told and each.author.state == "edited")
    idle = [
        path
        for path in edited
        if before.user_of(path, any_form=False) and after.user_of(path, any_form=False) is None
    ]
    others = [note for note in notes if note.path not in idle]
    return others + [Note("kept", path, _UNCALLED, codes.UNCALLED) for path in idle]


def _new_findings(before: Subject, after: Subject) -> Iterator[Finding | Mend]:
    for check in checks.CHECKS:
        found = list(check(after))
        before.about = {_identity(checks.finding_of(each))[1] for each in found}
        known = Counter(_identity(checks.finding_of(each)) for each in (check(before) if found else ()))
        for each in found:
            known[identity := _identity(checks.finding_of(each))] -= 1
            if known[identity] < 0:
                yield each


def _identity(finding: Finding) -> tuple[str, str, str]:
    """A finding is the same one when its line has moved, or its command has."""
    return finding.code, command_name(finding.path) or finding.path, finding.message


def _differences(before: Subject, after: Subject, findings: list[Finding]) -> list[Remark]:
    """What someone who uses the project every day will notice. A first install makes nothing different."""
    if not (before.agents or before.layout.names(".specify/scripts")):
        return []
    parts = (_command_names, _feature, _default_agent, _hooks)
    return [*(remark for part in parts for remark in part(before, after)), *_ignored(before, after, findings)]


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
        if role and (was := old.name_of(role)) != (now := new.name_of(role)):
            renamed.setdefault((old.sign + was, new.sign + now), []).append(new.key)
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
        can_return = old in after.bookkeeping.registered and any(each.key == old for each in after.agents)
        hint = str(Hint("To change it back: ", [*_USE, old])) if can_return else ""
        yield Remark("default-agent", f"The default agent is now {new}, and was {old}.", hint)
    elif new and not old and len(after.agents) > 1:
        hint = str(Hint("For another: ", [*_USE, "AGENT"]))
        yield Remark("default-agent", f"The default agent is {new}.", hint)


def _hooks(before: Subject, after: Subject) -> Iterator[Remark]:
    """A hook that only offers its command speaks for itself."""
    had = {(hook.event, hook.command) for hook in before.hooks if hook.is_forced}
    added = [hook for hook in after.hooks if hook.is_forced and (hook.event, hook.command) not in had]
    keys = sorted(after.bookkeeping.extensions.keys() - before.bookkeeping.extensions.keys())
    new = f"{'New extensions' if keys[1:] else 'New extension'}: {some(keys)}." if keys else ""
    if added:
        runs = some([f"{_as_typed(after, hook.command)} {hook.when}" for hook in added], 3)
        message = f"{new} New hooks run unasked: {runs}.".lstrip()
        yield Remark("hooks", message, f"To turn one off, set enabled: false in {HOOK_LIST}.")
    elif new:
        yield Remark("extensions", new)


def _as_typed(subject: Subject, command: str) -> str:
    role = layouts.role_of(command)
    return next((each.sign + each.name_of(role) for each in subject.agents if role in each.commands), command)


def _ignored(before: Subject, after: Subject, findings: list[Finding]) -> Iterator[Remark]:
    """Where git tracks nothing, the owner expects no clone to have anything."""
    root, told = after.workspace.root, {each.path for each in findings if each.code == IGNORED}
    added = {
        step.path for step in before.layout.changes_to(after.layout) if step.new_file and not step.old_file
    } - told
    new = sorted(path for path in added if after.layout.origin(path).ships)
    if ignored := git.ignored(root, new) if new else None:
        tracked = git.tracked(root, sorted(set(map(top_folder, ignored))))
        folders = sorted(set(map(top_folder, tracked)))
        if left_out := [path for path in ignored if top_folder(path) in folders]:
            what = f"{count(len(left_out), 'new file')} in {some(folders)}"
            yield Remark("ignored-files", f"Git ignores {what}, which a clone will not have.")
