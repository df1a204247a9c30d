"""The codes of notes and conflicts. Logic goes by these, never by the wording beside them."""

from msgspec.structs import replace

from spk_snap.core.results import Note

# Of a note.
NOTHING_NEW = "nothing-new"
OLD_LAYOUT = "old-layout"
UNCONFIRMED = "unconfirmed"
MOVED = "moved"
REWRITTEN = "rewritten"
DECIDED = "decided"
RETIRED = "retired"
STILL_CALLED = "still-called"
OVERRIDDEN = "overridden"
UNCALLED = "uncalled"
MENDED = "mended"

# Why a file lacks one side's change. The audit gets these, where the user gets a note.
MAYBE_EDITED = "maybe-edited"
KITS_PART = "kits-part"
LATER_EDITS = "later-edits"
PUT_BACK = "put-back"
RETURNED = "returned"

# Of a conflict. With any but the first, one whole side stands.
BOTH_CHANGED = "both-changed"
NO_BASE = "no-base"
NOT_TEXT = "not-text"
INVALID = "invalid"
CALLS_GONE = "calls-gone"
DAMAGED = "damaged"
UNVERIFIED = "unverified"

# Why `resolve` skipped a file.
UNDECIDED = "undecided"

#: Earlier releases stored only wording for these.
_BY_WORDING = {
    "yours already has": OVERRIDDEN,
    "your edits; the command brought nothing new": NOTHING_NEW,
    "from an earlier layout": OLD_LAYOUT,
    "its base is not confirmed": UNCONFIRMED,
    "both changed": BOTH_CHANGED,
    "there is no base": NO_BASE,
    "binary file": NOT_TEXT,
    "too large": NOT_TEXT,
}


def of_stored(wording: str, otherwise: str = "") -> str:
    return next((code for start, code in _BY_WORDING.items() if wording.startswith(start)), otherwise)


def with_code(note: Note) -> Note:
    if note.action == "kept" and not note.code and note.detail.startswith("with your mode"):
        return replace(note, code=NOTHING_NEW)
    return note if note.code else replace(note, code=of_stored(note.detail))
