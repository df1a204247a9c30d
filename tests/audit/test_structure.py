"""What counting lines cannot see. Each wrong result here has all the lines that it should."""

import pytest

from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import findings
from spk_snap.merge.content import format_of


def found(path, *texts):
    """In the texts, `;` ends a line."""
    versions = (text.replace(";", "\n").encode() + b"\n" for text in texts)
    return [each.message for each in findings(format_of(path), *versions, Due())]


#: The file; the base, ours, theirs and the result; and what the audit says.
WRONG = {
    "another heading": ("a.md", "# A;- a", "# A;- a;- b", "# A;- a;# B", "# A;- a;# B;- b", 'under "# B"'),
    "another item": ("a.md", "- a", "- a;  - x", "- a;- b", "- a;- b;  - x", 'under "- b"'),
    "another label": (
        "a.md",
        "Do:;- a",
        "Do:;- a;- b",
        "Do:;- a;Skip:",
        "Do:;- a;Skip:;- b",
        'under "Skip:"',
    ),
    "a heading turned round": (
        "a.md",
        "# Do;a",
        "# Do;a;b",
        "# Do not;a",
        "# Do not;a;b",
        'under "# Do not"',
    ),
    "a nesting undone": ("a.md", "- a;- b;c", "- a;  - b;c", "- a;- b;d", "- a;- b;d", '"- b" at the top'),
    "a comment": ("a.md", "a;b", "a;x;b", "<!--;a;b;-->", "<!--;a;x;b;-->", "inside a comment"),
    "a fence": ("a.md", "a;b", "a;x;b", "```;a;b;```", "```;a;x;b;```", "inside a fence"),
    "a here-document": ("a.sh", "a;b", "a;x;b", ": <<E;a;b;E", ": <<E;a;x;b;E", "inside a here-document"),
    "another key": (
        "a.yml",
        "a:;  x: 1",
        "a:;  x: 1;  y: 1",
        "a:;  x: 1;b:",
        "a:;  x: 1;b:;  y: 1",
        'under "b:"',
    ),
    "another table": ("a.toml", "[a]", "[a];x = 1", "[a];[b]", "[a];[b];x = 1", 'under "[b]"'),
    "another heading in a prompt": (
        "a.toml",
        *(f'p = """;# A;{middle}"""' for middle in ("", "x;", "# B;", "# B;x;")),
        'under "# B"',
    ),
    "another function": (
        "a.py",
        *(f"def a():;  pass{end}" for end in ("", ";  x()", ";def b():", ";def b():;  x()")),
        'under "def b():"',
    ),
    "a heading twice": (
        "a.md",
        "# T;a",
        "# T;## N;x;a",
        "# T;a;## N;y",
        "# T;## N;x;a;## N;y",
        '"## N" twice',
    ),
    "a label twice": (
        "a.md",
        "- a",
        "- **N**: x;- a",
        "- a;- **N**: y",
        "- **N**: x;- a;- **N**: y",
        '"N" twice',
    ),
    "a step twice": ("a.md", "1. a", "1. a;2. x", "1. a;2. y", "1. a;2. x;2. y", '"2" twice'),
    "a function twice": ("a.sh", "a", "f() (x);a", "a;f() (y)", "f() (x);a;f() (y)", '"f" twice'),
    "a rule twice": (
        "a.md",
        "a",
        "Ask first.;a",
        "a;Ask first.",
        "Ask first.;a;Ask first.",
        "one line too many",
    ),
    "a deleted line that was moved": ("a.md", "x y;a;b", "a;b", "a;b;x y", "a;b;x y", "the removed line"),
    "a changed line that was moved": (
        "a.md",
        "x y;a;b",
        "x z;a;b",
        "a;b;x y",
        "x z;a;b;x y",
        "the removed line",
    ),
    "a call of a removed function": ("a.sh", "f() (x);a;b", "f() (x);a;b;f", "a;b", "a;b;f", "it calls f"),
    "quotes in a scalar": (
        "a.yml",
        "a: x 'y';b: 1",
        'a: x "y";b: 1',
        "a: x 'y';b: 2",
        "a: x 'y';b: 2",
        "lacks",
    ),
    "a blank line in a scalar": (
        "a.yml",
        *(f"a: |;  x;{gap}  y;b: {n}" for gap, n in (("", 1), (";", 1), ("", 2), ("", 2))),
        "lacks",
    ),
}
RIGHT = {
    "a renamed heading": ("a.md", "# A;a", "# A;a;b", "# Other;a", "# Other;a;b"),
    "a subsection around it": ("a.md", "# A;a;b", "# A;a;x;b", "# A;## B;a;b", "# A;## B;a;x;b"),
    "an edit that follows its line": ("a.md", "# A;a b", "# A;a c", "# A;# B;a b", "# A;# B;a c"),
    "a wrapping that is dropped": ("a.md", "- a b c;- d", "- a b;  c;- d", "- a b c;- e", "- a b c;- e"),
    "a parent that was only wrapped": (
        "a.md",
        "- a b;  - c;d",
        "- a;  b;  - c;d",
        "- a b;  - c;e",
        "- a b;  - c;e",
    ),
    "steps counted anew": ("a.md", "1. a", "1. a;2. x", "1. a;2. y", "1. a;2. x;3. y"),
    "one name in two sections": ("a.md", "# A;# B", "# A;## N;# B", "# A;# B;## N", "# A;## N;# B;## N"),
    "a common line in two places": ("a.sh", "a;b", "exit 1;a;b", "a;b;exit 1", "exit 1;a;b;exit 1"),
    "a function that moved out": ("a.sh", "f() (x);a;f;b", "f() (x);a;f;b;f", "a;f;b", "a;f;b;f"),
}


@pytest.mark.parametrize("case", WRONG)
def test_it_refuses(case):
    *texts, message = WRONG[case]
    assert message in "\n".join(found(*texts))


@pytest.mark.parametrize("case", RIGHT)
def test_it_accepts(case):
    assert found(*RIGHT[case]) == []
