"""Unusual shapes: a large home in a large repository, a flat folder, and huge files."""

import time
from collections.abc import Iterator
from pathlib import Path

import corpus
from cases import HOOK
from table import Row, duration, size, within
from tools import SpkSnap, typical
from verbs import Run

SKILL_FILES, TRANSCRIPTS, SOURCE_FILES = 2_000, 50_000, 100_000


def _fill(top: Path, pattern: str, files: int, in_each_folder: int) -> None:
    for number in range(files):
        file = top / pattern.format(*divmod(number, in_each_folder))
        if number % in_each_folder == 0:
            file.parent.mkdir(parents=True)
        file.write_text(f"{number}\n" if file.suffix == ".md" else "")


def large_home(run: Run) -> Iterator[Row]:
    tool = run.tool("ours")
    agent = tool.base / "home/.claude"
    _fill(agent, "skills/skill-{}/{}.md", SKILL_FILES, 5)
    _fill(agent, "projects/project-{}/{}.jsonl", TRANSCRIPTS, 500)
    _fill(agent, "projects/project-{}/memory/{}.md", 100, 5)
    _fill(tool.root, "apps/app-{}/{}.py", SOURCE_FILES, 50)
    _fill(tool.root, "apps/app-{}/docs/AGENTS.md", 20, 1)
    tool.do(f"init && {HOOK}", "UserPromptSubmit")
    time.sleep(3)  # A file that has just been written is not yet trusted to stay as it is.
    tool.do(HOOK, "UserPromptSubmit")
    pairs = []
    for number in range(21):
        (agent / f"projects/project-0/new-{number}.jsonl").touch()
        pairs.append((tool.time(HOOK, "UserPromptSubmit"), tool.bare_start()))
    cost, python = map(typical, zip(*pairs, strict=True))
    beside, target = (
        f"Python, {duration(python.seconds)}",
        within(cost, 2.5 * python.seconds, "2.5 Python starts"),
    )
    yield Row("A large home", "`hook` at a prompt, nothing changed", cost, beside, target)


def _stored_for(tool: SpkSnap, path: Path, data: bytes) -> str:
    before = corpus.disk_use(tool.store)
    path.write_bytes(data)
    tool.save()
    return size(corpus.disk_use(tool.store) - before)


def _save_and_restore(where: str, tool: SpkSnap, lost: Path) -> Iterator[Row]:
    tool.forget_history()
    expected = corpus.digest(tool.notes)
    yield Row(where, "first `checkpoint`", tool.time("checkpoint all"))
    lost.unlink()
    yield Row(where, "`restore` of one file", tool.time("restore all --yes"))
    if corpus.digest(tool.notes) != expected:
        raise SystemExit(f"{lost} was restored with other bytes")


def space(run: Run) -> Iterator[Row]:
    where, tool = "A flat folder of 100,000 files", run.tool("ours")
    _fill(tool.notes, "flat-{}/{}.md", 100_000, 100_000)
    yield from _save_and_restore(where, tool, note := tool.notes / "flat-0/500.md")
    yield Row(where, "stored for one changed line", _stored_for(tool, note, b"Another line.\n"))
    where, tool = "A log of 256 MB", run.tool("ours")
    corpus.make_log(log := tool.notes / "history.log", 256 << 20)
    tool.save()
    yield Row(where, "stored for 4 KB appended", _stored_for(tool, log, log.read_bytes() + b"x" * 4096))
    yield Row(
        where, "stored for 100 bytes put in front", _stored_for(tool, log, b"x" * 100 + log.read_bytes())
    )
    corpus.make_log(log, 2 << 30)
    yield from _save_and_restore("A log of 2 GB", tool, log)
