"""Only what a formatter does is forgiven, whether the base's text is known or only its hashes."""

import pytest

from spk_snap.audit.normal.proof import is_reformatted
from spk_snap.kits.line import hashes_of
from spk_snap.merge.content import format_of

FORMATTING = [
    ("a.md", "- *one*\n- __two__", "* _one_\n\n* **two**"),
    ("a.md", "1. a\n    - b\n2. c", "1. a\n   - b\n1. c"),
    ("a.md", "one two\nthree four", "one\ntwo three four"),
    ("a.md", "|a|b|\n|-|-|", "| a   | b   |\n| --- | --- |"),
    ("a.md", "a <5 of .env*\n\n---", "a \\<5 of .env\\*\n\n______"),
    ("a.md", "- a\n    ```sh\n    if x\n      y\n    ```", "- a\n  ```sh\n  if x\n    y\n  ```"),
    ("a.yml", 'a:\n- b: "c"\n  d: {e: 1}', "a:\n  - b: 'c'\n    d: { e: 1 }"),
    ("a.sh", "if a; then\n    b > c\nfi", "if a\nthen\n\tb >c\nfi"),
    ("a.sh", "a || { >&2 echo b; exit 1; }", "a || {\n\techo >&2 b\n\texit 1\n}"),
    ("a.sh", "a \\\n    && b", "a &&\n\tb"),
    ("a.md", '---\na: "b"\nc: d e\n  f\n---', "---\na: 'b'\nc: d\n  e f\n---"),
    ("a.yml", "a: |\n  b\n\n    c\nd: 1", "a: |\n    b\n\n      c\n\nd: 1"),
    ("a.md", "**a**: b  \n**c**: d", "**a**: b\n**c**: d"),
    ("a.md", "<!--\n  a\n  - b\n-->", "<!--\na\n- b\n-->"),
    ("a.py", "a = 1  \nb = 2", "a = 1\n\nb = 2"),
]
EDITS = [
    ("a.md", "<!--\n  - a\n  - b\n-->", "<!--\n  - a\n    - b\n-->"),
    ("a.md", "use C", "use C#"),
    ("a.md", "run echo '$A'", 'run echo "$A"'),
    ("a.md", "`a  b`", "`a b`"),
    ("a.md", "\\*a\\*", "*a*"),
    ("a.md", "one\ntwo", "one\n\ntwo"),
    ("a.md", "---\na: echo '$A'\n---", '---\na: echo "$A"\n---'),
    ("a.md", '```json\n{"a":1}\n```', '```json\n{"a": 1}\n```'),
    ("a.md", "```\na\nb\n```", "```\na\n\nb\n```"),
    ("a.yml", 'a: "b  c"', 'a: "b c"'),
    ("a.toml", 'a = """\nb\nc\n"""', 'a = """\nb\n\nc\n"""'),
    ("a.ps1", "$a = @'\nb\n'@", "$a = @'\nb  \n'@"),
    ("a.js", "a = `\nb\n`", "a = `\n\nb\n`"),
    ("a.sh", "a=$(b); c", "a=$(b) c"),
    ("a.md", "at most 15", "at most 1-5"),
    ("a.md", "a word", "a **word**"),
    ("a.md", "a *word*", "a **word**"),
    ("a.md", "## Title", "### Title"),
    ("a.md", "a line", "<!-- a line -->"),
    ("a.md", "a line", "> a line"),
    ("a.md", "a line", "- a line"),
    ("a.md", "not able", "notable"),
    ("a.md", "- a\n- b", "- a\n  - b"),
    ("a.md", "- a\n- b", "- a - b"),
    ("a.md", "1. a\n2. b\n3. c", "1. a\n7. b\n3. c"),
    ("a.md", "`.env*` and `a\\.b`", "`.env_` and `a\\.b`"),
    ("a.md", "`a\\.b`", "`a.b`"),
    ("a.md", "```sh\ngit add\n```", "```sh\n# git add\n```"),
    ("a.md", '```sh\necho "$A"\n```', "```sh\necho '$A'\n```"),
    ("a.md", "```\nif a:\n  b\nc\n```", "```\nif a:\n  b\n  c\n```"),
    ("a.yml", "a:\n  b: 1\nc: 2", "a:\n  b: 1\n  c: 2"),
    ("a.yml", "a:\n- b: 1", "a:\n# - b: 1"),
    ("a.yml", "a: 1\nb: 2", "a: 1 b: 2"),
    ("a.sh", "rm a\nb", "rm a b"),
    ("a.sh", "a 2>b", "a 2 >b"),
    ("a.sh", 'echo "a b"', 'echo "a  b"'),
    ("a.sh", 'python -c "\nif a:\n b\nc\n"', 'python -c "\nif a:\n b\n c\n"'),
    ("a.sh", "cat <<'END'\na\nEND", "cat <<'END'\n  a\nEND"),
    ("a.py", "if a:\n    b\nc", "if a:\n    b\n    c"),
]


def proofs(path, base, edited):
    normal, old, new = format_of(path).normal, base.split("\n"), edited.split("\n")
    hashed = [normal.fingerprint(line) for line in old]
    return is_reformatted(old, new, normal), is_reformatted(hashed, new, normal)


@pytest.mark.parametrize("case", FORMATTING)
def test_a_formatters_work_is_proved(case):
    assert proofs(*case) == (True, True)


@pytest.mark.parametrize("case", EDITS)
def test_anything_else_is_an_edit(case):
    assert proofs(*case) == (False, False)


def test_a_gist_proves_nothing():
    assert not is_reformatted([hashes_of("- a")], ["* a"], format_of("a.md").normal)


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("a.md", "0c3429940018022d20"),
        ("a.yml", "055aedd30016022d20"),
        ("a.json", "afab7d8c001a022d20"),
        ("a.sh", "e5bb82aa0019022d20"),
        *((path, "c7352265001b022d20") for path in ("a.toml", "a.py", "a.ps1", "a.txt")),
    ],
)
def test_a_lines_fingerprint_is_the_one_that_earlier_releases_put_in_locks(path, form):
    assert format_of(path).normal.fingerprint("  - a: 'b'  _c_ { d }; e").form.hex() == form
