"""A formatter's work is no edit: where upstream changed what the user only reformatted, upstream wins."""

import re
from collections.abc import Container, Iterator

from spk_snap.text.diff import Change, diff
from spk_snap.text.hashed import gist, hashes_of, is_stand_in, length_in
from spk_snap.text.lines import bare

from .words import same_signs

_CODE_FORM = re.compile(r"[\s\"']")
_BULLET = re.compile(r"(\d+[.)]|[-*+]) +")
_PARAGRAPH = 60  # lines that may have been wrapped anew as one
_AHEAD = 30  # lines of the user's that are searched for one of the base's


def forgiven(
    base: list[str], ours: list[str], theirs: list[str], code: Container[str] = (), also: Container[int] = ()
) -> list[str]:
    """`base`, in the user's form wherever only the form is theirs and upstream changed the lines.

    The rows of ours in `also` yield although upstream did not. In `code`, form is only spacing and quotes.
    """
    rows, our_rows = _rows(base), _rows(ours)
    old, mine = [bare(base[at]) for at in rows], [bare(ours[at]) for at in our_rows]
    changed, inserted = set[int](), set[int]()
    for change in diff(old, [bare(theirs[at]) for at in _rows(theirs)]):
        changed.update(range(change.start, change.end))
        inserted.add(change.start)
    result, done = [], 0
    for start, end, new_start, new_end in _reformatted(old, mine):
        untouched = changed.isdisjoint(range(start, end)) and inserted.isdisjoint(range(start + 1, end))
        if untouched and our_rows[new_start] not in also:
            continue
        before, after = old[start:end], mine[new_start:new_end]
        if any(line in code for line in after):
            same = _CODE_FORM.sub("", "".join(before)) == _CODE_FORM.sub("", "".join(after))
        else:
            same = any(map(is_stand_in, before)) or same_signs(" ".join(before), " ".join(after))
        if same and not _is_newly_listed(before[0], after[0]):
            result += base[done : rows[start]] + ours[our_rows[new_start] : our_rows[new_end - 1] + 1]
            done = rows[end - 1] + 1
    return result + base[done:]


def _is_newly_listed(shipped: str, mine: str) -> bool:
    """No formatter makes a list item of a plain line."""
    return [shipped] == unlisted([mine])


def unlisted(lines: list[str]) -> list[str]:
    """The list items among `lines`, as the plain lines that they may have been."""
    return [line[bullet.end() :] for line in lines if (bullet := _BULLET.match(line))]


def _rows(lines: list[str]) -> list[int]:
    return [at for at, line in enumerate(lines) if line.strip()]


def _reformatted(old: list[str], new: list[str]) -> Iterator[Change]:
    """The runs of lines that differ, but have the same words."""
    for start, end, new_start, new_end in diff(old, new):
        before, after = old[start:end], new[new_start:new_end]
        if not before or not after:
            continue
        i = j = 0
        last = Change(len(before), 0, len(after), 0)
        for change in [*diff(*([hashes_of(line).gist for line in side] for side in (before, after))), last]:
            for step in range(change.start - i):
                yield Change(
                    start + i + step, start + i + step + 1, new_start + j + step, new_start + j + step + 1
                )
            i, j = change.end, change.new_end
            if change is not last:
                yield from _wrapped(
                    old,
                    new,
                    Change(start + change.start, start + i, new_start + change.new_start, new_start + j),
                )


def _wrapped(old: list[str], new: list[str], within: Change) -> Iterator[Change]:
    start, end, new_start, new_end = within
    gists = {at: gist(new[at]) for at in range(new_start, new_end)}
    while start < end:
        tries = (
            _run(old, gists, Change(start, end, at, new_end)) for at in range(new_start, new_end)[:_AHEAD]
        )
        if found := next(filter(None, tries), None):
            yield found
            start, new_start = found.end, found.new_end
        else:
            start += 1


def _run(old: list[str], gists: dict[int, str], within: Change) -> Change | None:
    """The shortest runs from the start of each side that have the same words."""
    words, ends = "", dict[int, int]()
    for at in range(within.new_start, within.new_end)[:_PARAGRAPH]:
        words += gists[at]
        ends.setdefault(len(words), at + 1)
        if len(words) > 1500:
            break
    taken = 0
    for at in range(within.start, within.end)[:_PARAGRAPH]:
        if not (length := length_in(words, taken, old[at])):
            return None
        taken += length
        if taken in ends:
            return Change(within.start, at + 1, within.new_start, ends[taken])
    return None
