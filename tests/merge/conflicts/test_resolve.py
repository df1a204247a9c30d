"""Resolving several files at once, and deciding single hunks."""

import pytest
from support.conflicts import SCRIPT, SKILL, TWO_FILES, clash, rules, script, ship
from support.sandbox import T, needs_bash

from spk_snap import NotFoundError, RefusedError, UsageError


@pytest.fixture
def two(box):
    return clash(box, TWO_FILES)


def decided(box, path):
    return [hunk.decided for hunk in box.api.conflicts([path])[0].hunks]


@pytest.mark.parametrize("which", [["--all"], [SKILL, ".specify/scripts"]])
def test_several_files_are_one_step(two, which):
    before = two.picture()
    assert two.json("resolve", *which, "--theirs")["resolved"] == [SKILL, SCRIPT]
    assert two.read(SKILL) == rules("Use blue.", "Use three.", "Use birds.", "Mine.")
    assert two.read(SCRIPT) == script("new-a", "new-b", "my-c") and two.api.conflicts() == []
    assert not two.api.resolve_all("ours").applied
    two.api.undo()
    assert two.picture() == before


def test_if_one_file_is_refused_none_changes(two):
    two.replace(SCRIPT, "new-a", "later")
    before = two.picture()
    with pytest.raises(RefusedError, match="edited since"):
        two.api.resolve_all("ours")
    with pytest.raises(NotFoundError, match=T):
        two.api.resolve_all("theirs", paths=[SKILL, T])
    assert two.picture() == before


def test_a_file_changes_once_its_last_hunk_is_decided(two):
    before = two.picture()
    plan = two.json("resolve", SKILL, "--hunk", "3", "--both")
    assert not plan["applied"] and "2 hunks left: 1, 2" in plan["message"]
    two.run("resolve", SKILL, "--hunk", "1", "--file", "-", stdin=b"Use teal.\r\n")
    assert two.picture() == before and decided(two, SKILL) == ["edited", None, "both"]
    assert two.api.resolve(SKILL, "theirs", hunks=[2]).resolved == [SKILL]
    assert two.read(SKILL) == rules("Use teal.", "Use three.", "Use dogs.\nUse birds.", "Mine.")
    two.api.undo()
    assert two.picture() == before and decided(two, SKILL) == [None] * 3


def test_a_side_takes_the_hunks_that_are_still_undecided(two):
    two.api.decide(SCRIPT, "ours", hunks=[2])
    assert "decided earlier for 1 hunk" in two.api.resolve(SCRIPT, "theirs").message
    assert two.read(SCRIPT) == script("new-a", "my-b", "my-c")


def test_a_decision_is_never_applied_to_other_text(two):
    two.api.decide(SCRIPT, "theirs")
    ship(two, {SCRIPT: script("newer-a", "new-b", "c")})
    assert decided(two, SCRIPT) == [None, None] and two.api.resolve_all().resolved == []


def test_damaged_decisions_are_named_and_made_again(two):
    two.api.decide(SCRIPT, "theirs")
    (file,) = (two.store / "runtime").glob("decided-*")
    file.write_text('["theirs"')
    assert decided(two, SCRIPT) == [None, None] and "cannot be read" in two.notices


def test_a_bad_choice_is_refused_and_not_saved(two):
    two.api.decide(SCRIPT, "ours", hunks=[1])
    for error, cause, side, options in [
        (UsageError, "no hunk 3", "ours", {"hunks": [3]}),
        (UsageError, "no hunk 0", "ours", {"hunks": [0]}),
        (UsageError, "one choice", "mine", {"hunks": [2]}),
        (UsageError, "one choice", "both", {}),
        (UsageError, "only one hunk", None, {"hunks": [1, 2], "content": b"x"}),
        (RefusedError, "markers", None, {"hunks": [2], "content": b"<<<<<<< yours\n"}),
        (RefusedError, "binary", None, {"hunks": [2], "content": b"\0"}),
    ]:
        with pytest.raises(error, match=cause):
            two.api.resolve(SCRIPT, side, **options)
    assert decided(two, SCRIPT) == ["ours", None]


@needs_bash
def test_a_choice_that_would_not_parse_is_refused_and_not_saved(two):
    two.api.decide(SCRIPT, "ours", hunks=[1])
    with pytest.raises(RefusedError, match="would not parse"):
        two.api.resolve(SCRIPT, None, hunks=[2], content=b"if true; then")
    assert decided(two, SCRIPT) == ["ours", None]


def test_a_binary_file_is_decided_whole(box):
    clash(box, {".claude/logo.png": (b"\0a", b"\0b", b"\0c")})
    with pytest.raises(RefusedError, match="no hunks"):
        box.api.decide(".claude/logo.png", "both")
    assert box.api.decide(".claude/logo.png", "theirs").decided == "theirs"
    assert box.api.resolve_all().resolved and box.read(".claude/logo.png") == "\0c"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "exactly one choice"),
        ("--ours", "--all"),
        ("--all --edit", "one file"),
        ("x --both", "needs --hunk"),
    ],
)
def test_a_wrong_command_line_says_what_is_missing(box, line, cause):
    assert cause in box.run("resolve", *line.split(), code=2).err


def test_conflicts_leads_with_the_edit_that_is_not_in_force_and_a_path_cuts_nothing(two):
    numbers = range(8)
    long = [rules(*("\n".join(f"{word}{n}x{line}" for line in range(20)) for n in numbers)) for word in "abc"]
    clash(two, {".claude/long.md": long})
    brief = two.run("conflicts", code=3).out
    assert brief.startswith(f"{SCRIPT}: your edit is not in force") and "b7x19" not in brief
    full = two.run("conflicts", ".claude/long.md", code=3).out
    assert SCRIPT not in full and all(line in full for text in long for line in text.split() if "x" in line)


@pytest.mark.parametrize(("side", "is_warned"), [("ours", True), ("theirs", False)])
def test_a_choice_that_drops_a_function_names_the_scripts_that_call_it(box, side, is_warned):
    common, define = ".specify/scripts/bash/common.sh", "{}() {{\n    :\n}}\n".format
    clash(box, {common: (define("old"), define("mine"), define("has_jq"))})
    box.write(".specify/scripts/bash/plan.sh", '. "$DIR/common.sh"\nhas_jq\n')
    box.write(".specify/scripts/bash/other.sh", '. "$DIR/common.sh"\n# has_jq\n')
    warning = f"plan.sh may fail: {common} no longer defines has_jq"
    assert box.api.resolve(common, side).message == warning * is_warned


@pytest.mark.parametrize("is_last", [False, True])
def test_a_whole_file_given_for_one_hunk_is_named_or_refused_and_not_saved(two, is_last):
    whole = two.read(SKILL).encode()
    if is_last:
        two.api.decide(SKILL, "theirs", hunks=[1, 3])
    with pytest.raises(RefusedError, match='repeats "## Rule 1"'):
        two.api.resolve(SKILL, content=whole, hunks=[2], strict=True)
    assert decided(two, SKILL)[1] is None
    two.api.decide(SKILL, "theirs", hunks=[1, 3])
    assert "repeats" in two.api.resolve(SKILL, content=whole, hunks=[2]).message


def test_new_code_may_repeat_a_keyword_and_the_lines_of_its_hunk(box):
    shape = "if a; then\n    b\nfi\n\necho {}\n"
    clash(box, {SCRIPT: [shape.format(word) for word in ("old", "mine", "new")]})
    answer = b"if c; then\n    echo mine\nfi\necho mine\necho new\n"
    assert box.api.resolve(SCRIPT, content=answer, hunks=[1], strict=True).message == ""


def test_a_text_that_moves_a_key_by_its_indentation_is_refused(box):
    path, shape = ".specify/flow.yml", "inputs:\n  spec:\n    type: text\n{}\nsteps: []\n"
    scope = "  scope:\n    default: {}\n".format
    clash(box, {path: [shape.format(each) for each in (scope("full"), scope("mine"), "")]})
    with pytest.raises(RefusedError, match=r"moves inputs\.scope to the top level"):
        box.api.resolve(path, content=b"scope:\n  default: mine\n", hunks=[1], strict=True)
    assert box.api.resolve(path, content=b"  area:\n    default: mine\n", hunks=[1], strict=True).resolved


@pytest.mark.parametrize(
    ("choice", "fault"),
    [
        ("--hunk 1 --both", "defines paths twice"),
        ("--hunk 1 --ours", "no longer defines has_jq"),
        ("--ours", "no longer defines has_jq"),
    ],
)
def test_a_choice_that_doubles_or_drops_a_function_is_named_or_refused(box, choice, fault):
    shape = "paths() {{ {}; }}\n{}\nmain\n{}"
    new = shape.format("new", "has_jq() { :; }\n", "has_jq\n")
    clash(box, {SCRIPT: (shape.format("old", "", ""), shape.format("mine", "", ""), new)})
    assert fault in box.run("resolve", SCRIPT, *choice.split(), "--strict", code=RefusedError.exit_code).err
    assert box.read(SCRIPT) == new
    assert fault in box.run("resolve", SCRIPT, *choice.split()).text


def test_a_choice_that_would_not_parse_gets_the_parsers_message(box):
    path = ".specify/plan.toml"
    clash(box, {path: [f'prompt = """\nFirst.\n\n{word}\n"""\n' for word in ("Old.", "Mine.", "New.")]})
    with pytest.raises(RefusedError, match=r"would not parse: .*line 4"):
        box.api.resolve(path, content=b"Match \\d.\n", hunks=[1])


def test_keeping_a_function_that_upstream_deleted_passes_the_audit_beside_a_new_one(box):
    checks = "".join(f"    if {word}; then\n        return\n    fi\n" for word in "abc")
    define = "{}() {{\n{}}}\n\n".format
    kept, new = define("kept", "    :\n"), define("new", checks)
    base, ours = (define("old", f"    echo {word}\n{checks}") + kept for word in ("old", "mine"))
    clash(box, {SCRIPT: (base, ours, kept + new)})
    box.api.resolve(SCRIPT, "ours")
    assert box.read(SCRIPT) == ours + new


def test_both_wordings_of_one_step_are_named_or_refused(box):
    steps = "# Plan\n\n3. Write it.\n4. {}\n5. Ship it.\n"
    versions = map(steps.format, ("Ask one reviewer.", "Ask two reviewers.", "Ask no reviewer."))
    start = clash(box, {SKILL: tuple(versions)}).picture()
    refusal = box.run("resolve", SKILL, "--hunk", "1", "--both", "--strict", code=RefusedError.exit_code)
    assert "two versions of a line" in refusal.err and box.picture() == start
    assert not box.api.conflicts()[0].hunks[0].decided
    assert "two versions of a line" in box.run("resolve", SKILL, "--hunk", "1", "--both").text


def test_both_additions_to_one_place_pass_strictly(box):
    shape = "first\n{}last\n"
    clash(box, {SCRIPT: (shape.format(""), shape.format("mine\n"), shape.format("new\n"))})
    box.run("resolve", SCRIPT, "--hunk", "1", "--both", "--strict")
    assert box.read(SCRIPT) == shape.format("mine\nnew\n")
