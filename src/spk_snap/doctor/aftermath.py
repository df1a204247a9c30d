"""What an installer's work means for the owner: the findings that are new, and what is different now."""

from collections import Counter

from msgspec.structs import replace

from spk_snap.bases.evidence import Evidence
from spk_snap.doctor import checks
from spk_snap.doctor.beside import files_beside
from spk_snap.doctor.differences import differences
from spk_snap.doctor.subject import Subject
from spk_snap.kits.speckit.layouts import command_name
from spk_snap.merge.account import Account
from spk_snap.repo.repo import Repo
from spk_snap.results import Finding


def with_aftermath(account: Account, repo: Repo, old: Evidence, new: Evidence) -> Account:
    """`new` is the merged result."""
    beside = files_beside(old.installed.files.cover)
    before = Subject(repo, old, beside)
    after = Subject(repo, new, beside, earlier=before)
    found = checks.findings(checks.examine(after))
    known = Counter(map(_identity, checks.findings(checks.examine(before)) if found else ()))
    fresh = []
    for finding in found:
        known[_identity(finding)] -= 1
        if known[_identity(finding)] < 0:
            fresh.append(finding)
    return replace(account, findings=fresh, differences=differences(before, after))


def _identity(finding: Finding) -> tuple[str, str, str]:
    """A finding is the same one when its line has moved, or its command has."""
    return finding.code, command_name(finding.path) or finding.path, finding.message
