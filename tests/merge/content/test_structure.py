"""Merges that a line merge, or one that knows too little of the structure, gets wrong or refuses."""

import json

import pytest
from support.merging import JSON_SETTINGS, clashing, clean, hashed, merged

from spk_snap.merge.content import has_markers, merge


def items(*words):
    return "steps:\n" + "".join(f"  - {word}\n" for word in words)


def json_items(*words):
    return json.dumps({"steps": words}, indent=2) + "\n"


def table(**keys):
    return json.dumps(keys, indent=2) + "\n"


def hook(matcher, command):
    entry = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    return json.dumps({"hooks": {"PreToolUse": [entry]}}) + "\n"


STEPS = "steps:\n  - name: a\n    run: |\n      one\n{}  - name: {}\n    run: |\n      two\n{}"
COMMENTED = '{{\n  "a": {},\n  "list": [\n    // first\n    "x",\n{}    // last\n    "z"\n  ]\n}}\n'
H = '[[h]]\nid = "a"\n'
INLINE = "t = {{\n  x = 1,\n}}\na = {}\nb = {}\n"
TABLE = "| Name | Use |\n|---|---|\n| a | first |\n{}| b | second |\n| c | third |\n{}"
FENCE = "<step>\n```\none\n{}two\n```\n</step>\n\nText.\n{}"

MERGES = {
    "a line is added, and upstream adds a blank one in a fence below a tag": (
        "a.md",
        FENCE.format("", ""),
        FENCE.format("", "More.\n"),
        FENCE.format("\n", ""),
        FENCE.format("\n", "More.\n"),
    ),
    "a rule is added where upstream adds a passage that has one": (
        "a.md",
        "Top.\n\nEnd.\n",
        "Top.\n\n***\n\nEnd.\n",
        "Top.\n\nOne.\n\n***\n\nTwo.\n\nEnd.\n",
        "Top.\n\nOne.\n\n***\n\nTwo.\n\n***\n\nEnd.\n",
    ),
    "a line moves to another section, and upstream leaves it alone": (
        "a.md",
        "## A\n\n- one\n- two\n\n## B\n\n- three\n\n## C\n\nOld.\n",
        "## A\n\n- two\n\n## B\n\n- three\n- one\n\n<a name=c></a>\n## C\n\nOld.\n",
        "## A\n\n- one\n- two\n\n## B\n\n- three\n\n## C\n\nNew.\n",
        "## A\n\n- two\n\n## B\n\n- three\n- one\n\n<a name=c></a>\n## C\n\nNew.\n",
    ),
    "upstream drops trailing blanks": (
        "a.md",
        "Go on. \nEnd.\n",
        "Stop.\nEnd.\n",
        "Go on.\nEnd.\n",
        "Stop.\nEnd.\n",
    ),
    "upstream drops trailing blanks in a script": ("a.sh", "a \nb\n", "c\nb\n", "a\nb\n", "c\nb\n"),
    "upstream lengthens a fence": (
        "a.md",
        "```\nrun\n```\n",
        "```sh\nrun it\n```\n",
        "````\nrun\n````\n",
        "````sh\nrun it\n````\n",
    ),
    "upstream renumbers": (
        "a.md",
        "1. Read\n2. Plan\n",
        "1. Read\n2. Think hard\n",
        "1. Ask\n2. Read\n3. Plan\n",
        "1. Ask\n2. Read\n3. Think hard\n",
    ),
    "comments end the step above a renamed one": (
        "a.yml",
        STEPS.format("", "b", ""),
        STEPS.format("", "c", ""),
        STEPS.format("    # why\n", "b", ""),
        STEPS.format("    # why\n", "c", ""),
    ),
    "an item goes with its comment": (
        "a.jsonc",
        COMMENTED.format(1, '    // mid\n    "y",\n'),
        COMMENTED.format(2, '    // mid\n    "y",\n'),
        COMMENTED.format(1, ""),
        COMMENTED.format(2, ""),
    ),
    "upstream's comment in JSON arrives": (
        "a.jsonc",
        '{\n  "a": 1\n}\n',
        '{\n  "a": 2\n}\n',
        '{\n  // why\n  "a": 1\n}\n',
        '{\n  // why\n  "a": 2\n}\n',
    ),
    "a tag is an edit": (
        "a.yml",
        "a: [x]\nb: 1\n",
        "a: !reset [x]\nb: 1\n",
        "a: [x]\nb: 2\n",
        "a: !reset [x]\nb: 2\n",
    ),
    "no is not off": ("a.yml", items("a"), items("a", "no"), items("a", "off"), items("a", "no", "off")),
    "a table stays with its element": (
        "a.toml",
        f"{H}\n[t]\nx = 1\n",
        f"{H}\n[t]\nx = 1\n\n[h.env]\nk = 1\n",
        f'{H}\n[[h]]\nid = "b"\n\n[t]\nx = 1\n',
        f'{H}\n[h.env]\nk = 1\n\n[[h]]\nid = "b"\n\n[t]\nx = 1\n',
    ),
    "new keys go where upstream put them": (
        "a.json",
        table(b=1, d=1),
        table(b=2, d=1),
        table(a=1, b=1, c=1, d=1),
        table(a=1, b=2, c=1, d=1),
    ),
    "TOML 1.1": (
        "a.toml",
        INLINE.format(1, 1),
        INLINE.format(2, 1),
        INLINE.format(1, 2),
        INLINE.format(2, 2),
    ),
}

CLASHES = {
    "a port": ("a.yml", items('"8000:80"'), items('"8001:80"'), items('"9000:80"')),
    "an item is replaced twice": ("a.json", json_items("a", "b"), json_items("a", "c"), json_items("a", "d")),
    "an item that is a table": ("a.yml", items("port: 1"), items("port: 2"), items("port: 3")),
    "a tag on what upstream changed": ("a.yml", "a:\n  - x\n", "a: !reset\n  - x\n", "a:\n  - y\n"),
    "neighbouring lines of a step's script": (
        "a.yml",
        *(f"run: |\n  go {a}\n  do {b}\n" for a, b in ("11", "21", "12")),
    ),
    "a line in a diagram that is drawn anew": (
        "a.md",
        "```\n|a|\n```\n",
        "```\n|a|\n|b|\n```\n",
        "```\n| a |\n```\n",
    ),
    "two new orders": ("a.yml", items(*"abc"), items(*"bac"), items(*"acb")),
    "rows with one first cell": (
        "a.md",
        TABLE.format("", ""),
        TABLE.format("| n | mine |\n", ""),
        TABLE.format("", "| n | new |\n"),
    ),
    "tables with one head": (
        "a.md",
        "Text.\n",
        "Text.\n\n| K | V |\n|-|-|\n| a | 1 |\n",
        "Text.\n\n| K | V |\n|--|--|\n| b | 2 |\n",
    ),
    "blocks with one label": (
        "a.md",
        "a\n\nb\n",
        "**Codex:** run it\n\na\n\nb\n",
        "a\n\nb\n\n**Codex:** wait for it\n",
    ),
    "a section of an instruction file is replaced": (
        "CLAUDE.md",
        "# T\n\n## Tests\n\nRun them.\n",
        "# T\n\n## Tests\n\nRun them twice.\n",
        "# T\n\n## Checks\n\nUse CI.\n",
    ),
}


@pytest.mark.parametrize("case", MERGES)
def test_merges(case):
    path, *sides, expected = MERGES[case]
    assert clean(path, *sides) == expected


@pytest.mark.parametrize("case", CLASHES)
def test_conflicts_and_each_hunk_has_a_change_of_each_side(case):
    path, base, ours, theirs = CLASHES[case]
    result = clashing(path, base, ours, theirs)
    assert result.reason.code == "both-changed"
    assert all(hunk.base not in (hunk.ours, hunk.theirs) for hunk in result.hunks)
    assert has_markers(result.marked())


@pytest.mark.parametrize(("path", "write"), [("a.yml", items), ("a.json", json_items)])
@pytest.mark.parametrize(
    "versions",
    [
        ("build deploy test", "build deploy test notify", "build test deploy", "build test deploy notify"),
        ("a gate b c", "a gate b gate c", "a gate b c gate", "a gate b gate c gate"),
        ("plan ship", "plan release", "plan check ship", "plan check release"),
        ("plan gate build gate", "plan build gate", "plan gate build gate deploy", "plan build gate deploy"),
    ],
)
def test_a_list_is_aligned_with_its_base(path, write, versions):
    base, ours, theirs, expected = (write(*each.split()) for each in versions)
    assert clean(path, base, ours, theirs) == clean(path, base, theirs, ours) == expected


def test_front_matter_that_is_not_yaml_gains_a_key_once():
    shape, key = b"---\n%sa: 1\nb: 1\n%s---\n", b"hint: [a] [b]\n"
    result = merge("a.md", shape % (b"", b""), shape % (key, b""), shape % (b"", key))
    assert result.data == shape % (key, b"")


def test_a_moved_line_does_not_land_under_the_other_sides_new_heading():
    base, theirs = "## A\n- one\n- two\n- six\n\n- end\n", "## A\n- two\n- six\n\n- end\n- one\n"
    clashing("a.md", base, base.replace("\n\n", "\n\n## B\n"), theirs)


def test_two_changes_to_one_hook_give_one_hook():
    result = merged(JSON_SETTINGS, hook("Bash", "a.sh"), hook("Edit", "a.sh"), hook("Bash", "b.sh"))
    assert (result.data.decode(), result.reason) == (hook("Edit", "b.sh"), None)


def test_a_clean_line_merge_is_given_byte_for_byte():
    shape = "# T\n\n{}\n\n\n* a\n* b\n\nText.\n{}"
    sides = shape.format("One.", ""), shape.format("Uno.", ""), shape.format("One.", "\n\n\nEnd.  \n")
    assert clean("a.md", *sides) == shape.format("Uno.", "\n\n\nEnd.  \n")


def test_a_key_is_not_merged_into_another_table():
    base = "[a]\nx = 1\n\n# end\n"
    result = clean("a.toml", base, base + "mine = 1\n", "[a]\nx = 1\n[b]\n\n# end\n")
    assert result.index("mine") < result.index("[b]")


@pytest.mark.parametrize("from_hashes", [False, True])
@pytest.mark.parametrize("between", ["", "one\ntwo\n"])
def test_a_clash_in_a_comment_leaves_the_users_code_in_force(from_hashes, between):
    base, ours, theirs = (
        f"start\n# {comment}\n{between}{line}end\n"
        for comment, line in (("a", ""), ("b", "mine\n"), ("c", ""))
    )
    result = merged("a.sh", hashed("a.sh", base, ours, theirs) if from_hashes else base, ours, theirs)
    assert (result.data.decode(), [(hunk.ours, hunk.theirs) for hunk in result.hunks]) == (
        ours,
        [("# b\n", "# c\n")],
    )


def test_a_hunk_in_a_script_leaves_out_the_end_of_a_block_that_moved():
    shape = "if a; then\n    zero\n    n={}\n{}\n# next\nlast\n"
    end, longer = "    name=x\nfi\n", "\n    if b; then\n        two\n    fi\n\nfi\n"
    sides = shape.format(3, end), shape.format(4, end), shape.format(3, longer)
    [hunk] = merged("a.sh", *sides).hunks
    assert "zero" not in hunk.ours
    for side in ("ours", "theirs"):
        assert merged("a.sh", *sides, [side]).reason is None


def test_a_step_that_upstream_rewrote_is_one_hunk():
    old = (
        "1. Start\n2. Make the branch:\n   a. Fetch all\n   b. Look in `{}`\n   c. Run the script\n3. Write\n"
    )
    new = "1. Start\n2. Make the folder:\n   - Pick a name\n\n   a. Fetch all\n   - Create it\n3. Write\n"
    result = merged("a.md", old.format("specs/"), old.format("docs/"), new)
    assert (result.data.decode(), len(result.hunks)) == (old.format("docs/"), 1)


def test_hidden_sections_come_back_whole_and_a_hunk_keeps_its_line():
    parts = [f"## Part {n}\n\n```\n# code {n}\n```\n\nWord {n}.\n\n" for n in range(200)]
    base = "".join(parts)
    ours = base.replace("Word 3.", "Mine.").replace("Word 150.", "Ours.")
    theirs = base.replace("Word 70.", "New.").replace("Word 150.", "Theirs.")
    result = merged("a.md", base, ours, theirs)
    assert result.data.decode() == ours.replace("Word 70.", "New.")
    assert [(hunk.key, ours.splitlines()[hunk.line - 1]) for hunk in result.hunks] == [("Part 150", "Ours.")]


def test_unknown_lines_of_a_base_are_mentioned_once():
    base, ours, theirs = ("".join(f"{word} {n}\n" for n in range(28)) for word in ("old", "mine", "new"))
    [hunk] = merged("a.txt", hashed("a.txt", base), ours, theirs).hunks
    assert hunk.base == "(28 lines of the earlier release are not known)\n"


def test_a_step_stays_whole_where_upstream_made_a_section_of_the_next():
    start = "1. Write the tasks:\n   - Name each file\n"
    report = "\n2. {}:\n   - {}\n   - Parallel work found\n   - Criteria for each story\n\nEnd.\n"
    base = start + report.format("Report the path", "Total count")
    ours = start + "   - Suggest a scope\n" + report.format("Let Beads sum up", "Issues made")
    theirs = (
        f"{start}\n## Hooks\n\nRun them.\n\n## Completion\n\nReport the path:\n"
        "- Total count\n- Parallel work found\n- Criteria for each story\n- Format checked\n\nEnd.\n"
    )
    result = clashing("a.md", base, ours, theirs)
    assert (result.data.decode(), len(result.hunks)) == (ours, 1)
    assert merged("a.md", base, ours, theirs, "theirs").data.decode() == theirs
