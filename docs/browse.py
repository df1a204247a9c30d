"""Rewrites browse.png, the README's picture, from a made-up month of work. It needs chromium on the PATH."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import Browser, sync_playwright

from spk_snap import Project

MEMORY = ".specify/memory/constitution.md"
SKILL = ".claude/skills/speckit-plan/SKILL.md"
CONSTITUTION = """\
# Lighthouse constitution

## Testing

- Write the test first, and watch it fail.
- A bug gets a test before it gets a fix.
- Keep the suite under ten minutes.

## Data

- Every migration can be reversed.
- Keep personal data for 90 days at most.
- Never log a customer's address.

## Releases

- Release on weekdays, from the main branch.
"""
RULES = [
    "Announce a breaking change one release ahead.",
    "Put each new feature behind a flag.",
    "Roll out to one region before the others.",
    "Write the release notes for customers.",
    "Remove a flag within a month of its launch.",
    "Name an owner for every alert.",
    "Rehearse the rollback of each migration.",
    "Pin every dependency, and update them weekly.",
    "Freeze releases during an open incident.",
]
PLAN = (
    "# Plan\n\n## Outline\n\n1. Read the specification.\n2. {}\n3. Write the data model.\n\n## Review\n\n{}\n"
)


def a_month(root: Path) -> Project:
    """Turns by two agents, a loss of memory, and an upgrade with a conflict."""
    start, now = (time.time() // 86400 - 30) * 86400, [0.0]

    def on(day: int, hour: float) -> None:
        now[0] = start + day * 86400 + hour * 3600

    def write(path: str, text: str) -> None:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)

    def edit(path: str, old: str, new: str) -> None:
        write(path, (root / path).read_text().replace(old, new))

    def git(*words: str) -> None:
        identity = ["-c", "user.name=Example", "-c", "user.email=example@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=root, check=True, capture_output=True)

    @contextmanager
    def turn(agent: str) -> Iterator[None]:
        who = {"agent": agent, "session": {"claude": "7f3a91c2", "codex": "b04e55d8"}[agent]}
        project.agent_event("prompt", **who)
        project.agent_event("before", call="1", **who)
        yield
        project.agent_event("after", call="1", **who)
        project.agent_event("stop", **who)

    write(MEMORY, CONSTITUTION)
    write(".claude/settings.local.json", '{"env": {"API_KEY": "not-for-the-page"}}\n')
    git("init", "-b", "main")
    git("commit", "--allow-empty", "-m", "Start")
    project, spec = Project.open(root), "specs/004-checkout/spec.md"
    with patch("time.time", lambda: now[0]):
        on(0, 9)
        with project.transaction(message="Spec Kit 0.9.4", policies=True):
            write(SKILL, PLAN.format("Settle each open question with a short note.", "Report the branch."))
        write(spec, "# Checkout\n\n## Requirements\n\n")
        edit(SKILL, "a short note", "a decision record in docs/adr")
        project.checkpoint("first-draft")
        for number, rule in enumerate(RULES):
            on(2 + 2 * number, 9.2 + number / 3)
            with turn("claude"):
                write(MEMORY, (root / MEMORY).read_text() + f"- {rule}\n")
            on(2 + 2 * number + number % 2, 14.4 + number / 7)
            with turn("codex"):
                write(
                    spec,
                    (root / spec).read_text() + f"- FR-{number + 1}: The basket survives step {number}.\n",
                )
        on(22, 11.3)
        with project.transaction(message="Spec Kit 0.9.4 to 1.2.3", policies=True):
            write(
                SKILL, PLAN.format("Settle each open question with a research task.", "Report the feature.")
            )
        git("switch", "-c", "004-checkout")
        on(24, 10.1)
        project.checkpoint("before-cleanup")
        on(25, 16.7)
        with turn("codex"):
            write(MEMORY, "# Lighthouse constitution\n\nFollow good practice.\n")
        on(26, 9.1)
        project.restore("before-cleanup", MEMORY)
        on(28, 13.6)
        with turn("claude"):
            edit(MEMORY, "for 90 days at most", "for 30 days at most, then delete it")
    return project


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        os.environ["SPK_SNAP_STATE_DIR"] = os.path.join(folder, "state")
        file = Path(a_month(Path(folder, "lighthouse")).browse().file)
        page = browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-GB", timezone_id="UTC")
        page.goto(f"{file.as_uri()}#view=files&file={MEMORY}")
        page.screenshot(path=Path(__file__).with_suffix(".png"))
