"""A merged text as a row of regions, in some of which the two sides may clash."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Literal, NamedTuple

import msgspec

from spk_snap.core.text.lines import displayed, read, split_lines, with_endings
from spk_snap.kits.line import UNKNOWN_LINE, Line

# "ours" is the user's file, and "theirs" is the installer's new version.
Side = Literal["ours", "theirs"]


class Replacement(msgspec.Struct, frozen=True):
    """Text that stands where `Hunk.ours` does: whole lines, or in JSON a value."""

    text: str


#: What fills one hunk. "both" is ours, then theirs. None leaves it undecided, with the user's text.
Choice = Side | Literal["both"] | Replacement | None
#: "base" serves only to draw the middle part of conflict markers.
Pick = Choice | Literal["base"]


class Hunk(msgspec.Struct, frozen=True):
    """One clash, for display: endings are LF, and bytes that are not UTF-8 are escaped."""

    line: int  # 1-based, in ours
    base: str
    ours: str
    theirs: str
    key: str | None = None  # a settings key path, or a heading
    why: str = ""  # unless it is simply that both sides changed the text

    @property
    def is_reworded(self) -> bool:
        """Whether each side has its own version of some line, so that taking both says it twice."""
        old, mine, new = (
            {line.strip() for line in text.split("\n")} - {""} for text in (self.base, self.ours, self.theirs)
        )
        return bool(old - mine - new and mine - old - new and new - old - mine)


class Passage(NamedTuple):
    """Lines that at least one side changed. It is a clash if they have no `merged` form."""

    at: int  # the index of its first line in ours
    base: Sequence[Line]
    ours: list[str]
    theirs: list[str]
    merged: list[str] | None = None
    key: str | None = None
    why: str = ""
    #: The text for a pick, where that is more than the lines of a side: in JSON, the key and the comma too.
    filled: Callable[[Pick], list[str]] | None = None

    def lines(self, pick: Pick, newline: str) -> list[str]:
        if self.filled:
            return self.filled(pick)
        match pick:
            case Replacement(text):
                return with_endings(text.removesuffix("\n").split("\n"), newline) if text else []
            case "both":
                return self.ours + self.theirs
            case "theirs":
                return self.theirs
            case "base":
                return self.shown_base(newline)
        return self.ours

    def shown_base(self, newline: str) -> list[str]:
        """The base's known lines. In the place of the first other one, it says how many there are."""
        known = [line for line in self.base if isinstance(line, str)]
        unknown = [at for at, line in enumerate(self.base) if not isinstance(line, str)]
        if not unknown:
            return known
        above, below = known[: unknown[0]], known[unknown[0] :]
        if len(unknown) == 1:
            return [*above, UNKNOWN_LINE + newline, *below]
        said = f"({len(unknown)} lines of the earlier release are not known){newline}"
        return [*above, said, *(below if "".join(below).strip() else [])]

    def hunk(self) -> Hunk:
        base, ours, theirs = (
            displayed("".join(side)) for side in (self.shown_base("\n"), self.ours, self.theirs)
        )
        return Hunk(self.at + 1, base, ours, theirs, self.key and displayed(self.key), self.why)


class Enclosed(NamedTuple):
    """A table or list that holds a clash. Its commas and brackets depend on how that is decided."""

    regions: "list[Region]"
    written: Callable[[str], str]


#: A plain list is text that needs no decision.
Region = list[str] | Passage | Enclosed


def is_clash(region: Region) -> bool:
    return isinstance(region, Passage) and region.merged is None


def clashes(regions: Iterable[Region]) -> list[Passage]:
    found: list[Passage] = []
    for region in regions:
        if isinstance(region, Enclosed):
            found += clashes(region.regions)
        elif isinstance(region, Passage) and region.merged is None:
            found.append(region)
    return found


def settle(regions: Iterable[Region], picks: Iterator[Pick] | None = None, newline: str = "\n") -> list[str]:
    """The lines, with the next pick for each clash. With no picks, those of ours stand there."""
    picks = picks or repeat(None)
    lines: list[str] = []
    for region in regions:
        if isinstance(region, list):
            lines += region
        elif isinstance(region, Enclosed):
            lines += split_lines(region.written("".join(settle(region.regions, picks, newline))))
        else:
            lines += region.lines(next(picks), newline) if region.merged is None else region.merged
    return lines


def placed(regions: Iterable[Region], at: int, key: str | None = None) -> list[Region]:
    """The regions of a part that begins at line `at` of ours. `key` names the clashes that have no name."""

    def moved(region: Region) -> Region:
        if isinstance(region, Enclosed):
            return region._replace(regions=placed(region.regions, at, key))
        if isinstance(region, Passage):
            return region._replace(at=region.at + at, key=region.key or key)
        return region

    return list(map(moved, regions))


def as_one_clash(regions: Sequence[Region], why: str = "") -> Passage:
    """Regions that follow each other in all three versions. The first must be a passage."""
    assert isinstance(regions[0], Passage)
    base, ours, theirs = list[Line](), list[str](), list[str]()
    for region in regions:
        assert not isinstance(region, Enclosed)
        part = Passage(0, region, region, region) if isinstance(region, list) else region
        base += part.base
        ours += part.ours
        theirs += part.theirs
    why = next((each.why for each in clashes(regions) if each.why), why)
    return Passage(regions[0].at, base, ours, theirs, None, regions[0].key, why)


# "=======" is left out, because Markdown underlines headings with it.
_MARKER = re.compile(r"(?:<{7}|\|{7}|>{7})(?:\s|$)")


def with_markers(clash: Passage, newline: str) -> list[str]:
    return [
        f"<<<<<<< yours{newline}",
        *clash.ours,
        f"||||||| base{newline}",
        *clash.shown_base(newline),
        f"======={newline}",
        *clash.theirs,
        f">>>>>>> new{newline}",
    ]


def has_markers(data: bytes, *originals: bytes) -> bool:
    """Whether `data` holds conflict markers beyond those that `originals` hold as ordinary text."""
    allowed: Counter[str] = Counter()
    for original in originals:
        allowed |= _markers(original)
    return bool(_markers(data) - allowed)


def _markers(data: bytes) -> Counter[str]:
    text = read(data)
    return Counter(line.rstrip() for line in (text.lines if text else ()) if _MARKER.match(line))
