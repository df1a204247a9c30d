"""Proving that lines differ from a base's only by a formatter's work. What is not proved is an edit.

Lines with the same words are paired. A pair must then have the same place, and read alike. Where the base has
only a line's hashes, its text is guessed from the other line, and the hash tells whether the guess is right.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, chain, islice, pairwise, product
from typing import TypeVar

from spk_snap.audit.normal.form import BREAK, VERBATIM, NormalForm, Place, margin, unmarked
from spk_snap.core.text.diff import Change, diff, matches
from spk_snap.core.text.lines import bare, bare_lines
from spk_snap.kits.line import Hashes, Line, all_known, short_hash, with_known_text

#: How many lines are searched for the start of one that was wrapped anew.
_AHEAD = 30
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_L = TypeVar("_L", bound=Line)


def reformatted(base: Sequence[Line], lines: Sequence[str], normal: NormalForm) -> list[Change]:
    """The runs of lines that a formatter may have made of the base's.

    A run is all blank, or else neither starts nor ends with a blank line.
    """
    proof = _Proof(base, lines, normal)
    return sorted([*proof.formatted_runs(), *proof.respaced_gaps()])


def is_reformatted(base: Sequence[Line], lines: Sequence[str], normal: NormalForm) -> bool:
    if all_known(base) and _letters(base) != _letters(lines):
        return False  # This is quick, and no formatter changes a letter.
    return _Proof(base, lines, normal).covers_all()


def _letters(lines: Sequence[str]) -> bytes:
    return "".join(lines).encode("ascii", "ignore").translate(None, _NOT_LETTERS)


def unformatted(base: Sequence[_L], lines: Sequence[_L], runs: Sequence[Change]) -> list[_L]:
    """`lines`, with the base's in place of these runs."""
    result, done = list[_L](), 0
    for start, end, new_start, new_end in runs:
        result += [*lines[done:new_start], *base[start:end]]
        done = new_end
    return [*result, *lines[done:]]


def shape(line: Line) -> str:
    """For an unknown line, one with its indentation and its list marker or fence. Any other line as it is."""
    if isinstance(line, str):
        return line
    indent, marker = _margin(line)
    return " " * indent + (marker if marker.startswith(("`", "~")) else marker + "x: x")


def _margin(line: Hashes) -> tuple[int, str]:
    return int.from_bytes(line.form[6:7]), line.form[7:].decode("ascii", "replace")


def _filled(lines: Sequence[Line]) -> list[int]:
    return [at for at, line in enumerate(lines) if not isinstance(line, str) or line.strip()]


class _Proof:
    def __init__(self, base: Sequence[Line], lines: Sequence[str], normal: NormalForm) -> None:
        self._normal, self._new = normal, bare_lines(lines)
        self._base = with_known_text([bare(x) if isinstance(x, str) else x for x in base], self._new)
        self._rows = _filled(self._base), _filled(self._new)
        self._same_above, self._same_below = self._common_ends()
        old, new = (rows[self._same_above : len(rows) - self._same_below] for rows in self._rows)
        #: The runs between those ends that have the same words, whether or not they differ.
        self._runs = list(self._aligned(old, new))
        #: The runs in which the text of a base's line was not found.
        self._uncertain: set[Change] = set()
        # Each run of a paragraph asks about the whole of it.
        self._have_same_words, self._read_alike = cache(self._compare_words), cache(self._compare_readings)

    def formatted_runs(self) -> list[Change]:
        return [
            run
            for run, following in pairwise([*self._runs, None])
            if run
            and self._base[run.start : run.end] != self._new[run.new_start : run.new_end]
            and self._is_formatting(run)
            # Another indentation may give the next line another parent.
            and (not following or not self._is_shifted(run) or self._is_in_place(following))
        ]

    def respaced_gaps(self) -> Iterator[Change]:
        """The blank lines between two runs that only gained or lost blanks, where those mean nothing."""
        has_blanks = any(isinstance(line, str) and line.isspace() for line in chain(self._base, self._new))
        for gap in self._gaps() if has_blanks else ():
            old, new = self._base[gap.start : gap.end], self._new[gap.new_start : gap.new_end]
            if old != new and len(old) == len(new) and not _filled(old + new) and self._is_spacing(gap):
                yield gap

    def covers_all(self) -> bool:
        runs = self._all_runs
        old = {at for run in runs for at in range(run.start, run.end)}
        new = {at for run in runs for at in range(run.new_start, run.new_end)}
        if not (old.issuperset(self._rows[0]) and new.issuperset(self._rows[1])):
            return False
        return all(map(self._is_formatting, runs)) and all(map(self._is_spacing, self._gaps()))

    @cached_property
    def _all_runs(self) -> list[Change]:
        above = zip(*(rows[: self._same_above] for rows in self._rows), strict=True)
        below = zip(*(rows[len(rows) - self._same_below :] for rows in self._rows), strict=True)
        return sorted([*self._runs, *(Change(a, a + 1, b, b + 1) for a, b in chain(above, below))])

    def _gaps(self) -> Iterator[Change]:
        ends = [Change(0, 0, 0, 0), *self._all_runs, Change(len(self._base), 0, len(self._new), 0)]
        return (Change(above.end, run.start, above.new_end, run.new_start) for above, run in pairwise(ends))

    def _is_spacing(self, gap: Change) -> bool:
        return self._old.verbatim(gap.start, gap.end) == self._user.verbatim(gap.new_start, gap.new_end)

    def _common_ends(self) -> tuple[int, int]:
        """How many filled lines at each end need no normal form. The one below a change does."""
        old, new = self._rows
        if not (changes := diff([self._base[at] for at in old], [self._new[at] for at in new])):
            return len(old), 0
        return changes[0].start, max(len(old) - changes[-1].end - 1, 0)

    def _aligned(self, old: list[int], new: list[int]) -> Iterator[Change]:
        forms = [self._form(self._base[at]) for at in old]
        texts = [self._normal.text(self._new[at]) for at in new]
        i = j = 0
        pairs = matches(forms, [(short_hash(text), len(text)) for text in texts])
        for end, new_end in [*pairs, (len(old), len(new))]:
            for a, b, c, d in _wrapped(forms[i:end], texts[j:new_end]):
                yield Change(old[i + a], old[i + b - 1] + 1, new[j + c], new[j + d - 1] + 1)
            if end < len(old):
                yield Change(old[end], old[end] + 1, new[new_end], new[new_end] + 1)
            i, j = end + 1, new_end + 1

    def _form(self, line: Line) -> tuple[bytes, int]:
        """The hash and the length of a base line's normal form."""
        if isinstance(line, str):
            return short_hash(text := self._normal.text(line)), len(text)
        return line.form[:4], int.from_bytes(line.form[4:6])

    @cached_property
    def _user(self) -> "_Placed":
        return _Placed(self._new, self._normal)

    @cached_property
    def _old(self) -> "_Placed":
        """The base as text, as far as it can be told."""
        lines = [line if isinstance(line, str) else shape(line) for line in self._base]
        for run in self._runs if not all_known(self._base) else ():
            if not all_known(self._base[run.start : run.end]):
                for at, text in self._guessed(run):
                    lines[at] = text
        return _Placed(lines, self._normal)

    def _guessed(self, run: Change) -> Iterator[tuple[int, str]]:
        """The text of each unknown line of a run. Where no guess is right, a line with its words."""
        new, places = self._user.rows(run.new_start, run.new_end)
        stream, words = "".join(map(self._normal.text, filter(str.strip, new))), iter(" ".join(new).split())
        is_wrapped = run.end - run.start > 1 or len(new) > 1
        for at in _filled(self._base[run.start : run.end]):
            line = self._base[run.start + at]
            length = self._form(line)[1]
            own, stream = stream[:length].replace(BREAK, "").strip(), stream[length:]
            text = " ".join(islice(words, len(own.split()))) if is_wrapped else new[0]
            if isinstance(line, str):
                continue
            indent, marker = _margin(line)
            indents = (" " * indent, "\t" * (indent // 4))
            bodies = (body := unmarked(text), *places[0].dialect.spellings(body))
            guesses = map("".join, product(indents, [marker], bodies, ("", " ", "  ")))
            if (found := next((each for each in guesses if short_hash(each) == line.line), None)) is None:
                self._uncertain.add(run)
                words_alone = own if is_wrapped else text.strip()
                found = " " * indent + (marker + unmarked(words_alone) if marker else words_alone)
            yield run.start + at, found

    def _is_shifted(self, run: Change) -> bool:
        return margin(self._old.lines[run.start])[0] != margin(self._new[run.new_start])[0]

    def _is_in_place(self, run: Change) -> bool:
        old, new = self._old.places[run.start : run.end], self._user.places[run.new_start : run.new_end]
        was, now = old[0], new[0]
        if (was.dialect, was.level, was.continues) != (now.dialect, now.level, now.continues):
            return False
        markers = (margin(line)[1] for line in (self._old.lines[run.start], self._new[run.new_start]))
        if now.is_miscounted and len({marker.rstrip(".) ") for marker in markers}) > 1:
            return False
        return all(each.dialect == now.dialect and each.level is None for each in (*old[1:], *new[1:]))

    def _is_formatting(self, run: Change) -> bool:
        """Whether a run with the same words also means the same where it stands."""
        if not self._is_in_place(run):
            return False
        old, new = self._old.content(run.start, run.end), self._user.content(run.new_start, run.new_end)
        if run in self._uncertain and self._user.places[run.new_start].dialect.is_ambiguous(new):
            return False
        if old == new:
            return True
        blocks = self._old.block(run.start, run.end), self._user.block(run.new_start, run.new_end)
        if blocks == (run[:2], run[2:]) or self._have_same_words(*blocks):
            return self._read_alike(*blocks)
        # The paragraph has an edit too. Without knowing how it reads, only wrapping can be forgiven.
        return unmarked(" ".join(map(str.strip, old))) == unmarked(" ".join(map(str.strip, new)))

    def _compare_words(self, old: tuple[int, int], new: tuple[int, int]) -> bool:
        was, now = (filter(str.strip, x) for x in (self._old.rows(*old)[0], self._user.rows(*new)[0]))
        return "".join(map(self._normal.text, was)) == "".join(map(self._normal.text, now))

    def _compare_readings(self, old: tuple[int, int], new: tuple[int, int]) -> bool:
        reading = self._user.places[new[0]].dialect.reading
        return reading(self._old.content(*old)) == reading(self._user.content(*new))


class _Placed:
    """A text with the place of each line."""

    def __init__(self, lines: list[str], normal: NormalForm) -> None:
        self.lines, self.places = lines, normal.places(lines)
        self._starts = [at for at, place in enumerate(self.places) if not at or not place.continues]

    def rows(self, start: int, end: int) -> tuple[list[str], list[Place]]:
        return self.lines[start:end], self.places[start:end]

    def content(self, start: int, end: int) -> list[str]:
        return [place.content(line) for line, place in zip(*self.rows(start, end), strict=True)]

    def verbatim(self, start: int, end: int) -> list[str]:
        rows = zip(*self.rows(start, end), strict=True)
        return [place.content(line) for line, place in rows if place.dialect is VERBATIM]

    def block(self, start: int, end: int) -> tuple[int, int]:
        """These rows, widened to whole paragraphs or scalars."""
        after = bisect_left(self._starts, end)
        last = self._starts[after] if after < len(self._starts) else len(self.lines)
        return self._starts[bisect_right(self._starts, start) - 1], last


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
