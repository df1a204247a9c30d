"""Random edits of random documents. Each word is unique, and begins with a letter for who wrote it."""

import json
import random
import re
import tomllib
from itertools import count

import pytest
import yaml
from support.merging import hashed, merged

SEEDS = range(120)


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
        return [f"\n{'#' * self.rng.choice([2, 2, 3])} {self.word(owner)}\n\n", *blocks]

    def edited(self, document, owner):
        rng, document = self.rng, [list(section) for section in document]
        for _ in range(rng.randint(1, 4)):
            section = rng.choice(document)
            at, what = rng.randint(1, len(section)), rng.random()
            if what < 0.35:
                section.insert(at, self.block(owner))
            elif what < 0.7 and at < len(section):
                old = rng.choice(re.findall(r"\w+x", section[at]))
                section[at] = section[at].replace(old, rng.choice(["", old + " "]) + self.word(owner))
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
        found |= dict.fromkeys(re.findall(r"\w+x", line), (heading, fenced))
    return found


@pytest.mark.parametrize("from_hashes", [False, True])
def test_markdown_keeps_each_word_once_and_under_its_heading(from_hashes):
    merges = 0
    for seed in SEEDS:
        base, ours, theirs = markdown(seed)
        result = merged("a.md", hashed("a.md", base, ours, theirs) if from_hashes else base, ours, theirs)
        live = result.data.decode()
        words, old, mine, new = re.findall(r"\w+x", live), headings(base), headings(ours), headings(theirs)
        assert len(words) == len(set(words)), seed
        assert mine.keys() - old.keys() <= set(words), seed
        offered = re.findall(r"\w+x", "".join(hunk.theirs for hunk in result.hunks))
        assert new.keys() - old.keys() <= {*words, *offered}, seed
        if not result.conflict:
            merges += 1
            assert set(words) == (mine.keys() | new.keys()) - (old.keys() - (mine.keys() & new.keys())), seed
            assert all(at == (mine | new)[word] for word, at in headings(live).items() if word not in old), (
                seed
            )
    assert merges > len(SEEDS) / 2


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
    for seed in SEEDS:
        values, texts = data(path, seed)
        live = merged(path, *texts, kind="settings").data.decode()
        assert FORMATS[path][1](live) == modelled(*values), seed
        assert sorted(re.findall(r"note\w+", live)) == sorted(re.findall(r"note\w+", texts[1])), seed


@pytest.mark.parametrize("path", FORMATS)
def test_data_from_hashes_merges_rightly_or_conflicts(path):
    for seed in SEEDS:
        values, (base, ours, theirs) = data(path, seed)
        result = merged(path, hashed(path, base, ours, theirs), ours, theirs, kind="settings")
        assert result.conflict or FORMATS[path][1](result.data.decode()) == modelled(*values), seed


@pytest.mark.parametrize("path", ["a.md", "a.py", *FORMATS])
def test_when_one_side_changed_nothing_the_result_is_the_others_bytes(path):
    for seed in SEEDS[:30]:
        base, other, _ = data(path, seed)[1] if path in FORMATS else markdown(seed)
        for kind in ("prose", "settings") if path in FORMATS else ("prose", "script", "instructions"):
            assert merged(path, base, base, other, kind=kind).data.decode() == other, seed
            assert merged(path, base, other, base, kind=kind).data.decode() == other, seed
