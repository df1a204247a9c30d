"""The page of `browse`: what it holds, where it goes, and how it works in a browser."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from msgspec import to_builtins
from support.conflicts import ship
from support.sandbox import M, Sandbox, T, posix_only
from support.turns import Session, rules

from spk_snap import NotFoundError, Project, RefusedError
from spk_snap.api.browse.texts import Texts
from spk_snap.core.store.trees import TreeView
from spk_snap.kits.line import UNKNOWN_LINE, hashes_of, stored_lines

MARKUP = '</script><img src=x onerror="document.title=1"><!--'


def history_in(page):
    text = Path(page.file).read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])["history"]


def lines_of(history, index):
    like, replaced = history["texts"][index]
    lines = lines_of(history, like) if index else []
    for start, end, replacement in reversed(replaced):
        lines[start:end] = replacement
    return lines


@posix_only
def test_a_kept_page_is_private_and_changes_nothing(box):
    box.api.checkpoint()
    before = box.picture()
    file = Path(box.api.browse().file)
    assert file.parent == box.spare / "derived/pages"
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert box.picture() == before and box.api.verify().ok


def test_output_replaces_only_a_page(box):
    box.api.checkpoint()
    for _ in range(2):
        assert box.api.browse(output=box.out / "page.html").snapshots == 1
    for taken in (box / M, box.out):
        with pytest.raises(RefusedError, match="not a page"):
            box.api.browse(output=taken)
    with pytest.raises(NotFoundError, match="no folder"):
        box.api.browse(output=box.out / "none/page.html")


def test_an_empty_history_an_unknown_path_and_no_browser_are_named(box):
    with pytest.raises(NotFoundError, match="no snapshots yet"):
        box.api.browse()
    box.api.checkpoint()
    with pytest.raises(NotFoundError, match="no snapshot holds specs/none"):
        box.api.browse("specs/none")
    if Path("/proc").exists():
        no_screen = dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"), "")
        assert "No browser" in box.run("browse", "constitution.md", env=no_screen).err


def test_tokens_and_binary_data_stay_out_even_from_a_conflict(box):
    settings = ".claude/settings.json"
    ship(box, {settings: '{"key": "shipped"}\n'})
    box.write(settings, '{"key": "hunter2"}\n')
    box.write("specs/001/logo.png", b"\0hunter2")
    ship(box, {settings: '{"key": "newer"}\n'})
    page = box.api.browse()
    assert page.sensitive == [settings] and b"hunter2" not in Path(page.file).read_bytes()
    left_out = {each["change"].get("left_out") for each in history_in(page)["rows"][0]["versions"]}
    assert {"binary", "tokens"} <= left_out


def test_a_turn_is_one_row_with_each_of_its_steps(box):
    session = Session(box, "one")
    session.send("prompt")
    for text in ("A draft.\n", "The end.\n"):
        with session.tool():
            box.write(T, text)
    session.send("stop")
    history = history_in(box.api.browse(T))
    turn = history["rows"][0]
    assert [lines_of(history, each["change"]["new"]) for each in turn["versions"]] == [
        ["A draft."],
        ["The end."],
    ]
    assert lines_of(history, turn["overall"][0]["change"]["old"]) == ["# Plan"]


def test_an_upgrade_shows_both_sides_of_a_conflict_and_the_result(conflicted):
    history = history_in(conflicted.api.browse())
    [merge] = history["rows"][0]["merges"]
    firsts = [lines_of(history, merge[side]["new"])[::3] for side in ("yours", "upstream", "result")]
    assert firsts == [
        ["my top", "my rule", "end"],
        ["top", "new rule", "new end"],
        ["my top", "my rule", "new end"],
    ]


def test_a_base_that_is_only_hashes_is_shown_as_text(box):
    box.write("specs/base", stored_lines([hashes_of("kept"), hashes_of("gone")]))
    box.write("specs/side", "kept\n")
    box.api.checkpoint()
    with box.api._open() as workspace:
        view = TreeView(workspace.objects, workspace.history.baseline().latest.tree)
        texts = Texts(workspace.objects, 1000)
        change = texts.compare_with_base("a.md", view.file("specs/base"), view.file("specs/side"), None)
    assert lines_of({"texts": to_builtins(texts.texts)}, change.old) == ["kept", UNKNOWN_LINE]


@pytest.mark.parametrize(("limit", "value"), [("_MOST_SNAPSHOTS", 2), ("_BUDGET", 6000)])
def test_a_long_history_shows_its_newest_part(box, monkeypatch, limit, value):
    for number in range(5):
        box.write(M, rules(20 * number + 20, 20 * number))
        box.api.checkpoint(f"n{number}")
    monkeypatch.setattr(f"spk_snap.api.browse.timeline.{limit}", value)
    page = box.api.browse()
    rows = history_in(page)["rows"]
    assert page.cut_at and [row["snapshot"]["name"] for row in rows] == ["n4", "n3"]
    assert [each["action"] for each in rows[-1]["versions"]] == ["modified"]


@pytest.mark.skipif(not (shutil.which("chromium") and shutil.which("git")), reason="needs chromium and git")
def test_a_month_in_a_browser(tmp_path):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs/browse.py"))
    box = Sandbox(script["a_month"](tmp_path.resolve() / "a<b>").root)
    box.write("specs/<img src=x>.md", f"{MARKUP}\n")
    box.api.checkpoint(message=MARKUP)
    address, requests, errors = Path(box.api.browse().file).as_uri(), set(), []
    with script["chromium"]() as browser:
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        page.on("request", lambda request: requests.add(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        detail = page.locator("main")
        expect(detail).to_contain_text("often hold tokens: .claude/settings.local.json")

        page.keyboard.press("j")
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator(".line .text")).to_have_text(MARKUP)
        assert (page.locator("img, b").count(), page.title()) == (0, "History of a<b>")

        page.locator(".item", has_text="to 1.2.3").click()
        expect(page.locator(".side ins")).to_have_text(
            ["decision record in docs/adr", "research task", "feature", "feature"]
        )
        page.select_option("#by-agent", "codex")
        expect(page.locator(".item")).to_have_count(10)
        page.locator(".item", has_text="lost text").click()
        page.locator("main p", has_text="has come back").get_by_role("link").click()
        page.reload()
        expect(page.locator(".plot text.loss")).to_contain_text("lost")
        expect(page.locator(".heading").first).to_contain_text("Data")
        page.go_back()
        expect(page.locator("h1")).to_have_text("Turn of codex")

        page.keyboard.press("/")
        page.keyboard.type("90 DAYS")
        expect(page.locator(".card")).to_contain_text(["Turn of codex"])
        page.get_by_role("button", name="Copy").click()
        expect(page.locator("#toast")).to_contain_text("Copied")
        command = page.evaluate("navigator.clipboard.readText()")
    assert (requests, errors) == ({address}, [])
    box.run(*shlex.split(command)[1:], "--yes")
    assert box.read(M) == script["CONSTITUTION"] + "".join(f"- {rule}\n" for rule in script["RULES"])


def test_a_loss_that_was_mended_has_no_command(box):
    def commands():
        rows = history_in(box.api.browse())["rows"]
        return [bool(lost["command"]) for row in rows for lost in row.get("lost", [])]

    box.write(M, rules(30))
    with Session(box, "a").turn():
        box.write(M, "stub")
    assert commands() == [True]
    box.api.undo(force=True)
    assert commands() == [False]


def test_the_commands_on_the_homes_page_name_the_home(box):
    Sandbox(Path.home()).write(".claude/CLAUDE.md", "Mine\n")
    box.run("--home", "checkpoint")
    (row,) = history_in(Project.home().browse())["rows"]
    assert row["versions"][0]["command"].startswith("spk-snap --home restore ")
