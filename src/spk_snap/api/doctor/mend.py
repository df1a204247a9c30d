"""A finding that has one sure answer."""

from msgspec import Struct

from spk_snap.core.results import Finding

FIX_HINT = "To mend it: spk-snap doctor --fix"


class Mend(Struct, frozen=True):
    finding: Finding
    #: The part of the finding's line that `text` replaces.
    start: int
    end: int
    text: str
