import codecs
import json
import random
import re

import pytest
from support.merging import JSON_SETTINGS, decided, outcome

from spk_snap.merge.content import Hunk, add_to_settings, has_markers, merge

COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/")
MISSING = object()


def merged(base, ours, theirs, prefer=None):
    return decided(merge(JSON_SETTINGS, base, ours, theirs), prefer)


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        (b'{\n\t"a": 2 // why\n}', b'{\n\t"a": 2, // why\n\t"b": [\n\t\t1\n\t]\n}'),
        (b'{\r\n "a": 2,\r\n}\r\n', b'{\r\n "a": 2,\r\n "b": [\r\n  1\r\n ],\r\n}\r\n'),
        (codecs.BOM_UTF8 + b'{ "a": "//" }', codecs.BOM_UTF8 + b'{ "a": "//", "b": [1] }'),
        (b'{"a": 3, "a": 2}', b'{"a": 3, "a": 2, "b": [1]}'),
        (b"", b'{\n  "a": 1,\n  "b": [\n    1\n  ]\n}\n'),
        (b"// \xe9", b'// \xe9\n{\n  "a": 1,\n  "b": [\n    1\n  ]\n}'),
    ],
)
def test_new_keys_arrive_in_the_users_layout(ours, expected):
    assert outcome(merged(None, ours, b'{"a": 1, "b": [1]}')) == (expected, None, [])


def test_the_users_file_reserialised_keeps_its_layout():
    ours = '{\n    // mine\n    "é": 1.50, "n": {"x": 1e2}\n}\n'.encode()
    theirs = json.dumps({"n": {"x": 100.0}, "new": True, "é": 1.5}, indent=2).encode()
    expected = ours.replace(b"}\n}", b'},\n    "new": true\n}')
    assert outcome(merged(None, ours, theirs)) == outcome(merged(b"{}", ours, theirs)) == (expected, None, [])


def test_a_comment_outlives_its_key():
    ours = b'{\n  "a": 1,\n  // above\n  "b": [/* in */ 1], // beside\n  "c": 1\n}\n'
    result = merged(b'{"a": 1, "b": [1], "c": 1}', ours, b'{"a": 2}')
    assert outcome(result) == (b'{\n  "a": 2\n  // above\n  /* in */\n  // beside\n}\n', None, [])


def test_both_changing_a_key_conflicts():
    sides = b'{"a": {"b": 1}}', b'{\n"a": {"b": true}\n}', b'{"a": {"b": 2}, "c": 3}'
    hunks = [Hunk(2, "1", "true", "2", "a.b")]
    assert outcome(merged(*sides)) == (
        b'{\n"a": {"b": true},\n"c": 3\n}',
        "both changed the same setting",
        hunks,
    )
    assert merged(*sides, "theirs").data == b'{\n"a": {"b": 2},\n"c": 3\n}'
    assert b'||||||| base\n"a": {"b": 1},\n=======\n"a": {"b": 2},\n' in merged(*sides).marked()


def test_a_repeated_key_is_not_removed_unasked():
    ours = b'{"a": "mine", "a": 1}'
    result = merged(b'{"a": 1}', ours, b"{}")
    assert result.reason
    assert result.data == ours


def test_only_set_like_lists_are_united():
    def file(*items):
        return json.dumps({"permissions": {"allow": items}, "args": items}).encode()

    result = json.loads(merged(None, file("a", "b"), file("c", "a")).data)
    assert result == {"permissions": {"allow": ["c", "a", "b"]}, "args": ["a", "b"]}
    result = merged(file("retired", "unwanted"), file("retired", "mine"), file("unwanted", "new"))
    assert json.loads(result.data)["permissions"]["allow"] == ["mine", "new"]
    assert [hunk.key for hunk in result.hunks] == ["args"]


@pytest.mark.parametrize(
    "bad", [b'{"a": 1 "b": 2}', b"{,}", b"{} {}", b"/* open", b'{"\\x": 1}', b"[" * 5000]
)
def test_a_side_that_does_not_parse_conflicts(bad):
    good = b'{"k": 1}'
    for ours, theirs, whose in ((bad, good, "your file"), (good, bad, "the new version")):
        result = merged(None, ours, theirs)
        assert result.data == ours
        assert result.reason.text.startswith(whose)
        assert merged(None, ours, theirs, "theirs").data == theirs
    assert outcome(merged(bad, good, b'{"n": 2}')) == (b'{"k": 1, "n": 2}', None, [])


def test_adding_a_hook_twice_adds_it_once():
    hook = b'{"hooks": {"PreToolUse": [{"command": "spk-snap hook"}]}}'
    once = add_to_settings(b'{"hooks": {"PreToolUse": [{"command": "mine"}]}}', hook)
    assert json.loads(once)["hooks"]["PreToolUse"] == [{"command": "mine"}, {"command": "spk-snap hook"}]
    assert add_to_settings(once, hook) == once
    assert json.loads(add_to_settings(None, hook)) == json.loads(hook)
    for bad in (b'{\n"a" 1}', b"\n[]"):
        with pytest.raises(ValueError, match="line 2"):
            add_to_settings(bad, hook)


def random_object(rng, depth=0):
    return {
        key: random_value(rng, key, depth) for key in rng.sample(["a", "b", "c", "plugin"], rng.randint(0, 4))
    }


def random_value(rng, key, depth):
    if key == "plugin":
        return rng.sample([6, 7, 8, 9] if depth else "wxyz", rng.randint(0, 4))
    if depth < 2 and rng.random() < 0.4:
        return random_object(rng, depth + 1)
    return rng.choice([2, 3, True, None, "s", [], [2, {"k": 3}]])


def written(rng, value):
    """JSON with space, comments and trailing commas wherever they are allowed."""

    def gap():
        return rng.choice(["", "", " ", "\n  ", "\r\n", f"/* {rng.random()} */", f"// {rng.random()} \n"])

    if isinstance(value, dict):
        items, (opener, closer) = [f'{gap()}"{k}"{gap()}:{written(rng, v)}' for k, v in value.items()], "{}"
    elif isinstance(value, list):
        items, (opener, closer) = [written(rng, item) for item in value], "[]"
    else:
        return gap() + json.dumps(value) + gap()
    return (
        gap() + opener + ",".join(items) + rng.choice(["", ","] if items else [""]) + gap() + closer + gap()
    )


def modelled(base, ours, theirs, prefer, path=()):
    """The merge on plain values. `prefer` is None where there is no base."""
    if theirs in (ours, base):
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        old = base if isinstance(base, dict) else {}
        sides = {key: [side.get(key, MISSING) for side in (old, ours, theirs)] for key in ours | theirs}
        values = {key: modelled(*three, prefer, (*path, key)) for key, three in sides.items()}
        return {key: value for key, value in values.items() if value is not MISSING}
    if path == ("plugin",) and MISSING not in (ours, theirs):
        old = [] if base is MISSING else base
        return [x for x in ours if x in theirs or x not in old] + [x for x in theirs if x not in ours + old]
    return theirs if ours == base or prefer == "theirs" else ours


def with_sorted_set(table):
    return table | {"plugin": sorted(table["plugin"])} if "plugin" in table else table


@pytest.mark.parametrize("prefer", [None, "ours", "theirs"])
def test_no_key_or_comment_is_dropped(prefer):
    assert sum(is_clean_and_drops_nothing(seed, prefer) for seed in range(150)) > 50


def is_clean_and_drops_nothing(seed, prefer):
    rng = random.Random(seed)
    base, theirs = random_object(rng), random_object(rng)
    ours = {key: value for key, value in base.items() if rng.random() < 0.8}
    ours |= random_object(rng) if rng.random() < 0.6 else {}
    source = written(rng, ours)
    sides = json.dumps(base).encode() if prefer else None, source.encode(), written(rng, theirs).encode()
    if sides[0] == sides[1]:  # An unedited file simply becomes the new one.
        return False
    result = merged(*sides, prefer)
    if result.reason and result.reason.code == "unverified":  # The audit doubts a few of these layouts.
        assert merged(*sides).data == sides[1]
        return False
    live = result.data.decode()
    upstreams = COMMENT.findall(sides[2].decode())
    assert sorted(each for each in COMMENT.findall(live) if each not in upstreams) == sorted(
        COMMENT.findall(source)
    )
    value = json.loads(re.sub(r",(\s*[]}])", r"\1", COMMENT.sub("", live)), object_hook=with_sorted_set)
    expected = modelled(base if prefer else MISSING, ours, theirs, prefer)
    assert value == json.loads(json.dumps(expected), object_hook=with_sorted_set)
    assert outcome(result)[1] in (None, "both changed the same setting")
    assert has_markers(result.marked()) == bool(result.reason)
    return not result.reason
