"""Merging texts, with a base that is whole and with one rebuilt from hashes."""

from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import fault_in
from spk_snap.kits.line import stored_lines
from spk_snap.merge.content import format_of, merge

#: Files that a kit lists as settings, which merge without a base.
JSON_SETTINGS, TOML_SETTINGS = ".claude/settings.json", ".codex/config.toml"


def hashed(path, base, *sides):
    """`base` as a fingerprint gives it: with a stand-in for each line that is in no side."""
    known = {line for side in sides for line in side.splitlines()} | {""}
    hashes = format_of(path).normal.fingerprint
    return stored_lines(line if line in known else hashes(line) for line in base.splitlines()).decode()


def decided(result, choices):
    return result if choices is None else result.decided(choices)


def outcome(result):
    """Its data, the words of its reason, and its hunks."""
    return result.data, result.reason and result.reason.text, result.hunks


def merged(path, base, ours, theirs, choices=None):
    versions = None if base is None else base.encode(), ours.encode(), theirs.encode()
    result = decided(merge(path, *versions), choices)
    assert "\ue000" not in result.data.decode() + "".join(hunk.base for hunk in result.hunks)
    if result.reason is None and choices is None:
        assert fault_in(format_of(path), *versions, result.data, Due(theirs=base is not None)) is None
    return result


def by_words(path, base, ours, theirs):
    """The text of a merge within a line. That takes the line's old text, so from hashes it is a conflict."""
    assert merged(path, hashed(path, base, ours, theirs), ours, theirs).reason
    result = merged(path, base, ours, theirs)
    assert (result.reason, result.hunks) == (None, [])
    return result.data.decode()


def clean(path, base, ours, theirs):
    """The merged text, which must be the same from either form of the base."""
    results = [merged(path, old, ours, theirs) for old in (base, base and hashed(path, base, ours, theirs))]
    assert [result.hunks for result in results] == [[], []]
    assert [result.reason for result in results] == [None, None]
    assert results[0].data == results[1].data
    return results[0].data.decode()


def clashing(path, base, ours, theirs):
    """The merge, which must be a conflict from either form of the base."""
    assert merged(path, hashed(path, base, ours, theirs), ours, theirs).reason
    result = merged(path, base, ours, theirs)
    assert result.reason
    return result
