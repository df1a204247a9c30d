import pytest
from support.merging import by_words, clashing, clean, hashed, merged

A = "## Always\n\n- run the tests\n- read the plan\n"
B = "## Later\n\nTidy the branch.\nClose the ticket.\n"
C = "## Notes\n\nKeep them short.\n"
LINE = "Read the plan first. Then write the tests.\n"
WRAPPED = "Load the plan and the spec, then list\nevery open question before you start.\n"

STEPS = "1. Read\n2. Plan\n   - well\n3. Test it\n"

WORD_MERGES = {
    "a description merges by words": (
        f"---\ndescription: {LINE}---\n",
        f"---\ndescription: {LINE}---\n".replace("plan", "spec"),
        '---\ndescription: "Read the plan first. Then write the code."\n---\n',
        '---\ndescription: "Read the spec first. Then write the code."\n---\n',
    ),
    "each side changes another sentence": (
        LINE,
        LINE.replace("plan", "whole plan"),
        LINE.replace("tests", "failing tests"),
        "Read the whole plan first. Then write the failing tests.\n",
    ),
    "a sentence is added after a changed word": (
        LINE,
        LINE.replace("\n", " Use pytest.\n"),
        LINE.replace("tests", "code"),
        "Read the plan first. Then write the code. Use pytest.\n",
    ),
    "upstream changes only a sign": (
        "Run /kit.plan when the spec is ready\n",
        "Run /kit.plan when the spec is approved\n",
        "Run /kit-plan when the spec is ready\n",
        "Run /kit-plan when the spec is approved\n",
    ),
    "clauses without spaces": (
        "先读计划。再写测试。\n",
        "先读全部计划。再写测试。\n",
        "先读计划。再写代码。\n",
        "先读全部计划。再写代码。\n",
    ),
    "lines that the user made a list of": (
        "**Input**: the spec\n\n**Note**: filled in by the plan command\n",
        "- **Input**: the spec\n- **Note**: filled in by the plan command\n",
        "**Input**: the spec\n\n**Note**: filled in by the plan skill\n",
        "- **Input**: the spec\n- **Note**: filled in by the plan skill\n",
    ),
}

MERGES = {
    "one addition, wrapped in two ways": (
        "Start.\n\nEnd.\n",
        "Start.\n\nLoad the plan and\nthe spec.\n\nEnd.\n",
        "Start.\n\nLoad the plan\nand the spec.\n\nEnd.\n",
        "Start.\n\nLoad the plan and\nthe spec.\n\nEnd.\n",
    ),
    "wrapped anew, where upstream changed only signs": (
        "- Go to `/k.plan` or run `/k.ask` again\n",
        "- Go to `/k.plan` or run\n  `/k.ask` again\n",
        "- Go to `/k-plan` or run `/k-ask` again\n",
        "- Go to `/k-plan` or run `/k-ask` again\n",
    ),
    "steps are counted anew": (
        STEPS,
        "1. Read\n2. Mine\n3. Plan\n   - well\n4. Test it\n",
        "1. Read\n2. Plan\n   - well\n3. Test it all\n4. New\n",
        "1. Read\n2. Mine\n3. Plan\n   - well\n4. Test it all\n5. New\n",
    ),
    "steps that nobody counted": (
        "1. a\n1. b\n",
        "1. a\n1. mine\n1. b\n",
        "1. a\n1. b\n1. new\n",
        "1. a\n1. mine\n1. b\n1. new\n",
    ),
    "a list's lead-in is written anew": (
        "Use:\n- a\n",
        "Use:\n- a\n- mine\n",
        "Fill in with:\n- a\n",
        "Fill in with:\n- a\n- mine\n",
    ),
    "a list is indented anew, and upstream adds to it": (
        "1. Go\n    - a\n    - b\n",
        "1. Go\n   - a\n   - b\n",
        "1. Go\n    - a\n    - new\n    - b\n",
        "1. Go\n    - a\n    - new\n    - b\n",
    ),
    "a paragraph is wrapped anew, and upstream adds below it": (
        "Load the plan first\n",
        "Load the\nplan first\n",
        "Load the plan first\n\nNew.\n",
        "Load the\nplan first\n\nNew.\n",
    ),
    "a fenced line beside one that keeps its words": (
        "```\ndocs/\nsee kit.plan\n```\n",
        "```\nour/docs/\nsee kit.plan\n```\n",
        "```\ndocs/\nsee kit-plan\n```\n",
        "```\nour/docs/\nsee kit-plan\n```\n",
    ),
    "new sections with the same comment marks": (
        A,
        A + "\n## Mine\n<!--\nours\n-->\n",
        A + "\n## New\n<!--\nkit\n-->\n",
        A + "\n## New\n<!--\nkit\n-->\n\n## Mine\n<!--\nours\n-->\n",
    ),
    "a bullet stays under its heading": (
        A,
        A + "- lint\n",
        A + "\n## Never\n\n- push\n",
        A + "- lint\n\n## Never\n\n- push\n",
    ),
    "each side adds a bullet and a section": (
        A,
        A + "- mine\n\n### Mine\n",
        A + "- new\n\n## New\n",
        A + "- new\n- mine\n\n### Mine\n\n## New\n",
    ),
    "a sub-item stays with its item": ("- a\n", "- a\n  - mine\n", "- a\n- new\n", "- a\n  - mine\n- new\n"),
    "each side adds front matter": (
        A,
        "---\nx: 1\n---\n" + A,
        "---\ny: 2\n---\n" + A,
        "---\nx: 1\ny: 2\n---\n" + A,
    ),
    "neighbouring lines": (
        A,
        A.replace("tests", "unit tests"),
        A.replace("plan", "new plan"),
        A.replace("tests", "unit tests").replace("plan", "new plan"),
    ),
    "an insertion between reworded lines": (
        A,
        A.replace("- read", "- mine\n- read"),
        A.replace("the", "all the"),
        A.replace("the", "all the").replace("- read", "- mine\n- read"),
    ),
    "upstream moves a section that the user left alone": (
        f"{A}\n{B}\n{C}",
        f"{A}\n{B}\n{C}".replace("Tidy", "Squash"),
        f"{C}\n{A}\n{B}",
        f"{C}\n{A}\n{B}".replace("Tidy", "Squash"),
    ),
    "a renamed heading keeps the user's line": (
        A,
        A + "- lint\n",
        A.replace("Always", "Rules"),
        A.replace("Always", "Rules") + "- lint\n",
    ),
    "a formatter's marks": (
        A,
        A.replace("- ", "* "),
        A.replace("run the tests", "test"),
        "## Always\n\n- test\n* read the plan\n",
    ),
    "wrapped anew, beside a real edit": (
        WRAPPED + "\nBe brief.\n",
        "Load the plan and the spec,\nthen list every open\nquestion before you start.\nMine.\n\nBe brief.\n",
        "Start with the questions.\n\nBe brief.\n",
        "Start with the questions.\nMine.\n\nBe brief.\n",
    ),
    "a formatter's blank lines": (
        "Do:\n- a\n- b\n",
        "Do:\n\n- a\n- b\n",
        "Do this:\n- c\n- b\n",
        "Do this:\n- c\n- b\n",
    ),
    "a command becomes a skill": (
        "---\ndescription: Plan it.\nhandoffs:\n  - label: Tasks\n    send: true\n---\n\n" + A,
        "---\ndescription: Plan it.\nmodel: opus\n"
        "handoffs:\n    - label: Tasks\n      send: true\n---\n\nMine.\n\n" + A,
        '---\nname: "plan"\ndescription: "Plan it well."\nmetadata:\n  by: "kit"\n---\n\n# Plan Skill\n\n'
        + A,
        '---\nname: "plan"\ndescription: "Plan it well."\nmodel: opus\n'
        'metadata:\n  by: "kit"\n---\n\n# Plan Skill\n\nMine.\n\n' + A,
    ),
    "the user's description outlives upstream's quotes": (
        "---\ndescription: Plan it.\n---\n",
        "---\ndescription: Our own way\n---\n",
        '---\nname: "plan"\ndescription: "Plan it."\n---\n',
        '---\nname: "plan"\ndescription: Our own way\n---\n',
    ),
    "both delete, one of them more": (
        A + "- x\n",
        "## Always\n\n- x\n",
        "## Always\n\n- run the tests\n- x\n",
        "## Always\n\n- x\n",
    ),
}

LONG = "- Check every requirement against the plan\n"
CLASHES = {
    "both add a section for one version": (
        "# Log\n",
        "# Log\n\n## [1.2] - May\n",
        "# Log\n\n## [1.2] - June\n",
    ),
    "upstream moves a rule that the user deleted to another section": (
        f"{A}- Push to main without review.\n\n{B}",
        f"{A}\n{B}",
        f"{A}\n{B}- Push to main without review.\n",
    ),
    "upstream comments out the list that the user added to": (
        A + "- ask\n",
        A.replace("- read", "- mine\n- read") + "- ask\n",
        A.replace("- run", "<!--\n- run") + "- ask\n-->\n",
    ),
    "the user moves a section that upstream edits": (
        f"{A}\n{B}\n{C}",
        f"{B}\n{C}\n{A}",
        f"{A}\n{B}\n{C}".replace("tests", "checks"),
    ),
    "upstream moves a section that the user edits": (
        f"{A}\n{B}\n{C}",
        f"{A}\n{B}\n{C}".replace("short", "brief"),
        f"{C}\n{A}\n{B}",
    ),
    "a row under a table that gained a column": (
        "| a |\n|---|\n",
        "| a |\n|---|\n| x |\n",
        "| a | b |\n|---|---|\n",
    ),
    "a heading is turned around": (A, A + "- lint\n", A.replace("Always", "Never")),
    "a section is replaced by another": (A, A + "- lint\n", "## Tools\n\n- git\n"),
    "a lead-in is turned around": ("Do this:\n- a\n", "Do this:\n- a\n- mine\n", "Do not do this:\n- a\n"),
    "a sign within backticks": ("Edit the `a_b` file\n", "Edit the `a-b` file\n", "Edit no `a_b` file\n"),
    "the same word": (LINE, LINE.replace("plan", "spec"), LINE.replace("plan", "notes")),
    "a sentence is turned around": (
        "Commit the files when you are done.\n",
        "Commit the files when you are nearly done.\n",
        "Never commit the files when you are done.\n",
    ),
    "words in a fence": ("```\nrun a b c\n```\n", "```\nrun A b c\n```\n", "```\nrun a b C\n```\n"),
    "neighbouring lines in a fence": (
        "```\nrun a\nrun b\n```\n",
        "```\nrun a -x\nrun b\n```\n",
        "```\nrun a\nrun b -y\n```\n",
    ),
    "signs in a fence are no formatting": ("```\na && b\n```\n", "```\na || b\n```\n", "```\nc && d\n```\n"),
    "the section of the user's line is gone": (f"{B}\n{A}", f"{B}\n{A}- lint\n", B),
    "a new heading above the user's line": (A, A + "- lint\n", A.replace("- read", "\n## Never\n\n- read")),
    "upstream fences the user's line": ("a\n\nb\n", "a\n\nmine\n\nb\n", "```\na\n\nb\n```\n"),
    "the user deleted what upstream moved": (LONG + "- a\n- b\n", "- a\n- b\n", "- a\n- b\n" + LONG),
    "both add a line, in different places": ("- a\n- b\n", LONG + "- a\n- b\n", "- a\n- b\n" + LONG),
    "a line in the middle of a changed sentence": (
        WRAPPED,
        WRAPPED.replace("list\n", "list\nand number\n"),
        WRAPPED.replace("then list", "and leave aside"),
    ),
    "a key of the front matter": ("---\nd: one\n---\n", "---\nd: two\n---\n", "---\nn: x\nd: three\n---\n"),
    "the user changed a key that upstream dropped": (
        "---\na: 1\nd: one\n---\n",
        "---\na: 1\nd: two\n---\n",
        "---\na: 1\n---\n",
    ),
    "the user dropped a key that upstream changed": (
        "---\na: 1\nd: one\n---\n",
        "---\na: 1\n---\n",
        "---\na: 1\nd: two\n---\n",
    ),
}


@pytest.mark.parametrize("case", WORD_MERGES)
def test_merges_by_words(case):
    *sides, expected = WORD_MERGES[case]
    assert by_words("a.md", *sides) == expected


@pytest.mark.parametrize("case", MERGES)
def test_merges(case):
    *sides, expected = MERGES[case]
    assert clean("a.md", *sides) == expected


@pytest.mark.parametrize("case", CLASHES)
def test_conflicts_with_the_users_lines_live(case):
    base, ours, theirs = CLASHES[case]
    live = clashing("a.md", base, ours, theirs).data.decode().splitlines()
    assert set(ours.splitlines()) - set(base.splitlines()) <= set(live)


def test_a_hunk_has_its_heading_and_its_line_in_the_users_file():
    base = f"---\na: 1\n---\n{A}\n{B}\n{C}"
    ours = base.replace("short", "terse")
    theirs = f"---\na: 1\nb: 2\n---\n{B}\n{C}".replace("short", "long")
    [hunk] = clashing("a.md", base, ours, theirs).hunks
    assert (hunk.key, ours.splitlines()[hunk.line - 1]) == ("Notes", "Keep them terse.")


def test_emphasis_is_never_left_open():
    sides = (
        "Run all the tests now please\n",
        "Run **all the tests** now thanks\n",
        "Run all the checks now please\n",
    )
    assert merged("a.md", *sides).data.decode() == sides[1]


def test_a_stand_in_is_shown_in_words():
    sides = (
        hashed("a.md", "# One\n```sh\nx\n```\n", "x\n```\n"),
        "# Two\n```zsh\nx\n```\n",
        "# Six\n```fish\nx\n```\n",
    )
    assert merged("a.md", *sides).hunks[0].base.startswith("(2 lines of the earlier release are not known)\n")
    assert b"|| base\n(2 lines of the earlier release are not known)\n" in merged("a.md", *sides).marked()
