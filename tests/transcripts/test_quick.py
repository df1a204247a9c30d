"""Whole transcripts of the manual's tasks, with a stand-in for Spec Kit.

Each file in quick/ is both a scenario and its expected result. A line that begins with `$ ` is run by bash
in the project. The indented lines below it are what it did:

    | stdout                  a JSON object is laid out over several lines
    ! stderr
    exit 3                    unless it is 0; -9 means killed by that signal
    changed PATH MODE         or created, or removed: every file that a spk-snap command touched
      : its text              or its digest, if it is long

Times, temporary folders and the store's size are replaced. Snapshot ids become SNAP0001, SNAP0002 and so on,
in the order that they are first shown, and a later command may use those. A long id is FULL-SNAP0001.

To add a scenario, write its commands. To record the results, name the program to take them from, and then
read the diff. The transcripts were first recorded from release 64fb9c4.

    RECORD_TRANSCRIPTS_FROM=.venv/bin/spk-snap pytest tests/transcripts -k NAME
"""

import pytest
from support.sandbox import M, T, posix_only
from support.transcripts import check, scenarios

pytestmark = posix_only

SPEC = ".specify/templates/spec-template.md"
SCRIPT = ".specify/scripts/bash/setup-plan.sh"
SKILL = ".claude/skills/speckit-plan/SKILL.md"

#: A scenario picks the `specify` at hand by writing its version to ../out/releases/at-hand.
RELEASES = {
    "7.1.0": {
        T: "# Plan\n\n## Summary\n\nSay what is built, and why.\n\n## Steps\n\nList the steps.\n\n"
        "## Review\n\nAsk two colleagues.\n",
        SPEC: "# Spec\n\n## Stories\n\nOne for each user.\n\n## Limits\n\nName what is out of scope.\n",
        SCRIPT: '#!/bin/sh\nset -eu\n\nfolder=specs\n\nmkdir -p "$folder"\necho ready\n',
        SKILL: "---\nname: speckit-plan\n---\n\n# Make the plan\n\n"
        f"Run `{SCRIPT}`.\n\nFill in `{T}`.\n\nFollow `{SPEC}`.\n",
    },
    "7.0.0": {
        T: "# Plan\n\n## Summary\n\nSay what is built.\n\n## Steps\n\nList the steps.\n\n"
        "## Review\n\nAsk a colleague.\n",
        SPEC: "# Spec\n\n## Stories\n\nOne for each user.\n\n## Limits\n\nName the limits.\n",
        SCRIPT: '#!/bin/sh\nset -e\n\nfolder=specs\n\nmkdir -p "$folder"\necho ready\n',
        SKILL: "---\nname: speckit-plan\n---\n\n# Plan\n\n"
        f"Run `{SCRIPT}`.\n\nFill in `{T}`.\n\nFollow `{SPEC}`.\n",
    },
}


@pytest.fixture
def project(empty, kit):
    """Release 7.0.0, installed without spk-snap, and a few files of the user's."""
    kit.release("7.1.0", RELEASES["7.1.0"])
    kit.install("7.0.0", RELEASES["7.0.0"])
    empty.write(M, "# Our constitution\n\nWeeks of work.\n")
    empty.write(".claude/commands/mine.md", "My own command.\n")
    empty.write("specs/001/spec.md", "# Login\n")
    empty.write("src/app.py", "print('not protected')\n")
    return empty


@scenarios("quick")
def test_transcript(transcript, project, isolated):
    check(transcript, project.root, isolated)
