"""Proving that lines differ from a base's only by a formatter's work. What is not proved is an edit.

The base may have stand-ins. One that has no hash of its normal form matches only its exact text.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from spk_snap.audit.normal.form import NormalForm, Place, margin
from spk_snap.core.text.diff import Change, diff, matches
from spk_snap.core.text.lines import bare_lines
from spk_snap.kits.line import short_hash
from spk_snap.kits.text.hashed import has_stand_ins, hashes_of, is_stand_in, with_known_text

#: How many lines are searched for the start of one that was wrapped anew.
_AHEAD = 30
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())


def reformatted(base: Sequence[str], lines: Sequence[str], normal: NormalForm) -> list[Change]:
    """The runs of lines that a formatter may have made of the base's. None starts or ends with a blank."""
    return _Proof(base, lines, normal).runs()


def is_reformatted(base: Sequence[str], lines: Sequence[str], normal: NormalForm) -> bool:
    if _letters(base) != _letters(lines) and not has_stand_ins(base):
        return False  # This is quick, and no formatter changes a letter.
    old = with_known_text(bare_lines(base), bare_lines(lines))
    restored = unformatted(old, bare_lines(lines), reformatted(old, lines, normal))
    return [line for line in old if line.strip()] == [line for line in restored if line.strip()]


def _letters(lines: Sequence[str]) -> bytes:
    return "".join(lines).encode("ascii", "ignore").translate(None, _NOT_LETTERS)


def unformatted(base: Sequence[str], lines: Sequence[str], runs: Sequence[Change]) -> list[str]:
    """`lines`, with the base's in place of these runs."""
    result, done = list[str](), 0
    for start, end, new_start, new_end in runs:
        result += [*lines[done:new_start], *base[start:end]]
        done = new_end
    return [*result, *lines[done:]]


def shape(line: str) -> str:
    """For a stand-in, a line with its indentation and its list marker or fence. Any other line as it is."""
    if not is_stand_in(line):
        return line
    form = hashes_of(line).form
    marker = form[7:].decode("ascii", "replace")
    return " " * int.from_bytes(form[6:7]) + (marker if marker[:1] in ("`", "~") else marker + "x: x")


class _Proof:
    def __init__(self, base: Sequence[str], lines: Sequence[str], normal: NormalForm) -> None:
        self._normal, self._new = normal, bare_lines(lines)
        self._old = with_known_text(bare_lines(base), self._new)

    def runs(self) -> list[Change]:
        aligned = list(self._aligned())
        changed = [
            (run, following)
            for run, following in pairwise([*aligned, None])
            if run and self._old[run.start : run.end] != self._new[run.new_start : run.new_end]
        ]
        return [run for run, following in changed if self._is_in_place(run, following)]

    def _aligned(self) -> Iterator[Change]:
        """The runs that have the same words, whether or not they differ."""
        old, new = ([at for at, line in enumerate(side) if line.strip()] for side in (self._old, self._new))
        if not (changes := diff([self._old[at] for at in old], [self._new[at] for at in new])):
            return
        # Only the lines from the first change to the one after the last need a normal form.
        old, new = (
            old[changes[0].start : changes[-1].end + 1],
            new[changes[0].start : changes[-1].new_end + 1],
        )
        forms, texts = (
            [self._form(self._old[at]) for at in old],
            [self._normal.text(self._new[at]) for at in new],
        )
        i = j = 0
        pairs = matches(forms, [(short_hash(text), len(text)) for text in texts])
        for end, new_end in [*pairs, (len(old), len(new))]:
            for a, b, c, d in _wrapped(forms[i:end], texts[j:new_end]):
                yield Change(old[i + a], old[i + b - 1] + 1, new[j + c], new[j + d - 1] + 1)
            if end < len(old):
                yield Change(old[end], old[end] + 1, new[new_end], new[new_end] + 1)
            i, j = end + 1, new_end + 1

    def _form(self, line: str) -> tuple[bytes, int]:
        """The hash and the length of a base line's normal form."""
        if not is_stand_in(line):
            return short_hash(text := self._normal.text(line)), len(text)
        form = hashes_of(line).form
        return form[:4], int.from_bytes(form[4:6])

    @cached_property
    def _skeleton(self) -> list[str]:
        return list(map(shape, self._old))

    @cached_property
    def _places(self) -> tuple[list[Place], list[Place]]:
        return self._normal.places(self._skeleton), self._normal.places(self._new)

    def _is_in_place(self, run: Change, following: Change | None) -> bool:
        """Whether a run with the same words also means the same where it stands."""
        places = self._places[1][run.new_start : run.new_end]
        old, new = margin(self._skeleton[run.start]), margin(self._new[run.new_start])
        if places[0].is_miscounted and old[1].rstrip(".) ") != new[1].rstrip(".) "):
            return False
        if any(place.is_verbatim for place in places):
            is_one_line = run.end - run.start == len(places) == 1
            if not (
                is_one_line and self._has_same_text(run, old[0] if places[0].level is not None else None)
            ):
                return False
        return old[0] == new[0] or all(map(self._has_same_level, filter(None, (run, following))))

    def _has_same_text(self, run: Change, indent: int | None) -> bool:
        """Trailing blanks aside. With `indent`, the line may have moved from that column."""
        old, new = self._old[run.start], self._new[run.new_start].rstrip()
        new = new if indent is None else " " * indent + new.lstrip()
        if is_stand_in(old):
            return any(short_hash(new + blanks) == hashes_of(old).line for blanks in ("", " ", "  "))
        return old.rstrip() == new

    def _has_same_level(self, run: Change) -> bool:
        levels = self._places[0][run.start].level, self._places[1][run.new_start].level
        return None in levels or levels[0] == levels[1]


def _wrapped(forms: list[tuple[bytes, int]], texts: list[str]) -> Iterator[Change]:
    """The shortest runs of each side that have the same words, with other line breaks."""
    stream, offsets = "".join(texts), [0, *accumulate(map(len, texts))]
    row_at = {offset: row for row, offset in enumerate(offsets)}

    def run_from(start: int, row: int) -> Change | None:
        at = offsets[row]
        for end in range(start, len(forms)):
            hashed, length = forms[end]
            if not length or short_hash(stream[at : at + length]) != hashed:
                return None
            if (at := at + length) in row_at:
                return Change(start, end + 1, row, row_at[at])
        return None

    start = row = 0
    while start < len(forms):
        tries = (run_from(start, each) for each in range(row, len(texts))[:_AHEAD])
        if found := next(filter(None, tries), None):
            yield found
        start, row = (found.end, found.new_end) if found else (start + 1, row)
