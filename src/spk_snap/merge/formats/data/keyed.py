"""The TOML and YAML merge: by key, with the user's order, comments and indentation."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from spk_snap.text.hashed import is_stand_in
from spk_snap.text.lines import bare, bare_lines

from ..formatting import forgiven
from ..lines import Clash, Region, clashes, placed, rewritten, settle, three_way
from ..stand_ins import recovered
from ..words import merge_words
from .entries import Entry, is_remark, with_dash
from .layout import as_empty, indented, remarks, with_comment
from .matching import match_elements, order
from .repair import keeps_order, repaired, without_layout

TextMerge = Callable[[list[str], list[str], list[str]], list[Region]]

_PROSE = 4  # words
_SEQUENCES = ("args", "command")  # lists that are one value, as each element depends on the others


def merge_data(
    language: str, base: list[str] | None, ours: list[str], theirs: list[str], merge_text: TextMerge
) -> list[Region] | None:
    """None where there is no base and a side does not parse. `merge_text` merges a string of many lines."""
    if language == "YAML":
        from .yaml_entries import parse
    else:
        from .toml_entries import parse

    base = base and without_layout(base, ours + theirs)
    # In a short line every sign may count. Only a line of prose is known well enough by its words.
    values = {bare(line) for line in ours + theirs if len(line.split(None, _PROSE)) <= _PROSE}
    if language == "YAML" and base and any(map(is_stand_in, base)):
        base = recovered(base, ours, theirs, values)
        base = forgiven(base, ours, theirs, values) if any(map(is_stand_in, base)) else base
    with suppress(ValueError, RecursionError):
        mine, new = parse(ours), parse(theirs)
        texts = (entry for top in mine + new for entry in top.walk() if entry.shape == "text")
        in_text = {line for entry in texts for line in bare_lines(entry.head[1:])}
        lines, doubtful = repaired(base or [], ours, theirs, in_text)
        regions = _Merge(base is not None, merge_text).children("", parse(lines), mine, new, 0, len(ours))
        if clashes(regions) or not doubtful:
            return regions
    if base is None:
        return None
    if any(map(is_stand_in, base)) and not (keeps_order(base, ours) and keeps_order(base, theirs)):
        return three_way(base, ours, theirs, "none")
    return three_way(
        forgiven(base, ours, theirs, values) if language == "YAML" else base, ours, theirs, "lenient"
    )


class _Merge(NamedTuple):
    has_base: bool
    merge_text: TextMerge

    def children(
        self, path: str, base: list[Entry], ours: list[Entry], theirs: list[Entry], shift: int, end: int
    ) -> list[Region]:
        """`shift` is how much further the user indents these than upstream does."""
        match_elements(base, ours, theirs)
        old, mine, new = ({entry.key: entry for entry in side} for side in (base, ours, theirs))
        regions: list[Region] = []
        at = ours[0].at - len(ours[0].lead) if ours else end
        for key in order(list(mine), list(new), old):
            name = ".".join(filter(None, [path, (mine.get(key) or new[key]).name]))
            if key in mine:
                at = mine[key].at + len(mine[key].body())
            if key in mine and key in new:
                regions += self.entry(name, old.get(key), mine[key], new[key])
            elif key in mine:
                regions += _only_ours(name, old.get(key), mine[key])
            elif key not in old:
                regions.append(indented(new[key].lines(), shift))
            elif new[key].meaning != old[key].meaning:
                regions.append(Clash(at, old[key].lines(), [], indented(new[key].lines(), shift), name))
        return regions

    def entry(self, name: str, base: Entry | None, ours: Entry, theirs: Entry) -> list[Region]:
        shift = ours.column - theirs.column
        if base and bare_lines(base.lines()) == bare_lines(theirs.lines()):
            return [ours.lines()]
        lead = ours.lead
        if base and "".join(base.lead).strip() != "".join(theirs.lead).strip():
            lead = settle(three_way(base.lead, lead, indented(theirs.lead, shift), "strict"))
        if base and bare_lines(base.body()) == bare_lines(ours.body()):
            return [lead, indented(theirs.body(), shift)]
        if theirs.meaning == ours.meaning or (base and base.meaning == theirs.meaning and not ours.children):
            return [lead, ours.body()]
        if (inside := self.inside(name, base, ours, theirs)) is not None:
            return [lead, *inside]
        if not self.has_base or (base and base.meaning == theirs.meaning):
            return [lead, ours.body()]
        new = indented(theirs.body(), shift)
        if base and base.meaning == ours.meaning:
            own = ours.comment if ours.comment != base.comment and new[1:] == [] else ""
            kept = [line for line in remarks(ours, base) if not own or line.strip() != own.strip()]
            return [lead, kept, with_comment(new, theirs, own)]
        return [lead, Clash(ours.at, base.body() if base else [], ours.body(), new, name)]

    def inside(self, name: str, base: Entry | None, ours: Entry, theirs: Entry) -> list[Region] | None:
        """A merge of the parts of a value, if it has any."""
        if ours.shape != theirs.shape or ours.dashed != theirs.dashed or ours.name in _SEQUENCES:
            return None
        if ours.shape == "text" and base and base.shape == "text":
            return self.text(name, base, ours, theirs)
        if ours.shape == "value" and base and min(len(each.head) for each in (base, ours, theirs)) > 2:
            regions = three_way(base.body(), ours.head, theirs.head, "strict")
            return None if clashes(regions) or isinstance(ours.meaning, str) else regions
        if ours.name == "description" and base:
            return _description(base, ours, theirs)
        if ours.shape not in ("table", "list"):
            return None
        columns = [
            next((c.column for c in side.children if c.shape != "remark"), 0) for side in (ours, theirs)
        ]
        old = base.children if base and base.shape == ours.shape else []
        end = ours.at + len(ours.head)
        regions = self.children(name, old, ours.children, theirs.children, columns[0] - columns[1], end)
        if ours.dashed:
            return _dashed(regions, ours.column)
        emptied = not clashes(regions) and all(map(is_remark, settle(regions)))
        return [as_empty(ours) if emptied else ours.head, *regions]

    def text(self, name: str, base: Entry, ours: Entry, theirs: Entry) -> list[Region] | None:
        """A string of many lines, such as an agent's prompt."""
        old, mine, new = (_Quoted.of(entry) for entry in (base, ours, theirs))
        if old.opening != mine.opening and mine.opening != new.opening:
            return None
        # Escapes mean something else between other quotes.
        if mine.opening != new.opening and any("\\" in line for line in set(mine.lines) - set(old.lines)):
            return None
        regions = placed(self.merge_text(old.lines, mine.lines, new.lines), ours.at + 1, name)
        frame = mine if mine.opening == new.opening else new
        return [frame.opening, *rewritten(regions, lambda lines: indented(lines, mine.margin)), frame.closing]


class _Quoted(NamedTuple):
    opening: list[str]
    lines: list[str]
    closing: list[str]
    margin: int

    @classmethod
    def of(cls, entry: Entry) -> "_Quoted":
        first, *rest = entry.head
        if rest and rest[-1].strip() in ('"""', "'''") and "=" in first:
            return cls([first], rest[:-1], rest[-1:], 0)
        margin = min((len(line) - len(line.lstrip(" ")) for line in rest if line.strip()), default=0)
        return cls([first], indented(rest, -margin), [], margin)


def _only_ours(name: str, base: Entry | None, ours: Entry) -> list[Region]:
    if base is None:
        return [ours.lines()]
    if ours.meaning == base.meaning:
        return [[line for line in ours.lead if line.strip() and line not in base.lead], remarks(ours, base)]
    return [Clash(ours.at - len(ours.lead), base.lines(), ours.lines(), [], name)]


def _description(base: Entry, ours: Entry, theirs: Entry) -> list[Region] | None:
    """One line of prose, merged by words. A JSON string is also one in YAML and in TOML."""
    texts = [each.meaning for each in (base, ours, theirs) if isinstance(each.meaning, str)]
    key = re.match(r"[^:=]*[:=] *", ours.head[0]) if len(texts) == len(set(texts)) == 3 else None
    if not key or is_stand_in(texts[0]) or not (text := merge_words(*texts)) or not text.isprintable():
        return None
    ending = ours.head[0][len(bare(ours.head[0])) :]
    return [[key[0] + json.dumps(text, ensure_ascii=False) + ours.comment + ending]]


def _dashed(regions: list[Region], column: int) -> list[Region] | None:
    """The dash goes on the first key. None if it depends on a choice which key that is."""
    for index, region in enumerate(regions):
        if isinstance(region, Clash) and not (region.ours and region.theirs):
            return None
        if isinstance(region, Clash) or not all(map(is_remark, region)):
            return [
                *regions[:index],
                *rewritten([region], lambda lines: with_dash(lines, column)),
                *regions[index + 1 :],
            ]
    return None
