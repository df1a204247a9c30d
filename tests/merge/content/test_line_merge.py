import codecs
import random
import subprocess

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.merging import decided, outcome
from support.sandbox import needs_git

from spk_snap.core.text import diff as diff_module
from spk_snap.core.text.diff import diff
from spk_snap.merge.content import Hunk, has_markers, merge

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def text(words):
    return "".join(f"{word}\n" for word in words).encode()


def applied(old, new):
    result = list(old)
    for change in reversed(diff(old, new)):
        result[change.start : change.end] = new[change.new_start : change.new_end]
    return result


@st.composite
def versions(draw):
    """A base with repeated and blank lines, and two edits of it."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    novelty = draw(st.sampled_from([0, 0.3, 0.7]))

    def lines(count, owner):
        return [
            f"{owner}{rng.random()}" if rng.random() < novelty else rng.choice(["", "", "fi", "x"])
            for _ in range(count)
        ]

    base = lines(rng.randint(0, 30), "base")
    ours, theirs = list(base), list(base)
    for side, owner in ((ours, "ours"), (theirs, "theirs")):
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(side))
            side[at : at + rng.choice([0, 0, 1, 3])] = lines(rng.randint(0, 4), owner)
    return text(base), text(ours), text(theirs)


@seeded
@needs_git
@given(versions())
def test_agrees_with_git(tmp_path_factory, sides):
    folder = tmp_path_factory.mktemp("merge")
    for name, data in zip(("base", "ours", "theirs"), sides, strict=True):
        (folder / name).write_bytes(data)
    git = subprocess.run(
        ["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=folder, capture_output=True
    )
    if git.returncode == 0:
        assert outcome(merge("a.txt", *sides)) == outcome(merge("a.sh", *sides)) == (git.stdout, None, [])
    else:
        assert merge("a.sh", *sides).reason


def test_no_new_line_is_lost():
    merges = []
    seeded(given(versions())(lambda sides: merges.append(is_clean_and_loses_nothing(sides))))()
    assert sum(merges) > len(merges) / 4


def is_clean_and_loses_nothing(sides):
    _, ours, theirs = sides
    result = merge("a.txt", *sides)
    live = result.data.splitlines()
    assert [x for x in live if x.startswith(b"ours")] == [x for x in ours.split() if x.startswith(b"ours")]
    reported = live + "".join(hunk.theirs for hunk in result.hunks).encode().split()
    assert all(line in reported for line in theirs.split() if line.startswith(b"theirs"))
    assert has_markers(result.marked()) == bool(result.reason)
    return not result.reason


@seeded
@given(st.text("abc", max_size=14), st.text("abc", max_size=14))
def test_a_small_diff_is_the_shortest(old, new):
    common = [0] * (len(new) + 1)
    for line in old:
        above = list(common)
        for j, other in enumerate(new):
            common[j + 1] = above[j] + 1 if line == other else max(above[j + 1], common[j])
    assert applied(old, new) == list(new)
    assert sum(change.end - change.start for change in diff(old, new)) == len(old) - common[-1]


@pytest.mark.parametrize("distinct", [2, 300, 100_000])
def test_a_diff_past_its_budget_is_still_right(monkeypatch, distinct):
    monkeypatch.setattr(diff_module, "_BUDGET", 100_000)
    rng = random.Random(1)
    old = [rng.randrange(distinct) for _ in range(20_000)]
    new = rng.sample(old, len(old))
    assert applied(old, new) == new


@pytest.mark.parametrize("period", [3, 50_000])
def test_large_files_merge(period):
    base = [str(n % period) for n in range(50_000)]
    ours, theirs, both = list(base), list(base), list(base)
    for at in range(0, 50_000, 100):
        ours[at] = both[at] = f"ours {at}"
        theirs[at + 50] = both[at + 50] = f"theirs {at}"
    assert outcome(merge("a.txt", text(base), text(ours), text(theirs))) == (text(both), None, [])


CLASH = text("abcdefg"), text("Abc1efg"), text("abc2efG")


@pytest.mark.parametrize(
    ("path", "prefer", "expected"),
    [
        ("a", None, "Abc1efG"),
        ("a", "theirs", "Abc2efG"),
        ("a.sh", None, "abc2efG"),
        ("a.sh", "ours", "Abc1efG"),
        ("a.sh", "theirs", "Abc2efG"),
    ],
)
def test_who_wins_a_conflict(path, prefer, expected):
    hunks = [Hunk(4, "d\n", "1\n", "2\n")]
    assert outcome(decided(merge(path, *CLASH), prefer)) == (
        text(expected),
        "both changed the same lines",
        hunks,
    )


def test_marked_copy():
    middle = b"<<<<<<< yours\n1\n||||||| base\nd\n=======\n2\n>>>>>>> new\n"
    assert merge("a.sh", *CLASH).marked() == text("Abc") + middle + text("efG")


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (b"a\nb\nc\n", b"A\r\nb\r\nc\r\n", b"a\nb\nC\n", b"A\r\nb\r\nC\r\n"),
        (b"a\nb\nc\n", b"A\r\nb\nc\n", b"a\r\nb\r\nC\r\n", b"A\r\nb\nC\n"),
        (b"a\nb\nc\n", codecs.BOM_UTF8 + b"a\nb\nC", b"A\nb\nc\n", codecs.BOM_UTF8 + b"A\nb\nC"),
        (b"a\nb\nc\n", b"\xe9\x85\nb\nc\n", b"a\nb\n\xc3\xa9\n", b"\xe9\x85\nb\n\xc3\xa9\n"),
        (b"a\nb\nc\n", "é\r\nb\r\nc".encode("utf-16"), b"a\nb\nC\n", "é\r\nb\r\nC".encode("utf-16")),
        (b"a\nb", b"a\nb\nmine\n", b"a\nb\n", b"a\nb\nmine\n"),
        (b"a\nb", b"a\nb\nmine\n", b"A\nb\n", b"A\nb\nmine\n"),
    ],
)
def test_style_causes_no_conflict_and_the_users_stays(base, ours, theirs, expected):
    assert outcome(merge("a.ps1", base, ours, theirs)) == (expected, None, [])


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [("abU", "abT", "abTU"), ("aUb", "Ab", "AUb"), ("Ab", "aTb", "ATb"), ("abTU", "abT", "abTU")],
)
def test_an_insertion_beside_a_change_merges_in_prose_only(ours, theirs, expected):
    sides = text("ab"), text(ours), text(theirs)
    assert outcome(merge("a.md", *sides)) == (text(expected), None, [])
    assert merge("a.sh", *sides).reason


@pytest.mark.parametrize(("ours", "theirs"), [("abXU", "abXT"), ("aUb", "T"), ("Ab", "aB"), ("a", "aB")])
def test_overlapping_changes_conflict_in_prose_too(ours, theirs):
    result = merge("a.md", text("ab"), text(ours), text(theirs))
    assert result.reason
    assert result.data == text(ours)


def test_without_a_base_any_difference_conflicts():
    ours, theirs = b"a\n\xe9\n", b"a\nb\n"
    assert outcome(merge("a", None, ours, b"a\r\n\xe9")) == (ours, None, [])
    assert merge("a.sh", None, ours, theirs).data == theirs
    assert merge("a.sh", None, ours, theirs).decided("ours").data == ours
    result = merge("a", None, ours, theirs)
    assert result.reason
    assert result.data == ours
    assert msgspec.json.decode(msgspec.json.encode(result.hunks), type=list[Hunk]) == [
        Hunk(2, "", "\\xe9\n", "b\n")
    ]


def test_binary_files_are_taken_whole():
    assert outcome(merge("a.sh", b"\0", b"\0a", b"\0b")) == (b"\0a", "binary file", [])
    assert merge("a", b"\0", b"\0a", b"\0b").decided("theirs").data == b"\0b"
    assert outcome(merge("a", b"\0", b"\0", b"\0b")) == (b"\0b", None, [])


@pytest.mark.parametrize(
    ("path", "shape", "lines", "name"),
    [
        ("a.toml", "{}a = 1\nb = 1\n{}", ("k = 1\n", "[k.j]\n"), "TOML"),
        ("a.yml", "z:\n---\n{}a: 1\nb: 1\n{}", ("k: 1\n", "k: 2\n"), "YAML"),
        ("a.md", "---\nz: {{\n{} a: 1,\n b: 1,\n{}}}\n---\n", (" k: 1,\n", " k: 2,\n"), "YAML front matter"),
        ("a.py", "def f(\n{}a=1,\nb=1,\n{}): pass\n", ("k=1,\n", "k=2,\n"), "Python"),
    ],
)
def test_a_merge_that_breaks_the_syntax_conflicts(path, shape, lines, name):
    base, ours, theirs = (shape.format(*p).encode() for p in [("", ""), (lines[0], ""), ("", lines[1])])
    result, live = merge(path, base, ours, theirs), theirs if path == "a.py" else ours
    assert outcome(result)[:2] == (live, f"the merged file is not valid {name}")
    assert merge(path, base, ours, theirs).decided("theirs").data == theirs
    assert has_markers(result.marked())
