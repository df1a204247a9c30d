import itertools
import subprocess

import pytest
from support.merging import outcome
from support.sandbox import needs_git

from spk_snap.merge.content import merge


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (None, b"b\r\na", b"# why\na\nc\n", b"b\r\na\r\n\r\n# why\r\nc\r\n"),
        (None, b"b\na ", b"a\n", b"b\na "),
        (None, b"a\n# keep\n!x.log\n", b"*.log\n", b"a\n*.log\n# keep\n!x.log\n"),
        (None, b"!x\n*.env\n", b"*.env\n!a.env\n", b"!x\n*.env\n!a.env\n"),
        (b"*.env\n", b"a.env\n*.env\n", b"*.env\n!a.env\n", b"a.env\n*.env\n!a.env\na.env\n"),
        (b"a\n", b"*.key\n!pub.key\na\n", b"a\n!x.key\n", b"*.key\n!pub.key\na\n!x.key\n*.key\n!pub.key\n"),
        (b"a\n", b"prod.json\na\n", b"a\n!*.json\n", b"prod.json\na\n!*.json\nprod.json\n"),
        (b"a\n", b"*.env\na\n", b"a\n!config.*\n", b"*.env\na\n!config.*\n*.env\n"),
        (b"a\n", b"*.env\nx/*\na\n", b"a\n!y/*.md\n", b"*.env\nx/*\na\n!y/*.md\n"),
        (b"old\nunwanted\n", b"mine\nold\n", b"unwanted\nnew\n", b"mine\nnew\n"),
    ],
)
def test_lines_are_united(base, ours, theirs, expected):
    assert outcome(merge(".gitignore", base, ours, theirs)) == (expected, None, [])
    assert merge(".gitignore", theirs, expected, theirs).data == expected


@pytest.mark.parametrize("rule", [b"a/", b"/a/b", b"b/", b"a/*", b"**/b", b"a/**", b"*"])
@needs_git
def test_a_negation_stays_in_force_below_a_newly_ignored_folder(tmp_path, rule):
    (tmp_path / "a/b/c").mkdir(parents=True)
    paths = ["a/b/c/mine", "a/b/c/other", "a/b/other"]
    for path in paths:
        (tmp_path / path).touch()
    (tmp_path / ".gitignore").write_bytes(merge(".gitignore", None, b"!a/b/c/mine\n", rule).data)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    ignored = subprocess.run(["git", "check-ignore", *paths], cwd=tmp_path, capture_output=True, text=True)
    assert ignored.stdout.split() == paths[1:]


@needs_git
def test_no_new_negation_lets_in_what_the_user_ignores(tmp_path):
    names = ["a.env", "a.md", "b.env", "keys"]
    paths = [folder + name for folder in ("", "x/", "y/", "x/y/") for name in names]
    rules = [
        "*.env",
        "a.*",
        "a.env",
        "/a.*",
        "x/*",
        "x/*.md",
        "**/y/a*",
        "x/**",
        "[ab].env",
        "?.md",
        "x/",
        "k*s",
    ]
    pairs = list(itertools.permutations(rules, 2))
    for number, (own, exception) in enumerate(pairs):
        ours = f"{own}\nkit\n".encode()
        merged = merge(".gitignore", b"kit\n", ours, f"kit\n!{exception}\n".encode()).data
        for side, data in (("ours", ours), ("merged", merged)):
            (tmp_path / side / str(number)).mkdir(parents=True)
            (tmp_path / side / str(number) / ".gitignore").write_bytes(data)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)

    def ignored(side):
        asked = "\n".join(f"{side}/{number}/{path}" for number in range(len(pairs)) for path in paths)
        command = ["git", "check-ignore", "--stdin"]
        done = subprocess.run(command, cwd=tmp_path, input=asked, capture_output=True, text=True, check=True)
        return {line.removeprefix(side) for line in done.stdout.split()}

    assert ignored("merged") == ignored("ours")
