"""The idle hook with a large home, in a large repository. Its figures are CPU time."""

import resource
import shutil
import statistics
import time
from pathlib import Path

from tools import Commands, SpkSnap

SKILL_FILES, TRANSCRIPTS, SOURCE_FILES = 2_000, 50_000, 100_000


def _fill(top: Path, pattern: str, files: int, in_each_folder: int) -> None:
    for number in range(files):
        file = top / pattern.format(*divmod(number, in_each_folder))
        if number % in_each_folder == 0:
            file.parent.mkdir(parents=True)
        file.write_text(f"{number}\n" if file.suffix == ".md" else "")


def measure(scratch: Path) -> list[float]:
    """The medians in seconds, of the hook and of a bare Python start."""
    tool = SpkSnap(scratch / "large-home")
    shutil.rmtree(tool.base, ignore_errors=True)
    agent = tool.base / "home/.claude"
    _fill(agent, "skills/skill-{}/{}.md", SKILL_FILES, 5)
    _fill(agent, "projects/project-{}/{}.jsonl", TRANSCRIPTS, 500)
    _fill(agent, "projects/project-{}/memory/{}.md", 100, 5)
    _fill(tool.cwd, "apps/app-{}/{}.py", SOURCE_FILES, 50)
    _fill(tool.cwd, "apps/app-{}/docs/AGENTS.md", 20, 1)
    tool.run([[tool.program, "init"], *tool.hook()])
    time.sleep(3)  # A file that has just been written is not yet trusted to stay as it is.
    tool.run(tool.hook())

    def cpu(commands: Commands) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        tool.run(commands)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    bare, pairs = [[str(Path(tool.program).with_name("python")), "-c", "pass"]], []
    for number in range(31):
        (agent / f"projects/project-0/new-{number}.jsonl").touch()
        pairs.append((cpu(tool.hook()), cpu(bare)))
    return [statistics.median(each) for each in zip(*pairs, strict=True)]
