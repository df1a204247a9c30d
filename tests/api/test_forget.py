"""Forgetting, and moving whole histories."""

import gzip
import shutil

import pytest
from support.sandbox import CONSTITUTION, M, Sandbox, T, py

from spk_snap import RefusedError, UsageError
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.objects import PackSet

KEY = "sk-live-4f9a77c1"


def holds(*folders):
    found = [p.read_bytes() for folder in folders for p in folder.rglob("*") if p.is_file()]
    for folder in folders:
        packs = PackSet(Layout(str(folder)))
        found += [bytes(data) for pack in packs.packs for data, _ in pack.objects()]
        packs.close()
    return any(KEY.encode() in data for data in found)


def ids(box):
    return [each.id for each in box.api.snapshots()]


def committed(box):
    box.git("init", "-q")
    box.git("add", "-A")
    box.git("commit", "-qm", "First")


def test_a_text_leaves_files_messages_and_pages_and_a_command_still_rolls_back(box):
    box.write("specs/key.md", f"key: {KEY}\n")
    committed(box)
    box.api.checkpoint("first", message=f"has {KEY}")
    box.wrap(py(f"open({T!r}, 'w').write('new') # {KEY}"))
    (box.spare / "derived/pages").mkdir()
    (box.spare / "derived/pages/a.html").write_text(KEY)
    (box.store / "runtime/resolve-0-key.md").write_text(f"my draft {KEY}")
    before = ids(box)
    asked = box.run("forget", "-S", KEY, code=2)
    assert holds(box.store) and KEY not in asked.text
    done = box.json("forget", "-S", "-", "--yes", stdin=KEY.encode() + b"\n")
    assert done["files"] == done["live"] == done["in_git"] == ["specs/key.md"]
    assert not holds(box.store, box.spare) and ids(box) == before
    assert (box.store / "runtime/resolve-0-key.md").read_text() == "my draft [forgotten]"
    box.run("verify")
    box.api.rollback()
    assert box.read(T) == "# Plan\n"
    box.api.restore("first")
    assert box.read("specs/key.md") == "key: [forgotten]\n"


@pytest.mark.parametrize("path", ["specs/key.md", "CLAUDE.md"])
def test_a_forgotten_path_is_left_alone_by_a_restore(box, path):
    box.write(path, KEY)
    box.api.checkpoint("first")
    assert box.api.forget(path).live == [path]
    assert not holds(box.store, box.spare)
    box.write(path, "mine")
    box.write(T, "changed")
    box.api.restore("first")
    assert (box.read(path), box.read(T)) == ("mine", "# Plan\n")


def test_a_short_text_and_the_whole_project_are_refused(box):
    for wrong in ({"text": "a"}, {"paths": "."}, {}):
        with pytest.raises(UsageError):
            box.api.forget(**wrong)


def test_a_history_moves_and_a_second_import_brings_back_nothing_forgotten(box, tmp_path):
    box.write("specs/key.md", KEY)
    box.api.checkpoint("first")
    box.wrap(py(f"open({T!r}, 'w').write('new')"))
    file, other = tmp_path / "all.tgz", Sandbox.create(tmp_path, "other").furnish()
    box.run("export", "--all", str(file))
    other.run("import", str(file))
    assert ids(other) == ids(box)
    other.api.forget(text=KEY)
    assert other.api.import_history(file).snapshots == [] and not holds(other.store)
    other.api.restore("first")
    assert other.read("specs/key.md") == "[forgotten]"
    file.write_bytes(gzip.compress(gzip.decompress(file.read_bytes()).replace(b"# Plan", b"# Evil")))
    with pytest.raises(RefusedError, match="hash"):
        other.api.import_history(file)


def test_a_removed_worktree_is_found_from_the_main_checkout(box, tmp_path):
    committed(box)
    box.api.checkpoint()
    box.git("worktree", "add", "-q", str(tmp_path / "side"))
    side = Sandbox(tmp_path / "side")
    side.write(M, "Learned on the side\n")
    side.api.checkpoint("side")
    box.git("worktree", "remove", "--force", str(side.root))
    box.api.status()
    assert "recover --from" in box.notices
    box.run("recover", "--from", str(side.root))
    box.api.restore("side", [M])
    assert box.read(M) == "Learned on the side\n"


def test_recover_brings_an_earlier_clone_s_history_into_one_that_has_snapshots(box, tmp_path):
    committed(box)
    box.git("clone", "-q", ".", str(tmp_path / "clone"))
    first = box.api.checkpoint("first")
    shutil.rmtree(box.root)
    (tmp_path / "clone").rename(box.root)
    box.api.checkpoint()
    assert box.api.recover().applied and first.id in ids(box)
    assert not box.api.recover().applied


def test_status_points_to_forget_for_a_file_that_is_now_excluded(box):
    box.write("specs/key.md", KEY)
    box.api.checkpoint()
    box.write(".spk-snap.toml", 'exclude = ["key.md"]\n')
    box.api.checkpoint()
    assert "forget specs/key.md" in box.run("status").text
    box.api.forget("specs/key.md")
    box.api.status()
    assert "forget" not in box.notices and not holds(box.store, box.spare)


def test_a_conflict_loses_the_text_and_the_live_one_is_named(conflicted):
    box = conflicted
    text = max(box.api.conflicts()[0].ours.splitlines(), key=len)
    assert any(path.endswith(".conflict") for path in box.api.forget(text=text).live)
    assert box.api.forget(text=text, dry_run=True).snapshots == []
    box.run("verify")
    assert box.api.conflicts()


def test_the_end_of_a_path_is_enough_and_a_text_without_its_flag_is_not_called_gone(box):
    box.write(".specify/memory/secrets.md", KEY)
    box.api.checkpoint("first")
    (box / ".specify/memory/secrets.md").unlink()
    told = box.run("forget", KEY, "--yes").text
    assert "forget -S TEXT" in told and KEY not in told and holds(box.store)
    box.run("forget", "secrets.md", "--yes")
    assert not holds(box.store)


def test_an_import_brings_back_a_deleted_snapshot_once(box):
    box.api.checkpoint("first")
    box.api.export_history(file := box.out / "all.tgz")
    box.write(M, "later")
    for _ in range(2):
        box.api.delete("first")
        box.api.gc()
        assert [len(box.api.import_history(file).snapshots) for _ in range(2)] == [1, 0]
        box.api.checkpoint()
        assert box.api.read("first", M) == CONSTITUTION.encode()


def test_an_import_mends_a_damaged_store(box):
    box.api.checkpoint("first")
    box.api.export_history(file := box.out / "all.tgz")
    box.write(M, "later")
    for pack in box.store.glob("packs/*"):
        pack.chmod(0o600)
        pack.write_bytes(b"")
    assert "verify" in box.run("log", "constitution.md", code=1).err
    assert "delete " + ids(box)[0][-8:] in box.run("verify", "--repair", code=3).out
    assert "verify --repair" in box.run("import", file).err
    assert box.api.verify(repair=True).ok and box.api.read("first", M) == CONSTITUTION.encode()


def test_an_import_says_when_a_name_is_taken(box, tmp_path):
    other = Sandbox.create(tmp_path, "other").furnish()
    theirs, ours = other.api.checkpoint("first"), box.api.checkpoint("first")
    other.api.export_history(file := box.out / "all.tgz")
    assert theirs.short_id in box.run("import", file).err and box.api.report("first").snapshot == ours
