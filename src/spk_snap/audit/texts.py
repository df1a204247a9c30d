"""Whether one merged text accounts for both sides, and keeps their structure."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from spk_snap.audit.calls import broken_calls
from spk_snap.audit.normal.form import VERBATIM, NormalForm
from spk_snap.audit.normal.proof import is_reformatted, reformatted, shape
from spk_snap.audit.normal.yaml import YAML
from spk_snap.audit.sequences import Comparison, Due, Finding, folded, quoted, unchanged
from spk_snap.audit.structure import Structures
from spk_snap.core.text.diff import matches
from spk_snap.core.text.lines import is_binary, lines_of
from spk_snap.kits.line import (
    UNKNOWN_LINE,
    Line,
    all_known,
    parse_lines,
    text_of,
    with_known_text,
    with_known_values,
)
from spk_snap.kits.text import front_matter

#: Indentation is a word too where it was kept, and so are several blanks.
_WORD = re.compile(r"^[ \t]+|\s\s+|\w+|\S")
_WORD_OF_VALUE = re.compile(r"\S+|\s\s+|[^\S ]")
_COMMENT = re.compile(r"""(?:^|\s)((?:\#|//)\s[^"']*)$""")


class Format(Hashable, Protocol):
    @property
    def normal(self) -> NormalForm: ...

    @property
    def is_set(self) -> bool: ...

    @property
    def has_front_matter(self) -> bool: ...

    @property
    def kits_rows(self) -> Callable[[list[str]], set[int]]: ...

    def problem(self, data: bytes, unique_keys: bool) -> str | None: ...


class _Texts(NamedTuple):
    base: list[Line]
    ours: list[str]
    theirs: list[str]
    result: list[str]


def fault_in(
    form: Format, base: bytes | None, ours: bytes, theirs: bytes, result: bytes, due: Due
) -> str | None:
    """What is wrong with `result`, if anything."""
    return next((each.message for each in findings(form, base, ours, theirs, result, due)), None)


@lru_cache(maxsize=256)  # The audit of the state, and the file of each conflict, ask what the merges asked.
def findings(
    form: Format, base: bytes | None, ours: bytes, theirs: bytes, result: bytes, due: Due
) -> Sequence[Finding]:
    """All that is wrong with `result`, with the lines at fault."""
    return tuple(dict.fromkeys(_findings(form, base, ours, theirs, result, due)))


def fault_in_whole(base: object, ours: object, theirs: object, result: object, due: Due) -> str | None:
    """For a file that has no parts to merge."""
    if due.ours and ours not in (base, result):
        return "it lacks your change"
    if due.theirs and theirs not in (base, result):
        return "it lacks upstream's change"
    return None if result in (ours, theirs) else "it is neither side's file"


def _findings(
    form: Format, base: bytes | None, ours: bytes, theirs: bytes, result: bytes, due: Due
) -> Iterator[Finding]:
    if any(map(is_binary, (base or b"", ours, theirs, result))):
        if fault := fault_in_whole(base, ours, theirs, result, due):
            yield Finding(fault)
        return
    texts = _read(form, base, ours, theirs, result)
    is_upstreams = base is not None and texts.result == texts.theirs
    if is_upstreams and (texts.base == texts.ours or is_reformatted(texts.base, texts.ours, form.normal)):
        return  # The user made no edit that could be missing.
    if form.is_set:
        yield from _lacking_rules(texts, due)
        return
    items = [_as_items(texts.base), *texts[1:]]
    stretches = unchanged(*items)
    if any(_miscounts(Comparison(map(folded, items, stretches), due, as_set=False), {})):
        found = _miscounts_but_for_formatting(texts, form.normal, due)
        if found and not _is_right_by_values(texts, form, due):
            yield from found
    structures = Structures(texts.base, texts[1:], stretches, form.normal, due)
    # A block that a kit marks as its own belongs under no heading of the user's.
    misplaced = list(structures.misplaced({texts.result[at] for at in form.kits_rows(texts.result)}))
    if misplaced and not (form.normal.structure.is_by_custom and _is_right_by_values(texts, form, due)):
        yield from (each._replace(rule="structure") for each in misplaced)
    yield from (each._replace(rule="structure") for each in structures.surplus())
    # Whoever decides against upstream's side gets a warning instead, and may mean to mend the call.
    if form.normal.structure.has_functions and due.theirs:
        yield from broken_calls(*texts[1:])
    if (form.normal.load or form.has_front_matter) and result not in (ours, theirs):
        yield from _broken_syntax(form, ours, theirs, result)


def _read(form: Format, base: bytes | None, ours: bytes, theirs: bytes, result: bytes) -> _Texts:
    # The versions share the lines that they have in common, which saves memory.
    shared, versions = dict[str, str](), map(lines_of, (base, ours, theirs, result))
    old, mine, new, merged = (list(map(shared.setdefault, lines, lines)) for lines in versions)
    # With no base, the lines that both sides have stand for it, and those that a kit marks as its own.
    if base is None:
        old = [mine[at] for at in sorted({at for at, _ in matches(mine, new)} | form.kits_rows(mine))]
    return _Texts(with_known_text(parse_lines(old), mine + new), mine, new, merged)


def _as_items(lines: list[Line]) -> list[str]:
    """An unknown line becomes an item that equals no text, since no text has a NUL."""
    if all_known(lines):
        return lines
    return [line if isinstance(line, str) else "\0?" + line.line.hex() for line in lines]


def _lacking_rules(texts: _Texts, due: Due) -> Iterator[Finding]:
    """The lines of a set have no order, and its merge adds some to keep the user's exceptions in force."""
    sides = ([x.rstrip() for x in side if x.strip()] for side in (_as_items(texts.base), *texts[1:]))
    for line in Comparison(sides, due, as_set=True).missing:
        yield Finding(f"it lacks the line {quoted(line)}", (line,))


def _broken_syntax(form: Format, ours: bytes, theirs: bytes, result: bytes) -> Iterator[Finding]:
    """A key that both sides added in different places parses, but one value hides the other."""
    for unique_keys in (True, False):
        if not (problem := form.problem(result, unique_keys)):
            return
        if not any(form.problem(side, unique_keys) for side in (ours, theirs)):
            yield Finding(f"it does not parse: {problem}")
            return


def _miscounts_but_for_formatting(texts: _Texts, normal: NormalForm, due: Due) -> list[Finding]:
    lines, shown = _without_formatting(texts, normal)
    by_lines = Comparison(lines, due, as_set=False)
    found, disputed = list(_miscounts(by_lines, shown)), by_lines.disputed()
    if not disputed or any(by_lines.misplaced()) or any(shown[key] == UNKNOWN_LINE for key in disputed):
        return found
    # Both sides changed these lines, so they may have been merged word by word.
    words = {key: _WORD.findall(key) or [key] for key in disputed}
    sides = ([word for key in side for word in words.get(key, ["\0" + key])] for side in lines)
    return found if any(_miscounts(Comparison(sides, due, as_set=False), {})) else []


def _without_formatting(texts: _Texts, normal: NormalForm) -> tuple[list[list[str]], dict[str, str]]:
    """Each version as keys, with the base's where only formatting differs; and a line for each key."""
    shown: dict[str, str] = {}

    def keys_of(lines: Sequence[Line], items: list[str]) -> list[str | None]:
        keys: list[str | None] = []
        for line, item, place in zip(lines, items, normal.places(list(map(shape, lines))), strict=True):
            if not item.strip() and place.dialect is not VERBATIM:
                keys.append(None)
                continue
            keys.append(key := place.dialect.core(place.content(item)))
            shown[key] = text_of(line)
        return keys

    base = keys_of(texts.base, _as_items(texts.base))
    versions = [base]
    for side in texts[1:]:
        versions.append(keys := keys_of(side, side))
        for run in reversed(reformatted(texts.base, side, normal)):
            keys[run.new_start : run.new_end] = base[run.start : run.end]
    return [[key for key in keys if key is not None] for keys in versions], shown


def _is_right_by_values(texts: _Texts, form: Format, due: Due) -> bool:
    if not form.has_front_matter:
        return _has_right_values(texts, form.normal, due)
    heads, bodies = zip(front_matter.split(texts.base), *map(front_matter.split, texts[1:]), strict=True)
    if not any(heads) or not _has_right_values(_Texts(*(head[1:-1] for head in heads)), YAML, due):
        return False
    return not _miscounts_but_for_formatting(_Texts(*bodies), form.normal, due)


def _has_right_values(texts: _Texts, normal: NormalForm, due: Due) -> bool:
    """A data file may be laid out anew. Then its values, and the user's comments, must tell."""
    if not normal.load or not all_known(base := with_known_values(texts.base, texts.ours + texts.theirs)):
        return False
    sides = (base, *texts[1:])
    try:
        values = [normal.load("\n".join(side) + "\n") for side in sides]
        # A list's elements are compared whole. If that fails, both sides may have changed one.
        tries = ([list(_leaves(each, "", whole)) for each in values] for whole in (True, False))
        is_right = any(not any(_miscounts(Comparison(leaves, due, as_set=True), {})) for leaves in tries)
    except (ValueError, RecursionError):
        return False
    old, mine, _, merged = map(comments_in, sides)
    return is_right and not (due.ours and mine - old - merged)


def comments_in(lines: Sequence[str]) -> set[str]:
    return {found[1].strip() for line in lines if (found := _COMMENT.search(line))}


def _leaves(value: object, path: str, whole: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key in sorted(value, key=str):
            yield from _leaves(value[key], f"{path}/{key}", whole)
    elif isinstance(value, list):
        for each in value:
            leaves = _leaves(each, path + "[]", whole)
            yield from [" ".join(leaves)] if whole and path else leaves
    elif isinstance(value, str):
        yield from (f"{path}: {word}" for word in _WORD_OF_VALUE.findall(value) or [""])
    elif value is not None:
        yield f"{path}= {value!r}"


def _miscounts(found: Comparison, shown: dict[str, str]) -> Iterator[Finding]:
    def finding(message: str, item: str) -> Finding:
        line = shown.get(item, item)
        return Finding(message.format(quoted(line)), (line,))

    for item in found.missing:
        whose = "the" if item in found.base else "your" if item in found.ours else "the new"
        yield finding(f"it lacks {whose} line {{}}", item)
    for item in found.extra:
        was_removed = item in found.base and not (item in found.ours and item in found.theirs)
        yield finding("it has the removed line {}" if was_removed else "it has one line too many: {}", item)
    for item in found.misplaced():
        yield finding("it has {} out of order", item)
