"""The three versions of a file, and a merge of them whose hunks are yet to be filled."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from spk_snap.core import codes
from spk_snap.core.text.lines import Text, split_lines

from .lines import Region, clashes, settle, three_way, two_way
from .model import Hunk, Pick


class Sides(NamedTuple):
    """The three versions, all with the user's line endings."""

    base: Text | None
    ours: Text
    theirs: Text

    def differences(self) -> list[Region]:
        """Every difference as a clash, for when the file as a whole is at fault."""
        if self.base is None:
            return two_way(self.ours.lines, self.theirs.lines)
        return three_way(self.base.lines, self.ours.lines, self.theirs.lines, "none")


class Plan(NamedTuple):
    sides: Sides
    regions: list[Region]
    #: The code and the reason, if the file conflicts as a whole.
    fault: tuple[str, str] | None = None
    #: For JSON, whose regions are not lines: what makes the file of them.
    finished: Callable[[str], str] | None = None
    remark: str = ""

    @property
    def hunks(self) -> list[Hunk]:
        return [clash.hunk() for clash in clashes(self.regions)]

    def fill(self, picks: Iterable[Pick]) -> bytes:
        base, ours, theirs = self.sides
        lines = settle(self.regions, picks, ours.newline)
        if self.finished:
            lines = split_lines(self.finished("".join(lines)))
        # The final newline follows upstream only where the user left it, and the last line, as they were.
        follows = base is not None and base.final == ours.final and lines[-1:] == theirs.lines[-1:]
        final = theirs.final if follows else ours.final
        return ours.rewrite(lines, final)


def at_fault(sides: Sides, code: str, reason: str) -> Plan:
    """The file conflicts as a whole, and every difference is a hunk."""
    return Plan(sides, sides.differences(), (code, reason))


def without_base(sides: Sides) -> Plan:
    return at_fault(sides, codes.NO_BASE, "there is no base to merge from")
