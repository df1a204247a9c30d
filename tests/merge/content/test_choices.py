import pytest
from support.merging import JSON_SETTINGS, TOML_SETTINGS, merged

from spk_snap.merge.content import Replacement

SHAPES = {
    "a.txt": "k = {}\n.\n.\nm = {}\n",
    "a.md": "# A\n\nk = {}\n\n# B\n\nm = {}\n",
    "a.py": "k = {}\npass\npass\nm = {}\n",
    TOML_SETTINGS: "k = {}\nm = {}\n",
    "a.yml": "k: {}\nm: {}\n",
    JSON_SETTINGS: '{{"k": {}, "m": {}}}\n',
    "CLAUDE.md": "## A\n\nk = {}\n\n## B\n\nm = {}\n",
}


@pytest.mark.parametrize("path", SHAPES)
def test_each_hunk_is_decided_by_itself(path):
    shape = SHAPES[path]
    sides = [shape.format(value, value) for value in (1, 2, 3)]
    first, second = merged(path, *sides).hunks

    def decided(*choices):
        result = merged(path, *sides, choices)
        assert bool(result.reason) == bool(result.hunks)
        return result.data.decode(), result.hunks

    assert decided("ours", "theirs") == (shape.format(2, 3), [])
    assert decided("theirs", None) == (shape.format(3, 2), [second])
    assert decided(None, Replacement(second.ours.replace("2", "7").rstrip())) == (shape.format(2, 7), [first])
    with pytest.raises(ValueError, match="has 2 hunks"):
        decided("ours")


def test_both_is_the_users_text_and_then_upstreams():
    assert merged("a.md", "a\r\n", "b\r\n", "c\n", ["both"]).data == b"b\r\nc\r\n"
    assert merged("a.json", '{"k": []}', '{"k": [1]}', '{"k": [2, 1]}', ["both"]).data == b'{"k": [1, 2]}'


def test_empty_text_removes_the_hunk():
    assert merged("a.md", "x\na\n", "x\nb\n", "x\nc\n", [Replacement("")]).data == b"x\n"
    assert merged("a.json", '{"k": 1}', '{"k": 2}', '{"k": 3}', [Replacement("")]).data == b"{}"


@pytest.mark.parametrize(
    ("path", "shape"), [("a.toml", "k = {}\n"), ("a.yml", "k: {}\n"), ("a.json", '{{"k": {}}}')]
)
@pytest.mark.parametrize("choice", ["both", Replacement("[")])
def test_a_choice_that_does_not_parse_is_refused(path, shape, choice):
    result = merged(path, *(shape.format(value) for value in (1, 2, 3)), [choice])
    assert (result.reason.code, result.data.decode(), len(result.hunks)) == ("invalid", shape.format(2), 1)


def test_without_a_base_each_difference_is_decided():
    result = merged("a.md", None, "a\nx\nb\n", "c\nx\nd\n", ["theirs", "ours"])
    assert (result.data, result.reason) == (b"c\nx\nb\n", None)


def test_a_hunk_says_whether_both_sides_reworded_a_line():
    steps = "3. Plan it\n4. {}\n"
    reworded = merged("a.md", *map(steps.format, ("Ask me", "Never ask", "Ask the team")))
    added = merged("a.sh", "a\n", "a\nmine\n", "a\nnew\n")
    assert [hunk.is_reworded for hunk in reworded.hunks + added.hunks] == [True, False]
