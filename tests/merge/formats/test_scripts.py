import shutil
from itertools import product

import pytest
from support.merging import clashing, clean, merged
from support.sandbox import needs_bash

from spk_snap.merge.formats import syntax_error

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
    result = clashing("a.ps1", PARAM.format("", ""), PARAM.format(JSON, ""), theirs, "script")
    assert (result.code, result.data.decode(), len(result.hunks)) == ("invalid", theirs, 2)
    other = JSON.replace("Json", "Force")
    sides = PARAM.format("", ""), PARAM.format(JSON, ""), PARAM.format("", other)
    assert clean("a.ps1", *sides, "script") == PARAM.format(JSON, other)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs pwsh")
def test_pwsh_parses_and_does_not_run(tmp_path):
    assert syntax_error("a.ps1", "script", f"New-Item '{tmp_path}/ran' # é\n".encode()) is None
    assert not (tmp_path / "ran").exists()
    assert syntax_error("a.ps1", "script", b"1\nif ($a) {\n").startswith("not valid PowerShell: line 2")


@needs_bash
def test_a_merged_shell_script_must_parse():
    shape = "if true; then\n{}# one\n# two\n{}fi\n"
    theirs = shape.format(":\n", "")
    result = clashing("a.sh", shape.format(":\n", "ls\n"), shape.format("", "ls\n"), theirs, "script")
    assert (result.code, result.data.decode(), len(result.hunks)) == ("invalid", theirs, 2)


def test_indentation_is_forgiven_only_where_it_is_not_syntax():
    assert clean("a.sh", "a  \nb\n", "a\nb \n", "A\nb\n", "script") == "A\nb\n"
    assert clean("a.sh", "a\nb\n", " a\nb\n", "A\nb\n", "script") == "A\nb\n"
    clashing("a.sh", *(f"cat <<END\n{line}\nEND\n" for line in ("a", " a", "A")), "script")
    clashing("a.py", *(f"if x:\n    y\n{line}\n" for line in ("a", "    a", "A")), "script")


@pytest.mark.parametrize("theirs", ["a\nb\nc\n", "a\nb\nC\n"])
def test_a_shell_script_ends_up_with_lf(theirs):
    assert (
        merged("a.sh", "a\nb\nc\n", "A\r\nb\r\nc\r\n", theirs, kind="script").data.decode()
        == "A" + theirs[1:]
    )


def test_a_hunk_never_holds_half_of_a_function():
    check = "check() {{\n    if a; then\n        one\n    fi\n\n    if b; then\n{}    fi\n}}\n"
    escape = "escape() {\n    if c; then\n        three\n    fi\n\n    for d; do\n        four\n    done\n}\n"
    shape = "set -e\n\n{}\nlast() {{\n    {}\n}}\n"
    base = shape.format(check.format("        two\n"), "old")
    ours = shape.format("mine() {\n    m\n}\n\n" + check.format("        my two\n"), "old")
    theirs = shape.format(escape, "new")
    hunks = clashing("a.sh", base, ours, theirs, "script").hunks
    for picks in product(("ours", "theirs", "both"), repeat=len(hunks)):
        result = merged("a.sh", base, ours, theirs, list(picks), "script")
        text = result.data.decode()
        assert result.conflict is None and text.endswith("    new\n}\n")
        assert ("my two" in text) == (check.format("        my two\n") in text)


def test_a_hunk_pairs_the_versions_of_one_function():
    checks = "".join(f"    if {word}; then\n        return\n    fi\n" for word in "abc")
    define = "{}() {{\n{}}}\n\n".format
    base, ours = (define("paths", f"{checks}    echo {word}\n") for word in ("old", "mine"))
    other = define("escape", f"{checks}    echo other\n")
    theirs = other + define("paths", "    echo new\n")
    [hunk] = clashing("a.sh", base, ours, theirs, "script").hunks
    assert "echo mine" in hunk.ours and hunk.theirs == "    echo new\n"
    assert merged("a.sh", base, ours, theirs, "ours", "script").data.decode() == other + ours


def test_a_blank_line_between_functions_does_not_clash_with_a_new_function():
    first, second = "a() { :; }\n", "\nb() { :; }\n"
    assert clean("a.sh", first + "\n", first, first + second, "script") == first + second
