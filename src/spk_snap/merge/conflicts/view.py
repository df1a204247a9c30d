"""A conflict as callers see it."""

from spk_snap.core import codes
from spk_snap.core.results import Conflict, ConflictHunk
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import ObjectStore
from spk_snap.core.text.lines import decode, is_binary, same_text
from spk_snap.core.worktree.preview import Preview
from spk_snap.kits.text.hashed import readable
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import Hunk
from spk_snap.merge.outcome import IN_FORCE, Live
from spk_snap.merge.stored import FileMerger

BY_HUNK = (codes.BOTH_CHANGED, codes.NO_BASE, codes.INVALID, codes.UNVERIFIED)
_MOST_REMEMBERED = 200
_merged: dict[tuple[str, OpenConflict], list[Hunk]] = {}


def _code(conflict: OpenConflict) -> str:
    return conflict.code or codes.of_stored(conflict.reason, codes.INVALID)


def is_by_hunk(conflict: OpenConflict) -> bool:
    """Any other conflict is a choice between two whole files."""
    return _code(conflict) in BY_HUNK


def _hunks(files: FileMerger, name: str, conflict: OpenConflict) -> list[Hunk]:
    """Remembered, because the resolver comes here at each key, and a merge can take a tenth of a second."""
    if (hunks := _merged.get((name, conflict))) is None:
        if len(_merged) >= _MOST_REMEMBERED:
            _merged.clear()
        hunks = _merged[name, conflict] = files.merge(
            name, conflict.base, conflict.ours, conflict.theirs, code=conflict.code
        ).hunks
    return hunks


def in_force(conflict: OpenConflict, live: Live) -> str:
    return IN_FORCE[live].replace("upstream", conflict.source or "upstream")


def _why(conflict: OpenConflict, hunk: Hunk) -> str:
    other = conflict.source or "upstream"
    if hunk.why:
        return hunk.why
    if conflict.base is None:
        return "the sides differ, and there is no base to tell who changed this"
    if hunk.base in (hunk.ours, hunk.theirs):
        return f"only {other if hunk.base == hunk.ours else 'you'} changed this, but {conflict.reason}"
    if not hunk.base:
        return "both sides added text here"
    if not hunk.ours:
        return f"you deleted this, and {other} changed it"
    return "both sides changed this" if hunk.theirs else f"you changed this, and {other} deleted it"


def describe(objects: ObjectStore, name: str, conflict: OpenConflict) -> Conflict:
    """What follows from the conflict alone, whatever has become of the project since."""
    files = FileMerger(Preview(objects))
    versions = (conflict.base, conflict.ours, conflict.theirs)
    data = [files.read(node) if node and node.size <= MAX_TEXT else None for node in versions]
    large = any(node and node.size > MAX_TEXT for node in (*versions, conflict.live))
    binary = large or any(each and is_binary(each) for each in data)
    base, ours, theirs = (None if binary or each is None else decode(each) for each in data)
    hunks = _hunks(files, name, conflict) if is_by_hunk(conflict) and not binary else []
    is_theirs = conflict.live.ref == conflict.theirs.ref or (
        not binary and same_text(files.read(conflict.live), data[2] or b"")
    )
    live: Live = "ours" if conflict.live.ref == conflict.ours.ref else "theirs" if is_theirs else "mixed"
    return Conflict(
        path=name,
        reason=conflict.reason,
        code=_code(conflict),
        transaction=conflict.transaction,
        live=live,
        in_force=in_force(conflict, live),
        edited_since=False,
        source=conflict.source,
        binary=binary,
        base=base and readable(base),
        ours=ours,
        theirs=theirs,
        hunks=[
            ConflictHunk(
                hunk.line, hunk.base, hunk.ours, hunk.theirs, hunk.key, number, why=_why(conflict, hunk)
            )
            for number, hunk in enumerate(hunks, 1)
        ],
    )
