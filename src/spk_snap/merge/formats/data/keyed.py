"""The one merge for JSON, YAML and TOML: by key and by element, in the user's layout."""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

from spk_snap.core.text.lines import bare, split_lines
from spk_snap.kits.kit import all_kits
from spk_snap.kits.text.hashed import has_stand_ins, is_stand_in, with_known_values

from ..lines import Clash, Region, clashes, placed, rewritten, settle, three_way
from ..model import REORDERED
from ..scripts import merge_script
from ..words import merge_words
from .entries import KEYS, Entry, indented
from .matching import Side, identified, is_version_of, order, title
from .repair import keeps_order, repaired

TextMerge = Callable[[list[str], list[str], list[str]], list[Region]]
Path = tuple[str, ...]

# The keys whose strings are code, where neighbouring lines depend on each other. Other strings are prose.
_CODE = ("run", "script", "command", "cmd", "shell", "code")
# A list is one value if each element depends on the others: a command line, or a row of numbers.
_COMMAND_LINES = ("args", "command")
_POSITIONAL = re.compile(r"""\s*(?:- +)?(?:["']?--?[a-zA-Z]|-?[\d.]+\s*(?:[\0#/]|$))""")


def merge_data(
    language: type[Entry], base: list[str] | None, ours: list[str], theirs: list[str], merge_text: TextMerge
) -> list[Region] | None:
    """None where there is no base and a side does not parse. `merge_text` merges a string of many lines."""
    newline = next((line[len(bare(line)) :] for line in theirs[:1] + ours[:1]), "\n")

    def parsed(text: str) -> Entry:
        return language(text, newline)

    base = base and with_known_values(base, ours + theirs)
    try:
        regions = _by_keys(base, ours, theirs, parsed, merge_text)
    except (ValueError, RecursionError):
        regions = None
    if regions is None:
        return None if base is None else _by_lines_alone(base, ours, theirs)
    if clashes(regions):
        return rewritten(regions, lambda pieces: split_lines("".join(pieces)))
    merged = language.finished("".join(settle(regions)))
    # The plain merge is what people expect. It is wrong if it doubles a key, or puts one into another table.
    if base is not None and not clashes(plain := three_way(base, ours, theirs, "strict")):
        with suppress(ValueError, RecursionError):
            text = "".join(settle(plain))
            if text == merged or _unordered(parsed(text).meaning) == _unordered(parsed(merged).meaning):
                return plain
    return [split_lines(merged)]


def _by_keys(
    base: list[str] | None,
    ours: list[str],
    theirs: list[str],
    parsed: Callable[[str], Entry],
    merge_text: TextMerge,
) -> list[Region] | None:
    """None if it finds no clash, but the base's stand-ins may hide one."""
    mine, new = parsed("".join(ours)), parsed("".join(theirs))
    if base is None:
        return _Merge(False, merge_text).entry((), None, mine, new)
    lines, is_doubtful = repaired(base, ours, theirs, mine, new)
    old = parsed("".join(lines))
    if lines is not base:
        _ = old.meaning  # Raises ValueError if the repair did not make it parse.
    regions = _Merge(True, merge_text).entry((), old, mine, new)
    return None if is_doubtful and not clashes(regions) else regions


def _by_lines_alone(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    is_unsure = has_stand_ins(base) and not (keeps_order(base, ours) and keeps_order(base, theirs))
    return three_way(base, ours, theirs, "none" if is_unsure else "lenient")


def _unordered(meaning: Hashable) -> Hashable:
    if isinstance(meaning, tuple) and meaning[:1] == ("list",):
        return frozenset(Counter(map(_unordered, meaning)).items())
    return type(meaning)(map(_unordered, meaning)) if isinstance(meaning, tuple | frozenset) else meaning


def _is_set(path: Path) -> bool:
    """Whether a kit says that the elements of this list stand alone."""
    return any(each in (path, (*path[:-1], "*")) for kit in all_kits() for each in kit.set_lists)


class _Merge(NamedTuple):
    has_base: bool
    merge_text: TextMerge

    def entry(self, path: Path, base: Entry | None, ours: Entry, theirs: Entry) -> list[Region]:
        """An entry that both sides have."""
        if theirs.body in (ours.body, base and base.body):
            return [[ours.gap + ours.body]]
        if base and base.body == ours.body:
            return [[ours.gap + _adopted(ours, theirs).body]]
        if (inside := self.inside(path, base, ours, theirs)) is not None:
            return inside
        if not self.has_base:
            return [[ours.gap + ours.body]]
        new = _adopted(ours, theirs)
        if theirs.meaning == ours.meaning or (base and base.meaning == theirs.meaning):
            return _by_lines(base, ours, new) or [[ours.written(*_with_comments(ours, base, new))]]
        if base and base.meaning == ours.meaning:
            return _by_lines(base, ours, new) or [[ours.written(*_with_comments(new, base, ours))]]
        if base and (merged := self.text(path, base, ours, new) or _by_lines(base, ours, new)):
            return merged
        why = (
            REORDERED
            if base and base.shape == ours.shape == "list" and _is_disputed(base, ours, theirs)
            else ""
        )
        return ours.contested(Clash(ours.at, [], [], [], _named(path), why), base, ours, new)

    def inside(self, path: Path, base: Entry | None, ours: Entry, theirs: Entry) -> list[Region] | None:
        """A table or list, merged part by part. None for any other entry, or if that cannot be done."""
        if not self.is_divisible(path, ours, theirs):
            return None
        if base and ours.parent and not (is_version_of(base, ours) and is_version_of(base, theirs)):
            return None
        sides = identified(
            base if base and base.shape == ours.shape else None,
            ours,
            theirs,
            _is_set(path) or not self.has_base,
        )
        keys, is_disputed = order(*sides)
        if is_disputed and not _is_set(path):
            return None
        frame, comments = ours, list[str]()
        if base and (shipped := base.own_comments()) != theirs.own_comments():
            frame = _adopted(ours, theirs) if shipped == ours.own_comments() else ours
            comments = [each for each in theirs.own_comments() if each not in shipped + frame.own_comments()]
        body = frame.enclosing(_Parts(self, path, ours, *sides).merged(keys))
        return body and [[ours.written(comments, "\0").removesuffix("\0")], *body]

    def is_divisible(self, path: Path, ours: Entry, theirs: Entry) -> bool:
        if (ours.shape, ours.style) != (theirs.shape, theirs.style) or ours.shape not in ("table", "list"):
            return False
        if ours.shape == "table" or _is_set(path):
            return True
        is_positional = ours.name in _COMMAND_LINES or any(map(_POSITIONAL.match, ours.parts + theirs.parts))
        return not is_positional and (self.has_base or ours.unites_lists)

    def text(self, path: Path, base: Entry, ours: Entry, theirs: Entry) -> list[Region] | None:
        """A string that holds prose: one of many lines, or a description."""
        old, mine, new = base.quoted(), ours.quoted(), theirs.quoted()
        if not (old and mine and new):
            return _description(base, ours, theirs) if ours.name == "description" else None
        was, yours, upstream = ((each.opening.strip(), each.closing.split()) for each in (old, mine, new))
        if was != yours != upstream != was:
            return None
        frame, other = (new, mine) if was == yours != upstream else (mine, new)
        # Escapes mean something else between other quotes.
        if yours[0] != upstream[0] and any("\\" in line for line in set(other.lines) - set(old.lines)):
            return None
        merge = merge_script if ours.name.rpartition("_")[2] in _CODE else self.merge_text
        regions = placed(merge(old.lines, mine.lines, new.lines), ours.at + 1, _named(path))
        inner = rewritten(regions, lambda lines: indented(lines, frame.margin))
        return [[ours.gap, frame.opening], *inner, [frame.closing]]


class _Parts:
    """The merge of the parts of one table or list."""

    def __init__(self, merge: _Merge, path: Path, holder: Entry, *sides: Side) -> None:
        self.merge, self.path, self.holder, self.sides = merge, path, holder, sides
        self.rows = [side.rows() for side in sides]
        self.at = holder.starts[0]  # the line of ours that has been reached
        self.is_first = True

    def merged(self, keys: list[Hashable]) -> list[Region]:
        regions: list[Region] = []
        unchanged: list[str] = []
        (old, mine, new), (base, ours, theirs) = self.rows, self.sides
        for key in keys:
            row = mine.get(key, -1)
            is_kept = key in old and key in new and base.parts[old[key]] == theirs.parts[new[key]]
            if is_kept and row > 1 and not self.is_first:  # It needs no parsing, and keeps its gap.
                unchanged.append(ours.parts[row])
                self.at = self.holder.starts[row + 1]
                continue
            found = self.part(key)
            regions += [unchanged, *found]
            unchanged = []
            self.is_first = self.is_first and not any(isinstance(each, Clash) or any(each) for each in found)
        return [*regions, unchanged]

    def part(self, key: Hashable) -> list[Region]:
        rows = [each.get(key) for each in self.rows]
        base, ours, theirs = (
            None if at is None else side.child(at) for side, at in zip(self.sides, rows, strict=True)
        )
        entry = ours or self.holder.adopted(theirs or self.holder)
        name = title(entry) or (entry.name,)
        path = (*self.path, *filter(None, (str(name[0]), *map(str, name[1:][-1:]))))
        if ours and base and theirs and base.gap == ours.gap != theirs.gap:
            ours.gap = self.holder.adopted(theirs).gap
        self.space(
            entry, [(side, at) for side, at in zip(self.sides[1:], rows[1:], strict=True) if at is not None]
        )
        at, self.at = self.at, self.at if rows[1] is None else self.holder.starts[rows[1] + 1]
        if ours and theirs:
            return self.merge.entry(path, base, ours, theirs)
        if base is None:
            return [[entry.gap + entry.body]]
        if entry.meaning == base.meaning and entry.key not in self.sides[1].repeated:
            shipped = base.comments()  # One side deleted it. What the other wrote about it stays.
            own = [] if entry.shape == "comment" else entry.comments()
            return [[entry.written([each for each in own if each not in shipped], "")]]
        clash = Clash(ours.at if ours else at, [], [], [], _named(path))
        return entry.contested(clash, base, ours, None if ours else entry)

    def space(self, entry: Entry, places: list[tuple[Side, int]]) -> None:
        """The first part has a gap of its own, which stays first."""
        were_first = [not any(side.parts[: min(at, 2)]) for side, at in places]
        first = next(filter(None, self.holder.parts), None)
        if self.is_first and first is not None and entry.key != KEYS:
            entry.gap = entry.gap_of(first)
        elif not self.is_first and all(were_first):
            entry.gap = entry.gap or self.holder.usual_gap


def _adopted(ours: Entry, theirs: Entry) -> Entry:
    return ours.parent.adopted(theirs) if ours.parent else theirs


def _named(path: Path) -> str | None:
    return ".".join(path).encode(errors="backslashreplace").decode() or None


def _is_disputed(base: Entry, ours: Entry, theirs: Entry) -> bool:
    return order(*identified(base, ours, theirs, is_set=False))[1]


def _with_comments(winner: Entry, base: Entry | None, loser: Entry) -> tuple[list[str], str]:
    """The comments that go above `winner`, and its body, so that those which `loser` wrote are kept."""
    body, known = winner.body, winner.comments() + (base.comments() if base else [])
    if loser.note is not None and winner.note is not None and winner.note == (base.note if base else ""):
        body = winner.with_note(loser.note)
    return [each for each in loser.comments() if each not in known and each not in body], body


def _by_lines(base: Entry | None, ours: Entry, theirs: Entry) -> list[Region] | None:
    """A value of many lines that is no string, if the sides changed different lines of it."""
    if (
        base is None
        or isinstance(ours.meaning, str)
        or min(each.body.count("\n") for each in (base, ours, theirs)) < 2
    ):
        return None
    regions = three_way(split_lines(base.body), split_lines(ours.body), split_lines(theirs.body), "strict")
    return None if clashes(regions) else [[ours.gap], *regions]


def _description(base: Entry, ours: Entry, theirs: Entry) -> list[Region] | None:
    """One line of prose, merged by words."""
    texts = [each.meaning for each in (base, ours, theirs) if isinstance(each.meaning, str)]
    if len(texts) < 3 or is_stand_in(texts[0]) or not (text := merge_words(*texts)) or not text.isprintable():
        return None
    body = ours.with_string(json.dumps(text, ensure_ascii=False))
    return [[ours.gap + body]] if body else None
