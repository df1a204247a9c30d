import random

import pytest
from support.merging import decided, outcome

from spk_snap.merge.content import Hunk, has_markers, merge


def merged(base, ours, theirs, prefer=None):
    return decided(merge("CLAUDE.md", base and base.encode(), ours.encode(), theirs.encode()), prefer)


def block(body, start="SPECKIT START", end="SPECKIT END"):
    return f"<!-- {start} -->\n{body}\n<!-- {end} -->\n"


OPENSPEC = "OPENSPEC:START", "OPENSPEC:END"


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("a\r\nb\r\n", "a\nnew\nb\n", "a\r\nnew\r\nb\r\n"),
        ("mine\n", block("new"), "mine\n\n" + block("new")),
        (f"a\n{block('at specs/1/plan.md')}b\n", block("new"), f"a\n{block('new')}b\n"),
        (block("at specs/1/plan.md\n## Mine"), block("new"), block("new\n## Mine")),
        ("# Me\nmine\n", "# Kit\nnew\n", "# Me\nmine\n\n# Kit\nnew\n"),
        ("## A\n### Me\n## C\n", "## A\n## B\n## C\n", "## A\n### Me\n\n## B\n\n## C\n"),
        ("## A\na\n\n## Me\n", "## A\na\nb\n", "## A\na\nb\n\n## Me\n"),
        ("## A\n### N\na\n", "## B\n### N\nb\n", "## A\n### N\na\n\n## B\n\n### N\nb\n"),
        ("## A\n```\n## B\n```\n", "## B\nb\n", "## A\n```\n## B\n```\n\n## B\nb\n"),
        ("Me\n===\nmine\n", "Kit\n===\nnew\n", "Me\n===\nmine\n\nKit\n===\nnew\n"),
    ],
)
def test_merges_without_a_base(ours, theirs, expected):
    assert outcome(merged(None, ours, theirs)) == (expected.encode(), None, [])
    assert outcome(merged(None, expected, theirs)) == (expected.encode(), None, [])


@pytest.mark.parametrize(
    "ours",
    [
        block("mine", "MANUAL ADDITIONS START", "MANUAL ADDITIONS END"),
        "<!-- SPECKIT START -->\nmine\n" + block("old"),
        f"```\n{block('mine')}```\n",
    ],
)
def test_what_only_looks_like_a_tools_block_is_kept(ours):
    theirs = block("", "MANUAL ADDITIONS START", "MANUAL ADDITIONS END") + block("new")
    live = merged(None, ours, theirs).data
    assert b"mine\n" in live
    assert b"new\n" in live


def test_a_block_whose_lines_may_be_the_users_is_replaced_with_a_remark():
    result = merged(None, block("old", *OPENSPEC) + "b\n", block("new", *OPENSPEC))
    assert (result.data.decode(), result.reason) == (block("new", *OPENSPEC) + "b\n", None)
    assert "OPENSPEC" in result.remark


def test_with_a_base_the_users_rule_in_a_block_stays_and_the_plan_is_the_kits():
    read = "shell commands, and other important information, read the current plan"
    ours = block(f"{read}\nat specs/1/plan.md\n\nNever push.")
    result = merged(block(read), ours, block(f"{read}\nat specs/2/plan.md"))
    assert outcome(result) == (ours.replace("/1/", "/2/").encode(), None, [])


def test_a_section_that_differs_is_the_users():
    ours, theirs = "# T\n## A\nmine\n", "## A\nnew\n## B\n"
    hunks = [Hunk(2, "", "## A\nmine\n", "## A\nnew\n", "A")]
    assert outcome(merged(None, ours, theirs)) == (
        ours.encode() + b"\n## B\n",
        "both changed the same section",
        hunks,
    )
    assert merged(None, ours, theirs, "theirs").data == b"# T\n## A\nnew\n\n## B\n"


def test_an_edit_in_a_section_that_upstream_moved_conflicts_and_the_section_is_there_once():
    a, b = "## A\n1\n2\n3\n\n", "## B\n4\n5\n6\n7\n8\n\n"
    ours, theirs = a.replace("1", "mine") + b, b + a.replace("3", "new")
    result = merged(a + b, ours, theirs)
    assert result.reason
    assert (result.data.decode(), result.decided("theirs").data.decode()) == (ours, theirs)


@pytest.mark.parametrize("has_base", [False, True])
def test_no_line_of_the_users_is_dropped(has_base):
    assert sum(is_clean_and_drops_nothing(seed, has_base) for seed in range(200)) > 50


def is_clean_and_drops_nothing(seed, has_base):
    rng = random.Random(seed)

    def edited(parts, owner):
        parts = list(parts)
        for _ in range(rng.randint(1, 6)):
            own = f"{owner} {rng.random()}\n"
            choices = [
                own,
                own,
                f"## {own}",
                "\n",
                "# T\n",
                "## A\n",
                "### N\n",
                "```\n",
                block(rng.random()),
            ]
            at = rng.randint(0, len(parts))
            parts[at : at + rng.randint(0, 1)] = [rng.choice(choices)]
        return parts

    start = edited(edited([], "base"), "base")
    base, ours, theirs = ("".join(p) for p in (start, edited(start, "ours"), edited(start, "theirs")))
    result = merged(base if has_base else None, ours, theirs)
    live = result.data.decode()
    owned = ("ours",) if has_base else ("ours", "base")
    assert all(line in live for line in ours.splitlines() if any(owner in line for owner in owned))
    reported = live + "".join(hunk.theirs for hunk in result.hunks)
    assert all(line in reported for line in theirs.splitlines() if "theirs" in line)
    assert "\0" not in reported
    assert has_markers(result.marked()) == bool(result.reason)
    return not result.reason
