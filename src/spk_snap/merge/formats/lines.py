"""The three-way line merge. Lines carry their endings, and are compared without them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Literal, NamedTuple

from spk_snap.core.text.diff import Change, diff, is_subsequence
from spk_snap.core.text.lines import bare, bare_lines, comparable, displayed, with_endings
from spk_snap.kits.line import readable
from spk_snap.kits.text.hashed import is_stand_in

from .model import Hunk, Pick, Replacement


class Clash(NamedTuple):
    """Lines that the two sides disagree about."""

    at: int  # the index of its first line in ours
    base: list[str]
    ours: list[str]
    theirs: list[str]
    key: str | None = None  # its heading or setting
    why: str = ""  # unless it is simply that both sides changed the lines
    #: The text for a pick, where that is more than the lines of a side: in JSON, the key and the comma too.
    filled: Callable[[Pick], list[str]] | None = None

    def side(self, pick: Pick, newline: str) -> list[str]:
        if self.filled:
            return self.filled(pick)
        if isinstance(pick, Replacement):
            return with_endings(pick.text.removesuffix("\n").split("\n"), newline) if pick.text else []
        if pick == "both":
            return self.ours + self.theirs
        return self.theirs if pick == "theirs" else self.base if pick == "base" else self.ours

    def shown_base(self) -> list[str]:
        """Its known lines. The first of the others says how many there are."""
        unknown = [at for at, line in enumerate(self.base) if is_stand_in(line.lstrip())]
        if len(unknown) < 2:
            return list(map(readable, self.base))
        first = self.base[unknown[0]]
        said = f"({len(unknown)} lines of the earlier release are not known){first[len(bare(first)) :]}"
        rest = [readable(line) for line in self.base[unknown[0] :] if not is_stand_in(line.lstrip())]
        return [*self.base[: unknown[0]], said, *(rest if "".join(rest).strip() else [])]

    def hunk(self) -> Hunk:
        base, ours, theirs = (
            displayed("".join(side)) for side in (self.shown_base(), self.ours, self.theirs)
        )
        return Hunk(self.at + 1, base, ours, theirs, self.key and displayed(self.key), self.why)


Region = list[str] | Clash

# strict:  changes that touch each other clash, as in git.
# lenient: lines inserted beside the other side's change merge too. Right for prose; not for code, where
#          neighbouring lines depend on each other.
# none:    every difference between the sides is a clash.
Rule = Literal["strict", "lenient", "none"]


def three_way(base: list[str], ours: list[str], theirs: list[str], rule: Rule) -> list[Region]:
    old, *sides = comparable(base, ours, theirs)
    regions: list[Region] = []
    done = our_shift = their_shift = 0
    for mine, new in _clusters(diff(old, sides[0]), diff(old, sides[1])):
        start = min(change.start for change in mine + new)
        end = max(change.end for change in mine + new)
        at, their_at = start + our_shift, start + their_shift
        regions.append(ours[done:at])
        our_shift = mine[-1].new_end - mine[-1].end if mine else our_shift
        their_shift = new[-1].new_end - new[-1].end if new else their_shift
        done = end + our_shift
        clash = Clash(at, base[start:end], ours[at:done], theirs[their_at : end + their_shift])
        if bare_lines(clash.ours) == bare_lines(clash.theirs):
            regions.append(clash.ours)
        elif rule == "none":
            regions.append(clash)
        elif not mine or not new:
            regions.append(clash.ours if mine else clash.theirs)
        elif rule == "lenient" and (joined := _side_by_side(mine, new, ours, theirs, clash)) is not None:
            regions.append(joined)
        else:
            regions.append(clash)
    regions.append(ours[done:])
    return regions


def two_way(ours: list[str], theirs: list[str]) -> list[Region]:
    """Every difference as a clash, for want of a base that says who made it."""
    regions = three_way(ours, ours, theirs, "none")
    return [region._replace(base=[]) if isinstance(region, Clash) else region for region in regions]


def settle(regions: Sequence[Region], picks: Iterable[Pick] = repeat(None), newline: str = "\n") -> list[str]:
    """The lines, with one pick for each clash."""
    each = iter(picks)
    return [line for r in regions for line in (r.side(next(each), newline) if isinstance(r, Clash) else r)]


def placed(regions: Sequence[Region], at: int, key: str | None = None) -> list[Region]:
    """The regions of a part that begins at line `at` of ours. `key` names the clashes that have no name."""
    return [r._replace(at=r.at + at, key=r.key or key) if isinstance(r, Clash) else r for r in regions]


def rewritten(regions: Sequence[Region], change: Callable[[list[str]], list[str]]) -> list[Region]:
    return [
        r._replace(base=change(r.base), ours=change(r.ours), theirs=change(r.theirs))
        if isinstance(r, Clash)
        else change(r)
        for r in regions
    ]


def clashes(regions: Sequence[Region]) -> list[Clash]:
    return [region for region in regions if isinstance(region, Clash)]


def _clusters(mine: list[Change], new: list[Change]) -> Iterator[tuple[list[Change], list[Change]]]:
    """The changes of both sides, grouped where they overlap or touch in the base."""
    cluster: tuple[list[Change], list[Change]] = ([], [])
    end = -1
    for change, side in sorted([(change, 0) for change in mine] + [(change, 1) for change in new]):
        if change.start > end >= 0:
            yield cluster
            cluster = ([], [])
        cluster[side].append(change)
        end = max(end, change.end)
    if end >= 0:
        yield cluster


def _side_by_side(
    mine: list[Change], new: list[Change], ours: list[str], theirs: list[str], clash: Clash
) -> list[str] | None:
    """Both sides' lines, if the changes meet only where one of them is a plain insertion."""
    # At the same place upstream's lines go first: they tend to continue the text above, and the
    # user's to start something new.
    edits = [(change, theirs) for change in new] + [(change, ours) for change in mine]
    edits.sort(key=lambda edit: edit[0][:2])
    joined: list[str] = []
    previous = None
    for change, source in edits:
        if previous and change.start != previous.end:
            return None
        if previous and change.start < change.end and previous.start < previous.end:
            return None
        joined += source[change.new_start : change.new_end]
        previous = change
    our_words = {line for c in mine for line in _worded(ours[c.new_start : c.new_end])}
    if not any(line in our_words for c in new for line in _worded(theirs[c.new_start : c.new_end])):
        return joined
    # Two versions of one addition must not both go in. The fuller one will do, if it holds the other.
    if not clash.base:
        for few, many in ((clash.theirs, clash.ours), (clash.ours, clash.theirs)):
            if is_subsequence(bare_lines(few), bare_lines(many)):
                return many
    return None


def _worded(lines: list[str]) -> list[str]:
    """Without blank lines, rules and fences, which unrelated passages share."""
    return [line.strip() for line in lines if any(map(str.isalnum, line))]
