"""Scope, plan and apply on the real disk, and on an imitation of macOS's."""

import os

import pytest
from pyfakefs.fake_filesystem import OSType
from support.sandbox import linux_only

from spk_snap import RefusedError, Reporter
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.store import trees
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.records import Scope
from spk_snap.core.system.spelling import Spellings
from spk_snap.core.worktree.apply import Apply
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.scan import Scanner
from spk_snap.core.worktree.statcache import StatCache


class Disk:
    def __init__(self, root):
        self.root = root
        self.layout = Layout(os.path.join(root, "store"))
        os.makedirs(self.layout.runtime)
        self.ignores_case = os.path.exists(os.path.join(root, "STORE"))
        self.objects = MemoryObjects(None)
        self.cover = Coverage(
            root, Scope({"notes": "keep", "editor/settings.json": "merge"}, exclude=["*.tmp"])
        )

    def write(self, path, text):
        place = self.cover.place(path)
        os.makedirs(os.path.dirname(place), exist_ok=True)
        with open(place, "w") as file:
            file.write(text)

    def scan(self):
        return (
            Scanner(self.cover, self.objects, StatCache(self.layout), Reporter()).run(join_links=False).tree
        )

    def go_to(self, tree):
        plan = list(trees.compare(self.objects, self.scan(), tree))
        with Apply(self.cover, self.objects, plan, self.layout.runtime, Reporter()) as apply:
            apply.prepare()
            apply.run()
        assert not apply.left


@pytest.fixture(params=["real", pytest.param("macos", marks=linux_only)])
def system(request, tmp_path, monkeypatch):
    if request.param == "real":
        return Disk(str(tmp_path / "project"))
    request.getfixturevalue("fs").os = OSType.MACOS
    listdir, lstat = os.listdir, os.lstat  # The imitation is not at home with names as bytes.
    monkeypatch.setattr(os, "lstat", lambda at, **options: lstat(os.fsdecode(at), **options))
    monkeypatch.setattr(
        os, "listdir", lambda at: [os.fsencode(n) if isinstance(at, bytes) else n for n in listdir(at)]
    )
    monkeypatch.setattr("spk_snap.core.worktree.staging.free_space", lambda _: 1 << 40)
    monkeypatch.setattr("spk_snap.core.system.fs.start_sync", lambda _: None)
    return Disk("/project")


def test_a_scan_sees_the_scope_and_an_apply_brings_it_back(system):
    for path in ("notes/a/b.md", "notes/c", "notes/x.tmp", "editor/settings.json", "editor/other.json"):
        system.write(path, path)
    before = system.scan()
    assert [path for path, node in trees.walk(system.objects, before) if node.is_file] == [
        "editor/settings.json",
        "notes/a/b.md",
        "notes/c",
    ]
    os.remove(system.cover.place("notes/c"))
    for path in ("notes/c/now-a-folder", "notes/a/b.md", "editor/settings.json"):
        system.write(path, "changed")
    system.go_to(before)
    assert system.scan() == before


def test_a_rename_that_changes_only_case_leaves_one_file_with_the_old_spelling(system):
    system.write("notes/Plan.md", "mine")
    system.write("notes/Folder/a", "mine")
    before = system.scan()
    for old in ("notes/Plan.md", "notes/Folder"):
        os.rename(system.cover.place(old), system.cover.place("notes/between"))
        os.rename(system.cover.place("notes/between"), system.cover.place(old.lower()))
    system.write("notes/plan.md", "changed")
    system.go_to(before)
    assert sorted(os.listdir(system.cover.place("notes"))) == ["Folder", "Plan.md"]
    assert system.scan() == before


@pytest.mark.parametrize("there", [[], ["notes/a.md"]])
def test_two_names_that_are_one_file_here_are_refused_before_any_change(system, there):
    for path in ("notes/other", *there):
        system.write(path, "mine")
    before = system.scan()
    mine = trees.TreeView(system.objects, before).get("notes/other")
    both = trees.edit(system.objects, before, {"notes/A.md": mine, "notes/a.md": mine}, before)
    if system.ignores_case:
        with pytest.raises(RefusedError, match="would be one file"):
            system.go_to(both)
        assert system.scan() == before
    else:
        system.go_to(both)
        assert system.scan() == both


def test_a_rule_is_spelled_as_the_disk_has_it(system):
    system.write("Notes/claude.md", "mine")
    expected = "Notes/claude.md/new" if system.ignores_case else "notes/CLAUDE.md/new"
    assert Spellings(system.root).of("notes/CLAUDE.md/new") == expected
