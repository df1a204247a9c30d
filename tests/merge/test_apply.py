"""Three stored versions of one path, merged by themselves."""

import pytest
from support.standin import text

from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.store import nodes
from spk_snap.merge import content
from spk_snap.merge.apply import ABSENT, DoesNotFit, Edit, Merger

MERGER = Merger(MemoryObjects(None))


def file(mode=0o644, **changed):
    return nodes.store_bytes(MERGER.objects, text(**changed).encode(), mode)


LINK = nodes.link_node(b"elsewhere")


@pytest.mark.parametrize(
    ("base", "ours", "onto", "result"),
    [
        (file(), file(l5="mine"), file(l50="new"), file(l5="mine", l50="new")),
        (file(0o755), file(0o644), file(0o755, l50="new"), file(0o644, l50="new")),
        (file(), ABSENT, file(), ABSENT),
        (ABSENT, file(), ABSENT, file()),
        (file(), file(), ABSENT, ABSENT),
        (file(), LINK, file(), LINK),
    ],
    ids=["text", "mode", "deleted", "added", "deleted-there", "link"],
)
def test_an_edit_is_applied(base, ours, onto, result):
    applied = MERGER.apply(Edit("notes.txt", base, ours), onto)
    assert (applied.live, applied.conflict) == (result, None)


@pytest.mark.parametrize(
    ("ours", "onto"),
    [(ABSENT, file(l5="new")), (ABSENT, file(0o600)), (file(l5="mine"), ABSENT), (LINK, file(l5="new"))],
)
def test_a_deletion_or_a_link_does_not_fit_a_changed_file(ours, onto):
    with pytest.raises(DoesNotFit):
        MERGER.apply(Edit("notes.txt", file(), ours), onto)


def test_a_clash_is_an_edit_that_waits():
    edit, onto = Edit("notes.txt", file(), file(l5="mine")), file(l5="new", l50="new")
    applied = MERGER.apply(edit, onto)
    conflict = applied.conflict
    assert (conflict.base, conflict.ours, conflict.theirs) == (edit.base, edit.ours, onto)
    assert applied.live == conflict.live == file(l5="mine", l50="new")


def test_a_wrong_merge_becomes_a_conflict(monkeypatch):
    monkeypatch.delenv("SPK_SNAP_STRICT_AUDIT")
    merge = content.merge
    monkeypatch.setattr(
        content, "merge", lambda name, base, ours, theirs, code: merge(name, base, base, theirs)
    )
    edit = Edit("notes.txt", file(), file(l5="mine"))
    applied = MERGER.apply(edit, file(l50="new"))
    assert (applied.conflict.code, applied.live) == ("unverified", edit.ours)
