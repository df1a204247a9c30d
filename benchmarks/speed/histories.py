"""Long histories: a simulated year of prompts, and the page of 1,000 snapshots.

They are made through the API, in this process, which saves thousands of starts.
"""

import os
import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import cases
import corpus
from playwright.sync_api import sync_playwright
from table import Row, Target, size
from tools import Cost, SpkSnap, Tool, typical
from verbs import Bench, Run, add_history

from spk_snap import Project

PROMPTS, SNAPSHOTS = 6000, 1000
_DAY = 86400
_KEPT_DAYS = 30


def _editor(tool: Tool) -> Callable[[], None]:
    """Each call rewords up to three of the project's Markdown files. Every twentieth also adds one."""
    rng = random.Random(1)
    files = sorted(file for file in tool.root.rglob("*.md") if file.stat().st_size > 500)
    busiest = tool.root / ".specify/memory/constitution.md"

    def edit() -> None:
        for file in [busiest, *rng.sample(files, 2)][rng.randrange(3) :]:
            corpus.reword(file, rng)
        if rng.random() < 1 / 20:
            (tool.notes / f"new-{rng.randrange(10**9)}.md").write_bytes(corpus.text(rng, 3000))

    return edit


@contextmanager
def _as_user_of(tool: SpkSnap) -> Iterator[None]:
    """Nothing is timed meanwhile, so nothing needs to be synced."""
    with mock.patch.dict(os.environ, tool.env, clear=True), mock.patch("os.fsync", lambda fd: None):
        yield


def year(run: Run) -> Iterator[Row]:
    """The clock is set back a year. git gets a commit for each prompt that spk-snap still keeps."""
    where, ours, git = "A year", run.tool("ours"), run.git()
    edit, edit_for_git, end = _editor(ours), _editor(git), time.time()
    with _as_user_of(ours):
        project = Project.open(ours.root)
        for left in range(PROMPTS, 0, -1):
            age = left * 365 * _DAY / PROMPTS
            edit()
            edit_for_git()
            with mock.patch("time.time", lambda age=age: end - age):
                project.autosave()
            if age < _KEPT_DAYS * _DAY:
                git.save()
        found = project.gc(dry_run=True)
    # The live size is what a real gc leaves of a copy.
    copy = SpkSnap(run.scratch / "work/copy", run.program)
    copy.start_with(ours.root)
    with _as_user_of(copy):
        live = Project.open(copy.root).gc().store_size
    target = Target(f"under twice that: {size(2 * live)}", found.store_size < 2 * live)
    what = f"the store after {PROMPTS:,} prompts"
    yield Row(where, what, size(found.store_size), f"after `gc`, {size(live)}", target)
    for tool in (ours, git):
        add_history(tool, 2)
    yield from Bench(run, where, ours, git, rounds=1).rows(
        [*cases.READING, cases.RESTORE_SOME, *cases.WRITING]
    )


def page(run: Run) -> Iterator[Row]:
    where, tool = f"{SNAPSHOTS:,} snapshots", run.tool("ours")
    edit, file = _editor(tool), tool.base / "page.html"
    with _as_user_of(tool):
        project = Project.open(tool.root)
        for number in range(SNAPSHOTS):
            edit()
            project.checkpoint(f"n{number}")
        shown = project.browse(output=file)
    cost = typical(tool.time(f"browse -o {file}") for _ in range(3))
    yield Row(where, "`browse`", cost, target=Target("under 2 s", cost.seconds < 2))
    target = Target("all of them, in under 10 MB", shown.size < 10e6 and shown.cut_at is None)
    yield Row(where, "the page", size(shown.size), f"it shows {shown.snapshots:,}", target)
    views = {
        "timeline": "",
        "busiest file": "view=files&file=.specify/memory/constitution.md",
        "search": "q=the",
    }
    for view, seconds in zip(views, _opening_times(file, list(views.values())), strict=True):
        cost = Cost(seconds, 0, 0)
        yield Row(where, f"opening the {view} in chromium", cost, target=Target("under 1 s", seconds < 1))


def _opening_times(file: Path, fragments: list[str]) -> list[float]:
    """Until the first frame is drawn."""
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for fragment in fragments:
            tab = browser.new_page()
            tab.goto(f"{file.as_uri()}#{fragment}")
            drawn = tab.evaluate("new Promise(done => requestAnimationFrame(() => done(performance.now())))")
            times.append(drawn / 1000)
            tab.close()
    return times
