"""Merging texts, with a base that is whole and with one rebuilt from hashes."""

from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import fault_in
from spk_snap.kits.text.hashed import stand_in
from spk_snap.merge.formats import format_of, merge


def hashed(path, base, *sides):
    """`base` as a fingerprint gives it: with a stand-in for each line that is in no side."""
    known = {line for side in sides for line in side.splitlines()} | {""}
    hashes = format_of(path).normal.fingerprint
    return "".join(f"{line if line in known else stand_in(hashes(line))}\n" for line in base.splitlines())


def merged(path, base, ours, theirs, prefer=None, kind="prose"):
    result = merge(
        path, kind, None if base is None else base.encode(), ours.encode(), theirs.encode(), prefer
    )
    assert "\ue000" not in result.data.decode() + "".join(hunk.base for hunk in result.hunks)
    if result.conflict is None and prefer is None:
        old, due = None if base is None else base.encode(), Due(theirs=base is not None)
        assert fault_in(format_of(path, kind), old, ours.encode(), theirs.encode(), result.data, due) is None
    return result


def by_words(path, base, ours, theirs):
    """The text of a merge within a line. That takes the line's old text, so from hashes it is a conflict."""
    assert merged(path, hashed(path, base, ours, theirs), ours, theirs).conflict
    result = merged(path, base, ours, theirs)
    assert (result.conflict, result.hunks) == (None, [])
    return result.data.decode()


def clean(path, base, ours, theirs, kind="prose"):
    """The merged text, which must be the same from either form of the base."""
    results = [
        merged(path, old, ours, theirs, kind=kind)
        for old in (base, base and hashed(path, base, ours, theirs))
    ]
    assert [result.hunks for result in results] == [[], []]
    assert [result.conflict for result in results] == [None, None]
    assert results[0].data == results[1].data
    return results[0].data.decode()


def clashing(path, base, ours, theirs, kind="prose"):
    """The merge, which must be a conflict from either form of the base."""
    assert merged(path, hashed(path, base, ours, theirs), ours, theirs, kind=kind).conflict
    result = merged(path, base, ours, theirs, kind=kind)
    assert result.conflict
    return result
