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
