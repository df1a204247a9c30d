"""Where upstream only reformatted what the user edited, the edit wins, with upstream's number."""

import re

from msgspec.structs import replace

from spk_snap.audit.normal.form import NormalForm
from spk_snap.audit.normal.proof import reformatted, unformatted
from spk_snap.core.text.diff import Change, diff
from spk_snap.core.text.lines import bare_lines
from spk_snap.kits.text.hashed import hashes_of, is_stand_in

from .plan import Sides

_MARK = re.compile(r"\s*(\d+[.)](?= )|`{3,}|~{3,})")


def without_upstream_formatting(sides: Sides, normal: NormalForm) -> Sides | None:
    """The base has upstream's formatting in the lines that the user changed. None if there are none."""
    base, ours, theirs = sides
    if base is None or not (runs := reformatted(base.lines, theirs.lines, normal)):
        return None
    edits = {
        at: each for each in diff(bare_lines(base.lines), bare_lines(ours.lines)) for at in range(*each[:2])
    }
    # A run that the user changed only in part would have its other lines put back as they were.
    runs = [run for run in runs if run.start in edits and run.end <= edits[run.start].end]
    lines, waiting = list(ours.lines), set(range(len(ours.lines)))
    for run in runs:
        old, new = _mark(base.lines[run.start]), _mark(theirs.lines[run.new_start])
        rows = (at for at in range(*edits[run.start][2:]) if at in waiting and _mark(lines[at]) == old)
        if old and old != new and (row := next(rows, None)) is not None:
            lines[row] = lines[row].replace(old, new, 1)
            waiting.remove(row)
    turned = [Change(*run[2:], *run[:2]) for run in runs]
    forgiving = replace(base, lines=unformatted(theirs.lines, base.lines, turned))
    return Sides(forgiving, replace(ours, lines=lines), theirs) if runs else None


def _mark(line: str) -> str:
    found = _MARK.match(hashes_of(line).form[7:].decode("ascii", "replace") if is_stand_in(line) else line)
    return found[1] if found else ""
