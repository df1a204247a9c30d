"""A huge folder is stored in parts, and only a store that has one asks for the capability."""

import shutil

import pytest
from core.store.forge import Forge

from spk_snap import DamagedError, RefusedError
from spk_snap.core.store import layout, listings, nodes, trees


@pytest.fixture
def flat(box, monkeypatch):
    monkeypatch.setattr(listings, "SPLIT_ABOVE", 20)
    monkeypatch.setattr(listings, "_USUAL_PART", 4)
    box.api.checkpoint("small")
    assert (box.store / "format").read_text() == "1\n"
    for number in range(40):
        box.write(f"specs/flat/{number}.md", f"{number}\n")
    box.api.checkpoint("huge")
    return box


def test_one_change_among_100_000_entries_stores_little(box):
    forge = Forge(box)
    entries = {f"note-{n}.md": nodes.Node(0o100644, n.to_bytes(16), n) for n in range(100_000)}
    forge.plant(forge.folder(entries))
    size = forge.layout.size()
    forge.plant(changed := forge.folder(entries | {"note-500.md": forge.file(), "new.md": forge.file()}))
    assert forge.layout.size() - size < 100_000
    assert len(trees.load(forge.objects, changed, "specs")) == changed.files == 100_001
    forge.objects.close()


def test_it_survives_gc_and_comes_back(flat):
    picture = flat.picture()
    flat.write("specs/flat/7.md", "edited")
    (flat / "specs/flat/8.md").unlink()
    assert [each.path for each in flat.api.status().changes] == ["specs/flat/7.md", "specs/flat/8.md"]
    flat.api.delete(flat.api.checkpoint().id)
    assert flat.api.gc().freed and not flat.api.verify().damage
    flat.api.restore("huge")
    assert flat.picture() == picture


def test_a_release_without_the_capability_is_turned_away(flat, monkeypatch):
    shutil.rmtree(flat.store)
    flat.api.recover()
    assert {(each / "format").read_text() for each in (flat.store, flat.spare)} == {"1 split-trees\n"}
    monkeypatch.setattr(layout, "CAPABILITIES", frozenset())
    with pytest.raises(RefusedError, match="split-trees"):
        flat.api.snapshots()


@pytest.mark.parametrize("flaw", ["repeated", "empty", "small", "cut", "nested"])
def test_crafted_parts_are_damage(box, flaw):
    forge = Forge(box)
    put, node = forge.objects.put, forge.file()
    part = put(listings.encode({b"%d" % number: node for number in range(3000)}))
    ids = {
        "repeated": part * 1000,
        "empty": put(b"\x80") * 1000,
        "small": part,
        "cut": part + b"x",
        "nested": put(listings.SPLIT_MARK + part),
    }
    with pytest.raises(DamagedError):
        listings.get(forge.objects, put(listings.SPLIT_MARK + ids[flaw]))
    forge.objects.close()
