"""Upgrades by real Spec Kit: of an ordinary project, and of one with five agents and 90 extensions."""

import json
import os
import random
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import corpus
import installs
from installs import NEW, OLD
from table import Row, duration, within
from tools import SpkSnap, Tool, typical
from verbs import Run

_RULE = "\n## Our rule\n\nEvery plan names its rollback.\n\n"
#: Each file with a text of ours, and the text that it goes in front of. With none, it is appended.
_EDITS = {
    ".specify/memory/constitution.md": (_RULE, ""),
    ".specify/templates/plan-template.md": (_RULE, "## Project Structure\n"),
    ".specify/templates/spec-template.md": (_RULE, ""),
    ".specify/scripts/bash/setup-plan.sh": ("set -o pipefail\n", "set -e\n"),
    ".claude/skills/speckit-plan/SKILL.md": (_RULE, ""),
}
_MORE_AGENTS = ("codex", "gemini", "cursor-agent", "qwen")
_EXTENSIONS, _COMMANDS = 90, 4
#: Runs the upgrade, and writes down how long it waited for the commands of its transaction.
_TIMED = """
import os, sys, time
from spk_snap.__main__ import main
from spk_snap.core.programs import Child
start, wait = Child.__init__, Child.wait
def clocks():
    return time.perf_counter(), sum(os.times()[2:4])
def started(self, *words, **options):
    self.since = clocks() if options.get("inherit") is not None else None
    start(self, *words, **options)
def waited(self, *arguments):
    status = wait(self, *arguments)
    if self.since:
        with open("../waited", "a") as log:
            print(*(now - then for now, then in zip(clocks(), self.since)), file=log)
    return status
Child.__init__, Child.wait = started, waited
main()
"""


def _write_extension(folder: Path, rng: random.Random) -> None:
    name, commands = folder.name, []
    (folder / "commands").mkdir(parents=True)
    for number in range(_COMMANDS):
        file = f"commands/step{number}.md"
        head = f"---\ndescription: Step {number} of {name}\n---\n\n$ARGUMENTS\n\n"
        (folder / file).write_bytes(head.encode() + corpus.text(rng, 4000))
        commands.append({"name": f"speckit.{name}.step{number}", "file": file, "description": "A step"})
    manifest = {
        "schema_version": "1.0",
        "extension": {"id": name, "name": name, "version": "1.0.0", "description": "For the benchmark"},
        "requires": {"speckit_version": ">=0.1.0"},
        "provides": {"commands": commands},
    }
    (folder / "extension.yml").write_text(json.dumps(manifest, indent=2))


def _add_extensions(scratch: Path, tool: Tool) -> None:
    tool.start_with(installs.project(scratch, OLD))
    specify, rng = installs.specify(scratch, OLD), random.Random(0)
    for agent in _MORE_AGENTS:
        tool.do(f"{specify} integration install {agent} --force")
    for number in range(_EXTENSIONS):
        _write_extension(source := tool.base / f"extension{number}", rng)
        tool.do(f"{specify} extension add --dev {source}")
    linked = tool.root.rename(tool.base / "linked")
    shutil.copytree(linked, tool.root)  # Links become files, as after an install from a catalog.


def _outdated(run: Run, project: Path) -> SpkSnap:
    """A copy with five edited files, no history, and the newer `specify` at hand."""
    tool = SpkSnap(run.scratch / "work/ours", run.program)
    tool.start_with(project)
    tool.env["PATH"] = f"{installs.specify(run.scratch, NEW).parent}{os.pathsep}{tool.env['PATH']}"
    for path, (ours, anchor) in _EDITS.items():
        text = (tool.root / path).read_text()
        at = text.index(anchor) if anchor else len(text)
        (tool.root / path).write_text(text[:at] + ours + text[at:])
    return tool


def _conflict(run: Run) -> SpkSnap:
    """The user and an installer have changed the same words."""
    tool = run.tool("ours")
    template = tool.root / ".specify/templates/plan-template.md"
    shipped = template.read_text()
    template.write_text(shipped.replace("Technical Context", "Our Stack"))
    tool.do("begin")
    template.write_text(shipped.replace("Technical Context", "Background"))
    tool.do("commit")
    return tool


def small(run: Run) -> Iterator[Row]:
    outdated = partial(_outdated, run, installs.project(run.scratch, OLD))
    alone = [["specify", "integration", "upgrade", "claude", "--force"]]
    pairs = [(outdated().time("upgrade --yes"), outdated().measure(alone)) for _ in range(3)]
    cost, theirs = map(typical, zip(*pairs, strict=True))
    beside, target = (
        f"Spec Kit alone, {duration(theirs.seconds)}",
        within(cost, 2 * theirs.seconds, "twice that"),
    )
    yield Row("Spec Kit project", f"`upgrade` from {OLD}, at its first use", cost, beside, target)
    yield Row("Spec Kit project", "`resolve --all`", _conflict(run).time("resolve --all --ours"))


def large(run: Run) -> Iterator[Row]:
    """Both parts come from one run, since the difference of two would be mostly noise."""
    where = f"{_EXTENSIONS} extensions"
    tool = _outdated(run, installs.kept(run.scratch / "large-project", partial(_add_extensions, run.scratch)))
    tool.settle()
    whole = tool.measure([[tool.python, "-c", _TIMED, "upgrade", "--yes"]])
    waits = [line.split() for line in (tool.base / "waited").read_text().splitlines()]
    theirs = sum(float(cpu if tool.counts_cpu else seconds) for seconds, cpu in waits)
    ours = whole._replace(seconds=whole.seconds - theirs, silence=0)
    target = within(ours, 0.2 * whole.seconds, "a fifth of the whole")
    yield Row(where, "our part of `upgrade`", ours, f"Spec Kit's part, {duration(theirs)}", target)
    yield Row(where, "`doctor`", tool.time("doctor"))
