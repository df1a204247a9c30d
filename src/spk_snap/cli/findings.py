"""Showing `doctor`'s findings."""

from itertools import groupby

from spk_snap.cli.words import Say
from spk_snap.core.results import Finding


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def list_findings(say: Say, findings: list[Finding], *, hints: bool = True) -> None:
    """One line each. A hint that several in a row share comes once, after them."""
    for hint, group in groupby(findings, lambda finding: finding.hint):
        for finding in group:
            say((place(finding), "yellow"), ": ", finding.message)
        if hints:
            say("  ", (hint, "dim"))
