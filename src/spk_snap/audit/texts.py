"""Whether one merged text accounts for both sides: by its lines, or else by its words and signs."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from spk_snap.audit.normal.form import YAML, NormalForm
from spk_snap.audit.normal.proof import reformatted, unformatted
from spk_snap.audit.sequences import Comparison, Due, folded
from spk_snap.core.text.diff import matches
from spk_snap.core.text.lines import is_binary, lines_of
from spk_snap.kits.line import UNKNOWN_LINE, short_hash
from spk_snap.kits.text import front_matter
from spk_snap.kits.text.hashed import hashes_of, is_stand_in, with_known_text, with_known_values

#: Indentation is a word too, where the normal form keeps it.
_WORD = re.compile(r"^[ \t]+|\w+|\S")
_COMMENT = re.compile(r"""(?:^|\s)((?:\#|//)\s[^"']*)$""")


class Format(Protocol):
    @property
    def normal(self) -> NormalForm: ...

    @property
    def is_set(self) -> bool: ...

    @property
    def has_front_matter(self) -> bool: ...

    @property
    def kits_rows(self) -> Callable[[list[str]], set[int]]: ...

    def problem(self, data: bytes, unique_keys: bool) -> str | None: ...


class Texts(NamedTuple):
    base: Sequence[str]
    ours: Sequence[str]
    theirs: Sequence[str]
    result: Sequence[str]


def fault_in(
    form: Format, base: bytes | None, ours: bytes, theirs: bytes, result: bytes, due: Due
) -> str | None:
    """What is wrong with `result`, if anything."""
    if any(map(is_binary, (base or b"", ours, theirs, result))):
        return fault_in_whole(base, ours, theirs, result, due)
    # The versions share the lines that they have in common, which saves memory.
    shared, versions = dict[str, str](), map(lines_of, (base, ours, theirs, result))
    old, mine, new, merged = (list(map(shared.setdefault, lines, lines)) for lines in versions)
    # With no base, the lines that both sides have stand for it, and those that a kit marks as its own.
    if base is None:
        old = [mine[at] for at in sorted({at for at, _ in matches(mine, new)} | form.kits_rows(mine))]
    if result == theirs and base is not None and list(filter(None, old)) == list(filter(None, mine)):
        return None  # The user changed no line, and the result is upstream's.
    texts = Texts(*(with_known_text(side, mine + new) for side in (old, mine, new, merged)))
    if (fault := _fault_in_text(texts, form, due)) and not _is_right_by_values(texts, form, due):
        return fault
    is_new_data = form.normal.load and result not in (ours, theirs)
    if is_new_data and (problem := form.problem(result, False)):
        return (
            None
            if form.problem(ours, False) or form.problem(theirs, False)
            else f"it does not parse: {problem}"
        )
    return None


def fault_in_whole(base: object, ours: object, theirs: object, result: object, due: Due) -> str | None:
    """For a file that has no parts to merge."""
    if due.ours and ours not in (base, result):
        return "it lacks your change"
    if due.theirs and theirs not in (base, result):
        return "it lacks upstream's change"
    return None if result in (ours, theirs) else "it is neither side's file"


def _fault_in_text(texts: Texts, form: Format, due: Due) -> str | None:
    if not _described(Comparison(*folded(*texts), due, form.is_set), {}):
        return None
    lines, shown = _in_normal_form(texts, form.normal)
    by_lines = Comparison(*lines, due, form.is_set)
    if (
        form.is_set
    ):  # Its lines have no order, and its merge adds some to keep the user's exceptions in force.
        return next((f'it lacks the line "{shown[key]}"' for key in by_lines.missing), None)
    fault, disputed = _described(by_lines, shown), by_lines.disputed()
    if not disputed or any(by_lines.misplaced()) or any(shown[key] == UNKNOWN_LINE for key in disputed):
        return fault
    # Both sides changed these lines, so they may have been merged word by word.
    words = {key: _WORD.findall(form.normal.text(shown[key])) for key in disputed}
    sides = Texts(*([word for key in side for word in words.get(key, [key])] for side in lines))
    return fault if _described(Comparison(*sides, due, False), {}) else None


def _in_normal_form(texts: Texts, normal: NormalForm) -> tuple[Texts, dict[str, str]]:
    """Each line as the hash of its normal form, with the base's wrapping; and a line for each hash."""
    shown: dict[str, str] = {}

    @cache
    def key(line: str) -> str:
        if is_stand_in(line):
            shown.setdefault(hashed := (hashes_of(line).form[:4] or hashes_of(line).line).hex(), UNKNOWN_LINE)
        else:
            shown[hashed := short_hash(normal.text(line)).hex()] = line
        return hashed

    def keys(side: Sequence[str]) -> list[str]:
        runs = reformatted(texts.base, side, normal)
        wrapped = [run for run in runs if (run.end - run.start, run.new_end - run.new_start) != (1, 1)]
        return [key(line) for line in unformatted(texts.base, side, wrapped) if line.strip()]

    return Texts(*map(keys, texts)), shown


def _is_right_by_values(texts: Texts, form: Format, due: Due) -> bool:
    if not form.has_front_matter:
        return _has_right_values(texts, form.normal, due)
    heads, bodies = zip(*(front_matter.split(list(side)) for side in texts), strict=True)
    keys = Texts(*(head[1:-1] for head in heads))
    return _has_right_values(keys, YAML, due) and not _fault_in_text(Texts(*bodies), form, due)


def _has_right_values(texts: Texts, normal: NormalForm, due: Due) -> bool:
    """A data file may be laid out anew. Then its values, and the user's comments, must tell."""
    if not normal.load:
        return False
    texts = texts._replace(base=with_known_values(list(texts.base), [*texts.ours, *texts.theirs]))
    if any(map(is_stand_in, texts.base)):
        return False
    try:
        values = [normal.load("\n".join(side) + "\n") for side in texts]
        # A list's elements are compared whole. If that fails, both sides may have changed one.
        tries = (Texts(*(list(_leaves(each, "", whole)) for each in values)) for whole in (True, False))
        is_right = any(not _described(Comparison(*leaves, due, True), {}) for leaves in tries)
    except (ValueError, RecursionError):
        return False
    old, mine, _, merged = map(comments_in, texts)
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
        yield from (f"{path}: {word}" for word in value.split() or [""])
    elif value is not None:
        yield f"{path}= {value!r}"


def quoted(line: str) -> str:
    text = line.strip()
    return f'"{text[:60]}{"…" * (len(text) > 60)}"'


def _described(found: Comparison, shown: dict[str, str]) -> str | None:
    def line(item: str) -> str:
        return quoted(shown.get(item, item))

    for item in found.missing:
        whose = "the" if item in found.base else "your" if item in found.ours else "the new"
        return f"it lacks {whose} line {line(item)}"
    for item in found.extra:
        was_removed = item in found.base and not (item in found.ours and item in found.theirs)
        return f"it has {'the removed line' if was_removed else 'one line too many:'} {line(item)}"
    return next((f"it has {line(item)} out of order" for item in found.misplaced()), None)
