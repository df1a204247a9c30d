"""What a merge takes and gives."""

from collections.abc import Sequence
from typing import Generic, Literal, TypeVar

import msgspec

Kind = Literal["prose", "script", "settings", "ignore", "instructions"]

# "ours" is the user's file, "theirs" the installer's new version.
Side = Literal["ours", "theirs"]


class Replacement(msgspec.Struct, frozen=True):
    """Text that stands where `Hunk.ours` does: whole lines, or in JSON a value."""

    text: str


# What fills one hunk. "both" is ours, then theirs. None leaves it undecided, with the user's text.
Choice = Side | Literal["both"] | Replacement | None

# One side for all hunks, or a choice for each hunk of the plain merge, in order.
Prefer = Side | Sequence[Choice] | None

# "base" serves only to draw the middle part of conflict markers.
Pick = Choice | Literal["base"]


class Hunk(msgspec.Struct, frozen=True):
    """One conflict, for display: endings are LF, and bytes that are not UTF-8 are escaped."""

    line: int  # 1-based, in ours
    base: str
    ours: str
    theirs: str
    key: str | None = None  # a settings key path, or a heading
    why: str = ""  # unless it is simply that both sides changed the text


ONLY_COMMENTS = "both sides changed a comment here, and the code is the same"
REORDERED = "both sides changed the order of this list, each in its own way"


Data = TypeVar("Data")


class Merged(msgspec.Struct, Generic[Data], frozen=True):
    """What to write, as bytes or as a stored node. `conflict` says why it needs a decision, if it does."""

    data: Data
    conflict: str | None
    hunks: list[Hunk]
    code: str = ""
    #: What the user must be told about a clean merge, or what the parser said of an invalid one.
    remark: str = ""
