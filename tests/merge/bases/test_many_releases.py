"""Bases stay right however the project moves between releases."""

import pytest
from support import twelve
from support.sandbox import Sandbox, T
from support.standin import text

V1, V2, V3 = text(), text(l40=": two"), text(l40=": three", l50=": three")
END = text(l5=": mine", l40=": three", l50=": three")


@pytest.fixture(params=["listed", "unlisted"])
def ship(request, kit):
    """An extension's skills are in no manifest, so only the ledger and a replay know their bases."""
    unlisted = [T] if request.param == "unlisted" else []
    return lambda version, content, how=kit.wrap: how(version, {T: content}, unlisted=unlisted)


def forget_all_but_the_bases(box):
    box.api.checkpoint()
    box.run("delete", *(each.id for each in box.api.snapshots()[1:]), "--yes")
    box.run("gc")


def test_the_base_is_the_release_as_shipped_and_survives_gc(empty, ship, offline):
    ship("1.0.0", V1)
    empty.replace(T, "line 5\n", "mine\n")
    ship("2.0.0", V2)
    empty.replace(T, "line 10\n", "more\n")
    forget_all_but_the_bases(empty)
    assert ship("3.0.0", V3) == {T: "merged"}
    assert empty.read(T) == END.replace("line 10\n", "more\n")


@pytest.mark.parametrize("back", [["rollback"], ["undo"], ["restore", "early", "--yes"]], ids=lambda b: b[0])
def test_going_back_takes_the_bases_back(empty, ship, offline, back):
    ship("1.0.0", V1)
    empty.replace(T, "line 5\n", "mine\n")
    empty.api.checkpoint("early")
    ship("2.0.0", V2)
    empty.run(*back)
    assert ship("3.0.0", V3) == {T: "merged"}
    assert empty.read(T) == END


def test_restoring_one_old_file_takes_its_base_back(empty, ship):
    ship("1.0.0", V1)
    empty.replace(T, "line 5\n", "mine\n")
    empty.api.checkpoint("early")
    ship("2.0.0", V2)
    empty.run("restore", "early", T, "--yes")
    assert ship("3.0.0", V3) == {T: "merged"}
    assert empty.read(T) == END


def test_a_pulled_upgrade_makes_the_base_be_found_again(empty, kit, ship):
    ship("1.0.0", V1)
    ship("2.0.0", V2, how=kit.install)
    empty.replace(T, "line 5\n", "mine\n")
    assert ship("3.0.0", V3) == {T: "merged"}
    assert empty.read(T) == END


def test_a_conflict_survives_gc_and_is_merged_again(empty, ship, offline):
    ship("1.0.0", V1)
    empty.replace(T, "line 5\n", "mine\n")
    assert ship("2.0.0", text(l5=": theirs")) == {T: "conflict"}
    forget_all_but_the_bases(empty)
    assert ship("2.1.0", text(l5=": theirs again")) == {T: "conflict"}
    assert [hunk.theirs for hunk in empty.api.conflicts()[0].hunks] == [": theirs again\n"]
    assert ship("3.0.0", V3) == {T: "merged"}
    assert empty.read(T) == END and empty.api.conflicts() == []


def upgrade(box, on_path, version):
    on_path(version)
    box.run("upgrade", "--yes", "--strict")
    assert twelve.lost(box) == []


def test_real_releases_in_a_row_with_edits_gc_a_rollback_and_a_restore(edited, on_path):
    direct = twelve.copy_of(edited, "direct")
    upgrade(direct, on_path, "1.2.3")
    rules = []
    for version in ("0.14.0", "1.0.1"):
        upgrade(edited, on_path, version)
        rules.append(f"A rule from the days of {version}.\n")
        for box in (edited, direct):
            box.append(twelve.PLAN_SKILL, rules[-1])
            box.append(twelve.COMMIT_SKILL, rules[-1])
        forget_all_but_the_bases(edited)
    edited.run("checkpoint", "older")
    for back in (["rollback"], ["restore", "older", "--yes"], None):
        upgrade(edited, on_path, "1.2.3")
        assert {path: edited.read(path) for path in twelve.EDITS} == {
            path: direct.read(path) for path in twelve.EDITS
        }
        if back:
            edited.run(*back)
    assert twelve.plans(edited)


def test_a_teammates_real_upgrade_is_pulled_and_upgraded_again(edited, on_path):
    upgrade(edited, on_path, "0.14.0")
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"], ["clone", ".", "../out/mate"]):
        edited.git(*step)
    mate = Sandbox(edited.out / "mate")
    upgrade(mate, on_path, "1.0.1")
    mate.git("add", "-A")
    mate.git("commit", "-m", "Upgrade")
    edited.git("pull", "../out/mate")
    upgrade(edited, on_path, "1.2.3")
    upgrade(mate, on_path, "1.2.3")
    assert all(edited.read(path) == mate.read(path) for path in twelve.EDITS)
    assert twelve.plans(edited)


def test_an_upgrade_names_the_earlier_conflicts_beside_its_own(empty, kit, offline):
    script = ".specify/scripts/a.sh"
    kit.wrap("1.0.0", {T: V1, script: V1})
    empty.replace(script, "line 40\n", "mine\n")
    kit.wrap("2.0.0", {T: V1, script: V2})
    empty.replace(T, "line 40\n", "mine\n")
    kit.release("3.0.0", {T: text(l40=": line forty "), script: V2})
    assert f"still open, in {script}" in empty.run("upgrade", "--yes", code=3).out
    assert "theirs  : line forty  [trailing blanks]" in empty.run("conflicts", code=3).out
