"""Whole transcripts with real Spec Kit. test_quick.py says how to read and record them."""

from support.commands import program
from support.sandbox import posix_only
from support.transcripts import check, scenarios

pytestmark = posix_only


@scenarios("speckit")
def test_transcript(transcript, edited, isolated, monkeypatch):
    """Each begins in a 0.9.4 project with the twelve edits, and has 1.2.3 at hand."""
    program(edited.out / "agents" / "claude", "exit(0)")  # `specify init` looks for the agent's program.
    monkeypatch.setenv("PATH", str(edited.out / "agents"), prepend=":")
    check(transcript, edited.root, isolated)
