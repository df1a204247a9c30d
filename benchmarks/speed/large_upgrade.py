"""An upgrade of a project with five agents and 60 extensions: our time, and Spec Kit's own."""

import json
import random
import shutil
from pathlib import Path

import corpus
import everyday
import installs
from tools import SpkSnap

_MORE_AGENTS = ("codex", "gemini", "cursor-agent", "qwen")
_EXTENSIONS, _COMMANDS = 60, 4
#: Runs the upgrade, and writes down how long it waited for the commands of its transaction.
_TIMED = """
import sys, time
from spk_snap.__main__ import main
from spk_snap.core.programs import Child
start, wait = Child.__init__, Child.wait
def started(self, *words, **options):
    self.since = time.perf_counter() if options.get("inherit") is not None else None
    start(self, *words, **options)
def waited(self, *arguments):
    status = wait(self, *arguments)
    with open("../waited", "a") as log:
        print(time.perf_counter() - self.since if self.since else 0, file=log)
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


def _project(scratch: Path) -> SpkSnap:
    """It takes minutes to install, so a copy is kept for the next run."""
    tool, kept = everyday.project(scratch, everyday.OLD), scratch / "large-project"
    if kept.exists():
        shutil.rmtree(tool.cwd)
        shutil.copytree(kept, tool.cwd, symlinks=True)
        return tool
    specify, rng = str(installs.specify(scratch, everyday.OLD)), random.Random(0)
    tool.run([[specify, "integration", "install", agent, "--force"] for agent in _MORE_AGENTS])
    for number in range(_EXTENSIONS):
        _write_extension(source := tool.base / f"extension{number}", rng)
        tool.run([[specify, "extension", "add", "--dev", str(source)]])
    shutil.copytree(tool.cwd, kept)  # Links become files, as after an install from a catalog.
    return _project(scratch)


def measure(scratch: Path) -> list[float]:
    """Both come from one run, since the difference of two would be mostly noise."""
    tool = _project(scratch)
    python = str(Path(tool.program).with_name("python"))
    whole = tool.run([[python, "-c", _TIMED, "upgrade", "--yes"]])
    theirs = sum(map(float, (tool.base / "waited").read_text().split()))
    return [whole - theirs, theirs]
