"""Commands on a real Spec Kit project. Times are medians in seconds, each beside its yardstick's."""

import os
import shutil
import statistics
from pathlib import Path

import installs
from tools import Earlier, SpkSnap

OLD, NEW = "0.9.4", "1.2.3"
_MEMORY = ".specify/memory/constitution.md"
#: Each command line, with the most bare Python starts that it should take.
LINES = {
    "list": 7,
    "list --limit 5 --json": 7,
    "status": 7,
    "status --json": 7,
    "--version": 7,
    "show": 7,
    "show --patch": 8,
    "diff": 7,
    "log PATH": 7,
    "log -S rollback": 9,
    "conflicts": 7,
    "edits": 13,
    "doctor": 13,
    "checkpoint": 7,
    "checkpoint -m note --meta k=v": 7,
    "hook": 2.5,
}
_RULE = "\n## Our rule\n\nEvery plan names its rollback.\n\n"
#: Each file with a text of ours, and the text that it goes in front of. With none, it is appended.
_EDITS = {
    _MEMORY: (_RULE, ""),
    ".specify/templates/plan-template.md": (_RULE, "## Project Structure\n"),
    ".specify/templates/spec-template.md": (_RULE, ""),
    ".specify/scripts/bash/setup-plan.sh": ("set -o pipefail\n", "set -e\n"),
    ".claude/skills/speckit-plan/SKILL.md": (_RULE, ""),
}
_INIT = ("init", "--here", "--force", "--integration", "claude", "--script", "sh", "--ignore-agent-tools")


def project(scratch: Path, version: str, kind: type[SpkSnap] = SpkSnap) -> SpkSnap:
    """A fresh one, with empty state and the newer `specify` at hand."""
    tool = kind(scratch / f"everyday-{kind.__name__}")
    shutil.rmtree(tool.base, ignore_errors=True)
    for folder in (tool.cwd, tool.base / "home"):
        folder.mkdir(parents=True)
    tool.env["PATH"] = f"{installs.specify(scratch, NEW).parent}{os.pathsep}{tool.env['PATH']}"
    for kind in ("", "INTEGRATION_", "PRESET_", "WORKFLOW_", "STEP_"):
        tool.env[f"SPECKIT_{kind}CATALOG_URL"] = "http://127.0.0.1:9/catalog.json"
    tool.run([[str(installs.specify(scratch, version)), *_INIT]])
    return tool


def _edit(tool: SpkSnap, *paths: str) -> None:
    for path in paths:
        (ours, anchor), text = _EDITS[path], (tool.cwd / path).read_text()
        at = text.index(anchor) if anchor else len(text)
        (tool.cwd / path).write_text(text[:at] + ours + text[at:])


def _medians(pairs: list[tuple[float, float]]) -> list[float]:
    return [statistics.median(each) for each in zip(*pairs, strict=True)]


def commands(scratch: Path) -> dict[str, list[float]]:
    """With ten snapshots, and one edit since the last, so that each command has something to say."""
    tool = project(scratch, NEW)
    bare = [[str(Path(tool.program).with_name("python")), "-c", "pass"]]
    tool.run([[tool.program, "init"]])
    for _ in range(9):
        _edit(tool, _MEMORY)
        tool.run(tool.hook())

    def timed(line: str) -> list[float]:
        command = [[tool.program, *line.replace("PATH", _MEMORY).split()]]
        tool.run(command)
        return _medians([(tool.run(command), tool.run(bare)) for _ in range(15)])

    _edit(tool, _MEMORY)
    return {line: timed(line) for line in LINES}


def idle_hook(scratch: Path) -> list[float]:
    """Beside the earlier release, each in a project of its own."""
    pair = [project(scratch, NEW, kind) for kind in (SpkSnap, Earlier)]
    for tool in pair:
        tool.run([[tool.program, "init"], *tool.hook(), *tool.hook()])
    return _medians([(pair[0].run(pair[0].hook()), pair[1].run(pair[1].hook())) for _ in range(31)])


def upgrade(scratch: Path) -> list[float]:
    """`upgrade --yes` on its first use, and Spec Kit's own upgrade of the same project."""

    def once(*command: str) -> float:
        tool = project(scratch, OLD)
        _edit(tool, *_EDITS)
        return tool.run([list(command)])

    theirs = ("specify", "integration", "upgrade", "claude", "--force")
    return _medians([(once(SpkSnap.program, "upgrade", "--yes"), once(*theirs)) for _ in range(3)])
