"""What the resolver shows: a heading, a body that scrolls, and the keys."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spk_snap.cli.hunks import in_force
from spk_snap.cli.resolver.marks import lines_of
from spk_snap.cli.resolver.panes import BRACKETS, THEIRS, YOURS, Panes, Row, clipped, paragraph, width_of
from spk_snap.core.reporter import count
from spk_snap.core.results import Conflict, ConflictHunk
from spk_snap.merge.conflicts.view import BY_HUNK

_CONTEXT = 2
_CHOICES = {"ours": "yours", "theirs": "theirs", "both": "both", "edited": "edited", None: "undecided"}
_HUNK_KEYS = ["y yours", "t theirs", "b both", "e edit", "s skip", "p back", "Y/T rest of file", "q quit"]
_FILE_KEYS = ["y yours", "t theirs", "s skip", "p back", "q quit"]
_LAST_KEYS = ["Enter write the decided files", "p back"]


class Page(NamedTuple):
    head: list[Row]
    body: list[Row]
    foot: list[Row]
    #: The body with the lines around it, for where there is room.
    roomy: list[Row] | None = None


def choices_of(conflict: Conflict) -> Sequence[str | None]:
    """One for each hunk, or one for a file that has none."""
    return [hunk.decided for hunk in conflict.hunks] or [conflict.decided]


def decided_twin(
    conflicts: Sequence[Conflict], conflict: Conflict, hunk: ConflictHunk | None
) -> tuple[str, ConflictHunk] | None:
    """With several agents, one edit often clashes alike in each agent's copy of a command."""
    if hunk is None or hunk.decided:
        return None
    others = ((each.path, other) for each in conflicts if each is not conflict for other in each.hunks)
    for path, other in others:
        if other.decided and (other.ours, other.theirs) == (hunk.ours, hunk.theirs):
            return path, other
    return None


class Screen:
    def __init__(self, width: int, *, styled: bool) -> None:
        self._width = width - 1  # Some terminals break a line that touches the edge.
        self._styled = styled
        self._panes = Panes(self._width, styled=styled)

    def hunk(self, conflicts: Sequence[Conflict], file: int, at: int, *, with_base: bool) -> Page:
        conflict, width = conflicts[file], self._width
        hunk = conflict.hunks[at] if conflict.hunks else None
        place = f"hunk {at + 1} of {len(conflict.hunks)}" if hunk else "the whole file"
        head = [
            self._ends(f"File {file + 1} of {len(conflicts)}, {place}", conflicts),
            *paragraph(conflict.path, width, "bold"),
            *paragraph(f"Now: {in_force(conflict)}", width, "red" if conflict.live == "theirs" else "dim"),
        ]
        if choice := choices_of(conflict)[at]:
            head.append([(f"Decided: {_CHOICES[choice]}", "yellow")])
        elif twin := decided_twin(conflicts, conflict, hunk):
            same = f"Enter: {_CHOICES[twin[1].decided]}, as for the same hunk in {twin[0]}"
            head += paragraph(same, width, "yellow")
        if hunk is None:
            return Page(head, [[], *self._whole(conflict, with_base)], self._keys(_FILE_KEYS))
        line = f"{hunk.key}, line {hunk.line}" if hunk.key else f"Line {hunk.line}"
        head += [[], [(clipped(line, width), "bold")]]
        before, after = self._context(conflict, hunk)
        body = self._panes.sides(
            hunk.base, hunk.ours, hunk.theirs, source=conflict.source, fold=not with_base
        )
        if with_base and conflict.base is not None:
            body += self._panes.text("The original", hunk.base, "dim")
        if hunk.text is not None:
            body += self._panes.text("As you edited it", hunk.text, "yellow")
        roomy = [*before, *body, self._panes.rule("", "dim"), *after]
        return Page(head, body, [*self._legend(conflict, hunk), *self._keys(_HUNK_KEYS)], roomy)

    def _whole(self, conflict: Conflict, with_base: bool) -> list[Row]:
        if conflict.code in BY_HUNK and not conflict.binary:
            return paragraph(
                "The two sides no longer clash. Either key takes the changes of both.", self._width
            )
        rows = paragraph(f"One whole file must stand: {conflict.reason}.", self._width)
        if not conflict.binary:
            ours, theirs = conflict.ours or "", conflict.theirs or ""
            rows += self._panes.sides("", ours, theirs, source=conflict.source, fold=not with_base)
        return rows

    def _context(self, conflict: Conflict, hunk: ConflictHunk) -> tuple[list[Row], list[Row]]:
        """The lines around it in the user's file. A hunk that is one setting's value has none."""
        lines, mine = lines_of((conflict.ours or "").replace("\r\n", "\n")), lines_of(hunk.ours)
        start, end = hunk.line - 1, hunk.line - 1 + len(mine)
        if lines[start:end] != mine:
            return [], []

        def rows(near: list[str]) -> list[Row]:
            return [[(clipped("  " + line, self._width), "dim")] for line in near if line.strip()]

        return rows(lines[max(start - 8, 0) : start])[-_CONTEXT:], rows(lines[end : end + 8])[:_CONTEXT]

    def last(self, conflicts: Sequence[Conflict]) -> Page:
        body: list[Row] = []
        for conflict in conflicts:
            choices = choices_of(conflict)
            tally = ", ".join(f"{number} {_CHOICES[choice]}" for choice, number in Counter(choices).items())
            body += paragraph(conflict.path, self._width, "bold" if all(choices) else None)
            body += paragraph(
                f"  {tally}" if all(choices) else f"  {tally}; it stays open", self._width, "dim"
            )
        ready = sum(all(choices_of(conflict)) for conflict in conflicts)
        title = f"{ready} of {count(len(conflicts), 'file')} decided"
        return Page([self._ends(title, conflicts), []], body, self._keys(_LAST_KEYS))

    def _ends(self, title: str, conflicts: Sequence[Conflict]) -> Row:
        left = f"{sum(not choice for each in conflicts for choice in choices_of(each))} left"
        title = clipped(title, self._width - len(left) - 1)
        return [(title.ljust(self._width - len(left)), "dim"), (left, "bold")]

    def _legend(self, conflict: Conflict, hunk: ConflictHunk) -> list[Row]:
        new: Row = [
            ("you wrote", "on green"),
            (" ", None),
            ("the source wrote" if conflict.source else "upstream wrote", "on cyan"),
        ]
        gone: Row = [("the other side took out", "underline")]
        if not self._styled:
            new = [("this side wrote".join(BRACKETS["new"]), None)]
            gone = [("the other took out".join(BRACKETS["gone"]), None)]
        if conflict.base is None:
            return self._flow([[(f"The marked words differ; {conflict.reason}.", "dim")]])
        original: Row = [("o", "bold"), (" original", "dim")]
        if "of the earlier release" in hunk.base:  # Its text is not known, nor who changed what.
            return self._flow([[("The marked words differ.", "dim")], original])
        return self._flow([new, gone, original])

    def _keys(self, keys: Sequence[str]) -> list[Row]:
        colours = {"y": YOURS, "t": THEIRS}
        pairs = (key.partition(" ") for key in keys)
        return self._flow([[(key, "bold"), (" " + what, colours.get(key))] for key, _, what in pairs])

    def _flow(self, items: Sequence[Row]) -> list[Row]:
        rows: list[Row] = [[]]
        for item in items:
            if rows[-1] and width_of(rows[-1]) + 2 + width_of(item) > self._width:
                rows.append([])
            rows[-1] += [("  " if rows[-1] else "", None), *item]
        return rows

    def fitted(self, page: Page, height: int, scroll: int, message: str) -> tuple[list[Row], int]:
        """The rows to draw, and the scroll that they have."""
        foot = [[], *(paragraph(message, self._width, "red") if message else []), *page.foot]
        room = max(height - len(page.head) - len(foot), 1)
        if page.roomy and len(page.roomy) <= room:
            return [*page.head, *page.roomy, *foot], 0
        scroll = max(min(scroll, len(page.body) - room), 0)
        if len(page.body) > room:
            below = len(page.body) - room - scroll
            above = f", {scroll} above" if scroll else ""
            more = f"{count(below, 'more row')} below{above}. Scroll with the arrows or Space."
            foot[0] = [(clipped(more, self._width), "yellow")]
        return [*page.head, *page.body[scroll : scroll + room], *foot], scroll
