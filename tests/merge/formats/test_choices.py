import pytest
from support.merging import merged

from spk_snap.merge.formats import Replacement

SHAPES = {
    ("a.txt", "prose"): "k = {}\n.\n.\nm = {}\n",
    ("a.md", "prose"): "# A\n\nk = {}\n\n# B\n\nm = {}\n",
    ("a.py", "script"): "k = {}\npass\npass\nm = {}\n",
    ("a.toml", "settings"): "k = {}\nm = {}\n",
    ("a.yml", "prose"): "k: {}\nm: {}\n",
    ("a.json", "settings"): '{{"k": {}, "m": {}}}\n',
    ("CLAUDE.md", "instructions"): "## A\n\nk = {}\n\n## B\n\nm = {}\n",
}


@pytest.mark.parametrize(("path", "kind"), SHAPES)
def test_each_hunk_is_decided_by_itself(path, kind):
    shape = SHAPES[path, kind]
    sides = [shape.format(value, value) for value in (1, 2, 3)]
    first, second = merged(path, *sides, kind=kind).hunks

    def decided(*choices):
        result = merged(path, *sides, choices, kind)
        assert bool(result.conflict) == bool(result.hunks)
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
    assert (result.code, result.data.decode(), len(result.hunks)) == ("invalid", shape.format(2), 1)


def test_without_a_base_each_difference_is_decided():
    result = merged("a.md", None, "a\nx\nb\n", "c\nx\nd\n", ["theirs", "ours"])
    assert (result.data, result.conflict) == (b"c\nx\nb\n", None)
