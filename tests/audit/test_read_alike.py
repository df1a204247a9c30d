"""Texts with one normal form are read alike by the format's real parser.

Each text is made of random pieces, and then changed in the ways that formatters do, but in any place at all.
"""

import ast
import json
import os
import random
import re
import subprocess
import tomllib
import warnings
from functools import cache

import pytest
import yaml
from markdown_it import MarkdownIt

from spk_snap.audit.normal.proof import is_reformatted
from spk_snap.merge.content import format_of

#: More of them make a longer search: SPK_SNAP_TEST_TEXTS=50000.
TEXTS = int(os.environ.get("SPK_SNAP_TEST_TEXTS", 2000))
#: A pattern, and what one of its matches becomes.
CHANGES = [
    *((" ", new) for new in ("", "  ", "\t", "\n", "\n  ", " \\\n  ")),
    *((r"\n *", new) for new in (" ", "; ", "\n", "\n ", "\n  ", "\n    ", "\n\t")),
    *((r"\n", new) for new in ("\n\n", "\n  ", " \n", "\n  \n")),
    (r"\n\n", "\n"),
    (r"; ", "\n"),
    (r"; ", " "),
    (r" \\\n", "\n"),
    (r"(?=[>|&{}()\[\]:,+])", " "),
    (r"'([^']*)'", r'"\1"'),
    (r'"([^"]*)"', r"'\1'"),
    (r"\*([^*]+)\*", r"_\1_"),
    (r"\*", "_"),
    (r"(?=[*_<\[#>.|])", "\\\\"),
    (r"\\", ""),
    (r"- ", "* "),
    (r"\d\.", "1."),
    (r"```", "~~~"),
    (r"```", "````"),
    (r"(?s)\A.+", lambda found: found[0].replace("\n  ", "\n    ")),
    (r"(?s)\A.+", lambda found: found[0].replace("\n  ", "\n")),
]

MARKDOWN = [
    *("one two", "*one* two", "a `b  c` 'd'", r"\*one\* a_b", "rm *.tmp *.bak", "a *b\nc* d", "[a](b 'c')"),
    *("# Title", "Title\n===", "---", "> one\n> two", "a > b", r"\<b> <i>c</i>", "a\\\nb", "[a]: b 'c'"),
    *("- one two", "- a\n  - b c\n- d", "1. a\n2. b", "1. a\n\n   b c", "- a\n\n      echo 'b'", "- > a b"),
    *("```\nif a:\n  b 'c'\n\nd\n```", "```yaml\nrun: echo '$A'\n```", "- a\n  ```sh\n  b  c\n\n  ```"),
    *("```markdown\n- *a* b\n```", "    echo 'a'\n\n    b", "- ```\n  a 'b'\n  ```"),
    *("<!-- a\n  *b* 'c' -->", "<pre>\n a  b\n\n c\n</pre>", "<div>\n*a* b\n</div>\n"),
    *("\n| a | b |\n|---|:-:|\n| `c` | *d* \\| e |", "", "", "", ""),
]
YAML = [
    *("K: one two", "K: 'one  two'", 'K: "a\\tb"', "K: 'it''s'", "K: echo '$A'", "K: 'yes'", "K: a # 'b' c"),
    *("K: one\n  two 'three'", "K: 'one\n\n  two'", "K: one\n\n  two", "K:\n  one two", "K: [a, 'b c']"),
    *(
        "K: {a: 1}",
        "K: a [ b ]",
        "K:\n  a: 1\n  b:\n    c: 2",
        "K:\n- a: 1\n  b: 2\n- c",
        "K:\n  - - a\n    - b",
    ),
    *("K: |\n  echo '$A'\n\n    # b\n  c: 'd'", "K: >\n  a b\n  c", "K: |+\n  a\n", "K: |2\n    a\n  b"),
    *("K:\n- run: |\n    a 'b'\n  c: 1", "K:\n- |\n  a b", "K: &K a b", "# one", ""),
]
TOML = [
    *('K = "one two"', "K = 'a\\'", "K = [\n  1,\n  2,\n]", "[K]", "# it's", "K = 1 # '''", ""),
    *('K = """\none\n\n  two\n"""', "K = '''a\n\nb'''", 'K = """a \\\n  b\\"""\n\nc"""'),
]
PYTHON = [
    *("K = 'one two'", 'K = """\none\n\n  two\n"""', "K = '''a\n\nb'''", "# it's", "K = 1 + \\\n  2"),
    *("if K:\n  a\n  b", "def K():\n  '''a\n\n  b'''", "K = 'a\\\n  b'", 'K = "#" + """\n\n"""', ""),
]
BASH = [
    *("a b", "a; b", "a 'b  c' \"d $e\"", "a > b 2>&1", "a \\\n  && b", "a |\n  b", "a # it's", "# one", ""),
    *(
        "x=$(a)\nb",
        "x=$(a b); c",
        'x="$(a "b c")"',
        "a then\nb",
        "a in; b",
        "a {\nb",
        "x=`a b`",
        "x=${y:-a b}",
    ),
    *("if a; then\n  b\nfi", "for x in a b; do c; done", "case a in\n  b) c ;;\nesac", "K() {\n  a\n}"),
    *(
        "a <<END\n  b c\n\nd\nEND",
        "a <<-'END'\n\tb c\n  d\n\tEND",
        "a <<\\END\n END\nb c\nEND",
        'a <<"A B"\n c\nA B',
    ),
    *("a '\n  b c\n\n'", 'a "\n  b c\n"', "a $'b\\'\n  c'", "x=$(a <<END\n b c\nEND\n)", "a\\\nb"),
    *(
        "[[ a =~ (b|c d) ]]",
        "x=$((1 - -y))",
        "x=$((1 << y))\na  b",
        "(a)\nb",
        "x=(a b)\nc",
        "x=$(\n  a\n)\nb",
    ),
]
JSON = ['"K": "one  two"', '"K": [1, -2]', '"K": {\n  "a": "\\" b"\n}', '"K": "// a b"', '"K": true']


def read_markdown(text):
    """But for how a paragraph is wrapped, how a list is spaced and marked, and blanks at the ends of HTML."""
    found = []
    for token in markdown_parser().parse(text):
        content = token.content
        if token.type == "inline":
            html = markdown_parser().renderInline(content).replace("<br />", "")
            content = re.findall(r"<code>.*?</code>|\S", html), len(html.split())
        elif token.type == "fence" and token.info.strip() == "markdown":
            content = read_markdown(content)
        elif token.type == "html_block" and "<pre" not in content:
            content = [line.strip() for line in content.split("\n") if line.strip()]
        if "_list_" not in token.type:
            found.append((token.type, token.tag, token.level, token.info.strip(" 0123456789"), content))
    return found


@cache
def markdown_parser():
    return MarkdownIt("commonmark").enable("table")


def read_python(text):
    with warnings.catch_warnings(action="ignore"):
        return ast.dump(ast.parse(text))


def read_bash(text):
    """bash prints a function in one layout, but for the blanks in arithmetic and in backticks."""
    command = ["bash", "--pretty-print", "/dev/stdin"]
    done = subprocess.run(command, input=f"f() {{\n:\n{text}\n}}\n", capture_output=True, text=True)
    if done.returncode or done.stderr:
        raise ValueError(done.stderr)
    return re.sub(r"\(\(.*?\)\)", lambda found: str(re.findall(r"\w+|--|\S", found[0])), done.stdout)


FORMATS = {
    "a.md": (MARKDOWN, read_markdown),
    "a.yml": (YAML, yaml.safe_load),
    "a.json": (JSON, json.loads),
    "a.toml": (TOML, tomllib.loads),
    "a.py": (PYTHON, read_python),
    "a.sh": (BASH, read_bash),
}


def pairs(path):
    rng = random.Random(path)
    for _ in range(TEXTS):
        pieces = [rng.choice(FORMATS[path][0]).replace("K", f"k{n}") for n in range(rng.randint(1, 3))]
        changed = text = (
            "{\n" + ",\n".join(pieces) + "\n}\n" if path == "a.json" else "\n".join(pieces) + "\n"
        )
        for pattern, new in rng.sample(CHANGES, rng.randint(1, 3)):
            if places := list(re.finditer(pattern, changed)):
                place = rng.choice(places)
                middle = new(place) if callable(new) else place.expand(new)
                changed = changed[: place.start()] + middle + changed[place.end() :]
        if changed != text and changed.endswith("\n"):
            yield text, changed


@pytest.mark.parametrize("path", FORMATS)
def test_what_is_forgiven_changes_nothing_for_the_parser(path):
    normal, read, checked = format_of(path).normal, cache(FORMATS[path][1]), 0
    try:
        assert path != "a.sh" or "a;" in read("a;b")
    except (OSError, ValueError):
        pytest.skip("needs bash 5.1")
    for text, changed in pairs(path):
        old, new = text.split("\n")[:-1], changed.split("\n")[:-1]
        hashed = [normal.fingerprint(line) for line in old]
        if is_reformatted(old, new, normal) or is_reformatted(hashed, new, normal):
            try:
                readings = read(text), read(changed)
            except (ValueError, SyntaxError, yaml.YAMLError):
                continue  # A text that does not parse has no meaning to keep.
            assert readings[0] == readings[1], (text, changed)
            checked += 1
    assert checked > 60
