import shutil
from itertools import product

import pytest
from support.merging import by_words, clashing, clean, merged, outcome
from support.sandbox import needs_bash

from spk_snap.merge.content import syntax_error

PARAM = """param(
{}    [string]$Name = "a, $Json",
    # $Json, too
    [int]$Count = $Name.Length,
{}    [switch]$Help
)
"""
JSON = "    [switch]$Json,\n"


def test_a_parameter_that_both_add_conflicts_without_pwsh(monkeypatch):
    monkeypatch.setenv("PATH", "")
    theirs = PARAM.format("", JSON.lower())
    result = clashing("a.ps1", PARAM.format("", ""), PARAM.format(JSON, ""), theirs)
    assert (result.reason.code, result.data.decode(), len(result.hunks)) == ("invalid", theirs, 2)
    other = JSON.replace("Json", "Force")
    sides = PARAM.format("", ""), PARAM.format(JSON, ""), PARAM.format("", other)
    assert clean("a.ps1", *sides) == PARAM.format(JSON, other)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs pwsh")
def test_pwsh_parses_and_does_not_run(tmp_path):
    assert syntax_error("a.ps1", f"New-Item '{tmp_path}/ran' # é\n".encode()) is None
    assert not (tmp_path / "ran").exists()
    assert syntax_error("a.ps1", b"1\nif ($a) {\n").startswith("not valid PowerShell: line 2")


@needs_bash
def test_a_merged_shell_script_must_parse():
    shape = "if true; then\n{}# one\n# two\n{}fi\n"
    theirs = shape.format(":\n", "")
    result = clashing("a.sh", shape.format(":\n", "ls\n"), shape.format("", "ls\n"), theirs)
    assert (result.reason.code, result.data.decode(), len(result.hunks)) == ("invalid", theirs, 2)


def test_indentation_is_forgiven_only_where_it_is_not_syntax():
    assert clean("a.sh", "a  \nb\n", "a\nb \n", "A\nb\n") == "A\nb\n"
    assert clean("a.sh", "a\nb\n", " a\nb\n", "A\nb\n") == "A\nb\n"
    clashing("a.sh", *(f"cat <<END\n{line}\nEND\n" for line in ("a", " a", "A")))
    clashing("a.py", *(f"if x:\n    y\n{line}\n" for line in ("a", "    a", "A")))


@pytest.mark.parametrize("theirs", ["a\nb\nc\n", "a\nb\nC\n"])
def test_a_shell_script_ends_up_with_lf(theirs):
    assert merged("a.sh", "a\nb\nc\n", "A\r\nb\r\nc\r\n", theirs).data.decode() == "A" + theirs[1:]


def test_a_hunk_never_holds_half_of_a_function():
    check = "check() {{\n    if a; then\n        one\n    fi\n\n    if b; then\n{}    fi\n}}\n"
    escape = "escape() {\n    if c; then\n        three\n    fi\n\n    for d; do\n        four\n    done\n}\n"
    shape = "set -e\n\n{}\nlast() {{\n    {}\n}}\n"
    base = shape.format(check.format("        two\n"), "old")
    ours = shape.format("mine() {\n    m\n}\n\n" + check.format("        my two\n"), "old")
    theirs = shape.format(escape, "new")
    hunks = clashing("a.sh", base, ours, theirs).hunks
    for picks in product(("ours", "theirs", "both"), repeat=len(hunks)):
        result = merged("a.sh", base, ours, theirs, list(picks))
        text = result.data.decode()
        assert result.reason is None and text.endswith("    new\n}\n")
        assert ("my two" in text) == (check.format("        my two\n") in text)


def test_a_hunk_pairs_the_versions_of_one_function():
    checks = "".join(f"    if {word}; then\n        return\n    fi\n" for word in "abc")
    define = "{}() {{\n{}}}\n\n".format
    base, ours = (define("paths", f"{checks}    echo {word}\n") for word in ("old", "mine"))
    other = define("escape", f"{checks}    echo other\n")
    theirs = other + define("paths", "    echo new\n")
    [hunk] = clashing("a.sh", base, ours, theirs).hunks
    assert "echo mine" in hunk.ours and hunk.theirs == "    echo new\n"
    assert merged("a.sh", base, ours, theirs, "ours").data.decode() == other + ours


def test_a_blank_line_between_functions_does_not_clash_with_a_new_function():
    first, second = "a() { :; }\n", "\nb() { :; }\n"
    assert clean("a.sh", first + "\n", first, first + second) == first + second


@pytest.mark.parametrize("shape", ["set -e\n# {}\nrun\n", "run  # {}\n"])
def test_both_sides_reword_one_comment(shape):
    comment = "Find the {} folder, and then print its {} path"
    words = [("feature", "full"), ("spec", "full"), ("feature", "absolute"), ("spec", "absolute")]
    *sides, expected = (shape.format(comment.format(*each)) for each in words)
    assert by_words("a.sh", *sides) == expected


@pytest.mark.parametrize(("path", "frame"), [("a.sh", "{}"), ("a.md", "{}"), ("a.md", "```text\n{}```\n")])
@pytest.mark.parametrize("name", ["/speckit-", "$speckit-"])
def test_a_line_goes_between_two_whose_command_names_are_respelled(path, frame, name):
    shape = frame.format("echo 'run {0}plan first'\n{1}echo 'run {0}tasks next'\n")
    sides = shape.format("/speckit.", ""), shape.format("/speckit.", "echo mine\n"), shape.format(name, "")
    assert clean(path, *sides) == shape.format(name, "echo mine\n")


def test_a_line_between_two_whose_code_changed_conflicts():
    shape = "a=$((b {0} 1))\n{1}c=$((a {0} 1))\n"
    clashing("a.sh", shape.format("+", ""), shape.format("+", "echo $a\n"), shape.format("-", ""))


@needs_bash
def test_a_moved_call_of_a_function_that_upstream_removed_is_the_hunk():
    function, call = "check_branch() {\n    true\n}\n", "check_branch || exit 1\n"
    steps = "".join(f"echo step {n}\n" for n in range(6))
    theirs = f"set -e\n{steps}echo done\n"
    base = f"{function}set -e\n{call}{steps}echo done\n"
    result = clashing("a.sh", base, f"{function}set -e\n{steps}{call}echo done\n", theirs)
    assert (result.data.decode(), [(hunk.ours, hunk.theirs) for hunk in result.hunks]) == (
        theirs,
        [(call, "")],
    )
    assert outcome(result.decided(["theirs"])) == (theirs.encode(), None, [])


def test_a_trimmed_blank_line_is_an_edit_only_in_a_here_document():
    shape = "{}\n  a\n{}\n  {}\nEOF\n"
    sides = (("  ", "b"), ("", "b"), ("  ", "new"))
    assert "new" in clean("a.sh", *(shape.format("run", *each) for each in sides))
    assert clashing("a.sh", *(shape.format("cat <<EOF", *each) for each in sides))
