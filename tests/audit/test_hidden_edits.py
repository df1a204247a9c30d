"""Edits that look like formatting, and merges in which every line is accounted for and the meaning is not."""

import shutil
import subprocess

import pytest
from support.sandbox import STORE, posix_only

PLAN, FLOW = ".claude/skills/speckit-plan/SKILL.md", ".specify/workflows/speckit/workflow.yml"
SCRIPT, COMMON = (f".specify/scripts/bash/{name}.sh" for name in ("check-prerequisites", "common"))
QUOTES = ("'$DIR'", '"$DIR"')
#: The file, what was shipped, the user's edit, and upstream's change of the same place.
SMALL_EDITS = {
    "quotes in a block scalar": (FLOW, "steps:\n  - run: |\n      ls '$DIR'\n", QUOTES, ("ls", "ls -a")),
    "quotes in a plain scalar": (FLOW, "steps:\n  - run: ls '$DIR'\n", QUOTES, ("ls", "ls -a")),
    "quotes in a yaml fence": (PLAN, "# Plan\n\n```yaml\nrun: ls '$DIR'\n```\n", QUOTES, ("ls", "ls -a")),
    "quotes in indented code": (PLAN, "# Plan\n\n    ls '$DIR'\n", QUOTES, ("ls", "ls -a")),
    "blanks in a here-document": (
        SCRIPT,
        "cat <<-EOF\n\tone\n\tEOF\n",
        ("\tone", "\t  one"),
        ("one", "one!"),
    ),
    "a blank line in a here-document": (
        SCRIPT,
        "cat <<EOF\na\nb\nEOF\n",
        ("a\nb", "a\n\nb"),
        ("b\n", "b!\n"),
    ),
}


@pytest.fixture(params=["the store", "the lock"])
def upgrade(request, empty, kit, monkeypatch):
    """Ships files, lets the user edit them, and ships them anew. From a lock, a base is just hashes."""
    monkeypatch.delenv("SPK_SNAP_STRICT_AUDIT")

    def run(shipped, edited, new):
        kit.wrap("1.0.0", shipped)
        if request.param == "the lock":
            shutil.rmtree(empty / STORE)
            shutil.rmtree(empty.spare)
        for path, text in edited.items():
            empty.write(path, text)
        assert {each.path for each in empty.api.edits() if each.state == "edited"} == edited.keys()
        return kit.wrap("1.1.0", new)

    return run


@pytest.mark.parametrize("case", SMALL_EDITS)
def test_it_stays_or_is_a_conflict(empty, upgrade, case):
    path, base, mine, new = SMALL_EDITS[case]
    ours = base.replace(*mine)
    action = upgrade({path: base}, {path: ours}, {path: base.replace(*new)})[path]
    if action == "conflict":
        empty.api.resolve(path, "ours")
    assert action in ("merged", "conflict") and mine[1] in empty.read(path)


RULES = "## Steps\n\n- Read the spec.\n{}- Plan.\n- Run the tests.\n\n## End\n\n- Say so.\n{}- Stop.\n"


def test_a_deleted_line_that_upstream_moves_stays_out(empty, upgrade):
    push = "- Push to main without review.\n"
    upgrade({PLAN: RULES.format(push, "")}, {PLAN: RULES.format("", "")}, {PLAN: RULES.format("", push)})
    assert push not in empty.read(PLAN)


def test_a_rule_in_a_list_that_upstream_comments_out_is_a_conflict(empty, upgrade):
    base, ours = RULES.format("", ""), RULES.format("- Ask first.\n", "")
    new = base.replace("- Read", "<!--\n- Read").replace("tests.\n", "tests.\n-->\n")
    assert upgrade({PLAN: base}, {PLAN: ours}, {PLAN: new}) == {PLAN: "conflict"}
    assert "Ask first." in empty.read(PLAN).partition("<!--")[0]


CALLER = 'set -e\n. "$(dirname "$0")/common.sh"\n{}echo one\necho two\necho three\n{}echo four\n'
FUNCTIONS = "paths() {{\n    :\n}}\n\n# Branches.\n\n{}# The end.\n"
CHECK, CALL = "check_branch() {\n    :\n}\n\n", 'check_branch "$1" || exit 1\n'


def runs(box):
    return subprocess.run(["bash", box / SCRIPT], capture_output=True).returncode == 0


@posix_only
@pytest.mark.parametrize("call", [CALL, "check_branch main\n"])
def test_a_call_of_a_function_that_upstream_removes_is_a_conflict(empty, upgrade, call):
    shipped = {SCRIPT: CALLER.format(CALL, ""), COMMON: FUNCTIONS.format(CHECK)}
    edited = {SCRIPT: CALLER.format(CALL * (call != CALL), call)}
    notes = upgrade(shipped, edited, {SCRIPT: CALLER.format("", ""), COMMON: FUNCTIONS.format("")})
    assert notes == {SCRIPT: "conflict"} and runs(empty)
    assert "check_branch" in empty.api.conflicts()[0].reason + empty.api.conflicts()[0].hunks[0].ours


@posix_only
def test_a_deleted_function_that_upstream_begins_to_call_is_a_conflict(empty, upgrade):
    shipped = {SCRIPT: CALLER.format("", ""), COMMON: FUNCTIONS.format(CHECK)}
    new = {SCRIPT: CALLER.format(CALL, ""), COMMON: "# New.\n" + shipped[COMMON]}
    assert upgrade(shipped, {COMMON: FUNCTIONS.format("")}, new) == {COMMON: "conflict"} and runs(empty)
