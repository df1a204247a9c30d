"""Laying out the two sides of a hunk: beside each other, or stacked where the window is narrow."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from rich.cells import cell_len, chop_cells

from spk_snap.cli.resolver.keyboard import SHOWN_AS_IS
from spk_snap.cli.resolver.marks import Line, Mark, Word, compare, lines_of
from spk_snap.cli.terminal import Style, escape
from spk_snap.core.text.diff import folded
from spk_snap.core.text.words import words_of

Row = list[tuple[str, Style | None]]

#: From this many columns on, each pane is wide enough to read.
SIDE_BY_SIDE = 100
YOURS: Style = "green"
THEIRS: Style = "cyan"
_NEW: dict[Style | None, Style] = {YOURS: "on green", THEIRS: "on cyan"}
#: As in git's word diff.
BRACKETS: dict[Mark, tuple[str, str]] = {"new": ("{+", "+}"), "gone": ("[-", "-]")}


def visible(text: str) -> str:
    return escape(text.replace("\t", "    "), SHOWN_AS_IS)


def width_of(row: Row) -> int:
    return sum(cell_len(text) for text, _ in row)


def clipped(text: str, width: int) -> str:
    text = visible(text)
    return text if cell_len(text) <= width else chop_cells(text, max(width - 3, 2))[0] + "..."


def wrapped(words: Row, width: int) -> list[Row]:
    """One line's words in rows of at most `width` cells."""
    rows: list[Row] = [[]]
    used, runs = 0, list(_unbroken(words))
    for at, run in enumerate(runs, 1):
        is_one_space = len(run) == 1 and run[0][0] == " " and at < len(runs)
        if used and used + width_of(run) > width >= width_of(run):
            rows.append([])
            used = 0
            if is_one_space:
                continue
        for text, style in run:
            for piece in chop_cells(text, width):
                if used + cell_len(piece) > width:
                    rows.append([])
                    used = 0
                rows[-1].append((piece, style))
                used += cell_len(piece)
    return [
        [("".join(text for text, _ in run), style) for style, run in groupby(row, lambda word: word[1])]
        for row in rows
    ]


def _unbroken(words: Row) -> Iterator[Row]:
    """A row may break at a space or before a wide letter, but not between a word and its punctuation."""
    run: Row = []
    for word, style in words:
        text = visible(word)
        if run and (text[0] == " " or run[-1][0][-1] == " " or (text[0].isalpha() and cell_len(text[0]) > 1)):
            yield run
            run = []
        run.append((text, style))
    if run:
        yield run


def paragraph(text: str, width: int, style: Style | None = None) -> list[Row]:
    return wrapped([(word, style) for word in words_of(text)], width)


class Panes:
    def __init__(self, width: int, *, styled: bool) -> None:
        self._width = width
        self._styled = styled
        can_draw_lines = styled and "utf" in sys.stderr.encoding.lower()
        self._bar, self._rule, self._start = ("│", "─", "▎") if can_draw_lines else ("|", "-", ">")

    def rule(self, title: str, style: Style, width: int | None = None) -> Row:
        width = width or self._width
        title = clipped(f" {title} ", width - 2) if title else ""
        return [(self._rule * 2 + title + self._rule * (width - 2 - cell_len(title)), style)]

    def text(self, title: str, text: str, style: Style) -> list[Row]:
        """A pane of its own, with nothing marked."""
        lines = [[Word(word, None) for word in words_of(line)] for line in lines_of(text)]
        return [self.rule(title, style), *(self._rows(lines, style, self._width) or _NOTHING)]

    def sides(self, base: str, ours: str, theirs: str, *, fold: bool, source: str = "") -> list[Row]:
        """With `fold`, long runs of lines in which a side wrote nothing are left out."""
        title = f"Theirs ({'the source' if source else 'upstream'})"
        blocks = compare(base, ours, theirs)
        if self._width < SIDE_BY_SIDE:
            mine, new = ([line for block in blocks for line in block[side]] for side in (0, 1))
            return [
                self.rule("Yours", YOURS),
                *(self._rows(mine, YOURS, self._width, fold) or _NOTHING),
                self.rule(title, THEIRS),
                *(self._rows(new, THEIRS, self._width, fold) or _NOTHING),
            ]
        half = (self._width - 3) // 2
        pairs = [(self.rule("Yours", YOURS, half), self.rule(title, THEIRS, half))]
        for mine, new in blocks:
            left = self._rows(mine, YOURS, half, fold) if ours else _NOTHING
            right = self._rows(new, THEIRS, half, fold) if theirs else _NOTHING
            pairs += zip_longest(left, right, fillvalue=[])
        gap = f" {self._bar} "
        return [[*left, (" " * (half - width_of(left)), None), (gap, "dim"), *right] for left, right in pairs]

    def _rows(self, lines: Sequence[Line], colour: Style, width: int, fold: bool = False) -> list[Row]:
        """A bar starts each line, so that one long line can be told from several."""
        rows: list[Row] = []
        for index in folded([not fold or any(word.mark == "new" for word in line) for line in lines]):
            if isinstance(index, range):
                rows.append(
                    [(clipped(f"  ... {len(index)} lines with nothing new; o shows them", width), "dim")]
                )
                continue
            for at, row in enumerate(wrapped(list(self._words(lines[index], colour)), width - 2)):
                rows.append([("  " if at else self._start + " ", colour), *row])
        return rows

    def _words(self, line: Line, colour: Style) -> Iterator[tuple[str, Style | None]]:
        for mark, run in groupby(line, lambda word: word.mark):
            texts = [word.text for word in run]
            if mark and not self._styled:
                texts[0] = BRACKETS[mark][0] + texts[0]
                texts[-1] += BRACKETS[mark][1]
            styles: dict[Mark, Style | None] = {"new": _NEW.get(colour), "gone": "underline"}
            yield from ((text, styles.get(mark)) for text in texts)


_NOTHING: list[Row] = [[("  (nothing)", "dim")]]
