"""What an installer's work means for the owner: the findings that are new, and what is different now."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from spk_snap.api.doctor import checks
from spk_snap.api.doctor.beside import files_beside
from spk_snap.api.doctor.dead_edits import caller_of
from spk_snap.api.doctor.differences import differences
from spk_snap.api.doctor.subject import Subject
from spk_snap.core import codes
from spk_snap.core.results import Finding, Note
from spk_snap.core.store.trees import TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.kits.installer import Installer
from spk_snap.kits.speckit.layouts import command_name
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.outcome import Outcome
from spk_snap.merge.rewrites import remember_overrides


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
        differences=differences(before, after),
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
