"""A rewrite, translation or override stays whole, and has a way to catch up."""

import pytest
from support.sandbox import Sandbox, T
from support.twelve import PLAN_SKILL

from spk_snap import NotFoundError, RefusedError

OVERRIDE = ".specify/templates/overrides/spec-template.md"
SPEC = ".specify/templates/spec-template.md"
MINE = "".join(f"第{number}步: 写下计划。\n\n" for number in range(30))


def page(**changed):
    return "".join(changed.get(f"l{at}", f"Step {at} of the page.") + "\n" for at in range(1, 31))


@pytest.fixture
def behind(empty, kit):
    kit.install("2.0.0", {T: page(), SPEC: page()})
    empty.api.checkpoint()
    empty.write(T, MINE)
    empty.write(OVERRIDE, "# Our own form\n")
    kit.release("3.0.0", {T: page(l5="A new step."), SPEC: page(l9="A new section.")})
    assert [each.path for each in empty.api.upgrade().findings] == [OVERRIDE, T]
    return empty


def test_upstreams_changes_are_shown_as_a_diff(behind):
    shown = behind.run("edits", "--upstream", T).out
    assert "from 2.0.0 to 3.0.0" in shown and "-Step 5 of the page.\n+A new step.\n" in shown
    assert OVERRIDE not in shown
    assert [(each["path"], each["new_lines"]) for each in behind.json("edits", "--upstream")["files"]] == [
        (OVERRIDE, [9]),
        (T, [5]),
    ]


def test_each_way_to_catch_up(behind):
    start = behind.picture()
    for how, text in (
        ({"side": "ours"}, MINE),
        ({"side": "theirs"}, page(l5="A new step.")),
        ({"content": b"New\n"}, "New\n"),
    ):
        assert behind.api.resolve(T, **how).resolved == [T]
        assert behind.read(T) == text and [each.path for each in behind.api.doctor()] == [OVERRIDE]
        behind.api.undo()
        assert behind.picture() == start
    for bad in (b"", b"(a line of the earlier release)\n", b"<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"):
        with pytest.raises(RefusedError):
            behind.api.resolve(T, content=bad)
    with pytest.raises(NotFoundError):
        behind.api.resolve(".specify", "theirs")
    behind.run("resolve", OVERRIDE, "--ours")
    assert [each.path for each in behind.api.upstream()] == [T]
    with pytest.raises(NotFoundError):
        behind.api.resolve(OVERRIDE, "ours")
    behind.api.undo()
    behind.api.resolve(OVERRIDE, "theirs")
    assert not (behind / OVERRIDE).exists()


def test_a_fresh_clone_knows_what_a_translation_lacks(empty, speckits, on_path, offline):
    speckits.install(empty, "0.9.4")
    empty.write(PLAN_SKILL, "---\nname: speckit-plan\n---\n\n" + MINE)
    on_path("1.2.3", uv=False)
    assert f"{PLAN_SKILL}: your rewrite lacks" in empty.run("upgrade", "--yes").out
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Upgrade"], ["clone", ".", empty.out / "clone"]):
        empty.git(*step)
    clone = Sandbox(empty.out / "clone")
    assert clone.api.edits(paths=PLAN_SKILL)[0].release == "0.9.4"
    assert [(each.code, each.path) for each in clone.api.doctor()] == [("behind-upstream", PLAN_SKILL)]
    shown = clone.run("edits", "--upstream").out
    assert any(line.startswith("+ ") and "FEATURE_DIR" in line for line in shown.splitlines())
    assert "\n  ## User Input\n" in shown and "earlier release)" not in shown
    clone.api.resolve(PLAN_SKILL, "theirs")
    assert clone.api.edits(paths=PLAN_SKILL)[0].state == "untouched" and not clone.api.doctor()
