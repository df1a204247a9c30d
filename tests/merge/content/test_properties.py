"""Random edits of random documents. Each word is unique, and begins with a letter for who wrote it."""

import json
import random
import re
import tomllib
from itertools import count, pairwise

import pytest
import yaml
from support.merging import hashed, merged

from spk_snap.core.text.diff import diff
from spk_snap.merge.content import merge

SEEDS = range(120)
#: A sign after a word makes another word of it.
WORD = r"\w+x[#*%]*"
REPEATED = "- again\n"


def unaudited(path, *texts):
    """The audit doubts some right merges, as of a line that one side moved and the other edited."""
    return merge(path, *(text.encode() for text in texts))


class Writer:
    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), count()

    def word(self, owner):
        return f"{owner}{next(self.numbers)}x"

    def sentences(self, owner):
        def sentence():
            return " ".join(["The", *(self.word(owner) for _ in range(self.rng.randint(3, 7)))]) + "."

        return " ".join(sentence() for _ in range(self.rng.randint(1, 2)))

    def block(self, owner):
        shape = self.rng.choice(["- {}\n", "- {}\n", "\n{}\n\n", "\n```\n{}\n```\n\n"])
        return shape.format(self.sentences(owner))

    def section(self, owner):
        blocks = [self.block(owner) for _ in range(self.rng.randint(1, 4))]
        blocks.insert(self.rng.randint(0, len(blocks)), REPEATED)
        return [f"\n{'#' * self.rng.choice([2, 2, 3])} {self.word(owner)}\n\n", *blocks]

    def edited(self, document, owner):
        rng, document = self.rng, [list(section) for section in document]
        for _ in range(rng.randint(1, 4)):
            section = rng.choice(document)
            at, what = rng.randint(1, len(section)), rng.random()
            if what < 0.3:
                section.insert(at, rng.choice([self.block(owner), self.block(owner), REPEATED]))
            elif what < 0.6 and (words := re.findall(WORD, "".join(section[at : at + 1]))):
                old = rng.choice(words)
                new = rng.choice([self.word(owner), f"{old} {self.word(owner)}", old + rng.choice("#*%")])
                section[at] = re.sub(rf"\b{re.escape(old)}", new, section[at])
            elif what < 0.7:
                section[at : at + 2] = reversed(section[at : at + 2])
            elif what < 0.8:
                del section[at : at + 1]
            elif what < 0.9:
                document.insert(rng.randint(0, len(document)), self.section(owner))
            else:
                document.remove(section)
                if what < 0.97 or not document:
                    document.insert(rng.randint(0, len(document)), section)
        return document


def markdown(seed):
    writer = Writer(seed)
    base = [writer.section("b") for _ in range(4)]
    versions = base, writer.edited(base, "u"), writer.edited(base, "t")
    return ["".join(block for section in version for block in section) for version in versions]


def headings(text):
    """For each word, the heading that it stands under, and whether it is in a fence."""
    found, heading, fenced = {}, None, False
    for line in text.splitlines():
        fenced ^= line == "```"
        heading = line if line.startswith("#") else heading
        found |= dict.fromkeys(re.findall(WORD, line), (heading, fenced))
    return found


@pytest.mark.parametrize("from_hashes", [False, True])
def test_markdown_keeps_each_word_once_and_under_its_heading(from_hashes):
    merges = 0
    for seed in SEEDS:
        base, ours, theirs = markdown(seed)
        result = unaudited("a.md", hashed("a.md", base, ours, theirs) if from_hashes else base, ours, theirs)
        live = result.data.decode()
        words, old, mine, new = re.findall(WORD, live), headings(base), headings(ours), headings(theirs)
        assert len(words) == len(set(words)), seed
        assert mine.keys() - old.keys() <= set(words), seed
        offered = re.findall(WORD, "".join(hunk.theirs for hunk in result.hunks))
        assert new.keys() - old.keys() <= {*words, *offered}, seed
        if not result.reason:
            merges += 1
            assert set(words) == (mine.keys() | new.keys()) - (old.keys() - (mine.keys() & new.keys())), seed
            assert all(at == (mine | new)[word] for word, at in headings(live).items() if word not in old), (
                seed
            )
            assert_order_and_repeats(*(re.findall(f"{WORD}|again", x) for x in (base, ours, theirs, live)))
    assert merges > len(SEEDS) / 2


def assert_order_and_repeats(base, ours, theirs, result):
    """Two neighbours that one side swapped are swapped, and "again" is there as often as the sides say."""
    for side in (ours, theirs):
        kept = [word for word in side if word != "again" and all(word in x for x in (base, ours, theirs))]
        for first, second in pairwise(kept):
            assert base.index(first) < base.index(second) or result.index(first) < result.index(second)
    mine, new, merged_change = (each.count("again") - base.count("again") for each in (ours, theirs, result))
    # What both sides added, or both removed, may have been one and the same line.
    removed = (
        sum(base[at:end].count("again") for at, end, *_ in diff(base, side)) for side in (ours, theirs)
    )
    assert min(mine, new, mine + new) <= merged_change <= max(mine, new, mine + new + min(removed))


def table(writer, owner, depth=0):
    rng = writer.rng
    keys = {writer.word(owner): rng.choice([1, True, writer.word(owner)]) for _ in range(rng.randint(1, 3))}
    return keys | {
        writer.word(owner): table(writer, owner, depth + 1) for _ in range(rng.randint(0, 2 - depth))
    }


def edited(writer, old, owner):
    rng, new = writer.rng, {}
    for key, value in old.items():
        if rng.random() < 0.2:
            new |= table(writer, owner, 1)
        if isinstance(value, dict):
            new[key] = edited(writer, value, owner)
        elif rng.random() < 0.9:
            new[key] = writer.word(owner) if rng.random() < 0.2 else value
    items = list((new | table(writer, owner, 2) if rng.random() < 0.3 or not new else new).items())
    return dict(rng.sample(items, len(items)) if rng.random() < 0.2 else items)


def as_toml(value, indent, path=()):
    tables = {key: inner for key, inner in value.items() if isinstance(inner, dict)}
    text = "".join(f"{key} = {json.dumps(inner)}\n" for key, inner in value.items() if key not in tables)
    for key, inner in tables.items():
        text += f"\n[{'.'.join((*path, key))}]\n" + as_toml(inner, indent, (*path, key))
    return text


FORMATS = {
    "a.toml": (as_toml, tomllib.loads, "#"),
    "a.yml": (
        lambda value, indent: yaml.safe_dump(value, indent=indent, sort_keys=False),
        yaml.safe_load,
        "#",
    ),
    "a.json": (
        lambda value, indent: json.dumps(value, indent=indent) + "\n",
        lambda text: json.loads(re.sub("//.*", "", text)),
        "//",
    ),
}


def data(path, seed):
    writer, (write, _, mark) = Writer(seed), FORMATS[path]
    rng, base = writer.rng, table(writer, "b")
    values = base, edited(writer, base, "u"), edited(writer, base, "t")
    ours = "".join(
        rng.choice(["{}\n"] * 6 + ["{}  {} {}\n", "{1} {2}\n{0}\n"]).format(line, mark, writer.word("note"))
        for line in write(values[1], rng.choice([2, 4])).splitlines()
    )
    return values, (write(base, 2), ours, write(values[2], 2))


def modelled(base, ours, theirs):
    if not all(isinstance(side, dict) for side in (ours, theirs)):
        return theirs if ours == base else ours
    values = {key: modelled(*(side.get(key) for side in (base or {}, ours, theirs))) for key in ours | theirs}
    return {key: value for key, value in values.items() if value is not None}


@pytest.mark.parametrize("path", FORMATS)
def test_data_parses_with_each_key_in_its_table_and_each_comment_kept(path):
    merges = 0
    for seed in SEEDS:
        values, texts = data(path, seed)
        result = merged(path, *texts)
        live, merges = result.data.decode(), merges + (not result.reason)
        assert FORMATS[path][1](live) == modelled(*values), seed
        assert sorted(re.findall(r"note\w+", live)) == sorted(re.findall(r"note\w+", texts[1])), seed
    assert merges > len(SEEDS) / 2


@pytest.mark.parametrize("path", FORMATS)
def test_data_from_hashes_merges_rightly_or_conflicts(path):
    merges = 0
    for seed in SEEDS:
        values, (base, ours, theirs) = data(path, seed)
        result = merged(path, hashed(path, base, ours, theirs), ours, theirs)
        assert result.reason or FORMATS[path][1](result.data.decode()) == modelled(*values), seed
        merges += not result.reason
    assert merges > len(SEEDS) / 4


@pytest.mark.parametrize("path", ["a.md", "a.py", "CLAUDE.md", *FORMATS])
def test_when_one_side_changed_nothing_the_result_is_the_others_bytes(path):
    for seed in SEEDS[:30]:
        base, other, _ = data(path, seed)[1] if path in FORMATS else markdown(seed)
        assert merged(path, base, base, other).data.decode() == other, seed
        assert merged(path, base, other, base).data.decode() == other, seed


@pytest.mark.parametrize("path", ["a.yml", "a.json"])
def test_a_list_keeps_each_element_its_sign_and_a_new_order(path):
    write, load, _ = FORMATS[path]
    merges = 0
    for seed in SEEDS:
        writer = Writer(seed)
        rng, base = writer.rng, [writer.rng.choice([writer.word("b")] * 3 + ["again"]) for _ in range(9)]
        ours, theirs = list(base), list(base)
        for side, owner in (ours, "u"), (theirs, "t"), (ours, "u"), (theirs, "t"):
            at = rng.randrange(len(side) - 1)
            one, two = side[at : at + 2]
            signed = one if one == "again" else one + "#"
            side[at : at + 2] = rng.choice(
                [[two, one], [two], [signed, two], [one, writer.word(owner), two], [one, "again", two]]
            )
        result = unaudited(path, *(write({"steps": each}, 2) for each in (base, ours, theirs)))
        live = load(result.data.decode())["steps"]
        words = [word for word in live if word != "again"]
        assert len(words) == len(set(words)) and set(ours) - set(base) <= set(live), seed
        if not result.reason:
            merges += 1
            gone = set(base) - (set(ours) & set(theirs))
            assert set(words) == {*ours, *theirs} - gone - {"again"}, seed
            assert_order_and_repeats(base, ours, theirs, live)
    assert merges > len(SEEDS) / 2
