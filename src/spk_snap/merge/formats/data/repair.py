"""Making a base parse although some of its lines are stand-ins."""

import re
from collections import Counter
from typing import NamedTuple

from spk_snap.core.text.diff import Change, diff, matches
from spk_snap.core.text.lines import bare, bare_lines, split_lines
from spk_snap.kits.text.hashed import has_stand_ins, is_stand_in

from .entries import Entry

_KEYED = re.compile(r"""(\s*(?:- +)?(?:"[^"]*"|'[^']*'|[\w.-]+)\s*[:=] *)([^\s{[].*|[{[].*[]}],?\s*)$""")
_ELEMENT = re.compile(r"""(\s*- +|\s*(?=["']))(\S.*)$""")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")


class Repaired(NamedTuple):
    lines: list[str]
    #: One side may have deleted a key that the other changed. A merge that finds no clash cannot be trusted.
    doubtful: bool


def repaired(base: list[str], ours: list[str], theirs: list[str], *roots: Entry) -> Repaired:
    """Each stand-in becomes the value of the key that a side has in its place, which then clashes.

    `roots` are the sides, parsed. A stand-in with nothing in its place is left out, as both sides deleted it.
    Raises ValueError if one cannot be placed.
    """
    if not has_stand_ins(base):
        return Repaired(base, False)
    facing: dict[int, str] = {}
    in_text = {line for root in roots for line in _lines_in_strings(root)}
    old = [_essence(line) for line in base]
    old_keys, our_keys, their_keys = (Counter(map(_key, side)) for side in (base, ours, theirs))
    shared = set(((our_keys & their_keys) - old_keys).keys() - {None})
    for side in (theirs, ours):
        for change in diff(old, [_essence(line) for line in side]):
            facing.update(_facing(old, bare_lines(side[change.new_start : change.new_end]), change, shared))
    lines, doubtful = [], False
    for at, line in enumerate(base):
        text = facing.get(at, "")
        if not is_stand_in(line):
            lines.append(line)
        elif text and text in in_text:
            lines.append(text[: len(text) - len(text.lstrip())] + line)
        else:
            doubtful |= _key(text) not in shared and bool((our_keys | their_keys) - old_keys or text)
            if found := _KEYED.match(text) or _ELEMENT.match(text):
                comma = "," if _COMMENT.sub("", text).rstrip().endswith(",") else ""
                lines.append(f'{found[1]}"{bare(line)}"{comma}{line[len(bare(line)) :]}')
            elif _essence(text):
                raise ValueError("a stand-in is no key and no element")
    return Repaired(lines, doubtful)


def _lines_in_strings(entry: Entry) -> list[str]:
    if entry.shape == "text":
        return bare_lines(split_lines(entry.body)[1:])
    return [line for child in entry.children() for line in _lines_in_strings(child)]


def keeps_order(base: list[str], side: list[str]) -> bool:
    """If not, a line that seems deleted may have been changed and moved."""
    old, new = ([_essence(line) for line in lines if _key(line)] for lines in (base, side))
    return len(matches(old, new)) == (Counter(old) & Counter(new)).total()


def _essence(line: str) -> str:
    return _COMMENT.sub("", line).strip().rstrip(",")


def _key(line: str) -> str | None:
    found = _KEYED.match(line.strip())
    return found[1].strip() if found else None


def _facing(old: list[str], new: list[str], change: Change, shared: set[str | None]) -> dict[int, str]:
    rows = [at for at in range(change.start, change.end) if is_stand_in(old[at])]
    known = set(map(_key, old[change.start : change.end])) - {None}
    fresh = [line for line in new if line.strip() and _key(line) not in known]
    if len(fresh) > len(rows):  # The keys that both sides have are the ones that were there.
        fresh = [line for line in fresh if _key(line) in shared] or sorted(
            fresh, key=lambda line: not _essence(line)
        )
    return dict(zip(rows, fresh, strict=False))
