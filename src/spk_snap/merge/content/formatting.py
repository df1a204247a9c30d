"""A formatter's work is no edit, on either side: the versions to merge in the place of those that have it."""

import re
from collections.abc import Iterator, Sequence

from spk_snap.audit.normal.form import NormalForm, margin
from spk_snap.audit.normal.proof import reformatted, shape, unformatted
from spk_snap.core.text.diff import Change, diff
from spk_snap.core.text.lines import bare, bare_lines
from spk_snap.kits.line import Line, all_known, text_of

from .lines import Versions, bare_base

_MARK = re.compile(r"\s*(\d+[.)](?= )|`{3,}|~{3,})")


def without_our_formatting(versions: Versions, normal: NormalForm) -> Iterator[Versions]:
    """The versions to merge, and other ones to try if those clash.

    In both, the base has the user's formatting wherever upstream changed the lines. In the first, the user
    keeps it elsewhere. In the second it is gone, since it may be the cause of the clash.
    """
    base, ours, theirs = versions
    if normal.load and all_known(base):  # A data file merges by values, which formatting leaves alone.
        yield versions
        return
    runs = reformatted(base, ours, normal)
    if normal.load:
        yield versions._replace(base=_with_text(base, ours, runs))
        return
    rows = [at for at, line in enumerate(base) if text_of(line).strip()]
    changed, inserted = set[int](), set[int]()
    if runs:
        for change in diff(bare_base([base[at] for at in rows]), bare_lines(filter(str.strip, theirs))):
            changed.update(rows[change.start : change.end])
            inserted.update(rows[change.start : change.start + 1])

    def is_touched(run: Change) -> bool:
        inside = range(run.start, run.end)
        return not changed.isdisjoint(inside) or not inserted.isdisjoint(inside[1:])

    forgiving = _with_runs(base, ours, list(filter(is_touched, runs)))
    yield Versions(forgiving, ours, theirs)
    # Upstream kept the lines of the other runs, so their text is known.
    others = [run for run in runs if not is_touched(run) and all_known(base[run.start : run.end])]
    if others := [run for run in others if not _breaks_before_an_addition(versions, run)]:
        yield Versions(forgiving, unformatted(list(map(text_of, base)), ours, others), theirs)


def _breaks_before_an_addition(versions: Versions, run: Change) -> bool:
    """Two blanks at its end keep the user's next line apart from what was a paragraph's last."""
    base, ours, _ = versions
    was_last = not "".join(map(text_of, base[run.end : run.end + 1])).strip()
    last, following = ("".join(ours[at : at + 1]) for at in (run.new_end - 1, run.new_end))
    return was_last and bare(last).endswith("  ") and bool(last.strip() and following.strip())


def without_their_formatting(versions: Versions, normal: NormalForm) -> Versions | None:
    """Where upstream only reformatted what the user edited, the edit wins, with upstream's number."""
    base, ours, theirs = versions
    if (normal.load and all_known(base)) or not (runs := reformatted(base, theirs, normal)):
        return None
    edits = {
        at: each for each in diff(bare_base(base), bare_lines(ours)) for at in range(each.start, each.end)
    }
    # A run that the user changed only in part would have its other lines put back as they were.
    runs = [run for run in runs if run.start in edits and run.end <= edits[run.start].end]
    lines, waiting = list(ours), set(range(len(ours)))
    for run in runs:
        old, new, edit = _mark(base[run.start]), _mark(theirs[run.new_start]), edits[run.start]
        rows = (at for at in range(edit.new_start, edit.new_end) if at in waiting and _mark(lines[at]) == old)
        if old and old != new and (row := next(rows, None)) is not None:
            lines[row] = lines[row].replace(old, new, 1)
            waiting.remove(row)
    return Versions(_with_runs(base, theirs, runs), lines, theirs) if runs else None


def _mark(line: Line) -> str:
    found = _MARK.match(shape(line))
    return found[1] if found else ""


def _with_runs(base: Sequence[Line], side: Sequence[Line], runs: list[Change]) -> list[Line]:
    """The base, with the side's lines in the place of these runs."""
    return unformatted(side, base, [Change(run.new_start, run.new_end, run.start, run.end) for run in runs])


def _with_text(base: Sequence[Line], ours: list[str], runs: list[Change]) -> list[Line]:
    """The base with the user's text for its unknown lines, in the columns that those had."""
    unknown = [run for run in runs if not all_known(base[run.start : run.end])]
    moved = list(ours)
    for start, _, new_start, new_end in unknown:
        shift = margin(shape(base[start]))[0] - margin(ours[new_start])[0]
        moved[new_start:new_end] = [
            " " * (margin(line)[0] + shift) + line.lstrip(" \t") for line in ours[new_start:new_end]
        ]
    return _with_runs(base, moved, unknown)
