"""`fleet upgrade` and `fleet rollback` with real Spec Kit. benchmarks/kits/real_fleet.py does it at 20."""

import os

from support.commands import WINDOWS, py
from support.sandbox import CONSTITUTION, M, T

from spk_snap import Fleet

SCRIPT = ".specify/scripts/bash/common.sh"


def outcomes(result):
    return {os.path.basename(entry.root): entry.outcome for entry in result.entries}


def is_new(box):
    return '"1.2.3"' in box.read(".specify/init-options.json")


def test_one_locked_and_one_broken_stop_no_other(empty, real):
    broken, locked, edited, plain = map(real, ("a-broken", "b-locked", "edited", "team/plain"))
    (broken / T).unlink()
    (broken / T).mkdir()
    locked.write(".spk-snap.toml", "locked = true\n")
    edited.api.checkpoint()
    edited.append(SCRIPT, "# Mine.\n")
    empty.write("typo/.spk-snap.toml", "lockd = true\n")
    untouched = [broken.picture(), locked.picture()]
    before = empty.picture()

    result = empty.run("fleet", "upgrade", ".", "--yes", "--jobs", "2", code=1)
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in result.out.splitlines() if line[0] != " "}
    assert rows["a-broken"].startswith("failed rolled back, because specify")
    assert rows["b-locked"] == "skipped locked (locked = true in .spk-snap.toml)"
    assert rows["edited"].startswith("upgraded 0.9.4 to 1.2.3 for claude")
    assert ("denied" if WINDOWS else "Is a directory") in result.out and "Upgrading: 3 of 3" in result.err
    assert [broken.picture(), locked.picture()] == untouched and not locked.store.exists()
    assert is_new(plain) and is_new(edited) and edited.read(M) == CONSTITUTION
    assert edited.read(SCRIPT) == plain.read(SCRIPT) + "# Mine.\n"

    # Later work, by hand and in a transaction, is not the fleet's to undo.
    plain.api.run(py(r"write('.claude/later.md', 'later\n')"))
    edited.append(M, "Later.\n")
    assert "2 rolled back" in empty.run("fleet", "rollback", ".", "--yes").out
    assert plain.read(".claude/later.md") == "later\n" and edited.read(M) == CONSTITUTION + "Later.\n"
    (plain / ".claude/later.md").unlink()
    edited.write(M, CONSTITUTION)
    assert empty.picture() == before


def test_rollback_reverses_the_last_run_and_never_an_earlier_one(empty, real):
    first, second = real("first"), real("second")
    fleet = Fleet.find(empty.root)
    assert {each.reason for each in fleet.rollback().entries} == {"no fleet upgrade has run here"}
    Fleet.find(empty.root, include="first").upgrade()
    first.write(".spk-snap.toml", "locked = true\n")
    before = empty.picture()
    run = fleet.upgrade().run
    (first / ".spk-snap.toml").unlink()
    del before["first/.spk-snap.toml"]
    assert second.api.snapshots()[0].metadata == {"fleet-run": run}

    # The last run left nothing in this project, and its earlier one does not pass for the last.
    (entry,) = Fleet.find(first.root).rollback().entries
    assert entry.outcome == "unchanged" and first.api.snapshots()[0].short_id in entry.hint

    shipped = second.read(SCRIPT)
    second.append(SCRIPT, "# Since.\n")
    held = fleet.rollback()
    assert (outcomes(held)["second"], held.exit_code) == ("skipped", 3) and SCRIPT in held.entries[1].reason
    assert second.read(SCRIPT) == shipped + "# Since.\n"
    second.write(SCRIPT, shipped)

    assert not fleet.rollback(dry_run=True).applied and is_new(second)
    assert outcomes(fleet.rollback()) == {"first": "unchanged", "second": "rolled-back"}
    assert not fleet.rollback().applied
    assert empty.picture() == before and is_new(first)


def test_nothing_changes_without_consent(empty, real):
    box = real("a")
    before = empty.picture()
    error = empty.json("fleet", "upgrade", ".", code=2)["error"]
    assert error["code"] == "consent-needed" and error["plan"]["entries"][0]["outcome"] == "planned"
    assert f"modified  {SCRIPT}" in empty.run("fleet", "upgrade", ".", "--dry-run").out
    with empty.terminal("fleet", "upgrade", ".") as terminal:
        terminal.expect("0.9.4 to 1.2.3")
        terminal.expect(r"Upgrade\?")
        terminal.sendline("n")
        assert "Nothing was changed" in terminal.read()
    assert terminal.exitstatus == 1
    assert empty.picture() == before and not box.store.exists()


def test_a_project_that_changes_after_the_plan_is_left_alone(empty, real):
    locked, busy = real("locked"), real("busy")

    def meanwhile(plan):
        locked.write(".spk-snap.toml", "locked = true\n")
        return bool(busy.api.begin())

    result = Fleet.find(empty.root).upgrade(confirm=meanwhile)
    assert outcomes(result) == {"busy": "failed", "locked": "skipped"} and result.exit_code == 1
    assert not is_new(locked) and not is_new(busy) and not locked.store.exists()


def test_a_hint_that_fits_every_project_is_given_once(empty, real):
    real("a"), real("b")
    text = empty.run("fleet", "upgrade", ".", "--yes", env={"PATH": str(empty.out)}, code=1).out
    assert text.count("command not found: specify") == 2 and text.count("Install Spec Kit") == 1
