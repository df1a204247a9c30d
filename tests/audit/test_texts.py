"""The audit of one file, by itself."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spk_snap.audit.additions import fault_in_adding, fault_in_removing
from spk_snap.audit.sequences import Due, folded, unchanged
from spk_snap.audit.texts import fault_in
from spk_snap.merge.content import format_of

BASE = "# Plan\n\n- read it\n- do not guess the rest\n- test it\n\nShip it.\n"


def fault(base, ours, theirs, result, path="a.md"):
    return fault_in(
        format_of(path), *(text and text.encode() for text in (base, ours, theirs, result)), Due()
    )


#: What the user did, and what upstream did to the same file.
EDITS = {
    "a line": (("- test it\n", "- test it\n- sign it\n"), ("Ship", "Now ship")),
    "a line that upstream adds elsewhere": (
        ("# Plan\n", "# Plan\nStop.\n"),
        ("Ship it.\n", "Ship it.\nStop.\n"),
    ),
    "a deletion": (("- read it\n", ""), ("Ship", "Now ship")),
    "an order": (
        ("- read it\n- do not guess the rest\n", "- do not guess the rest\n- read it\n"),
        ("Ship", "Go"),
    ),
    "a word in upstream's line": (("do not", "do"), ("the rest", "the rest or skip")),
    "a sign in upstream's line": (("guess", "guess#"), ("the rest", "the rest or skip")),
    "bold in upstream's line": (("not", "**not**"), ("the rest", "the rest or skip")),
    "two words swapped in upstream's line": (("do not", "not do"), ("the rest", "the rest or skip")),
    "a heading's depth": (("# Plan", "## Plan"), ("Ship", "Now ship")),
}


@pytest.mark.parametrize("case", EDITS)
def test_both_sides_pass_and_either_alone_does_not(case):
    mine, new = EDITS[case]
    ours, theirs = BASE.replace(*mine), BASE.replace(*new)
    assert fault(BASE, ours, theirs, ours.replace(*new)) is None
    assert fault(BASE, ours, theirs, theirs) and fault(BASE, ours, theirs, ours)


def test_a_line_may_not_stray_from_its_neighbours():
    ours = BASE.replace("- read it\n", "- read it\n- twice\n")
    assert "out of order" in fault(BASE, ours, BASE + "End.\n", BASE + "- twice\nEnd.\n")


def test_what_both_sides_added_comes_once():
    both = BASE + "Same.\n"
    assert "too many" in fault(BASE, "Mine.\n" + both, both, "Mine.\n" + both + "Same.\n")


def test_formatting_may_go():
    ours = BASE.replace("- ", "* ").replace("guess the", "guess\n  the")
    assert fault(BASE, ours, BASE.replace("guess", "invent"), BASE.replace("guess", "invent")) is None


def test_data_is_judged_by_its_values_and_comments():
    sides = '{"a": [1], "b": 1}', '{\n  // why\n  "a": [1, 2],\n  "b": 1\n}', '{"b":3,"a":[1]}'
    assert fault(*sides, '{\n  // why\n  "a": [\n1,\n2],\n  "b": 3\n}', "a.jsonc") is None
    assert fault(*sides, '{"a": [1, 2], "b": 3}', "a.jsonc")
    assert fault(*sides, '{\n  // why\n  "a": [1, 3],\n  "b": 2\n}', "a.jsonc")
    assert "parse" in fault("a: 1\n", "b: 1\na: 1\n", "a: 1\nb: 2\n", "b: 1\na: 1\nb: 2\n", "a.yml")


def test_init_may_only_add_and_uninstall_only_take_out_its_own():
    form, mine, ours = format_of("a.json"), '{"command": "mine"}', '{"command": "spk-snap hook"}'
    none, one, both = (f'{{"hooks": [{each}]}}'.encode() for each in ("", mine, f"{mine}, {ours}"))
    assert fault_in_adding(form, one, both) is None and fault_in_adding(form, both, one)
    assert fault_in_removing(form, both, one, lambda text: "snap" in text) is None
    assert "mine" in fault_in_removing(form, both, none, lambda text: "snap" in text)


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=8), min_size=4, max_size=4))
def test_folding_hides_no_miscount(sides):
    hidden = [
        Counter(side) - Counter(short)
        for side, short in zip(sides, map(folded, sides, unchanged(*sides)), strict=True)
    ]
    assert all(each == hidden[0] for each in hidden)
